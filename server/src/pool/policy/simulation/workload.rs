//! Calls to simulate, and what a scheduler that knows every cost makes of them.

use fastrand::Rng;

use crate::{
    clock::{MILLISECOND, Moment, Nanos, SECOND},
    pool::LaneId,
};

pub(super) const TICK: Nanos = SECOND / 30;
pub(super) const NO_DEADLINE: Nanos = 10 * SECOND;

#[derive(Clone, Copy)]
pub(super) enum Cost {
    /// Log-normal around a mean, with this deviation of the logarithm.
    Around(Nanos, f64),
    /// Even over the logarithm.
    Between(Nanos, Nanos),
}

impl Cost {
    fn mean(self) -> f64 {
        match self {
            Self::Around(mean, _) => mean as f64,
            Self::Between(low, high) => (high - low) as f64 / (high as f64 / low as f64).ln(),
        }
    }

    fn draw(self, random: &mut Rng) -> Nanos {
        let (first, second) = (1.0 - random.f64(), random.f64());
        let normal = (-2.0 * first.ln()).sqrt() * (std::f64::consts::TAU * second).cos();
        (match self {
            Self::Around(mean, scatter) => mean as f64 * (scatter * (normal - scatter / 2.0)).exp(),
            Self::Between(low, high) => low as f64 * (high as f64 / low as f64).powf(second),
        }) as Nanos
    }
}

#[derive(Clone, Copy)]
pub(super) enum Arrivals {
    /// At random, for this share of all cores.
    Random(f64),
    /// The same from sources that each call once in a period.
    Periodic(f64, Nanos),
    /// This many calls at this time.
    Burst(usize, Nanos),
}

/// Calls of one kind.
#[derive(Clone, Copy)]
pub(super) struct Source {
    /// They come from `callers` callers, numbered from `first_caller`.
    pub first_caller: u64,
    pub callers: u64,
    pub arrivals: Arrivals,
    pub lane: LaneId,
    pub items: u32,
    /// Of an item. The items of one call are alike.
    pub cost: Cost,
    pub timeout: Nanos,
    pub has_checkpoints: bool,
    /// What an item has reserved by its end.
    pub memory: usize,
}

impl Source {
    pub(super) fn jobs(load: f64, cost: Nanos, timeout: Nanos) -> Self {
        Self {
            first_caller: 0,
            callers: 1,
            arrivals: Arrivals::Random(load),
            lane: 0,
            items: 1,
            cost: Cost::Around(cost, 0.02),
            timeout,
            has_checkpoints: true,
            memory: 0,
        }
    }

    pub(super) fn burst(calls: usize, at: Nanos, cost: Nanos, timeout: Nanos) -> Self {
        Self { arrivals: Arrivals::Burst(calls, at), ..Self::jobs(0.0, cost, timeout) }
    }

    pub(super) fn from(self, callers: u64) -> Self {
        Self { callers, ..self }
    }

    /// From a caller that sends nothing else.
    pub(super) fn from_another(self) -> Self {
        Self { first_caller: 1 << 32, ..self }
    }

    pub(super) fn in_batches_of(self, items: u32) -> Self {
        Self { items, ..self }
    }

    pub(super) fn scattered(self, scatter: f64) -> Self {
        Self { cost: Cost::Around(self.cost.mean() as Nanos, scatter), ..self }
    }

    /// The time and the caller of each call.
    fn times(&self, cores: usize, time: Nanos, random: &mut Rng) -> Vec<(Nanos, u64)> {
        let call = self.cost.mean() * f64::from(self.items);
        let calls_in = |time: Nanos, load: f64| (time as f64 * load * cores as f64 / call) as u64;
        match self.arrivals {
            Arrivals::Random(load) => {
                (0..calls_in(time, load)).map(|_| (random.u64(..time), random.u64(..))).collect()
            }
            Arrivals::Periodic(load, period) => (0..calls_in(period + 1000, load))
                .map(|source| (random.u64(..period), source))
                .flat_map(|(phase, source)| {
                    (phase..time).step_by(period as usize).map(move |at| (at, source))
                })
                .collect(),
            Arrivals::Burst(calls, at) => (0..calls as u64).map(|call| (at, call)).collect(),
        }
    }
}

/// Ticks that take 36% of the cores, and then three kinds of background work for the rest of `load`.
pub(super) fn game(load: f64, callers: u64, scatter: f64) -> [Source; 4] {
    let ticks = Source::jobs(0.0, 150_000, TICK).in_batches_of(4);
    let background = |share, cost, timeout| Source::jobs((load - 0.36) * share, cost, timeout);
    let sources = [
        Source { arrivals: Arrivals::Periodic(0.36, TICK), ..ticks },
        background(0.6, 10 * MILLISECOND, SECOND).in_batches_of(8),
        background(0.2, MILLISECOND / 2, SECOND / 4).in_batches_of(40),
        background(0.2, 40 * MILLISECOND, 2 * SECOND),
    ];
    sources.map(|source| source.from(callers).scattered(scatter))
}

pub(super) struct Call {
    pub source: usize,
    pub caller: u64,
    pub arrived: Moment,
    pub deadline: Moment,
    pub items: u32,
    /// Of an item.
    pub cost: Nanos,
}

impl Call {
    pub(super) fn work(&self) -> Nanos {
        self.cost * Nanos::from(self.items)
    }
}

/// In order of arrival.
pub(super) fn calls(sources: &[Source], cores: usize, time: Nanos, seed: u64) -> Vec<Call> {
    let (mut random, mut calls) = (Rng::with_seed(seed), Vec::new());
    for (index, source) in sources.iter().enumerate() {
        for (at, caller) in source.times(cores, time, &mut random) {
            calls.push(Call {
                source: index,
                caller: source.first_caller + caller % source.callers,
                arrived: Moment::default() + at,
                deadline: Moment::default() + at + source.timeout,
                items: source.items,
                cost: source.cost.draw(&mut random).max(1),
            });
        }
    }
    calls.sort_by_key(|call| call.arrived);
    calls
}

/// The calls that `capacity` cores get done on time if they know each cost, switch for free, can
/// split any item, run the earliest deadline first, and admit a call if all stays on time.
pub(super) fn ideal<'a>(calls: impl Iterator<Item = &'a Call>, capacity: f64) -> Vec<&'a Call> {
    let (mut queue, mut now, mut admitted) =
        (Vec::<(Moment, f64)>::new(), Moment::default(), Vec::new());
    for call in calls {
        let mut time = (call.arrived - now) as f64 * capacity;
        now = call.arrived;
        queue.retain_mut(|(_, left)| {
            let step = time.min(*left);
            (time, *left) = (time - step, *left - step);
            *left > 0.0
        });
        let index = queue.partition_point(|&(deadline, _)| deadline <= call.deadline);
        queue.insert(index, (call.deadline, call.work() as f64));
        let mut total = 0.0;
        let is_on_time = |&(deadline, left): &(Moment, f64)| {
            total += left;
            total <= (deadline - now) as f64 * capacity
        };
        if queue.iter().all(is_on_time) {
            admitted.push(call);
        } else {
            queue.remove(index);
        }
    }
    admitted
}
