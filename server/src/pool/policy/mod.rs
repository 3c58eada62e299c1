//! Who runs and who is refused. This is plain data that is given the time, so it can be tested and
//! simulated without threads.
//!
//! Deadlines decide who runs: a free core takes the task of the earliest rank, and a running job
//! gives way to an earlier one. Fairness decides who is refused.
//!
//! - [`Policy`] hands out slices, and [`tasks`] admits and ends what they are cut from.
//! - [`ranking`] gives each [`entry`] its place in the [`backlog`] and on its [`timeline`].
//! - [`admission`] tests that against the [`traffic`] still to come.
//! - [`history`] holds the [`estimate`]s.

mod admission;
mod backlog;
mod cores;
mod entry;
mod estimate;
mod fading;
mod history;
mod ranking;
#[cfg(all(test, not(feature = "model-check")))]
mod simulation;
mod tasks;
mod timeline;
mod traffic;

use std::{ops::Range, sync::Arc};

pub(crate) use self::{admission::MARGIN, estimate::Estimate};
use self::{
    backlog::EntryId,
    cores::Needs,
    entry::{BEGUN, Phase, Plan},
    tasks::Tasks,
    timeline::{Due, Rank},
};
use super::{Config, SeatId, Task};
use crate::clock::{MICROSECOND, MILLISECOND, Moment, Nanos};

/// How long work holds a core before the policy is asked again.
pub(crate) const SLICE: Nanos = 200 * MICROSECOND;

/// The most that short work costs: about what one tick of one match asks for.
pub(crate) const SHORT: Nanos = 2 * MILLISECOND;

/// About what it takes to wake a sleeping thread and to be woken by it in turn.
pub(super) const WAKE_TIME: Nanos = 100 * MICROSECOND;

/// About a game's tick. This and the next two are powers of two, to divide quickly.
const TICK: Nanos = 1 << 25;

/// Work that is due within this is urgent: the ticks of games at 15 Hz and more.
const URGENT: Nanos = 2 * TICK;

/// What "lately" means. It spans many ticks, and still follows a change of load within a second.
const WINDOW: Nanos = 1 << 29;

/// Each paused job holds a thread and a scratch. From this many for each core, a trial that has to
/// give way starts afresh later instead.
const MAX_PAUSED_TRIALS: usize = 2;

/// From this many for each core, jobs pause only for urgent work, and from twice as many not at all.
const MAX_PAUSED: usize = 8;

/// Items that one thread has taken.
pub(super) struct Slice {
    pub task: Arc<Task>,
    pub items: Range<u32>,
    /// What it should cost, if that is known and it has not overrun.
    pub expected: Option<Nanos>,
    id: EntryId,
    needs: Needs,
    was_promoted: bool,
    cpu: Nanos,
}

/// How far a slice has got.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Progress {
    /// The first item that it has not started.
    pub next: u32,
    /// Its CPU time since it last reported, and the time for which it held its core.
    pub cpu: Nanos,
    pub held: Nanos,
    /// The most that one of its items has reserved.
    pub memory: usize,
}

/// Why a slice has ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Ending {
    Finished,
    /// Its last item was cut short.
    Stopped,
    /// An item was cut short by [`GiveWay::Restart`], and counts as not started.
    Restarted,
    /// Its next item has to wait for [`Tasks::release_held`].
    Held,
}

/// What a core does next.
pub(super) enum Next {
    Start(Slice),
    /// Pass the core to this paused thread, and call [`Policy::resume`].
    Resume(SeatId),
}

/// How a running job makes way for an earlier one.
pub(super) enum GiveWay {
    Pause(Next),
    /// Stop the item, and finish the slice.
    Restart,
}

pub(super) struct Policy {
    pub tasks: Tasks,
    paused: Vec<(SeatId, EntryId)>,
}

impl Policy {
    pub(super) fn new(config: &Config) -> Self {
        let least_memory = config.memory / (2 * MAX_PAUSED * config.cores);
        Self { tasks: Tasks::new(config, least_memory), paused: Vec::new() }
    }

    pub(super) fn admit(&mut self, task: Arc<Task>, now: Moment) {
        self.tasks.admit(task, self.may_pause(MAX_PAUSED_TRIALS), now);
    }

