//! One request of a stream, while it is turned into jobs.

use std::{collections::VecDeque, ops::Range, sync::Arc};

use bytes::Bytes;

use crate::{
    clock::{MICROSECOND, Moment},
    contexts::Store,
    failure::Failure,
    jobs::{Binding, Inbox, Origin, Outcome, ReplyTo, Single},
    memory::Charge,
    pool::{Bell, Caller, Shape, Task, Terms},
    rpc::envelope::{Commands, StreamJob},
    workers::Worker,
};

/// What a job holds apart from its input: its task, its records in the stream and the queue, and a
/// small output.
const JOB_OVERHEAD_BYTES: usize = 768;

/// The budget is shared between threads, so it is asked for several jobs at once.
const JOBS_PER_CHARGE: usize = 8;

pub(super) type Finished = Arc<Inbox<VecDeque<(u64, Outcome)>>>;

pub(super) type StreamTask = Arc<Task<Single<Finished>>>;

impl ReplyTo for Finished {
    #[inline]
    fn send(&self, id: u64, outcome: Outcome) -> Bell {
        self.post(|finished| {
            finished.push_back((id, outcome));
            true
        })
    }
}

pub(super) struct Message {
    pub commands: Commands,
    arrived: Moment,
    /// Covers it and its jobs, until the last of them has gone.
    charge: Arc<Charge>,
    jobs_paid_for: usize,
    /// The previous job's origin, and where that job named its context.
    previous: Option<(Arc<Origin<Finished>>, Range<usize>)>,
}

impl Message {
    pub(super) fn new(bytes: Bytes, charge: Charge) -> Self {
        let (commands, charge) = (Commands::new(bytes), Arc::new(charge));
        Self { commands, arrived: Moment::now(), charge, jobs_paid_for: 0, previous: None }
    }

    pub(super) fn task(
        &mut self,
        job: &StreamJob,
        worker: &Arc<Worker>,
        caller: &Arc<Caller>,
        contexts: &Store,
        finished: &Finished,
    ) -> Result<StreamTask, Failure> {
        let request = &self.commands.bytes;
        let context_id = &request[job.context_id.clone()];
        let origin = match &self.previous {
            Some((origin, id))
                if Arc::ptr_eq(&origin.binding.worker, worker)
                    && request[id.clone()] == *context_id =>
            {
                origin.clone()
            }
            _ => {
                let origin = Arc::new(Origin {
                    binding: Binding::by_id(worker, context_id, contexts, self.arrived)?,
                    request: request.clone(),
                    charge: self.charge.clone(),
                    reply_to: finished.clone(),
                });
                self.previous.insert((origin, job.context_id.clone())).0.clone()
            }
        };
        if self.jobs_paid_for == 0 {
            self.charge.grow(JOBS_PER_CHARGE * JOB_OVERHEAD_BYTES)?;
            self.jobs_paid_for = JOBS_PER_CHARGE;
        }
        self.jobs_paid_for -= 1;

        let timeout =
            (job.timeout_micros > 0).then(|| job.timeout_micros.saturating_mul(MICROSECOND));
        let terms = Terms {
            caller: caller.clone(),
            lane: worker.lane,
            arrived: self.arrived,
            deadline: self.arrived + worker.limits.time_allowed(timeout),
            shape: Shape::Single,
            bytes: job.input.len() + JOB_OVERHEAD_BYTES,
        };
        Ok(Task::new(terms, Single::new(origin, job.id, job.input.clone())))
    }
}
