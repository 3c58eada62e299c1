//! Keeps a storm of failures from becoming a storm of logs.

use std::time::{Duration, Instant};

use parking_lot::Mutex;

pub(crate) const INTERVAL: Duration = Duration::from_secs(10);

/// Lets one message through in an interval, which by default is [`INTERVAL`].
#[derive(Debug)]
pub(crate) struct Throttle {
    interval: Duration,
    /// When the last one passed, and how many were held back since.
    state: Mutex<(Option<Instant>, u64)>,
}

impl Default for Throttle {
    fn default() -> Self {
        Self::every(INTERVAL)
    }
}

impl Throttle {
    pub(crate) fn every(interval: Duration) -> Self {
        Self { interval, state: Mutex::default() }
    }

    /// If a message may be logged now, the number that were left out before it.
    pub(crate) fn pass(&self) -> Option<u64> {
        self.pass_at(Instant::now())
    }

    fn pass_at(&self, now: Instant) -> Option<u64> {
        let (last, left_out) = &mut *self.state.lock();
        if last.is_some_and(|last| now - last < self.interval) {
            *left_out += 1;
            return None;
        }
        *last = Some(now);
        Some(std::mem::take(left_out))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_next_message_says_how_many_were_left_out() {
        let (throttle, start) = (Throttle::default(), Instant::now());
        let passed = [0, 1, 9, 10, 20].map(|at| throttle.pass_at(start + Duration::from_secs(at)));
        assert_eq!(passed, [Some(0), None, None, Some(2), Some(0)]);
    }
}
