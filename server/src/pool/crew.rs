//! Which thread holds which core. Everything here runs under the pool's lock.

use std::{
    sync::{Arc, atomic::Ordering::Relaxed},
    task::Waker,
};

use slab::Slab;

use super::{
    Bell, Config, Task,
    lane::Lane,
    policy::{Ending, GiveWay, Next, Policy, Progress, Slice, WAKE_TIME},
    priority::ThreadId,
    sync::{AtomicBool, AtomicU32, thread::Thread},
    visitor::{Relief, Visits},
    watchdog::{Suspects, Watch},
};
use crate::{
    clock::{MICROSECOND, MILLISECOND, Moment, Nanos},
    failure::Failure,
};

/// How long to wait after the system has refused a thread.
const SPAWN_BACKOFF: Nanos = 100 * MILLISECOND;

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
    /// When its slice last got a core.
    pub held_since: Moment,
    /// How long the watchdog has seen its slice hold a core.
    pub watched: Option<Nanos>,
    /// The same since the slice last reported. `None` if it has done so since the last round.
    pub unreported: Option<Nanos>,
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
    /// The system has been asked for its thread.
    Starting,
    Idle,
    /// A visitor between visits.
    Away,
    /// Holds a core, and is about to look for work.
    Roused,
    /// Holds a core.
    Running,
    /// Has lent its core.
    Paused,
    /// Has lost its core for good. It is `stuck` once it is taken never to return.
    WrittenOff {
        stuck: Option<Moment>,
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

/// How and when a slice ended.
pub(super) struct Report {
    pub progress: Progress,
    pub ending: Ending,
    /// The suspects that it knew of, if one of them has held it up.
    pub held_by: Option<Suspects>,
    pub now: Moment,
}

/// What to do once the lock is released.
#[derive(Default)]
pub(super) struct Effects {
    pub ended: Vec<(Arc<Task>, Failure)>,
    pub bells: Vec<Waker>,
    pub unpark: Vec<Thread>,
    pub spawn: Option<SeatId>,
    /// To be logged.
    pub stuck: Vec<Arc<Task>>,
    pub reliefs: Vec<Relief>,
}

impl Effects {
    pub(super) fn is_empty(&self) -> bool {
        self.ended.is_empty()
            && self.bells.is_empty()
            && self.unpark.is_empty()
            && self.spawn.is_none()
            && self.stuck.is_empty()
            && self.reliefs.is_empty()
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Spawning {
    Possible,
    UnderWay,
    Refused(Moment),
}

pub(super) struct Crew {
    pub policy: Policy,
    pub lanes: Vec<Lane>,
    pub seats: Slab<Seat>,
    pub cores: usize,
    pub free_cores: usize,
    /// The last to park is the first to wake: its cache is warm, and spare threads can time out.
    idle: Vec<SeatId>,
    spawning: Spawning,
    was_refused_a_thread: bool,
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
            policy: Policy::new(config),
            lanes: config.lanes.iter().map(Lane::new).collect(),
            seats: Slab::new(),
            cores: config.cores,
            free_cores: config.cores,
            idle: Vec::new(),
            spawning: Spawning::Possible,
            was_refused_a_thread: false,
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
            held_since: Moment::default(),
            watched: None,
            unreported: None,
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
            self.policy.tasks.ended.push((task, Failure::ShuttingDown));
        } else if let Err(failure) = self.lanes[task.terms.lane].check(task.terms.class) {
            self.policy.tasks.ended.push((task, failure));
        } else if task.wants(0) {
            self.policy.admit(task, now);
        }
    }

    /// Gives free cores to threads, as far as there is work for them.
    ///
    /// Holding back is a bet on an estimate. If it is lost, the job's next checkpoint or the
    /// watchdog's next round calls this with [`Urgency::High`].
    pub(super) fn rouse(&mut self, urgency: Urgency, now: Moment, effects: &mut Effects) {
        if self.free_cores > 0 && self.policy.waiting() > 0 {
            for _ in 0..self.threads_wanted(urgency, now).min(self.free_cores) {
                if let Some(seat) = self.idle.pop() {
                    self.wake(seat, Role::Roused, effects);
                } else if let Some(paused) = self.policy.next(false, now) {
                    self.pass_core(paused, now, effects);
                } else {
                    self.ask_for_thread(now, effects);
                    break;
                }
                self.free_cores -= 1;
            }
        }
        if self.free_cores < self.cores || !self.policy.tasks.is_empty() {
            self.watch.note_activity(effects);
        }
    }

    fn threads_wanted(&self, urgency: Urgency, now: Moment) -> usize {
        let (mut roused, mut nearly_free) = (0, 0);
        for (_, seat) in &self.seats {
            let expected = seat.slice.as_ref().and_then(|slice| slice.expected);
            roused += usize::from(seat.role == Role::Roused);
            nearly_free += usize::from(expected.is_some_and(|cost| cost < WAKE_TIME));
        }
        let (worthwhile, on_their_way) = match urgency {
            Urgency::MoreIsComing => (self.policy.waiting() / WAKE_TIME, roused + nearly_free),
            Urgency::Normal => (self.policy.waiting().div_ceil(WAKE_TIME), roused + nearly_free),
            Urgency::High => (self.policy.waiting().div_ceil(WAKE_TIME), roused),
        };
        let wanted = (worthwhile as usize).saturating_sub(on_their_way);
        if wanted > 0 && self.policy.has_ready_work(now) { wanted } else { 0 }
    }

    pub(super) fn backlog_is_tiny(&self) -> bool {
        self.policy.waiting() < WAKE_TIME
    }

    /// Takes back the slice that `seat` has run.
    pub(super) fn finish(&mut self, seat: SeatId, report: Report, bell: Bell) {
        let Report { progress, ending, held_by, now } = report;
        if self.bells.is_empty() {
            self.bells_since = now;
        }
        self.bells.extend(bell);
        self.watch.progressed = true;
        let record = &mut self.seats[seat];
        let (progress, was_suspect) =
            (record.with_waits(progress), record.overdue.take().is_some());
        if let Role::WrittenOff { stuck } = record.role {
            let lane = &mut self.lanes[record.slice_mut().task.terms.lane];
            lane.written_off -= 1;
            lane.stuck -= usize::from(stuck.is_some());
        } else {
            record.role = Role::Roused;
            self.lanes[record.slice_mut().task.terms.lane].busy += progress.held;
            self.policy.finish(record.slice_mut(), progress, ending, now);
        }
        record.slice = None;
        if was_suspect {
            self.suspects = Suspects::among(&self.seats);
        }
        // What held this slice up may have changed since the slice began.
        if was_suspect || held_by.is_some_and(|suspects| !suspects.is(&self.suspects)) {
            self.policy.tasks.release_held(now);
        }
    }

    /// Finds work for a roused thread. Without any, it gives up its core.
    pub(super) fn look_for_work(&mut self, seat: SeatId, now: Moment, effects: &mut Effects) {
        // Seeing no work and giving up the core happen under one hold of the lock. Otherwise a
        // submitter could come in between, count on this thread, and wake nobody.
        match self.may_stay(seat, now).then(|| self.policy.next(true, now)).flatten() {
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
        self.rouse(Urgency::Normal, now, effects);
    }

    /// The item that `seat` is on has outlasted its slice. The seat may come back `Paused`. Returns
    /// whether the item should stop, to be run again later.
    pub(super) fn review(
        &mut self,
        seat: SeatId,
        progress: Progress,
        now: Moment,
        effects: &mut Effects,
    ) -> bool {
        if self.seats[seat].role != Role::Running {
            return false;
        }
        self.ring_bells(effects);
        let record = &mut self.seats[seat];
        record.relieve_if_overdue(now, effects);
        let progress = record.with_waits(progress);
        self.lanes[record.slice_mut().task.terms.lane].busy += progress.held;
        self.policy.overrun(record.slice_mut(), progress, now);
        self.rouse(Urgency::High, now, effects);

        let (has_thread, mut wants_thread) = (!self.idle.is_empty(), false);
        let can_start = || {
            wants_thread = !has_thread;
            has_thread
        };
        match self.policy.give_way(self.seats[seat].slice_mut(), seat, can_start, now) {
            Some(GiveWay::Restart) => return true,
            Some(GiveWay::Pause(next)) => {
                self.seats[seat].role = Role::Paused;
                self.pass_core(next, now, effects);
                self.rouse(Urgency::High, now, effects);
            }
            None if wants_thread => self.ask_for_thread(now, effects),
            None => {}
        }
        false
    }

    /// There must be an idle thread if `next` is a start.
    fn pass_core(&mut self, next: Next, now: Moment, effects: &mut Effects) {
        let seat = match next {
            Next::Resume(seat) => {
                self.policy.resume(self.seats[seat].slice_mut());
                seat
            }
            Next::Start(slice) => {
                let seat = self.idle.pop().expect("a slice starts only if there is a thread");
                self.seats[seat].assign(slice);
                seat
            }
        };
        self.seats[seat].held_since = now;
        self.wake(seat, Role::Running, effects);
    }

    /// Nothing is given to the new thread until it exists, so a refusal leaves nothing waiting.
    pub(super) fn ask_for_thread(&mut self, now: Moment, effects: &mut Effects) {
        match self.spawning {
            Spawning::UnderWay => {}
            Spawning::Refused(at) if now - at < SPAWN_BACKOFF => {}
            _ => {
                self.spawning = Spawning::UnderWay;
                effects.spawn = Some(self.add_seat(Role::Starting, None));
            }
        }
    }

    /// The thread that was asked for at `seat` runs.
    pub(super) fn welcome(&mut self, seat: SeatId, now: Moment, effects: &mut Effects) {
        (self.spawning, self.was_refused_a_thread) = (Spawning::Possible, false);
        self.seats[seat].role = Role::Idle;
        self.idle.push(seat);
        self.rouse(Urgency::High, now, effects);
    }

    /// The system refused the thread for `seat`.
    pub(super) fn remove_unborn(&mut self, seat: SeatId, now: Moment) {
        (self.spawning, self.was_refused_a_thread) = (Spawning::Refused(now), true);
        self.remove(seat);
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

    /// The pool's own threads that can take work, now or later.
    pub(super) fn usable_threads(&self) -> usize {
        let is_usable = |seat: &Seat| {
            seat.visits.is_none() && !matches!(seat.role, Role::Starting | Role::WrittenOff { .. })
        };
        self.seats.iter().filter(|(_, seat)| is_usable(seat)).count()
    }

    /// It has no thread left, and the system gives it no more.
    pub(super) fn is_stalled(&self) -> bool {
        self.was_refused_a_thread && self.usable_threads() == 0
    }

    pub(super) fn remove(&mut self, seat: SeatId) {
        self.idle.retain(|&idle| idle != seat);
        self.seats.remove(seat);
    }

    pub(super) fn close(&mut self, now: Moment, effects: &mut Effects) {
        self.closed = true;
        self.policy.tasks.fail(|_| Some(Failure::ShuttingDown), now);
        for (_, seat) in &self.seats {
            if seat.role == Role::Idle {
                effects.unpark.extend(seat.thread.as_ref().map(|(thread, _)| thread.clone()));
            }
        }
        self.ring_bells(effects);
        self.rouse(Urgency::High, now, effects);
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

    /// A job that blocks uses no CPU time, but holds its core all the same. Only half of that time
    /// counts, since a thread that merely shares its CPU waits as well.
    #[inline]
    fn with_waits(&mut self, progress: Progress) -> Progress {
        Progress { cpu: progress.cpu.max(self.unreported.take().unwrap_or(0) / 2), ..progress }
    }

    pub(super) fn slice_mut(&mut self) -> &mut Slice {
        self.slice.as_mut().expect("a running or paused thread has a slice")
    }
}
