//! The jobs of one stream, from their callers to their replies. It does no I/O.

use std::{
    collections::VecDeque,
    future::poll_fn,
    sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed},
    task::{Context, Poll, Waker},
};

use actorpool_proto::v1::{
    DispatchStreamRequest, DispatchStreamResponse, StreamJob, StreamReply, stream_reply::Outcome,
};
use bytes::Bytes;
use foldhash::HashMap;
use parking_lot::Mutex;
use tokio::{sync::Notify, time::Instant};

use crate::{Deadline, Error, Result, fleet::Unsent};

/// More than a job takes apart from its input: its worker, its context and its numbers.
const JOB_BYTES: usize = 160;

const CANCEL_BYTES: usize = 10;

pub(super) struct Ledger {
    max_message_bytes: usize,
    state: Mutex<State>,
    /// These two change under the lock, and are read without it to choose a replica.
    open: AtomicBool,
    unanswered: AtomicUsize,
    closed: Notify,
}

#[derive(Default)]
struct State {
    last_id: u64,
    slots: HashMap<u64, Slot>,
    unsent: VecDeque<(StreamJob, Deadline)>,
    cancels: Vec<u64>,
    writer: Option<Waker>,
}

enum Slot {
    Unsent(Waker),
    Sent(Waker),
    /// Its caller has left. It still counts as load, so a replica that has hung gets no more.
    Abandoned,
    Answered(Result<Bytes>),
}

impl Ledger {
    pub(super) fn new(max_message_bytes: usize) -> Self {
        Self {
            max_message_bytes,
            state: Mutex::default(),
            open: AtomicBool::new(true),
            unanswered: AtomicUsize::new(0),
            closed: Notify::new(),
        }
    }

    /// A larger input would hold up the jobs behind it.
    pub(super) fn takes(&self, input: &[u8]) -> bool {
        input.len() + JOB_BYTES <= self.max_message_bytes / 2
    }

    pub(super) fn is_open(&self) -> bool {
        self.open.load(Relaxed)
    }

    pub(super) async fn until_closed(&self) {
        self.closed.notified().await;
    }

    pub(super) fn unanswered(&self) -> usize {
        self.unanswered.load(Relaxed)
    }

    pub(super) async fn run(&self, job: StreamJob, deadline: Deadline) -> Result<Bytes> {
        let (mut job, mut ticket) = (Some(job), Ticket { ledger: self, id: None });
        poll_fn(|context| match job.take() {
            Some(job) => {
                ticket.id = Some(self.enqueue(job, deadline, context.waker())?);
                Poll::Pending
            }
            None => ticket.poll(context.waker()),
        })
        .await
    }

    fn enqueue(&self, job: StreamJob, deadline: Deadline, waker: &Waker) -> Result<u64> {
        let mut state = self.state.lock();
        if !self.is_open() {
            return Err(unsent());
        }
        state.last_id += 1;
        let id = state.last_id;
        state.slots.insert(id, Slot::Unsent(waker.clone()));
        state.unsent.push_back((StreamJob { id, ..job }, deadline));
        self.unanswered.fetch_add(1, Relaxed);
        state.wake_writer();
        Ok(id)
    }

    pub(super) fn poll_request(&self, context: &Context) -> Poll<Option<DispatchStreamRequest>> {
        let state = &mut *self.state.lock();
        // A server starts a message's jobs before it reads the cancels. So these go ahead, or a job
        // could be refused for the backlog that it replaces.
        if !state.cancels.is_empty() {
            let later =
                state.cancels.len().saturating_sub(self.max_message_bytes / 2 / CANCEL_BYTES);
            let cancel = state.cancels.split_off(later);
            return Poll::Ready(Some(DispatchStreamRequest { jobs: Vec::new(), cancel }));
        }
        let mut room = self.max_message_bytes;
        let (now, mut jobs) = (Instant::now(), Vec::with_capacity(state.unsent.len().min(256)));
        while let Some((job, deadline)) =
            state.unsent.pop_front_if(|(job, _)| job_bytes(job) <= room)
        {
            if let Some(slot) = state.slots.get_mut(&job.id)
                && let Slot::Unsent(waker) = slot
            {
                *slot = Slot::Sent(std::mem::replace(waker, Waker::noop().clone()));
                room -= job_bytes(&job);
                jobs.push(StreamJob {
                    timeout_micros: deadline.left_at(now).as_micros() as u64,
                    ..job
                });
            }
        }
        if !jobs.is_empty() {
            Poll::Ready(Some(DispatchStreamRequest { jobs, cancel: Vec::new() }))
        } else if !self.is_open() {
            Poll::Ready(None)
        } else {
            state.writer = Some(context.waker().clone());
            Poll::Pending
        }
    }

