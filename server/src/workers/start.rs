//! Runs the workers' start hooks on the pool.

use std::{sync::Arc, time::Duration};

use actorpool_worker::{
    Job,
    erased::{AnyWorker, Start},
};
use parking_lot::Mutex;

use super::Worker;
use crate::{
    Settings,
    clock::{Moment, nanos},
    failure::Failure,
    jobs::{TurnHost, catch_panic},
    pool::{Bell, Caller, Class, Input, LaneId, Pool, Task, Terms, Turn, Work},
};

pub(crate) struct StartHook {
    worker: Arc<Worker>,
    hook: Mutex<Option<Box<Start>>>,
    time_limit: Duration,
    cores: usize,
}

impl StartHook {
    pub(super) fn new(worker: Arc<Worker>, hook: Box<Start>, settings: &Settings) -> Self {
        let (time_limit, cores) = (settings.start_timeout, settings.parallelism.cores());
        Self { worker, hook: Mutex::new(Some(hook)), time_limit, cores }
    }

    fn settle(&self, outcome: Result<Box<dyn AnyWorker>, Failure>) -> Bell {
        let name = &self.worker.name;
        let outcome = outcome.map_err(|cause| {
            Failure::WorkerUnavailable(match cause {
                Failure::DeadlinePassed(_) => format!(
                    "worker {name} did not start within {:?} (ACTORPOOL_START_TIMEOUT)",
                    self.time_limit
                ),
                cause => format!("worker {name} failed to start: {cause}"),
            })
        });
        let _ = self.worker.started.set(outcome);
        None
    }
}

impl Work for StartHook {
    fn run(&self, turn: &Turn) -> Bell {
        let _ = turn.next_item()?;
        let hook = self.hook.lock().take()?;
        let host = TurnHost::new(turn, &|_| Ok(()));
        let started = catch_panic(|| host.judge(hook(self.cores, &Job::new(&host))));
        self.settle(started.flatten())
    }

    fn fail(&self, failure: Failure) -> Bell {
        self.settle(Err(failure))
    }

    fn input(&self, _: u32) -> Input<'_> {
        Input { context: None, bytes: self.worker.name.as_bytes() }
    }
}

/// Submits a hook whenever a core is free for it, so that each has its whole time limit even if an
/// earlier one hangs.
pub(crate) async fn start_all(hooks: Vec<StartHook>, lane: LaneId, pool: &Pool) {
    let caller = Arc::new(Caller::new("(server)"));
    let mut starting = Vec::new();
    for hook in hooks {
        if starting.len() == hook.cores {
            let waits = starting.iter().map(|worker: &Arc<Worker>| Box::pin(worker.started.wait()));
            let (_, index, _) = futures_util::future::select_all(waits).await;
            starting.swap_remove(index);
        }
        starting.push(hook.worker.clone());
        let now = Moment::now();
        let terms = Terms {
            caller: caller.clone(),
            lane,
            arrived: now,
            deadline: now + nanos(hook.time_limit),
            class: Class::Duty,
            bytes: 0,
        };
        pool.submit_and_rouse(Task::new(terms, hook), now);
    }
}
