//! The real policy, in simulated time. Items cost what they are told to, and most reach a
//! checkpoint after every slice's worth of work.

mod estimates;
mod promises;
mod workload;

use std::{cmp::Reverse, collections::BinaryHeap, ops::RangeBounds};

use slab::Slab;

use self::workload::{Call, Source};
use super::{Ending, GiveWay, Next, Policy, Progress, SLICE, Slice};
use crate::{
    clock::{MICROSECOND, MILLISECOND, Moment, Nanos},
    failure::Failure,
    pool::{
        Config, SeatId, Task,
        testing::{self, Numbered},
    },
};

/// What handing a core to another thread costs, and what every slice costs.
const SWITCH: Nanos = 10 * MICROSECOND;
const OVERHEAD: Nanos = MICROSECOND;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Fate {
    OnTime,
    Refused,
    Late,
}

struct Outcome {
    call: Call,
    fate: Fate,
    after: Nanos,
    /// What it used of the cores.
    cpu: Nanos,
}

struct Run {
    outcomes: Vec<Outcome>,
    cores: usize,
    time: Nanos,
    /// Those that the policy remembers at the end.
    callers: usize,
    /// The most at any one time.
    paused: usize,
    memory: usize,
}

/// The outcomes of some calls.
struct Tally<'a>(Vec<&'a Outcome>);

impl Run {
    fn of(&self, sources: impl RangeBounds<usize>) -> Tally<'_> {
        Tally(self.outcomes.iter().filter(|it| sources.contains(&it.call.source)).collect())
    }

    /// What went into answers that were on time and came while calls were offered.
    fn share_of_cores(&self, sources: impl RangeBounds<usize>) -> f64 {
        let (tally, end) = (self.of(sources), Moment::default() + self.time);
        let answered = tally.with(Fate::OnTime).filter(|it| it.call.arrived + it.after <= end);
        answered.map(|it| it.call.work() as f64).sum::<f64>()
            / (self.time as f64 * self.cores as f64)
    }
}

impl Tally<'_> {
    fn with(&self, fate: Fate) -> impl Iterator<Item = &Outcome> {
        self.0.iter().copied().filter(move |outcome| outcome.fate == fate)
    }

    fn count(&self, fate: Fate) -> usize {
        self.with(fate).count()
    }

    fn work(&self, fate: Fate) -> f64 {
        self.with(fate).map(|outcome| outcome.call.work() as f64).sum()
    }

    /// The share of the calls.
    fn on_time(&self) -> f64 {
        self.count(Fate::OnTime) as f64 / self.0.len() as f64
    }

    /// The share of the work.
    fn work_on_time(&self) -> f64 {
        self.work(Fate::OnTime) / self.0.iter().map(|it| it.call.work() as f64).sum::<f64>()
    }

    /// The share of the work that was not refused.
    fn kept_on_time(&self) -> f64 {
        self.work(Fate::OnTime) / (self.work(Fate::Late) + self.work(Fate::OnTime))
    }

    /// The share of the CPU time that went into answers on time.
    fn useful(&self) -> f64 {
        self.work(Fate::OnTime) / self.0.iter().map(|outcome| outcome.cpu as f64).sum::<f64>()
    }

    /// The share of the refusals that came with half of the deadline left.
    fn refused_early(&self) -> f64 {
        let is_late = |it: &&Outcome| 2 * it.after > it.call.deadline - it.call.arrived;
        let late = self.with(Fate::Refused).filter(is_late).count();
        1.0 - late as f64 / self.count(Fate::Refused).max(1) as f64
    }

    fn p99(&self) -> Nanos {
        let mut times = Vec::from_iter(self.0.iter().map(|outcome| outcome.after));
        times.sort_unstable();
        times[times.len() * 99 / 100]
    }
}

struct State {
    fate: Option<(Fate, Nanos)>,
    items_left: u32,
    cpu: Nanos,
}

struct Thread {
    slice: Slice,
    call: usize,
    next: u32,
    /// What its items still need, and what they have had since the last report.
    left: Nanos,
    unreported: Nanos,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Event {
    Arrival(usize),
    Checkpoint(SeatId),
    Round,
}

struct Simulation<'a> {
    policy: Policy,
    sources: &'a [Source],
    calls: &'a [Call],
    states: Vec<State>,
    threads: Slab<Thread>,
    events: BinaryHeap<Reverse<(Moment, Event)>>,
    now: Moment,
    most_paused: usize,
    most_memory: usize,
}

/// Offers the calls for `time`, and runs until every one has ended.
fn simulate(config: &Config, sources: &[Source], time: Nanos, seed: u64) -> Run {
    let calls = workload::calls(sources, config.cores, time, seed);
    let state = |call: &Call| State { fate: None, items_left: call.items, cpu: 0 };
    let first = [(calls[0].arrived, Event::Arrival(0)), (Moment::default(), Event::Round)];
    let mut simulation = Simulation {
        policy: Policy::new(config),
        sources,
        calls: &calls,
        states: calls.iter().map(state).collect(),
        threads: Slab::new(),
        events: first.map(Reverse).into(),
        now: Moment::default(),
        most_paused: 0,
        most_memory: 0,
    };
    while let Some(Reverse((now, event))) = simulation.events.pop() {
        simulation.now = now;
        simulation.handle(event);
    }

    let Simulation { policy, states, most_paused, most_memory, .. } = simulation;
    assert_eq!(
        (policy.tasks.queued.tasks, policy.waiting(), policy.tasks.cores.free),
        (0, 0, config.cores)
    );
    let outcomes = calls.into_iter().zip(states).map(|(call, state)| {
        let (fate, after) = state.fate.expect("every call has an outcome");
        Outcome { call, fate, after, cpu: state.cpu }
    });
    Run {
        outcomes: outcomes.collect(),
        cores: config.cores,
        time,
        callers: policy.tasks.callers(Moment::NEVER).count(),
        paused: most_paused,
        memory: most_memory,
    }
}