    pub(super) fn receive(
        &self,
        DispatchStreamResponse { replies, closing }: DispatchStreamResponse,
    ) {
        // First, or a caller could retry on this very stream.
        if closing {
            self.close();
        }
        let mut state = self.state.lock();
        for StreamReply { id, outcome } in replies {
            let outcome = match outcome {
                Some(Outcome::Output(output)) => Ok(output),
                Some(Outcome::Failure(failure)) => Err(failure.into()),
                None => Err(Error::lost("a reply had no outcome")),
            };
            self.answer(&mut state, id, outcome);
        }
    }

    fn answer(&self, state: &mut State, id: u64, outcome: Result<Bytes>) {
        match state.slots.get_mut(&id) {
            None | Some(Slot::Answered(_)) => return,
            Some(Slot::Abandoned) => _ = state.slots.remove(&id),
            Some(slot) => {
                if let Slot::Unsent(caller) | Slot::Sent(caller) =
                    std::mem::replace(slot, Slot::Answered(outcome))
                {
                    caller.wake();
                }
            }
        }
        self.unanswered.fetch_sub(1, Relaxed);
    }

    /// The jobs that were sent still get their replies.
    pub(super) fn close(&self) {
        let mut state = self.state.lock();
        self.open.store(false, Relaxed);
        while let Some((job, _)) = state.unsent.pop_front() {
            self.answer(&mut state, job.id, Err(unsent()));
        }
        state.wake_writer();
        self.closed.notify_one();
    }

    /// No more replies will come.
    pub(super) fn fail_all(&self, error: &Error) {
        self.close();
        let mut state = self.state.lock();
        for id in state.slots.keys().copied().collect::<Vec<_>>() {
            self.answer(&mut state, id, Err(error.clone()));
        }
    }
}

struct Ticket<'a> {
    ledger: &'a Ledger,
    /// `Some` while it has a slot.
    id: Option<u64>,
}

impl Ticket<'_> {
    fn poll(&mut self, waker: &Waker) -> Poll<Result<Bytes>> {
        let id = self.id.expect("a future is not polled after its end");
        let slots = &mut self.ledger.state.lock().slots;
        if let Some(Slot::Unsent(known) | Slot::Sent(known)) = slots.get_mut(&id) {
            known.clone_from(waker);
            return Poll::Pending;
        }
        self.id = None;
        let Some(Slot::Answered(outcome)) = slots.remove(&id) else {
            unreachable!("only its ticket removes or abandons a slot")
        };
        Poll::Ready(outcome)
    }
}

impl Drop for Ticket<'_> {
    fn drop(&mut self) {
        let Some(id) = self.id else { return };
        let mut state = self.ledger.state.lock();
        match state.slots.remove(&id) {
            Some(Slot::Sent(_)) => {
                state.slots.insert(id, Slot::Abandoned);
                state.cancels.push(id);
                state.wake_writer();
            }
            Some(Slot::Unsent(_)) => _ = self.ledger.unanswered.fetch_sub(1, Relaxed),
            _ => {}
        }
    }
}

impl State {
    fn wake_writer(&mut self) {
        if let Some(writer) = self.writer.take() {
            writer.wake();
        }
    }
}

fn job_bytes(job: &StreamJob) -> usize {
    job.input.len() + job.traceparent.len() + JOB_BYTES
}

fn unsent() -> Error {
    Error::unreachable(Unsent)
}
