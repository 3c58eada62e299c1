//! One slice on one thread, as the work sees it.

use std::{
    cell::Cell,
    sync::{Arc, atomic::Ordering::Relaxed},
};

use super::{
    Shared, Task,
    crew::{Cursor, Report, Role, SeatId},
    policy::{Ending, Progress, SLICE},
    sync::{self, thread},
    threads::Assignment,
    watchdog::Suspicion,
};
use crate::{
    clock::{MICROSECOND, Moment, Nanos},
    failure::{Failure, Stage},
};

/// Reading the clock costs more than the cheapest items, so up to this many go between readings.
/// Should they turn out slow, a checkpoint or the watchdog ends the slice.
const MAX_UNTIMED_ITEMS: u32 = 128;

/// Items count as cheap while a run of them takes less than this.
const CHEAP_RUN: Nanos = 4 * MICROSECOND;

pub(crate) struct Turn<'a> {
    shared: &'a Arc<Shared>,
    seat: SeatId,
    cursor: &'a Cursor,
    assignment: &'a Assignment,
    task: &'a Task,
    next: Cell<u32>,
    /// The item before which the clock is read and the slice may end.
    look_at: Cell<u32>,
    end: Cell<u32>,
    untimed: Cell<u32>,
    last_reading: Cell<Moment>,
    review_at: Cell<Moment>,
    paused_for: Cell<Nanos>,
    ended_at: Cell<Option<Moment>>,
    ending: Cell<Ending>,
    /// The time up to which the pool knows what the slice has cost.
    reported_at: Cell<Moment>,
    memory: Cell<usize>,
}

impl<'a> Turn<'a> {
    pub(super) fn new(
        shared: &'a Arc<Shared>,
        seat: SeatId,
        cursor: &'a Cursor,
        assignment: &'a Assignment,
    ) -> Self {
        let Assignment { task, items, began, .. } = assignment;
        task.wait.end_after(*began - task.terms.arrived);
        Self {
            shared,
            seat,
            cursor,
            assignment,
            task,
            next: Cell::new(items.start),
            look_at: Cell::new(items.start + 1),
            end: Cell::new(items.end),
            untimed: Cell::new(1),
            last_reading: Cell::new(*began),
            review_at: Cell::new(*began + assignment.patience),
            paused_for: Cell::new(0),
            ended_at: Cell::new(None),
            ending: Cell::new(Ending::Finished),
            reported_at: Cell::new(*began),
            memory: Cell::new(0),
        }
    }

    pub(crate) fn task(&self) -> &Task {
        self.task
    }

    pub(crate) fn began(&self) -> Moment {
        self.assignment.began
    }

    /// The item that [`Self::next_item`] hands out next, if any.
    pub(crate) fn position(&self) -> u32 {
        self.next.get()
    }

    /// The next item and whether it may run, or `None` when the slice is over.
    #[inline(always)]
    pub(crate) fn next_item(&self) -> Option<(u32, Result<(), Stuck>)> {
        let item = self.next.get();
        let look = item == self.look_at.get() || self.cursor.time_is_up.load(Relaxed);
        if (look && !self.has_time_for(item)) || !self.task.wants(item) {
            return None;
        }
        let verdict = match self.assignment.suspects.check(self.task, item) {
            None => Ok(()),
            Some(Suspicion::Stuck) => Err(Stuck),
            Some(Suspicion::Overdue) => {
                // An item with the same input may never return. Wait rather than lose a thread.
                self.ending.set(Ending::Held);
                return None;
            }
        };
        self.cursor.item.store(item, Relaxed);
        self.next.set(item + 1);
        Some((item, verdict))
    }

