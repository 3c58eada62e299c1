//! The real order, in simulated time. Jobs cost what they are told to, and reach a checkpoint after
//! every slice's worth of work.

mod promises;

use std::{cmp::Reverse, collections::BinaryHeap, sync::Arc};

use slab::Slab;

use super::{Next, Order, Progress, SLICE, Slice};
use crate::{
    clock::{MICROSECOND, MILLISECOND, Moment, Nanos, SECOND},
    failure::{Failure, Stage},
    pool::{
        Config, LaneId, SeatId, Task,
        testing::{self, Numbered},
    },
};

/// What handing a core to another thread costs.
const SWITCH: Nanos = 10 * MICROSECOND;

/// One caller's calls of one kind, arriving at random.
#[derive(Clone, Copy)]
struct Traffic {
    caller: u64,
    lane: LaneId,
    /// The share of all cores that it asks for.
    load: f64,
    items: u32,
    /// An item's cost lies between these, evenly over the logarithm.
    cost: (Nanos, Nanos),
    /// A call's timeout lies between these.
    timeout: (Nanos, Nanos),
}

impl Traffic {
    fn jobs(caller: u64, load: f64, cost: Nanos, timeout: Nanos) -> Self {
        Self { caller, lane: 0, load, items: 1, cost: (cost, cost), timeout: (timeout, timeout) }
    }

    fn mean_cost(&self) -> f64 {
        let (low, high) = (self.cost.0 as f64, self.cost.1 as f64);
        let item = if low == high { low } else { (high - low) / (high / low).ln() };
        item * f64::from(self.items)
    }
}

/// What became of one [`Traffic`]'s calls.
#[derive(Default, Debug)]
struct Tally {
    on_time: usize,
    refused_at_once: usize,
    /// How long each of the others waited to fail.
    lost_after: Vec<Nanos>,
    /// The share of all cores that went to calls that were on time.
    useful: f64,
    latencies: Vec<Nanos>,
}

impl Tally {
    fn p99(&mut self) -> Nanos {
        self.latencies.sort_unstable();
        self.latencies[self.latencies.len() * 99 / 100]
    }
}

struct Call {
    traffic: usize,
    cost: Nanos,
    items_left: u32,
    ended: bool,
}

struct Thread {
    slice: Slice,
    /// What the slice's current item still needs, if it is longer than a slice.
    item_left: Nanos,
    progress: Progress,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Event {
    Arrival(usize),
    Checkpoint(SeatId),
    SliceEnd(SeatId),
    Round,
}

struct Simulation<'a> {
    order: Order,
    traffic: &'a [Traffic],
    tallies: Vec<Tally>,
    calls: Vec<Call>,
    threads: Slab<Thread>,
    events: BinaryHeap<Reverse<(Moment, Event)>>,
    free_cores: usize,
    now: Moment,
    random: fastrand::Rng,
}

/// Offers the traffic for `time`, and runs until every call has ended.
fn simulate(config: &Config, traffic: &[Traffic], time: Nanos) -> Vec<Tally> {
    let mut simulation = Simulation {
        order: Order::new(config),
        traffic,
        tallies: traffic.iter().map(|_| Tally::default()).collect(),
        calls: Vec::new(),
        threads: Slab::new(),
        events: BinaryHeap::new(),
        free_cores: config.cores,
        now: Moment::default(),
        random: fastrand::Rng::with_seed(7),
    };
    (0..traffic.len()).for_each(|index| simulation.after(0, Event::Arrival(index)));
    simulation.after(0, Event::Round);
    let end = Moment::default() + time;
    while let Some(Reverse((now, event))) = simulation.events.pop() {
        simulation.now = now;
        simulation.handle(event, now < end);
    }

    let Simulation { order, calls, mut tallies, .. } = simulation;
    assert!(calls.iter().all(|call| call.ended), "a call has no outcome");
    assert_eq!((order.queued.tasks, order.queued.bytes, order.backlog), (0, 0, 0));
    assert!(order.is_idle() && order.waiting.is_empty());
    let capacity = (time * config.cores as u64) as f64;
    tallies.iter_mut().for_each(|tally| tally.useful /= capacity);
    tallies
}

