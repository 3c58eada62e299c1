//! DispatchStream. The stream of replies is also what reads the requests, and it runs only while
//! HTTP/2 wants more replies. So a caller that stops reading is soon not read either.

pub(super) mod commands;
mod message;
mod open_jobs;
mod replies;

use std::{pin::Pin, sync::Arc, time::Duration};

use bytes::Bytes;
use futures_util::{FutureExt, StreamExt, future::BoxFuture, stream::BoxStream};
use tokio::time::Sleep;
use tokio_util::sync::WaitForCancellationFutureOwned;
use tonic::{Status, Streaming};

use self::{commands::Command, message::Message, open_jobs::OpenJobs};
use super::{call::Call, codec::Reply};
use crate::{
    failure::{Failure, Overload, Stage},
    net::STREAM_WINDOW_BYTES,
    replica::Replica,
};

/// The pool's lock is taken once for this many commands.
const COMMANDS_PER_GROUP: usize = 128;

/// The I/O thread turns to other calls after this many.
const COMMANDS_PER_YIELD: usize = 1024;

/// A caller that ignores `closing` must not hold up a drain, or outlast its token.
const TIME_TO_HALF_CLOSE: Duration = Duration::from_millis(250);

pub(super) fn serve(
    replica: Arc<Replica>,
    call: Call,
    requests: Streaming<Bytes>,
) -> Result<BoxStream<'static, Result<Reply, Status>>, Failure> {
    // Idle streams must not hold the memory that their own jobs need.
    let memory = &replica.call_memory;
    if memory.used() + STREAM_WINDOW_BYTES as usize > memory.limit() / 4 * 3 {
        return Err(Failure::Overloaded(Overload::CallMemory));
    }
    // HTTP/2 buffers this much of a stream that is not being read.
    call.charge.admit(STREAM_WINDOW_BYTES as usize)?;
    let deadline = call.timeout.map(|timeout| (call.arrived + timeout).to_instant());
    let session = Session {
        requests: Some(requests),
        message: None,
        broken: None,
        largest_message: 0,
        commands_since_yield: 0,
        retiring: Some(Box::pin(call.link.retiring.clone().cancelled_owned())),
        farewell: Some(Box::pin({
            let era = call.link.era.clone();
            async move {
                era.cancelled().await;
                tokio::time::sleep(TIME_TO_HALF_CLOSE).await;
            }
        })),
        deadline: deadline.map(|deadline| Box::pin(tokio::time::sleep_until(deadline))),
        jobs: OpenJobs::new(replica, call),
    };
    let replies = futures_util::stream::try_unfold(Box::new(session), async |mut session| {
        Ok(session.next_reply().await?.map(|reply| (reply, session)))
    });
    Ok(replies.boxed())
}

struct Session {
    jobs: OpenJobs,
    /// `None` once the caller has half-closed.
    requests: Option<Streaming<Bytes>>,
    /// A request that has not been read to its end.
    message: Option<Message>,
    /// Why no more requests can be read. The caller hears it after its jobs' replies.
    broken: Option<Status>,
    largest_message: usize,
    commands_since_yield: usize,
    /// `None` once `closing` has been sent.
    retiring: Option<Pin<Box<WaitForCancellationFutureOwned>>>,
    /// `None` once the connection's era has ended and the caller has had its time to half-close.
    farewell: Option<BoxFuture<'static, ()>>,
    deadline: Option<Pin<Box<Sleep>>>,
}

impl Session {
    async fn next_reply(&mut self) -> Result<Option<Reply>, Status> {
        loop {
            if let Some(reply) = self.jobs.take_replies() {
                return Ok(Some(reply));
            }
            if self.commands_since_yield >= COMMANDS_PER_YIELD {
                self.commands_since_yield = 0;
                tokio::task::yield_now().await;
            }
            if let Some(message) = self.message.take() {
                self.message = self.read_group(message);
                self.jobs.progress().now_or_never();
                continue;
            }
            if self.jobs.is_empty() && (self.requests.is_none() || self.farewell.is_none()) {
                let dismissed = self.requests.as_ref().map(|_| Failure::ShuttingDown.into());
                return self.broken.take().or(dismissed).map_or(Ok(None), Err);
            }

            tokio::select! {
                biased;
                () = when(self.deadline.as_mut()) => {
                    return Err(Failure::DeadlinePassed(Stage::Streaming).into());
                }
                () = when(self.retiring.as_mut()) => {
                    self.retiring = None;
                    return Ok(Some(replies::closing()));
                }
                () = when(self.farewell.as_mut()) => (self.farewell, self.jobs.dismissed) = (None, true),
                () = self.jobs.progress() => {}
                request = when(self.requests.as_mut().map(Streaming::message)) => match request {
                    Ok(Some(bytes)) => self.message = Some(self.receive(bytes)),
                    ended => (self.requests, self.broken) = (None, ended.err()),
                },
            }
        }
    }

    fn receive(&mut self, bytes: Bytes) -> Message {
        let stream_charge = &self.jobs.call.charge;
        // tonic keeps its buffer at the largest size that it has needed.
        stream_charge.force(bytes.len().saturating_sub(self.largest_message));
        self.largest_message = self.largest_message.max(bytes.len());
        self.commands_since_yield += 1;
        let charge = stream_charge.split_off(bytes.len());
        Message::new(bytes, charge)
    }

    /// Gives the message back if more of it remains.
    fn read_group(&mut self, mut message: Message) -> Option<Message> {
        let mut ended = false;
        for _ in 0..COMMANDS_PER_GROUP {
            self.commands_since_yield += 1;
            match message.commands.next() {
                Ok(Some(Command::Start(job))) => self.jobs.start(&job, &mut message),
                Ok(Some(Command::Cancel(id))) => self.jobs.end(id, Failure::Cancelled),
                Ok(Some(Command::Nothing)) => {}
                Ok(None) => ended = true,
                Err(failure) => {
                    self.broken = Some(self.jobs.replica.count_unrouted(failure).into());
                    (self.requests, ended) = (None, true);
                }
            }
            if ended {
                break;
            }
        }
        self.jobs.submit();
        (!ended).then_some(message)
    }
}

/// Never ready without a future.
async fn when<F: Future>(future: Option<F>) -> F::Output {
    match future {
        Some(future) => future.await,
        None => std::future::pending().await,
    }
}
