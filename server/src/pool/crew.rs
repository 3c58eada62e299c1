//! Which thread holds which core. Everything here runs under the pool's lock.

use std::{
    sync::{Arc, atomic::Ordering::Relaxed},
    task::Waker,
};

use slab::Slab;

use super::{
    Bell, Config, Task,
    order::{Next, Order, Progress, Slice},
    priority::ThreadId,
    sync::{AtomicBool, AtomicU32, thread::Thread},
    visitor::{Relief, Visits},
    watchdog::{Suspects, Watch},
};
use crate::{
    clock::{MICROSECOND, Moment, Nanos},
    failure::Failure,
};

/// About what it takes to wake a sleeping thread and to be woken by it in turn. Less work than this
/// is done sooner by a thread that is already awake.
const WAKE_TIME: Nanos = 100 * MICROSECOND;

/// Outcomes wait for those of the next jobs, which then share their wake-up and their packet, if
/// that is expected to take no longer than this in all.
const BELL_DELAY: Nanos = 150 * MICROSECOND;

pub(super) type SeatId = usize;

/// The pool's record of one thread.
pub(super) struct Seat {
    pub role: Role,
    /// What it is running, while it is `Running`, `Paused` or `WrittenOff`.
    pub slice: Option<Slice>,

    pub cursor: Arc<Cursor>,
    /// `None` until the thread has started.
    pub thread: Option<(Thread, ThreadId)>,
    /// How long the watchdog has seen its slice hold a core.
    pub watched: Option<Nanos>,
    /// How long it has run since it was told to stop.
    pub overdue: Option<Nanos>,
    /// `None` for the pool's own threads.
    pub visits: Option<Visits>,
}

/// Written for every item, so it has a cache line to itself.
#[repr(align(128))]
#[derive(Default)]
pub(super) struct Cursor {
    /// The item of its slice that the thread is on.
    pub item: AtomicU32,
    /// The watchdog has seen that the slice's time is up.
    pub time_is_up: AtomicBool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    Idle,
    /// A visitor between visits.
    Away,
    /// Holds a core, and is about to look for work.
    Roused,
    /// Holds a core.
    Running,
    /// Has lent its core.
    Paused,
    /// Has lost its core for good.
    WrittenOff {
        since: Moment,
    },
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Urgency {
    /// Wake threads only for work that is worth a wake by itself.
    MoreIsComing,
    /// Leave a little work to threads that should be free in a moment.
    Normal,
    /// Trust no estimate.
    High,
}

/// What to do once the lock is released.
#[derive(Default)]
pub(super) struct Effects {
    pub ended: Vec<(Arc<Task>, Failure)>,
    pub bells: Vec<Waker>,
    pub unpark: Vec<Thread>,
    pub spawn: Vec<SeatId>,
    pub reliefs: Vec<Relief>,
}

impl Effects {
    pub(super) fn is_empty(&self) -> bool {
        self.ended.is_empty()
            && self.bells.is_empty()
            && self.unpark.is_empty()
            && self.spawn.is_empty()
            && self.reliefs.is_empty()
    }
}

pub(super) struct Crew {
    pub order: Order,
    pub seats: Slab<Seat>,
    pub cores: usize,
    pub free_cores: usize,
    /// The last to park is the first to wake: its cache is warm, and spare threads can time out.
    idle: Vec<SeatId>,
    /// Bells that wait for a few more short jobs, and since when.
    bells: Vec<Waker>,
    bells_since: Moment,
    pub suspects: Suspects,
    pub watch: Watch,
    pub closed: bool,
}

impl Crew {
    pub(super) fn new(config: &Config) -> Self {
        Self {
            order: Order::new(config),
            seats: Slab::new(),
            cores: config.cores,
            free_cores: config.cores,
            idle: Vec::new(),
            bells: Vec::new(),
            bells_since: Moment::default(),
            suspects: Suspects::default(),
            watch: Watch::default(),
            closed: false,
        }
    }

    pub(super) fn add_seat(&mut self, role: Role, visits: Option<Visits>) -> SeatId {
        let cursor = Arc::default();
        self.seats.insert(Seat {
            role,
            slice: None,
            cursor,
            thread: None,
            watched: None,
            overdue: None,
            visits,
        })
    }

