use std::collections::{BTreeMap, VecDeque};

use bytes::Bytes;
use tokio::sync::mpsc;
use tonic::Streaming;

use crate::{stream_reply::Outcome, *};

/// An open DispatchStream. It is read only while a test asks for replies, and dropping it resets it.
pub struct JobStream {
    responses: Streaming<DispatchStreamResponse>,
    requests: Option<mpsc::UnboundedSender<DispatchStreamRequest>>,
    unread: VecDeque<StreamReply>,
    closing: bool,
}

impl Client {
    /// Calls DispatchStream.
    pub async fn stream(&self) -> JobStream {
        let (requests, mut sent) = mpsc::unbounded_channel();
        let sent = futures_util::stream::poll_fn(move |context| sent.poll_recv(context));
        let responses = patiently(self.pool().dispatch_stream(sent)).await.unwrap().into_inner();
        JobStream { responses, requests: Some(requests), unread: VecDeque::new(), closing: false }
    }
}

impl JobStream {
    /// Sends one message.
    pub fn send(&self, jobs: impl IntoIterator<Item = StreamJob>, cancel: &[u64]) {
        let request =
            DispatchStreamRequest { jobs: jobs.into_iter().collect(), cancel: cancel.into() };
        self.requests.as_ref().unwrap().send(request).unwrap();
    }

    /// Sends jobs in one message.
    pub fn start(&self, jobs: impl IntoIterator<Item = StreamJob>) {
        self.send(jobs, &[]);
    }

    /// Says that nothing more will be sent.
    pub fn half_close(&mut self) {
        self.requests = None;
    }

    /// The next reply.
    pub async fn reply(&mut self) -> (u64, Result<Bytes, Failure>) {
        while self.unread.is_empty() {
            assert!(self.read().await.unwrap(), "the stream ended before a reply");
        }
        let reply = self.unread.pop_front().unwrap();
        match reply.outcome.unwrap() {
            Outcome::Output(output) => (reply.id, Ok(output)),
            Outcome::Failure(failure) => (reply.id, Err(failure)),
        }
    }

    /// The next reply, which must be for `id`.
    pub async fn reply_to(&mut self, id: u64) -> Result<Echo, Failure> {
        let (replied, outcome) = self.reply().await;
        assert_eq!(replied, id, "{outcome:?}");
        outcome.map(decode)
    }

    /// The next `count` replies, which must be for different ids.
    pub async fn replies(&mut self, count: usize) -> BTreeMap<u64, Result<Bytes, Failure>> {
        let mut replies = BTreeMap::new();
        for _ in 0..count {
            let (id, outcome) = self.reply().await;
            assert!(replies.insert(id, outcome).is_none(), "job {id} got two replies");
        }
        replies
    }

    /// Waits for `closing`.
    pub async fn closing(&mut self) {
        while !self.closing {
            assert!(self.read().await.unwrap(), "the stream ended without `closing`");
        }
    }

    /// Waits for the stream's status, and asserts that no further reply comes before it.
    pub async fn end(mut self) -> Result<(), Failure> {
        loop {
            assert_eq!(self.unread, [], "these replies are too many");
            if !self.read().await? {
                return Ok(());
            }
        }
    }

    /// Half-closes, and asserts that the stream ends well with no further reply.
    pub async fn finish(mut self) {
        self.half_close();
        self.end().await.unwrap();
    }

    /// Whether there was another message.
    async fn read(&mut self) -> Result<bool, Failure> {
        let message = patiently(self.responses.message()).await.map_err(failure_of)?;
        let Some(message) = message else { return Ok(false) };
        self.closing |= message.closing;
        self.unread.extend(message.replies);
        Ok(true)
    }
}
