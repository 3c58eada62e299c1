//! What the cores have been doing lately, and so how much time they will have for queued work.

use super::{URGENT, WINDOW, fading::Fading, timeline::Due};
use crate::clock::{MILLISECOND, Moment, Nanos};

/// Work is counted by the time within which it was due: up to 2^20 ns, then in powers of two.
const FIRST_BAND: u32 = 20;
const BANDS: usize = 18;

/// The most of the pool that is kept for work still to come. Callers contend for the rest, so that
/// urgent work cannot shut all other work out.
const MAX_FORECAST_SHARE: f64 = 0.75;

/// The period of a CPU quota. A longer stall is an accident, and says nothing about the future.
const MAX_STALL: Nanos = 100 * MILLISECOND;

#[derive(Default)]
pub(super) struct Traffic {
    bands: [Fading<WINDOW>; BANDS],
    /// The CPU time that slices got, and the time for which they held cores.
    cpu: Fading<WINDOW>,
    held: Fading<WINDOW>,
}

impl Traffic {
    /// `due_within` is `None` for work that ranks behind all other work, and so delays none.
    pub(super) fn record(
        &mut self,
        cpu: Nanos,
        held: Nanos,
        due_within: Option<Nanos>,
        now: Moment,
    ) {
        self.cpu.add(cpu, now);
        self.held.add(held.clamp(cpu, cpu + MAX_STALL), now);
        if let Some(time) = due_within {
            let band = Nanos::BITS - (time >> FIRST_BAND).leading_zeros();
            self.bands[(band as usize).min(BANDS - 1)].add(cpu, now);
        }
    }

    pub(super) fn forecast(&self, now: Moment) -> Forecast {
        // Without samples a core is taken to run at full speed.
        let [cpu, held] = [&self.cpu, &self.held].map(|time| (time.get(now) + MAX_STALL) as f64);
        let rates = self.bands.each_ref().map(|band| band.get(now) as f64 / WINDOW as f64);
        Forecast { now, speed: cpu / held, rates }
    }
}

/// Recent traffic, taken to go on.
pub(super) struct Forecast {
    pub now: Moment,
    /// The CPU time that a core gives in a unit of time. I/O threads, a quota and other programs
    /// take the rest.
    pub speed: f64,
    /// The cores that each band uses.
    rates: [f64; BANDS],
}

impl Forecast {
    /// The CPU time that `cores` have until `due`, less what newcomers that rank earlier will take.
    pub(super) fn time_for(&self, due: Due, cores: usize) -> f64 {
        let (left, capacity) = ((due.at - self.now) as f64, cores as f64 * self.speed);
        let coming = |(within, rate): (f64, f64)| match due.behind {
            true => rate * left,
            false => rate * (left - within).max(0.0),
        };
        let coming: f64 = self.bands().map(coming).sum();
        capacity * left - coming.min(MAX_FORECAST_SHARE * capacity * left)
    }

    /// The cores that urgent work uses.
    pub(super) fn urgent_cores(&self) -> f64 {
        self.bands().filter(|&(within, _)| within <= URGENT as f64).map(|(_, rate)| rate).sum()
    }

    /// Whether [`Self::time_for`] has left room for all of the urgent work.
    pub(super) fn covers_urgent_work(&self, cores: usize) -> bool {
        self.urgent_cores() < MAX_FORECAST_SHARE * cores as f64 * self.speed
    }

    /// The time within which each band's work is due, and its rate.
    fn bands(&self) -> impl Iterator<Item = (f64, f64)> {
        (FIRST_BAND..).map(|band| (1_u64 << band) as f64).zip(self.rates)
    }
}
