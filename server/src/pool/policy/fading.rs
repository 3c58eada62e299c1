//! A figure that forgets.

use crate::clock::{Moment, Nanos};

/// It fades in steps, so that most updates need no exponential.
const STEPS_PER_WINDOW: u64 = 16;

/// A value that falls to 1/e in each `WINDOW`. Added to at a steady rate, it settles at what one
/// window adds.
#[derive(Default)]
pub(super) struct Fading<const WINDOW: Nanos> {
    value: f64,
    step: u64,
}

impl<const WINDOW: Nanos> Fading<WINDOW> {
    pub(super) fn get(&self, now: Moment) -> f64 {
        match Self::step_at(now).saturating_sub(self.step) {
            steps if steps == 0 || self.value < 1.0 => self.value,
            steps => self.value * (-(steps as f64) / STEPS_PER_WINDOW as f64).exp(),
        }
    }

    /// `amount` may be negative. The value never is.
    pub(super) fn add(&mut self, amount: f64, now: Moment) {
        self.set((self.get(now) + amount).max(0.0), now);
    }

    pub(super) fn raise_to(&mut self, value: f64, now: Moment) {
        self.set(self.get(now).max(value), now);
    }

    fn set(&mut self, value: f64, now: Moment) {
        *self = Self { value, step: self.step.max(Self::step_at(now)) };
    }

    fn step_at(now: Moment) -> u64 {
        (now - Moment::default()) / (WINDOW / STEPS_PER_WINDOW)
    }
}