    pub(super) fn add_idle_seat(&mut self) -> SeatId {
        let seat = self.add_seat(Role::Idle, None);
        self.idle.push(seat);
        seat
    }

    pub(super) fn admit(&mut self, task: Arc<Task>, now: Moment) {
        if self.closed {
            self.order.ended.push((task, Failure::ShuttingDown));
        } else if task.wants(0) {
            self.order.admit(task, now);
        }
    }

    /// Gives free cores to threads, as far as there is work for them.
    ///
    /// Holding back is a bet on an estimate. If it is lost, the job's next checkpoint or the
    /// watchdog's next round calls this with [`Urgency::High`].
    pub(super) fn rouse(&mut self, urgency: Urgency, effects: &mut Effects) {
        if self.free_cores > 0 && self.order.has_waiting() {
            let (mut roused, mut nearly_free) = (0, 0);
            for (_, seat) in &self.seats {
                let expected = seat.slice.as_ref().and_then(|slice| slice.expected);
                roused += usize::from(seat.role == Role::Roused);
                nearly_free += usize::from(expected.is_some_and(|cost| cost < WAKE_TIME));
            }
            let worthwhile = match (self.order.backlog(), urgency) {
                (None, _) | (_, Urgency::High) => usize::MAX,
                (Some(backlog), Urgency::Normal) => (backlog / WAKE_TIME) as usize + 1,
                (Some(backlog), Urgency::MoreIsComing) => (backlog / WAKE_TIME) as usize,
            };
            let wanted = match worthwhile.saturating_sub(nearly_free) {
                0 => 0,
                worthwhile => worthwhile.min(self.order.demand()).saturating_sub(roused),
            };
            for _ in 0..wanted.min(self.free_cores) {
                self.free_cores -= 1;
                let seat = self.spare_seat(effects);
                self.wake(seat, Role::Roused, effects);
            }
        }
        if self.free_cores < self.cores {
            self.watch.note_activity(effects);
        }
    }

    pub(super) fn backlog_is_tiny(&self) -> bool {
        self.order.backlog().is_some_and(|left| left < WAKE_TIME)
    }

    /// Takes back the slice that `seat` has run.
    pub(super) fn finish(&mut self, seat: SeatId, progress: Progress, bell: Bell, now: Moment) {
        if self.bells.is_empty() {
            self.bells_since = now;
        }
        self.bells.extend(bell);
        self.watch.progressed = true;
        let record = &mut self.seats[seat];
        let slice = record.slice.take().expect("a thread finishes the slice that it was given");
        let was_suspect = record.overdue.take().is_some();
        if record.role == Role::Running {
            record.role = Role::Roused;
            self.order.finish(slice, progress, now);
        } else {
            self.order.lanes[slice.task.terms.lane].stuck -= 1;
        }
        if was_suspect {
            self.suspects = Suspects::among(&self.seats);
        }
    }

    /// Finds work for a roused thread. Without any, it gives up its core.
    pub(super) fn look_for_work(&mut self, seat: SeatId, now: Moment, effects: &mut Effects) {
        // Seeing no work and giving up the core happen under one hold of the lock. Otherwise a
        // submitter could come in between, count on this thread, and wake nobody.
        match self.may_stay(seat, now).then(|| self.order.next(now)).flatten() {
            Some(Next::Start(slice)) => self.seats[seat].assign(slice),
            next => {
                if self.seats[seat].visits.is_some() {
                    self.seats[seat].role = Role::Away;
                } else {
                    self.seats[seat].role = Role::Idle;
                    self.idle.push(seat);
                }
                match next {
                    Some(next) => self.pass_core(next, now, effects),
                    None => self.free_cores += 1,
                }
            }
        }
        let expected = self.seats[seat].slice.as_ref().and_then(|slice| slice.expected);
        if expected.is_none_or(|cost| now - self.bells_since + cost > BELL_DELAY) {
            self.ring_bells(effects);
        }
        self.rouse(Urgency::Normal, effects);
    }

