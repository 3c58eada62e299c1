//! One request of a stream, while it is turned into jobs.

use std::{collections::VecDeque, ops::Range, sync::Arc};

use bytes::Bytes;

use super::commands::{Commands, StreamJob};
use crate::{
    clock::{MICROSECOND, Moment},
    contexts::Store,
    failure::Failure,
    jobs::{Binding, Inbox, Origin, Outcome, ReplyTo, Single},
    memory::Charge,
    pool::{Bell, Caller, Class, Task, Terms},
    workers::Worker,
};

/// What a job holds apart from its input: its task, its records in the stream and the queue, and a
/// small output.
const JOB_OVERHEAD_BYTES: usize = 768;

/// So many neighbours share an origin, and give their overhead back when the last of them has gone.
const JOBS_PER_ORIGIN: usize = 32;

pub(super) type Finished = Arc<Inbox<VecDeque<(u64, Outcome)>>>;

pub(super) type StreamTask = Arc<Task<Single<ToStream>>>;

pub(super) struct ToStream {
    finished: Finished,
    overhead: Charge,
}

impl ReplyTo for ToStream {
    #[inline]
    fn send(&self, id: u64, outcome: Outcome) -> Bell {
        self.finished.post(|finished| {
            finished.push_back((id, outcome));
            true
        })
    }
}

pub(super) struct Message {
    pub commands: Commands,
    pub arrived: Moment,
    /// Covers its bytes, until the last of its jobs has gone.
    charge: Arc<Charge>,
    run: Option<Run>,
}

/// The latest jobs that have one worker and one context.
struct Run {
    origin: Arc<Origin<ToStream>>,
    context_id: Range<usize>,
    jobs: usize,
}

impl Message {
    pub(super) fn new(bytes: Bytes, charge: Charge) -> Self {
        let (commands, charge) = (Commands::new(bytes), Arc::new(charge));
        Self { commands, arrived: Moment::now(), charge, run: None }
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
        let continues = |run: &Run| {
            run.jobs < JOBS_PER_ORIGIN
                && Arc::ptr_eq(&run.origin.binding.worker, worker)
                && request[run.context_id.clone()] == *context_id
        };
        let run = match &mut self.run {
            Some(run) if continues(run) => run,
            run => {
                let origin = Arc::new(Origin {
                    binding: Binding::by_id(worker, context_id, contexts, self.arrived)?,
                    request: request.clone(),
                    charge: self.charge.clone(),
                    reply_to: ToStream {
                        finished: finished.clone(),
                        overhead: self.charge.sibling(),
                    },
                });
                run.insert(Run { origin, context_id: job.context_id.clone(), jobs: 0 })
            }
        };
        // The budget is shared between threads, so a run pays in doubling steps.
        let overhead = &run.origin.reply_to.overhead;
        if overhead.bytes() == run.jobs * JOB_OVERHEAD_BYTES {
            overhead.admit(overhead.bytes().max(JOB_OVERHEAD_BYTES))?;
        }
        run.jobs += 1;

        let timeout =
            (job.timeout_micros > 0).then(|| job.timeout_micros.saturating_mul(MICROSECOND));
        let terms = Terms {
            caller: caller.clone(),
            lane: worker.lane,
            arrived: self.arrived,
            deadline: self.arrived + worker.limits.time_allowed(timeout),
            class: Class::Job,
            bytes: job.input.len() + JOB_OVERHEAD_BYTES,
        };
        Ok(Task::new(terms, Single::new(run.origin.clone(), job.id, job.input.clone())))
    }
}