impl Simulation<'_> {
    fn handle(&mut self, event: Event) {
        match event {
            Event::Arrival(index) => self.arrive(index),
            Event::Checkpoint(seat) => self.checkpoint(seat),
            Event::Round => {
                self.policy.tasks.review(self.now);
                if !self.events.is_empty() || !self.policy.tasks.is_empty() {
                    self.events.push(Reverse((self.now + MILLISECOND, Event::Round)));
                }
            }
        }
        self.tell_ended();
        while self.policy.tasks.cores.free > 0
            && let Some(next) = self.policy.next(true, self.now)
        {
            self.begin(next, 0);
        }
        self.tell_ended();
        self.most_paused = self.most_paused.max(self.policy.paused.len());
    }

    fn arrive(&mut self, index: usize) {
        let call = &self.calls[index];
        let (lane, timeout) = (self.sources[call.source].lane, call.deadline - call.arrived);
        let terms = testing::terms(call.caller, lane, call.items, self.now, timeout);
        self.policy.admit(Task::new(terms, Numbered::new(index as u64)), self.now);
        if let Some(next) = self.calls.get(index + 1) {
            self.events.push(Reverse((next.arrived, Event::Arrival(index + 1))));
        }
    }

    fn tell_ended(&mut self) {
        for (task, failure) in std::mem::take(&mut self.policy.tasks.ended) {
            task.abandon_from(0);
            let is_late = matches!(failure, Failure::DeadlinePassed(_));
            self.conclude(
                Numbered::of(&task) as usize,
                if is_late { Fate::Late } else { Fate::Refused },
            );
        }
    }

    fn conclude(&mut self, call: usize, fate: Fate) {
        self.states[call].fate.get_or_insert((fate, self.now - self.calls[call].arrived));
    }

    fn begin(&mut self, next: Next, delay: Nanos) {
        let slice = match next {
            Next::Start(slice) => slice,
            Next::Resume(seat) => {
                self.policy.resume(&self.threads[seat].slice);
                return self.work_on(seat, SWITCH);
            }
        };
        let call = Numbered::of(&slice.task) as usize;
        // Items are started until the slice's time is up.
        let cost = self.calls[call].cost;
        let count = (SLICE.div_ceil(cost) as u32).min(slice.items.len() as u32);
        let (next, left) = (slice.items.start + count, cost * Nanos::from(count));
        let seat = self.threads.insert(Thread { slice, call, next, left, unreported: 0 });
        self.work_on(seat, delay + OVERHEAD);
    }

    fn work_on(&mut self, seat: SeatId, delay: Nanos) {
        let thread = &mut self.threads[seat];
        let source = &self.sources[self.calls[thread.call].source];
        let may_pause = source.has_checkpoints && thread.next == thread.slice.items.start + 1;
        let step = match may_pause {
            true if !thread.slice.task.wants(0) => 0,
            true => thread.left.min(SLICE),
            false => thread.left,
        };
        thread.left -= step;
        thread.unreported = delay + step;
        self.states[thread.call].cpu += delay + step;
        self.events.push(Reverse((self.now + delay + step, Event::Checkpoint(seat))));
    }

    /// An item's memory grows as it runs.
    fn memory_of(&self, thread: &Thread) -> usize {
        let call = &self.calls[thread.call];
        let done = 1.0 - thread.left as f64 / call.cost as f64;
        (self.sources[call.source].memory as f64 * done) as usize
    }

    fn checkpoint(&mut self, seat: SeatId) {
        let memory = self.memory_of(&self.threads[seat]);
        if memory > 0 {
            let total = self.threads.iter().map(|(_, thread)| self.memory_of(thread)).sum();
            self.most_memory = self.most_memory.max(total);
        }
        let Thread { slice, next, left, unreported, .. } = &mut self.threads[seat];
        let progress = Progress { next: *next, cpu: *unreported, held: *unreported, memory };
        if *left == 0 {
            return self.finish(seat, progress, Ending::Finished);
        } else if self.now >= slice.task.terms.deadline || !slice.task.wants(0) {
            return self.finish(seat, progress, Ending::Stopped);
        }
        self.policy.overrun(slice, progress, self.now);
        match self.policy.give_way(slice, seat, || true, self.now) {
            Some(GiveWay::Pause(next)) => self.begin(next, SWITCH),
            Some(GiveWay::Restart) => {
                let progress = Progress { next: progress.next - 1, ..Progress::default() };
                self.finish(seat, progress, Ending::Restarted);
            }
            None => self.work_on(seat, 0),
        }
    }

    fn finish(&mut self, seat: SeatId, progress: Progress, ending: Ending) {
        let Thread { mut slice, call, .. } = self.threads.remove(seat);
        self.states[call].items_left -= progress.next - slice.items.start;
        if self.now > slice.task.terms.deadline || ending == Ending::Stopped {
            self.conclude(call, Fate::Late);
            slice.task.abandon_from(0);
        } else if self.states[call].items_left == 0 {
            self.conclude(call, Fate::OnTime);
        }
        self.policy.finish(&mut slice, progress, ending, self.now);
    }
}
