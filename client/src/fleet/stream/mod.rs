//! Carries the jobs of many callers over one DispatchStream. Those that come while a message is
//! being sent travel together in the next.

mod ledger;

use std::{sync::Arc, time::Duration};

use actorpool_proto::v1::{DispatchStreamResponse, StreamJob, pool_client::PoolClient};
use bytes::Bytes;
use tonic::Streaming;

use self::ledger::Ledger;
use super::Connection;
use crate::{Deadline, Error, Result};

/// A server has paid for a message of up to twice this in advance, and never refuses one.
const MAX_MESSAGE_BYTES: usize = 128 << 10;

/// How long a link does without a stream before another is tried.
const REFUSED_LIFE: Duration = Duration::from_secs(2);

/// Dropping it half-closes the stream.
pub(crate) struct JobStream {
    ledger: Arc<Ledger>,
    /// The server had no memory for it. Smaller calls may still get through, as an actor's must.
    refused: bool,
}

impl JobStream {
    pub(super) async fn open(
        mut pool: PoolClient<Connection>,
        server_limit: usize,
    ) -> Result<Self> {
        let ledger = Arc::new(Ledger::new(server_limit.min(MAX_MESSAGE_BYTES)));
        let (mut stream, writer) =
            (Self { ledger: ledger.clone(), refused: false }, ledger.clone());
        let requests = futures_util::stream::poll_fn(move |context| writer.poll_request(context));
        match pool.dispatch_stream(requests).await.map_err(Error::from) {
            Ok(replies) => {
                let ending = Error::unreachable("the client's runtime has shut down");
                tokio::spawn(Reader { ledger, ending }.read(replies.into_inner()));
            }
            Err(refusal) if refusal.is("OVERLOADED") => stream.refused = true,
            Err(error) => return Err(error),
        }
        Ok(stream)
    }

    pub(crate) fn takes(&self, input: &[u8]) -> bool {
        !self.refused && self.ledger.takes(input)
    }

    pub(super) fn is_open(&self) -> bool {
        self.ledger.is_open()
    }

    pub(super) async fn until_closed(&self) {
        tokio::select! {
            () = self.ledger.until_closed() => {}
            () = tokio::time::sleep(REFUSED_LIFE), if self.refused => {}
        }
    }

    pub(crate) fn close(&self) {
        self.ledger.close();
    }

    pub(super) fn unanswered(&self) -> usize {
        self.ledger.unanswered()
    }

    /// Dropping the future cancels the job.
    pub(crate) fn run(
        &self,
        job: StreamJob,
        deadline: Deadline,
    ) -> impl Future<Output = Result<Bytes>> {
        self.ledger.run(job, deadline)
    }
}

impl Drop for JobStream {
    fn drop(&mut self) {
        self.close();
    }
}

/// However it ends, it fails the jobs that have no reply.
struct Reader {
    ledger: Arc<Ledger>,
    ending: Error,
}

impl Reader {
    async fn read(mut self, mut replies: Streaming<DispatchStreamResponse>) {
        self.ending = loop {
            match replies.message().await.map_err(Error::from) {
                Ok(Some(response)) => self.ledger.receive(response),
                Ok(None) => break Error::lost("the server ended the stream"),
                // The server answers every job that it has read before it says SHUTTING_DOWN.
                Err(error) if error.is("SHUTTING_DOWN") || error.is("CONNECTION_LOST") => {
                    break error;
                }
                Err(error) => break Error::lost(error),
            }
        };
    }
}

impl Drop for Reader {
    fn drop(&mut self) {
        self.ledger.fail_all(&self.ending);
    }
}
