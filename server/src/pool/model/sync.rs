//! shuttle's primitives behind the names that the pool uses, and a clock that tests move.

pub(crate) use shuttle::sync::atomic::{AtomicBool, AtomicU32};

use crate::clock::{Moment, Nanos};

pub(crate) mod thread {
    pub(crate) use shuttle::thread::{Builder, Thread, current, park, park_timeout};

    /// shuttle's own would let a sleeper run for ever, ahead of the threads that it waits for.
    pub(crate) fn sleep(_: std::time::Duration) {
        shuttle::thread::yield_now();
    }
}

pub(crate) struct Mutex<T>(shuttle::sync::Mutex<T>);

impl<T> Mutex<T> {
    pub(crate) fn new(value: T) -> Self {
        Self(shuttle::sync::Mutex::new(value))
    }

    pub(crate) fn lock(&self) -> shuttle::sync::MutexGuard<'_, T> {
        self.0.lock().unwrap()
    }
}

// shuttle runs all of a model's threads on one real thread.
std::thread_local!(static NOW: std::cell::Cell<Moment> = Default::default());

pub(crate) fn now() -> Moment {
    NOW.get()
}

/// Other threads move the clock too, but no step of a model is longer than this.
pub(crate) fn cpu_time_between(start: Moment, now: Moment) -> Nanos {
    (now - start).min(2 * crate::pool::SLICE)
}

pub(crate) fn advance(time: Nanos) {
    NOW.set(NOW.get() + time);
}

pub(crate) fn reset_clock() {
    NOW.take();
}
