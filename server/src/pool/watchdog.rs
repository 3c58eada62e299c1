//! Answers at deadlines, whatever the pool's threads are doing, and writes off those that do not
//! come back. It makes a round about every millisecond while there is work, and otherwise sleeps.

use std::{
    io,
    sync::{Arc, atomic::Ordering::Relaxed},
    time::Duration,
};

use slab::Slab;

use super::{
    Shared, Task,
    crew::{Crew, Effects, Role, Seat, SeatId, Urgency},
    policy::{Ending, Progress, SLICE},
    sync::{self, thread},
    threads::abort_on_panic,
};
use crate::{
    clock::{MILLISECOND, Moment, Nanos},
    failure::{Failure, Stage},
};

const ROUND: Nanos = MILLISECOND;

/// While every core is busy with jobs that reach checkpoints and no deadline is near, a round only
/// interrupts one of them.
const RELAXED_ROUND: Nanos = 4 * MILLISECOND;

/// A job that is overdue by this many times the grace is taken never to return. Until then it may
/// merely be slow.
const GRACES_UNTIL_STUCK: u64 = 50;

/// A thread that is written off gets a tenth of a busy CPU, so that a slow job still ends. A stuck
/// one gets as little as the system allows.
const WRITTEN_OFF_NICENESS: i32 = 10;
const STUCK_NICENESS: i32 = 19;

/// The watchdog's part of the pool's state.
#[derive(Default)]
pub(super) struct Watch {
    /// The watchdog's thread, while it sleeps without a timeout.
    dormant: Option<thread::Thread>,
    /// Something has happened since the last round.
    active: bool,
    /// A slice has ended since the last round.
    pub progressed: bool,
    last_round: Moment,
    /// The time from that to the next.
    pause: Nanos,
}

impl Watch {
    #[inline]
    pub(super) fn note_activity(&mut self, effects: &mut Effects) {
        self.active = true;
        effects.unpark.extend(self.dormant.take());
    }
}

pub(super) fn spawn(shared: &Arc<Shared>) -> io::Result<()> {
    let shared = shared.clone();
    let builder = thread::Builder::new().name("watchdog".into());
    builder.spawn(move || abort_on_panic(|| watch(&shared))).map(drop)
}

fn watch(shared: &Arc<Shared>) {
    loop {
        let (pause, closed) = shared.with_crew(|crew, effects| {
            crew.make_round(shared.config.stuck_grace, sync::now(), effects);
            let busy = std::mem::take(&mut crew.watch.active) || !crew.policy.tasks.is_empty();
            crew.watch.dormant = (!busy).then(thread::current);
            (busy.then_some(crew.watch.pause), crew.closed)
        });
        match (pause, closed) {
            (Some(pause), _) => thread::sleep(Duration::from_nanos(pause)),
            (None, false) => thread::park(),
            (None, true) => return,
        }
    }
}

impl Crew {
    pub(super) fn make_round(&mut self, grace: Nanos, now: Moment, effects: &mut Effects) {
        // When the whole process is frozen, as under a CPU quota, jobs cannot stop either.
        let elapsed = (now - self.watch.last_round).min(self.watch.pause + 3 * ROUND);
        self.watch.last_round = now;
        self.policy.tasks.review(now);

        let mut stalled = !std::mem::take(&mut self.watch.progressed);
        let (mut overdue, mut all_report) = (Vec::new(), self.free_cores == 0);
        for (id, seat) in &mut self.seats {
            seat.relieve_if_overdue(now, effects);
            let watches = matches!(seat.role, Role::Running | Role::WrittenOff { stuck: None });
            let Some(slice) = seat.slice.as_ref().filter(|_| watches) else { continue };
            if now - seat.held_since >= SLICE {
                seat.cursor.time_is_up.store(true, Relaxed);
                stalled = true;
            }
            all_report &= seat.unreported.is_none() && seat.visits.is_none();
            seat.unreported = Some(seat.unreported.map_or(0, |time| time + elapsed));
            let watched = *seat.watched.insert(seat.watched.map_or(0, |time| time + elapsed));
            let task = &slice.task;
            let ran_too_long = watched > self.lanes[task.terms.lane].limits.max_run;
            if ran_too_long && task.wants(0) {
                self.policy
                    .tasks
                    .ended
                    .push((task.clone(), Failure::DeadlinePassed(Stage::Running)));
            }
            if ran_too_long
                || now >= task.terms.stops_at()
                || !task.wants(seat.cursor.item.load(Relaxed))
            {
                overdue.push(id);
            }
        }
        let longest = if all_report && overdue.is_empty() { RELAXED_ROUND } else { ROUND };
        self.watch.pause = (self.policy.tasks.next_deadline - now).clamp(ROUND, longest);
        for seat in overdue {
            self.note_overdue(seat, elapsed, grace, now, effects);
        }
        if self.is_stalled() && !self.closed {
            self.ask_for_thread(now, effects);
            self.watch.active = true;
        }
        self.ring_bells(effects);
        // While slices keep ending in time, the threads at work wake whatever help they need.
        if stalled || !self.backlog_is_tiny() {
            self.rouse(Urgency::High, now, effects);
        }
    }

