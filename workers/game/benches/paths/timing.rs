use std::{
    hint::black_box,
    time::{Duration, Instant},
};

use actorpool_worker::{Error, Host};

pub(crate) fn summarize(maps: &str, ratios: &[f64], target: f64) {
    if !ratios.is_empty() {
        let count = ratios.len();
        let mean = (ratios.iter().map(|ratio| ratio.ln()).sum::<f64>() / count as f64).exp();
        let verdict = if mean >= target { "met" } else { "MISSED" };
        println!("Geometric mean of {count} {maps}: {mean:.1}x (target {target}x: {verdict})\n");
    }
}

pub(crate) fn timed<I, O>(input: I, work: impl FnOnce(I) -> O) -> (O, Duration) {
    let start = Instant::now();
    (black_box(work(black_box(input))), start.elapsed())
}

pub(crate) fn mean_micros<'a>(times: impl ExactSizeIterator<Item = &'a Duration>) -> f64 {
    let count = times.len();
    times.sum::<Duration>().as_secs_f64() * 1e6 / count as f64
}

/// Makes a checkpoint cost what it does in the server: one reading of the clock.
pub(crate) struct Clock;

impl Host for Clock {
    fn checkpoint(&self) -> Result<(), Error> {
        black_box(Instant::now());
        Ok(())
    }
}
