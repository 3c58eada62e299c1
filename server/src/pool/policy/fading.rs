//! A figure that forgets.

use crate::clock::{Moment, Nanos};

/// It fades in steps, so that most updates need no exponential.
const STEPS_PER_WINDOW: u64 = 16;

/// A value that falls to 1/e in each `WINDOW`. Added to at a steady rate, it settles at what one
/// window adds.
#[derive(Default)]
pub(super) struct Fading<const WINDOW: Nanos> {
    value: u64,
    step: u64,
}

impl<const WINDOW: Nanos> Fading<WINDOW> {
    pub(super) fn get(&self, now: Moment) -> u64 {
        match Self::step_at(now).saturating_sub(self.step) {
            steps if steps == 0 || self.value == 0 => self.value,
            steps => (self.value as f64 * (-(steps as f64) / STEPS_PER_WINDOW as f64).exp()) as u64,
        }
    }

    pub(super) fn add(&mut self, amount: u64, now: Moment) {
        self.update(|value| value.saturating_add(amount), now);
    }

    pub(super) fn update(&mut self, change: impl FnOnce(u64) -> u64, now: Moment) {
        *self = Self { value: change(self.get(now)), step: self.step.max(Self::step_at(now)) };
    }

    fn step_at(now: Moment) -> u64 {
        (now - Moment::default()) / (WINDOW / STEPS_PER_WINDOW)
    }
}