    /// The job at `id` was told to stop, and has run for `elapsed` more.
    fn note_overdue(
        &mut self,
        id: SeatId,
        elapsed: Nanos,
        grace: Nanos,
        now: Moment,
        effects: &mut Effects,
    ) {
        self.watch.active |= !self.closed;
        let seat = &mut self.seats[id];
        let is_new = seat.overdue.is_none();
        let overdue = *seat.overdue.insert(seat.overdue.map_or(0, |time| time + elapsed));
        let is_stuck = overdue >= grace.saturating_mul(GRACES_UNTIL_STUCK);
        let task = seat.slice_mut().task.clone();
        let lane = &mut self.lanes[task.terms.lane];
        lane.stuck += usize::from(is_stuck);
        // Beyond the cap a slow job keeps its core, which bounds the threads.
        let may_replace = is_stuck || lane.written_off < lane.limits.max_stuck;
        if seat.role == Role::Running && overdue >= grace && may_replace {
            lane.written_off += 1;
            let next = seat.cursor.item.load(Relaxed) + 1;
            let held = seat.unreported.take().unwrap_or(0);
            lane.busy += held;
            let progress = Progress { next, cpu: held, held, memory: 0 };
            self.policy.finish(seat.slice_mut(), progress, Ending::Stopped, now);
            self.free_cores += 1;
            seat.write_off(None);
        }
        if is_stuck {
            seat.write_off(Some(now));
            let refusal = |other: &Task| {
                lane.check(other.terms.class)
                    .err()
                    .filter(|_| other.terms.lane == task.terms.lane && other.wait.time().is_none())
            };
            self.policy.tasks.fail(refusal, now);
            self.policy.tasks.release_held(now);
            effects.stuck.push(task);
        }
        if is_new || is_stuck {
            self.suspects = Suspects::among(&self.seats);
        }
    }
}

impl Seat {
    fn write_off(&mut self, stuck: Option<Moment>) {
        self.role = Role::WrittenOff { stuck };
        self.slice_mut().expected = None;
        // Under the lock, because the id is only good while the thread cannot exit.
        if let Some((_, thread)) = &self.thread {
            thread.lower_priority(stuck.map_or(WRITTEN_OFF_NICENESS, |_| STUCK_NICENESS));
        }
    }
}

/// The items that were told to stop and have not. Items with the same input would hang as well.
#[derive(Default, Clone)]
pub(super) struct Suspects(Option<Arc<[Suspect]>>);

struct Suspect {
    task: Arc<Task>,
    item: u32,
    suspicion: Suspicion,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Suspicion {
    /// It may merely be slow.
    Overdue,
    Stuck,
}

impl Suspects {
    pub(super) fn among(seats: &Slab<Seat>) -> Self {
        let suspect = |(_, seat): (_, &Seat)| {
            let task = seat.overdue.and(seat.slice.as_ref())?.task.clone();
            let stuck = matches!(seat.role, Role::WrittenOff { stuck: Some(_) });
            let suspicion = if stuck { Suspicion::Stuck } else { Suspicion::Overdue };
            Some(Suspect { task, item: seat.cursor.item.load(Relaxed), suspicion })
        };
        let suspects: Vec<_> = seats.iter().filter_map(suspect).collect();
        Self((!suspects.is_empty()).then(|| suspects.into()))
    }

    /// Whether `other` is this very list.
    pub(super) fn is(&self, other: &Self) -> bool {
        self.0.as_ref().map(Arc::as_ptr) == other.0.as_ref().map(Arc::as_ptr)
    }

    #[inline]
    pub(super) fn check(&self, task: &Task, item: u32) -> Option<Suspicion> {
        Self::worst_among(self.0.as_ref()?, task, item)
    }

    #[cold]
    fn worst_among(suspects: &[Suspect], task: &Task, item: u32) -> Option<Suspicion> {
        suspects
            .iter()
            .filter(|suspect| suspect.task.terms.lane == task.terms.lane)
            .filter(|suspect| suspect.task.work.input(suspect.item) == task.work.input(item))
            .map(|suspect| suspect.suspicion)
            .max()
    }
}
