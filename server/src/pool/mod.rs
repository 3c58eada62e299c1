//! Runs tasks on a fixed number of cores. It knows nothing of gRPC.
//!
//! - [`policy`] decides who runs and who is refused, and is a plain data structure.
//! - [`crew`] gives cores to threads. A thread runs only while it holds one.
//! - [`threads`] is the loop that those threads run, and [`turn`] one slice of it.
//! - [`visitor`] lets an I/O thread borrow a core for work that is not worth a wake-up.
//! - [`watchdog`] answers at deadlines and writes off threads that do not come back.
//!
//! All of them share one lock, which is never held while a task's code runs.

mod crew;
mod lane;
#[cfg(all(test, not(feature = "model-check")))]
mod lock_time;
#[cfg(all(test, feature = "model-check"))]
mod model;
mod policy;
mod priority;
mod snapshot;
mod sync;
mod task;
#[cfg(test)]
mod testing;
mod threads;
mod turn;
mod visitor;
mod watchdog;

use std::{io, sync::Arc};

use self::{
    crew::{Crew, Effects, SeatId, Urgency},
    sync::Mutex,
};
pub(crate) use self::{
    lane::LaneLimits,
    policy::{Estimate, MARGIN, SHORT, SLICE},
    snapshot::{CallerLoad, Snapshot, Standing, StartedJob},
    task::{Bell, Caller, Class, Input, LaneId, Task, Terms, Work},
    threads::abort_on_panic,
    turn::Turn,
};
use crate::{
    clock::{Moment, Nanos},
    failure::Failure,
    throttle::Throttle,
};

#[derive(Debug, Clone)]
pub(crate) struct Config {
    pub cores: usize,
    pub lanes: Vec<LaneLimits>,
    pub max_queued: usize,
    /// What queued tasks and the reservations of started jobs may hold together.
    pub memory: usize,
    /// How long a job may run on after it was told to stop.
    pub stuck_grace: Nanos,
    pub stack_size: usize,
}

/// Dropping the pool closes it.
pub(crate) struct Pool {
    shared: Arc<Shared>,
}

struct Shared {
    config: Config,
    crew: Mutex<Crew>,
}

impl Pool {
    pub(crate) fn start(config: Config) -> io::Result<Self> {
        let pool = Self::without_watchdog(config)?;
        watchdog::spawn(&pool.shared)?;
        Ok(pool)
    }

    fn without_watchdog(config: Config) -> io::Result<Self> {
        let crew = Mutex::new(Crew::new(&config));
        let pool = Self { shared: Arc::new(Shared { config, crew }) };
        for _ in 0..pool.shared.config.cores {
            let seat = pool.shared.crew.lock().add_idle_seat();
            threads::spawn(&pool.shared, seat)?;
        }
        Ok(pool)
    }

    /// Queues tasks, or fails them at once. Each gets an outcome by its deadline.
    ///
    /// Waking a thread costs more than a tiny job, so tiny jobs wake nobody: call [`Self::rouse`]
    /// or visit when the burst of them is over.
    pub(crate) fn submit(&self, tasks: impl IntoIterator<Item = Arc<Task>>, now: Moment) {
        self.shared.with_crew(|crew, effects| {
            for task in tasks {
                crew.admit(task, now);
            }
            crew.rouse(Urgency::MoreIsComing, now, effects);
        });
    }

    /// Queues a task that is not part of a burst.
    pub(crate) fn submit_and_rouse(&self, task: Arc<Task>, now: Moment) {
        self.shared.with_crew(|crew, effects| {
            crew.admit(task, now);
            crew.rouse(Urgency::Normal, now, effects);
        });
    }

    /// Makes sure that a thread is on its way to whatever is queued.
    pub(crate) fn rouse(&self) {
        let now = sync::now();
        self.shared.with_crew(|crew, effects| crew.rouse(Urgency::Normal, now, effects));
    }

    /// Makes a task that outlasts its deadline due no later than `due`.
    pub(crate) fn hasten(&self, task: &Task, due: Moment, now: Moment) {
        self.shared.with_crew(|crew, _| crew.policy.tasks.hasten(task, due, now));
    }

    /// Ends a task with `failure`, unless it has its outcome already. Its queued items are dropped,
    /// and its running ones stop at their next checkpoint.
    pub(crate) fn cancel(&self, task: &Task, failure: Failure) {
        task.end(failure);
        let now = sync::now();
        self.shared.with_crew(|crew, effects| {
            crew.policy.tasks.withdraw(task, now);
            crew.rouse(Urgency::Normal, now, effects);
        });
    }

    /// A caller that leaves shows only as a dropped future, which should hold this.
    pub(crate) fn cancel_on_drop<'a>(&'a self, task: &'a Task) -> CancelOnDrop<'a> {
        CancelOnDrop { pool: self, task }
    }

    /// Fails if the lane holds too many stuck threads to take work.
    pub(crate) fn check_lane(&self, lane: LaneId) -> Result<(), Failure> {
        self.shared.crew.lock().lanes[lane].check(Class::Job)
    }

    pub(crate) fn snapshot(&self) -> Snapshot {
        self.shared.crew.lock().snapshot(sync::now())
    }

    /// Fails all present and future tasks. Threads exit as they come free; none is waited for,
    /// since a stuck one never does.
    pub(crate) fn close(&self) {
        self.shared.with_crew(|crew, effects| crew.close(sync::now(), effects));
    }
}

impl Drop for Pool {
    fn drop(&mut self) {
        self.close();
    }
}

#[must_use]
pub(crate) struct CancelOnDrop<'a> {
    pool: &'a Pool,
    task: &'a Task,
}

impl CancelOnDrop<'_> {
    /// The task has left nothing in the pool.
    pub(crate) fn disarm(self) {
        std::mem::forget(self);
    }
}

impl Drop for CancelOnDrop<'_> {
    fn drop(&mut self) {
        self.pool.cancel(self.task, Failure::Cancelled);
    }
}

impl Shared {
    /// Makes a change under the lock, and then the system calls and callbacks that it asks for.
    #[inline]
    fn with_crew<R>(self: &Arc<Self>, change: impl FnOnce(&mut Crew, &mut Effects) -> R) -> R {
        let mut effects = Effects::default();
        let result = {
            let mut crew = self.crew.lock();
            let result = change(&mut crew, &mut effects);
            if !crew.policy.tasks.ended.is_empty() {
                effects.ended = std::mem::take(&mut crew.policy.tasks.ended);
            }
            result
        };
        if !effects.is_empty() {
            self.apply(effects);
        }
        result
    }

    fn apply(self: &Arc<Self>, effects: Effects) {
        effects.reliefs.into_iter().for_each(|relief| relief());
        for (task, failure) in effects.ended {
            task.end(failure);
        }
        effects.bells.into_iter().for_each(std::task::Waker::wake);
        effects.unpark.iter().for_each(sync::thread::Thread::unpark);
        for task in effects.stuck {
            let (worker, caller) =
                (&self.config.lanes[task.terms.lane].name, &task.terms.caller.name);
            tracing::error!(%worker, %caller, "a job is stuck: it goes on long after it was told to stop");
        }
        if let Some(seat) = effects.spawn
            && let Err(error) = threads::spawn(self, seat)
        {
            static ERRORS: std::sync::LazyLock<Throttle> =
                std::sync::LazyLock::new(Throttle::default);
            if let Some(left_out) = ERRORS.pass() {
                tracing::error!(%error, left_out, "cannot start a pool thread");
            }
            self.with_crew(|crew, _| crew.remove_unborn(seat, sync::now()));
        }
    }
}
