//! Answers at deadlines, whatever the pool's threads are doing, and writes off those that do not
//! come back. It makes a round every millisecond while there is work, and sleeps when there is none.

use std::{
    io,
    sync::{Arc, atomic::Ordering::Relaxed},
    time::Duration,
};

use slab::Slab;

use super::{
    Shared, Task,
    crew::{Crew, Effects, Role, Seat, SeatId, Urgency},
    order::SLICE,
    sync::{self, thread},
    threads::abort_on_panic,
};
use crate::{
    clock::{MILLISECOND, Moment, Nanos},
    failure::{Failure, Stage},
};

const ROUND: Nanos = MILLISECOND;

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
        let (busy, closed) = shared.with_crew(|crew, effects| {
            crew.make_round(shared.config.stuck_grace, sync::now(), effects);
            let busy = std::mem::take(&mut crew.watch.active) || !crew.order.is_idle();
            crew.watch.dormant = (!busy).then(thread::current);
            (busy, crew.closed)
        });
        match (busy, closed) {
            (true, _) => thread::sleep(Duration::from_nanos(ROUND)),
            (false, false) => thread::park(),
            (false, true) => return,
        }
    }
}

impl Crew {
    pub(super) fn make_round(&mut self, grace: Nanos, now: Moment, effects: &mut Effects) {
        // When the whole process is frozen, as under a CPU quota, jobs cannot stop either.
        let elapsed = (now - self.watch.last_round).min(4 * ROUND);
        self.watch.last_round = now;
        self.order.expire(now);

        let mut stalled = !std::mem::take(&mut self.watch.progressed);
        let (mut new_suspects, mut lost) = (false, Vec::new());
        for (id, seat) in &mut self.seats {
            seat.relieve_if_overdue(now, effects);
            let Some(slice) = seat.slice.as_ref().filter(|_| seat.role == Role::Running) else {
                continue;
            };
            if slice.held_for(now) >= SLICE {
                seat.cursor.time_is_up.store(true, Relaxed);
                stalled = true;
            }
            let watched = *seat.watched.insert(seat.watched.map_or(0, |time| time + elapsed));
            let terms = &slice.task.terms;
            let expired = now >= terms.deadline || watched > self.order.lanes[terms.lane].max_run;
            if !expired && slice.task.wants(seat.cursor.item.load(Relaxed)) {
                continue;
            }
            if expired && slice.task.wants(0) {
                let failure = Failure::DeadlinePassed(Stage::Running);
                self.order.ended.push((slice.task.clone(), failure));
            }
            new_suspects |= seat.overdue.is_none();
            let overdue = *seat.overdue.insert(seat.overdue.map_or(0, |time| time + elapsed));
            if overdue >= grace {
                lost.push(id);
            }
        }
        for &seat in &lost {
            self.write_off(seat, now);
        }
        if new_suspects || !lost.is_empty() {
            self.suspects = Suspects::among(&self.seats);
        }
        self.ring_bells(effects);
        // While slices keep ending in time, the threads at work wake whatever help they need.
        if stalled || !lost.is_empty() || !self.backlog_is_tiny() {
            self.rouse(Urgency::High, effects);
        }
    }

    fn write_off(&mut self, id: SeatId, now: Moment) {
        let seat = &mut self.seats[id];
        seat.role = Role::WrittenOff { since: now };
        // Under the lock, because the id is only good while the thread cannot exit.
        if let Some((_, thread)) = &seat.thread {
            thread.drop_to_lowest_priority();
        }
        self.order.write_off(seat.slice_mut(), now);
        self.free_cores += 1;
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
    /// It is within its grace.
    Overdue,
    Stuck,
}

impl Suspects {
    pub(super) fn among(seats: &Slab<Seat>) -> Self {
        let suspect = |(_, seat): (_, &Seat)| {
            let task = seat.overdue.and(seat.slice.as_ref())?.task.clone();
            let stuck = matches!(seat.role, Role::WrittenOff { .. });
            let suspicion = if stuck { Suspicion::Stuck } else { Suspicion::Overdue };
            Some(Suspect { task, item: seat.cursor.item.load(Relaxed), suspicion })
        };
        let suspects: Vec<_> = seats.iter().filter_map(suspect).collect();
        Self((!suspects.is_empty()).then(|| suspects.into()))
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
