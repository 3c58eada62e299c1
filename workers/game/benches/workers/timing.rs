//! Clocks and hosts for timing.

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

/// Runs the work once, on an input that the compiler cannot see through.
pub(crate) fn timed<I, O>(input: I, work: impl FnOnce(I) -> O) -> (O, Duration) {
    let start = Instant::now();
    (black_box(work(black_box(input))), start.elapsed())
}

/// The seconds of the best of at least three runs, which go on for a tenth of a second.
pub(crate) fn best<T>(mut work: impl FnMut() -> T) -> f64 {
    let (start, mut best, mut runs) = (Instant::now(), Duration::MAX, 0);
    while runs < 3 || start.elapsed() < Duration::from_millis(100) {
        (best, runs) = (best.min(timed((), |()| drop(black_box(work()))).1), runs + 1);
    }
    best.as_secs_f64()
}

/// The nanoseconds for each query, in the best pass over them all.
pub(crate) fn nanos_each<Q: Copy, A>(queries: &[Q], mut answer: impl FnMut(Q) -> A) -> f64 {
    let pass = || queries.iter().for_each(|&query| drop(black_box(answer(query))));
    best(pass) * 1e9 / queries.len() as f64
}

pub(crate) fn mean_micros<'a>(times: impl ExactSizeIterator<Item = &'a Duration>) -> f64 {
    let count = times.len();
    times.sum::<Duration>().as_secs_f64() * 1e6 / count as f64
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