    fn has_time_for(&self, item: u32) -> bool {
        if item >= self.end.get() {
            return false;
        }
        if item == self.assignment.items.start {
            return true;
        }
        let now = sync::now();
        let cheap = now - self.last_reading.replace(now) < CHEAP_RUN;
        self.untimed.set(if cheap { (self.untimed.get() * 4).min(MAX_UNTIMED_ITEMS) } else { 1 });
        let goes_on = now - self.began() < SLICE && now < self.task.terms.stops_at();
        if goes_on {
            self.look_at.set((item + self.untimed.get()).min(self.end.get()));
            self.review_at.set(now + self.assignment.patience);
        }
        goes_on
    }

    /// The current item has reserved `bytes` in all.
    pub(crate) fn note_memory(&self, bytes: usize) {
        self.memory.set(self.memory.get().max(bytes));
    }

    /// Whether the current item was stopped only to be run again. If so, this forgets that it was
    /// handed out, and the work must leave it without an outcome and return.
    #[cold]
    pub(crate) fn take_back_item(&self) -> bool {
        // Rust 1.95 miscompiles a comparison that is both cast to a number and branched on.
        if self.ending.get() != Ending::Restarted {
            return false;
        }
        self.next.set(self.next.get() - 1);
        true
    }

    /// Fails if the current item should stop. It may pause first, to lend its core.
    pub(crate) fn checkpoint(&self) -> Result<(), Failure> {
        let now = sync::now();
        self.check_wanted(now)?;
        if now >= self.review_at.get() {
            self.check_wanted(self.review(now))?;
        }
        Ok(())
    }

    fn check_wanted(&self, now: Moment) -> Result<(), Failure> {
        let failure = if self.ending.get() == Ending::Restarted {
            return Err(Failure::Cancelled);
        } else if now >= self.task.terms.stops_at() {
            Failure::DeadlinePassed(Stage::Running)
        } else if !self.task.wants(self.next.get() - 1) {
            Failure::Cancelled
        } else {
            return Ok(());
        };
        self.ending.set(Ending::Stopped);
        Err(failure)
    }

    /// Returns the time at which the job goes on.
    #[cold]
    fn review(&self, mut now: Moment) -> Moment {
        let next = self.next.get();
        self.end.set(next);
        self.look_at.set(next);
        let progress = self.progress(now);
        let paused = self.shared.with_crew(|crew, effects| {
            if crew.review(self.seat, progress, now, effects) {
                self.ending.set(Ending::Restarted);
            }
            crew.seats[self.seat].role == Role::Paused
        });
        if paused {
            thread::park();
            while self.shared.crew.lock().seats[self.seat].role == Role::Paused {
                thread::park();
            }
            let paused_at = std::mem::replace(&mut now, sync::now());
            self.paused_for.set(self.paused_for.get() + (now - paused_at));
        }
        self.reported_at.set(now);
        self.review_at.set(now + SLICE);
        now
    }

    #[inline]
    fn progress(&self, now: Moment) -> Progress {
        let since = self.reported_at.get();
        let (cpu, held) = (sync::cpu_time_between(since, now), now - since);
        Progress { next: self.next.get(), cpu, held, memory: self.memory.get() }
    }

    /// When the last item ended. Call it only after that.
    pub(crate) fn ended_at(&self) -> Moment {
        let ended_at = self.ended_at.get().unwrap_or_else(sync::now);
        self.ended_at.set(Some(ended_at));
        ended_at
    }

    /// The time for which the slice held its core. Call it only after the last item.
    pub(crate) fn run_time(&self) -> Nanos {
        (self.ended_at() - self.began()).saturating_sub(self.paused_for.get())
    }

    #[inline]
    pub(super) fn end(self) -> Report {
        let (ending, now) = (self.ending.get(), self.ended_at());
        let held_by = (ending == Ending::Held).then(|| self.assignment.suspects.clone());
        Report { progress: self.progress(now), ending, held_by, now }
    }
}

/// An item with this very input holds a stuck thread.
pub(crate) struct Stuck;

impl From<Stuck> for Failure {
    fn from(Stuck: Stuck) -> Self {
        Self::InputStuck
    }
}
