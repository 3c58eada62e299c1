//! Time as whole nanoseconds, which the scheduler adds and compares millions of times a second.

use std::{
    cell::Cell,
    ops::{Add, Sub},
    sync::atomic::{AtomicU32, Ordering::Relaxed},
    time::Duration,
};

use rustix::time::{ClockId, clock_gettime};
use tokio::time::Instant;

/// A span of time.
pub(crate) type Nanos = u64;

pub(crate) const MICROSECOND: Nanos = 1_000;
pub(crate) const MILLISECOND: Nanos = 1_000_000;
pub(crate) const SECOND: Nanos = 1_000_000_000;

pub(crate) fn nanos(duration: Duration) -> Nanos {
    duration.as_nanos().try_into().unwrap_or(Nanos::MAX)
}

#[inline]
fn read(clock: ClockId) -> Nanos {
    let time = clock_gettime(clock);
    time.tv_sec as Nanos * SECOND + time.tv_nsec as Nanos
}

/// The CPU time that this thread has used since `start`, or up to 200 µs more.
#[inline]
#[cfg_attr(all(test, feature = "model-check"), expect(dead_code))]
pub(crate) fn cpu_time_between(start: Moment, now: Moment) -> Nanos {
    // The thread's clock costs a system call, so the wall clock stands in between readings.
    const READING_INTERVAL: Nanos = 200 * MICROSECOND;
    thread_local!(static LAST_READING: Cell<(Moment, Nanos)> = const { Cell::new((Moment(0), 0)) });
    let (read_at, before) = LAST_READING.get();
    if now - read_at < READING_INTERVAL {
        return now - start;
    }
    let cpu_time = read(ClockId::ThreadCPUTime);
    LAST_READING.set((now, cpu_time));
    (cpu_time - before).min(now - start)
}

/// A point on the monotonic clock. Its arithmetic saturates.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Moment(Nanos);

impl Moment {
    pub(crate) const NEVER: Self = Self(Nanos::MAX);

    #[inline]
    pub(crate) fn now() -> Self {
        Self(read(ClockId::Monotonic))
    }

    /// `step` must be a power of two.
    pub(crate) fn round_down(self, step: Nanos) -> Self {
        Self(self.0 & !(step - 1))
    }

    pub(crate) fn to_instant(self) -> Instant {
        let left = self - Self::now();
        Instant::now() + Duration::from_nanos(left)
    }
}

impl Add<Nanos> for Moment {
    type Output = Self;

    fn add(self, span: Nanos) -> Self {
        Self(self.0.saturating_add(span))
    }
}

impl Sub for Moment {
    type Output = Nanos;

    fn sub(self, earlier: Self) -> Nanos {
        self.0.saturating_sub(earlier.0)
    }
}

/// How long work waited for its start, for the trace of a call that fails and so has no other
/// times. Whole microseconds fit into a task's padding. They stop counting after 71 minutes.
#[derive(Default)]
pub(crate) struct Wait(AtomicU32);

impl Wait {
    /// The first start counts. Two that race are as good as simultaneous.
    #[inline]
    pub(crate) fn end_after(&self, time: Nanos) {
        if self.0.load(Relaxed) == 0 {
            self.0.store(u32::try_from(time / MICROSECOND).unwrap_or(u32::MAX).max(1), Relaxed);
        }
    }

    /// `None` if the work has not started.
    pub(crate) fn time(&self) -> Option<Nanos> {
        Some(Nanos::from(self.0.load(Relaxed)) * MICROSECOND).filter(|&time| time > 0)
    }
}

/// Within a tenth of `time`.
pub(crate) fn jittered(time: Duration) -> Duration {
    time.mul_f64(0.9 + 0.2 * fastrand::f64())
}
