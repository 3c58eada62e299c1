//! The jobs of one stream that have no reply yet. Each gets exactly one.

use std::{
    collections::{VecDeque, hash_map::Entry},
    future::poll_fn,
    sync::Arc,
    task::Poll,
};

use foldhash::HashMap;
use futures_util::{StreamExt, future::BoxFuture, stream::FuturesUnordered};

use super::{
    commands::StreamJob,
    message::{Finished, Message, StreamTask},
    replies::Replies,
};
use crate::{
    clock::Moment,
    failure::Failure,
    jobs::{Inbox, Outcome},
    pool::{LaneId, Task},
    replica::Replica,
    rpc::{call::Call, codec::Reply},
    telemetry::Trace,
    workers::Worker,
};

const SPAN_NAME: &str = "actorpool.v1.Pool/DispatchStream job";

/// A job whose wait is over, and whether it may run.
type Readied = (Arc<Task>, Result<(), Failure>);

struct Open {
    task: StreamTask,
    key: u64,
    trace: Trace,
}

impl Open {
    fn worker(&self) -> &Worker {
        &self.task.work.origin.binding.worker
    }
}

/// Dropping it cancels its jobs.
pub(super) struct OpenJobs {
    pub replica: Arc<Replica>,
    pub call: Call,
    /// Further jobs are refused.
    pub dismissed: bool,
    by_id: HashMap<u64, Open>,
    id_by_key: HashMap<(LaneId, u64), u64>,
    unsubmitted: Vec<Arc<Task>>,
    /// Jobs that wait for their worker or context.
    unready: FuturesUnordered<BoxFuture<'static, Readied>>,
    finished: Finished,
    /// Outcomes are encoded only as they can be sent, for until then they are paid for.
    collected: VecDeque<(u64, Outcome)>,
    replies: Replies,
}

impl OpenJobs {
    pub(super) fn new(replica: Arc<Replica>, call: Call) -> Self {
        Self {
            finished: Arc::new(Inbox::new(VecDeque::new(), &call.link.courier)),
            replica,
            call,
            dismissed: false,
            by_id: HashMap::default(),
            id_by_key: HashMap::default(),
            unsubmitted: Vec::new(),
            unready: FuturesUnordered::new(),
            collected: VecDeque::new(),
            replies: Replies::default(),
        }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.by_id.is_empty()
    }

    /// The job reaches the pool with the next [`Self::submit`].
    pub(super) fn start(&mut self, job: &StreamJob, message: &mut Message) {
        let traceparent = || &message.commands.bytes[job.traceparent.clone()];
        let trace = self.replica.tracer.begin(SPAN_NAME, message.arrived, traceparent);
        trace.note("actorpool.caller", || self.call.caller.name.to_string());
        let worker = match self.replica.catalog.find(&message.commands.bytes[job.worker.clone()]) {
            Ok(worker) => worker,
            Err(failure) => {
                trace.end(Some(&failure));
                return self.replies.push_failure(job.id, &self.replica.count_unrouted(failure));
            }
        };
        trace.note("actorpool.worker", || worker.name.clone());
        let tally = worker.figures.accept();
        let admitted = match self.by_id.entry(job.id) {
            Entry::Occupied(_) => Err(Failure::BadInput(format!(
                "id {} belongs to a job that has no reply yet",
                job.id
            ))),
            Entry::Vacant(_) if self.dismissed || self.replica.life.is_draining() => {
                Err(Failure::ShuttingDown)
            }
            Entry::Vacant(slot) => message
                .task(job, worker, &self.call.caller, &self.replica.contexts, &self.finished)
                .and_then(|task| {
                    let ready = task.work.origin.binding.is_ready()?;
                    trace.follow(&task, |task| task.wait.time());
                    slot.insert(Open { task: task.clone(), key: job.key, trace: trace.clone() });
                    Ok((task, ready))
                }),
        };
        let (task, ready) = match admitted {
            Ok(admitted) => admitted,
            Err(failure) => {
                tally.end(Err(&failure));
                trace.end(Some(&failure));
                return self.replies.push_failure(job.id, &failure);
            }
        };
        tally.hand_over();

        if job.key != 0
            && let Some(older) = self.id_by_key.insert((task.terms.lane, job.key), job.id)
        {
            self.end(older, Failure::Superseded);
        }
        if ready {
            self.unsubmitted.push(task);
        } else {
            self.unready.push(Box::pin(async move {
                let ready = task.work.origin.binding.ready(task.terms.deadline).await;
                (task as Arc<Task>, ready)
            }));
        }
    }

    pub(super) fn submit(&mut self) {
        if !self.unsubmitted.is_empty() {
            self.replica.pool.submit(self.unsubmitted.drain(..), Moment::now());
            self.call.link.courier.rouse_after_burst();
        }
    }

    /// Gives a job `failure` as its reply, unless it has finished.
    pub(super) fn end(&self, id: u64, failure: Failure) {
        if let Some(open) = self.by_id.get(&id) {
            self.replica.pool.cancel(&*open.task, failure);
        }
    }

    /// Waits until a job has finished.
    pub(super) async fn progress(&mut self) {
        poll_fn(|context| {
            while let Poll::Ready(Some((task, ready))) = self.unready.poll_next_unpin(context) {
                match ready {
                    Ok(()) => self.unsubmitted.push(task),
                    Err(failure) => self.replica.pool.cancel(&task, failure),
                }
            }
            self.submit();
            self.finished.poll(context, |finished| {
                (!finished.is_empty()).then(|| self.collected.append(finished))
            })
        })
        .await;
    }

    /// The next message to send, if there is anything to say.
    pub(super) fn take_replies(&mut self) -> Option<Reply> {
        while !self.replies.has_full_message()
            && let Some((id, outcome)) = self.collected.pop_front()
        {
            let open = self.by_id.remove(&id).expect("a job finishes once");
            if open.key != 0
                && let Entry::Occupied(latest) =
                    self.id_by_key.entry((open.task.terms.lane, open.key))
                && *latest.get() == id
            {
                latest.remove();
            }
            open.worker()
                .figures
                .take_over()
                .end(outcome.as_ref().map(|output| Some(output.times)));
            open.trace.ran(outcome.as_ref().ok().map(|output| output.times));
            open.trace.end(outcome.as_ref().err());
            match outcome {
                Ok(output) => self.replies.push_output(id, &output.field),
                Err(failure) => self.replies.push_failure(id, &failure),
            }
        }
        self.replies.take_message()
    }
}

impl Drop for OpenJobs {
    fn drop(&mut self) {
        for (_, open) in self.by_id.drain() {
            self.replica.pool.cancel(&*open.task, Failure::Cancelled);
            drop(open.worker().figures.take_over());
        }
    }
}