    /// What a free core should do. Without a thread to spare it `can_start` nothing.
    pub(super) fn next(&mut self, can_start: bool, now: Moment) -> Option<Next> {
        loop {
            let (_, id, paused) = self.pick(can_start, now)?;
            if let Some(next) = self.take(id, paused, now) {
                return Some(next);
            }
        }
    }

    /// The one order: the first task that may run, and its index among the paused if it has an item
    /// there. That goes before its other items.
    fn pick(&self, can_start: bool, now: Moment) -> Option<(Rank, EntryId, Option<usize>)> {
        let Tasks { backlog, cores, .. } = &self.tasks;
        let mut best = None;
        let mut offer = |id: EntryId, paused| {
            let rank = backlog.entries[id].plan.rank;
            best = best.filter(|&(best, _, _)| best <= rank).or(Some((rank, id, paused)));
        };
        for (index, &(_, id)) in self.paused.iter().enumerate() {
            if cores.room[backlog.entries[id].task.terms.lane] > 0 {
                offer(id, Some(index));
            }
        }
        let ready = backlog.fronts().filter(|&id| can_start && self.tasks.may_start(id, now));
        ready.for_each(|id| offer(id, None));
        best
    }

    /// `None` if the task has gone instead, or has lost its promotion.
    fn take(&mut self, id: EntryId, paused: Option<usize>, now: Moment) -> Option<Next> {
        if let Some(index) = paused {
            return Some(Next::Resume(self.paused.remove(index).0));
        } else if self.tasks.expire(id, now) {
            return None;
        }
        let may_pause = self.may_pause(MAX_PAUSED_TRIALS);
        let Tasks { backlog, ranking, history, .. } = &mut self.tasks;
        let entry = &mut backlog.entries[id];
        let trial_is_over = entry.promotion.filter(|it| it.is_trial).is_some_and(|trial| {
            // Slices on other cores count before they report, or a long batch would take them all.
            entry.spent + SLICE * u64::from(entry.slices) >= trial.cpu
                || !(may_pause || entry.task.terms.class.can_restart())
                || !ranking.may_try(entry, history, now)
        });
        if !entry.next_item().is_some_and(|item| entry.task.wants(item)) {
            self.tasks.enter(id, Phase::Begun);
            self.tasks.backlog.entries[id].drop_waiting_items();
            self.tasks.update(id, now);
            return None;
        } else if trial_is_over {
            entry.promotion = None;
            self.tasks.update(id, now);
            return None;
        }

        let (items, Plan { needs, each, booking, .. }) = (entry.take_items(), entry.plan);
        let (task, was_promoted) = (entry.task.clone(), entry.promotion.is_some());
        let expected = each.map(|each| each * items.len() as u64);
        entry.slices += 1;
        self.tasks.enter(id, if was_promoted { Phase::Tried } else { Phase::Begun });
        if booking.refusable > 0 {
            self.tasks.update(id, now)
        } else {
            self.tasks.backlog.requeue(id)
        }
        self.tasks.cores.memory += needs.memory;
        self.tasks.cores.occupy(task.terms.lane, needs);
        Some(Next::Start(Slice { task, items, expected, id, needs, was_promoted, cpu: 0 }))
    }

    /// The slice's current item has outlasted a slice. Its other items go back in line.
    pub(super) fn overrun(&mut self, slice: &mut Slice, progress: Progress, now: Moment) {
        self.report(slice, progress, now);
        slice.expected = None;
        self.tasks.backlog.entries[slice.id].note_done(0, slice.cpu);
        self.tasks.update(slice.id, now);
    }

    /// After an overrun: whether earlier work should have the slice's core. `can_start` says whether
    /// there is a thread to spare, and is only asked if one is needed.
    pub(super) fn give_way(
        &mut self,
        slice: &Slice,
        seat: SeatId,
        mut can_start: impl FnMut() -> bool,
        now: Moment,
    ) -> Option<GiveWay> {
        if self.tasks.cores.free > 0 && self.has_ready_work(now) {
            return None;
        }
        self.tasks.cores.vacate(slice.task.terms.lane, slice.needs);
        let mut restarts = false;
        while let Some((rank, id, paused)) = self.pick(true, now)
            && let own = &self.tasks.backlog.entries[slice.id]
            && rank < own.plan.rank
        {
            let was_not_short = slice.was_promoted && own.promotion.is_none() && slice.cpu <= BEGUN;
            restarts = was_not_short
                && own.task.terms.class.can_restart()
                && !self.may_pause(MAX_PAUSED_TRIALS);
            let is_urgent = rank < Due::ahead(now + URGENT).rank(0);
            let limit = if is_urgent { 2 * MAX_PAUSED } else { MAX_PAUSED };
            if restarts || !(paused.is_some() || (self.may_pause(limit) && can_start())) {
                break;
            } else if let Some(next) = self.take(id, paused, now) {
                self.paused.push((seat, slice.id));
                return Some(GiveWay::Pause(next));
            }
        }
        self.resume(slice);
        restarts.then_some(GiveWay::Restart)
    }

