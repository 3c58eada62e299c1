//! How many cores something has been using just lately.

use crate::clock::{Moment, Nanos};

/// About two ticks of a game. A power of two, so that dividing by it is a shift.
const WINDOW: Nanos = 1 << 25;

#[derive(Default)]
pub(super) struct Usage {
    window: u64,
    current: Nanos,
    previous: Nanos,
}

impl Usage {
    pub(super) fn add(&mut self, time: Nanos, now: Moment) {
        let window = (now - Moment::default()) / WINDOW;
        if window > self.window {
            *self = Self { window, current: 0, previous: self.last_full_window(window) };
        }
        self.current += time;
    }

    pub(super) fn cores(&self, now: Moment) -> f64 {
        self.last_full_window((now - Moment::default()) / WINDOW) as f64 / WINDOW as f64
    }

    fn last_full_window(&self, window: u64) -> Nanos {
        match window.saturating_sub(self.window) {
            0 => self.previous,
            1 => self.current,
            _ => 0,
        }
    }
}
