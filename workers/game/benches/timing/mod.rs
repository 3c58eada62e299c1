//! What the benchmarks of terrain, loot and rays share.

use std::{
    cell::RefCell,
    hint::black_box,
    time::{Duration, Instant},
};

use actorpool_worker::{Error, Host, Job};

/// A host whose checkpoint reads the clock, as the pool's does.
struct Clocked;

impl Host for Clocked {
    fn checkpoint(&self) -> Result<(), Error> {
        black_box(Instant::now());
        Ok(())
    }
}

pub(crate) fn job() -> Job<'static> {
    Job::new(&Clocked)
}

/// The seconds of the best of at least three runs, which go on for a tenth of a second.
pub(crate) fn best<T>(mut work: impl FnMut() -> T) -> f64 {
    let (start, mut best, mut runs) = (Instant::now(), Duration::MAX, 0);
    while runs < 3 || start.elapsed() < Duration::from_millis(100) {
        let run = Instant::now();
        black_box(work());
        (best, runs) = (best.min(run.elapsed()), runs + 1);
    }
    best.as_secs_f64()
}

/// Runs the work once. Also gives its time, and how long it went without a checkpoint.
pub(crate) fn watched<T>(work: impl FnOnce(&Job) -> T) -> (T, String) {
    struct Watch(RefCell<(Instant, Duration, usize)>);
    impl Host for Watch {
        fn checkpoint(&self) -> Result<(), Error> {
            let (last, longest, late) = &mut *self.0.borrow_mut();
            let now = Instant::now();
            let gap = now - std::mem::replace(last, now);
            *longest = gap.max(*longest);
            *late += usize::from(gap > Duration::from_micros(200));
            Ok(())
        }
    }
    let start = Instant::now();
    let watch = Watch(RefCell::new((start, Duration::ZERO, 0)));
    let result = work(&Job::new(&watch));
    let (time, (_, longest, late)) = (start.elapsed(), watch.0.into_inner());
    (
        result,
        format!("{time:.1?} (longest gap between checkpoints {longest:.0?}, {late} over 200µs)"),
    )
}