    /// A paused slice has a core again.
    pub(super) fn resume(&mut self, slice: &Slice) {
        self.tasks.cores.occupy(slice.task.terms.lane, slice.needs);
    }

    /// The slice has ended, and its core is free. What it did not start goes back in line.
    pub(super) fn finish(
        &mut self,
        slice: &mut Slice,
        progress: Progress,
        how: Ending,
        now: Moment,
    ) {
        self.report(slice, progress, now);
        let Tasks { backlog, cores, history, .. } = &mut self.tasks;
        cores.vacate(slice.task.terms.lane, slice.needs);
        cores.memory -= slice.needs.memory;
        let entry = &mut backlog.entries[slice.id];
        entry.slices -= 1;
        entry.note_done(slice.items.len() as u32 - u32::from(how == Ending::Stopped), slice.cpu);
        let wasted = &mut history.profiles[entry.keys.profile].wasted;
        let passed_trial = entry.promotion.is_some_and(|it| it.is_trial && entry.spent < it.cpu);
        match how {
            Ending::Restarted => wasted.add(slice.cpu, now),
            // A trial that succeeds makes up for one that did not.
            Ending::Finished if passed_trial => {
                wasted.update(|it| it.saturating_sub(2 * SLICE), now)
            }
            Ending::Held if entry.phase != Phase::Ended => entry.phase = Phase::Held,
            _ => {}
        }
        self.tasks.update(slice.id, now);
    }

    /// Books a slice's time and memory, and takes back the items that it has not started.
    fn report(&mut self, slice: &mut Slice, progress: Progress, now: Moment) {
        let Progress { next, cpu, held, memory } = progress;
        let Tasks { backlog, history, traffic, ranking, cores, .. } = &mut self.tasks;
        let entry = &mut backlog.entries[slice.id];
        entry.give_back(next..std::mem::replace(&mut slice.items.end, next));
        (entry.spent, slice.cpu) = (entry.spent + cpu, slice.cpu + cpu);

        // A trial is too short to count as urgent traffic.
        let promotion = entry.promotion.filter(|it| !it.is_trial && entry.spent < it.cpu);
        let due = promotion.map(|it| it.due).or((!entry.due.behind).then_some(entry.due.at));
        traffic.record(cpu, held, due.map(|due| due - slice.task.terms.arrived), now);
        let caller = &mut history.callers[entry.keys.caller];
        let profile = &mut history.profiles[entry.keys.profile];
        caller.load.add(cpu, now);
        caller.held.add(held, now);
        if cpu > SHORT {
            profile.stretch.update(|most| most.max(cpu), now);
            // Nothing could end this trial in time.
            if entry.promotion.is_some_and(|it| it.is_trial) {
                profile.wasted.add(cpu, now);
            }
        }
        if memory >= ranking.least_memory {
            profile.memory.update(|most| most.max(memory as u64), now);
            cores.memory += memory.saturating_sub(slice.needs.memory);
            slice.needs.memory = memory.max(slice.needs.memory);
        }
    }

    /// The work that waits for a core, with no item counted as more than [`WAKE_TIME`].
    pub(super) fn waiting(&self) -> Nanos {
        self.tasks.backlog.waiting + WAKE_TIME * self.paused.len() as u64
    }

    /// Whether a free core would find something to do.
    pub(super) fn has_ready_work(&self, now: Moment) -> bool {
        self.pick(true, now).is_some()
    }

    fn may_pause(&self, most_per_core: usize) -> bool {
        self.paused.len() < most_per_core * self.tasks.cores.count
    }
}
