//! What one item of work costs, learned from those that have run.

use super::WINDOW;
use crate::clock::{MICROSECOND, Moment, Nanos, SECOND};

/// The mean is over about this many samples, which evens out costs that scatter by half.
const SAMPLES: u8 = 16;

/// An estimate that refuses all work gets no samples, so only time can correct it.
pub(super) const LIFETIME: Nanos = 30 * SECOND;

/// The CPU time of one item.
#[derive(Default)]
pub(crate) struct Estimate {
    mean: f32,
    /// The least and the most of the recent samples. Both drift towards the others.
    least: f32,
    most: f32,
    samples: u8,
    updated: Moment,
}

impl Estimate {
    fn samples(&self, now: Moment) -> u8 {
        if now - self.updated < LIFETIME { self.samples } else { 0 }
    }

    pub(crate) fn mean(&self, now: Moment) -> Option<Nanos> {
        // A lone sample may be odd, so it counts only while it is new.
        let least_samples = if now - self.updated < WINDOW { 1 } else { 2 };
        (self.samples(now) >= least_samples).then_some(self.mean as Nanos)
    }

    /// The most hopeful figure that recent samples support. One sample supports none.
    pub(crate) fn least(&self, now: Moment) -> Option<Nanos> {
        (self.samples(now) > 1).then_some(self.least.min(self.mean) as Nanos)
    }

    /// A sample counts as no more than the most before it, so it takes two costly items to move
    /// the mean.
    pub(crate) fn record(&mut self, cost: Nanos, now: Moment) {
        let (cost, samples) = (cost as f32, self.samples(now));
        match samples {
            0 => (self.mean, self.least, self.most) = (cost, cost, cost),
            // The first sample may have been the odd one.
            1 => self.mean = self.mean.min(cost),
            _ => self.mean += (cost.min(self.most) - self.mean) / f32::from(samples),
        }
        self.least = cost.min(self.least * 1.25 + MICROSECOND as f32);
        self.most = cost.max(self.most * (63.0 / 64.0));
        (self.samples, self.updated) = ((samples + 1).min(SAMPLES), now);
    }
}