    /// The item `current` of `seat` has outlasted its slice. It may come back `Paused`.
    pub(super) fn review(
        &mut self,
        seat: SeatId,
        current: u32,
        now: Moment,
        effects: &mut Effects,
    ) {
        // A job that was cancelled just now has been withdrawn, and nothing would ever resume it early.
        if self.seats[seat].role != Role::Running
            || !self.seats[seat].slice_mut().task.wants(current)
        {
            return;
        }
        self.ring_bells(effects);
        self.seats[seat].relieve_if_overdue(now, effects);
        self.order.overrun(self.seats[seat].slice_mut(), current, now);
        let free_before = self.free_cores;
        self.rouse(Urgency::High, effects);
        if self.free_cores == free_before
            && let Some(next) = self.order.lend(self.seats[seat].slice_mut(), seat, now)
        {
            self.seats[seat].role = Role::Paused;
            self.pass_core(next, now, effects);
            self.rouse(Urgency::High, effects);
        }
    }

    fn pass_core(&mut self, next: Next, now: Moment, effects: &mut Effects) {
        let seat = match next {
            Next::Resume(seat) => {
                self.order.resume(self.seats[seat].slice_mut(), now);
                seat
            }
            Next::Start(slice) => {
                let seat = self.spare_seat(effects);
                self.seats[seat].assign(slice);
                seat
            }
        };
        self.wake(seat, Role::Running, effects);
    }

    fn spare_seat(&mut self, effects: &mut Effects) -> SeatId {
        if self.idle.is_empty() {
            effects.spawn.push(self.add_idle_seat());
        }
        self.idle.pop().expect("a seat was just added")
    }

    fn wake(&mut self, seat: SeatId, role: Role, effects: &mut Effects) {
        let seat = &mut self.seats[seat];
        seat.role = role;
        // A thread that has not started yet looks at its seat before it first parks.
        effects.unpark.extend(seat.thread.as_ref().map(|(thread, _)| thread.clone()));
    }

    pub(super) fn ring_bells(&mut self, effects: &mut Effects) {
        effects.bells.append(&mut self.bells);
    }

    /// Whether the pool has more threads of its own than cores, not counting those written off.
    pub(super) fn has_spare_threads(&self) -> bool {
        let counts =
            |seat: &Seat| seat.visits.is_none() && !matches!(seat.role, Role::WrittenOff { .. });
        self.seats.iter().filter(|(_, seat)| counts(seat)).count() > self.cores
    }

    pub(super) fn remove(&mut self, seat: SeatId) {
        self.idle.retain(|&idle| idle != seat);
        self.seats.remove(seat);
    }

    /// The system refused the thread for `seat`. The watchdog finds its core another.
    pub(super) fn remove_unborn(&mut self, seat: SeatId, now: Moment) {
        if let Some(slice) = &self.seats[seat].slice {
            let progress = Progress { next: slice.items.start, stopped: true, benched: false };
            self.finish(seat, progress, None, now);
        }
        self.free_cores += 1;
        self.remove(seat);
    }

    pub(super) fn close(&mut self, effects: &mut Effects) {
        self.closed = true;
        self.order.clear(&Failure::ShuttingDown);
        for (_, seat) in &self.seats {
            let task = seat.slice.as_ref().map(|slice| slice.task.clone());
            self.order.ended.extend(task.map(|task| (task, Failure::ShuttingDown)));
            if seat.role == Role::Idle {
                effects.unpark.extend(seat.thread.as_ref().map(|(thread, _)| thread.clone()));
            }
        }
        self.ring_bells(effects);
        self.rouse(Urgency::High, effects);
        self.watch.note_activity(effects);
    }
}

impl Seat {
    fn assign(&mut self, slice: Slice) {
        self.cursor.item.store(slice.items.start, Relaxed);
        self.cursor.time_is_up.store(false, Relaxed);
        self.role = Role::Running;
        self.watched = None;
        self.slice = Some(slice);
    }

    pub(super) fn slice_mut(&mut self) -> &mut Slice {
        self.slice.as_mut().expect("a running or paused thread has a slice")
    }
}