impl Simulation<'_> {
    fn after(&mut self, time: Nanos, event: Event) {
        self.events.push(Reverse((self.now + time, event)));
    }

    fn handle(&mut self, event: Event, offering: bool) {
        match event {
            Event::Arrival(index) if offering => self.arrive(index),
            Event::Arrival(_) => {}
            Event::Checkpoint(seat) => self.checkpoint(seat),
            Event::SliceEnd(seat) => self.end_slice(seat, offering),
            Event::Round => {
                self.order.expire(self.now);
                if offering || !self.order.is_idle() {
                    self.after(MILLISECOND, Event::Round);
                }
            }
        }
        while self.free_cores > 0
            && let Some(next) = self.order.next(self.now)
        {
            self.free_cores -= 1;
            self.begin(next, 0);
        }
        for (task, _) in std::mem::take(&mut self.order.ended) {
            self.fail(&task);
        }
        assert!(self.order.lanes.iter().all(|lane| lane.running <= lane.max_cores));
        let wants_a_core = |lane: &super::Lane| lane.items > 0 && lane.has_room();
        assert!(
            self.free_cores == 0 || !self.order.lanes.iter().any(wants_a_core),
            "a core is idle"
        );
        assert_eq!(self.order.running + self.free_cores, self.order.cores);
    }

    fn arrive(&mut self, index: usize) {
        let traffic = self.traffic[index];
        let (low, high) = traffic.cost;
        let cost = (low as f64 * (high as f64 / low as f64).powf(self.random.f64())) as Nanos;
        let number = Numbered::new(self.calls.len() as u64);
        self.calls.push(Call { traffic: index, cost, items_left: traffic.items, ended: false });
        let terms = testing::terms(
            traffic.caller,
            traffic.lane,
            traffic.items,
            self.now,
            self.random.u64(traffic.timeout.0..=traffic.timeout.1),
        );
        self.order.admit(Task::new(terms, number), self.now);

        let mean_gap = traffic.mean_cost() / (traffic.load * self.order.cores as f64);
        let gap = -(1.0 - self.random.f64()).ln() * mean_gap;
        self.after(gap as Nanos, Event::Arrival(index));
    }

    fn call(&mut self, task: &Task) -> &mut Call {
        &mut self.calls[Numbered::of(task) as usize]
    }

    fn fail(&mut self, task: &Arc<Task>) {
        task.abandon_from(0);
        let call = self.call(task);
        if let (false, traffic) = (std::mem::replace(&mut call.ended, true), call.traffic) {
            let tally = &mut self.tallies[traffic];
            match self.now - task.terms.arrived {
                0 => tally.refused_at_once += 1,
                waited => tally.lost_after.push(waited),
            }
        }
    }

    fn begin(&mut self, next: Next, delay: Nanos) {
        let slice = match next {
            Next::Start(slice) => slice,
            Next::Resume(seat) => {
                self.order.resume(&mut self.threads[seat].slice, self.now);
                return self.work_on(seat, SWITCH);
            }
        };
        // Items are started until the slice's time is up.
        let cost = self.call(&slice.task).cost;
        let count = (SLICE.div_ceil(cost) as u32).min(slice.items.len() as u32);
        let progress = Progress { next: slice.items.start + count, stopped: false, benched: false };
        let item_left = cost * Nanos::from(count);
        let seat = self.threads.insert(Thread { slice, item_left, progress });
        match count {
            1 => self.work_on(seat, delay),
            _ => self.after(delay + item_left, Event::SliceEnd(seat)),
        }
    }

    fn work_on(&mut self, seat: SeatId, delay: Nanos) {
        let thread = &mut self.threads[seat];
        thread.progress.stopped = self.now >= thread.slice.task.terms.deadline;
        let step = if thread.progress.stopped { 0 } else { thread.item_left.min(SLICE) };
        thread.item_left -= step;
        let ends = thread.progress.stopped || thread.item_left == 0;
        self.after(
            delay + step,
            if ends { Event::SliceEnd(seat) } else { Event::Checkpoint(seat) },
        );
    }

    fn checkpoint(&mut self, seat: SeatId) {
        let Thread { slice, progress, .. } = &mut self.threads[seat];
        self.order.overrun(slice, progress.next - 1, self.now);
        match self.order.lend(slice, seat, self.now) {
            Some(next) => self.begin(next, SWITCH),
            None => self.work_on(seat, 0),
        }
    }

    fn end_slice(&mut self, seat: SeatId, offering: bool) {
        let Thread { slice, progress, .. } = self.threads.remove(seat);
        let (task, done) = (slice.task.clone(), progress.next - slice.items.start);
        self.order.finish(slice, progress, self.now);
        self.free_cores += 1;
        if progress.stopped || self.now > task.terms.deadline {
            return self.order.ended.push((task, Failure::DeadlinePassed(Stage::Running)));
        }
        let latency = self.now - task.terms.arrived;
        let call = self.call(&task);
        call.items_left -= done;
        if call.items_left == 0 && !std::mem::replace(&mut call.ended, true) {
            let (cost, traffic) = (call.cost, call.traffic);
            let tally = &mut self.tallies[traffic];
            tally.on_time += 1;
            tally.latencies.push(latency);
            if offering {
                tally.useful += (cost * Nanos::from(task.terms.shape.items())) as f64;
            }
        }
    }
}

const NO_DEADLINE: Nanos = 10 * SECOND;
