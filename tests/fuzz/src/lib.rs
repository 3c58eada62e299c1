//! A fuzz target is an ordinary test that calls [`check`]. `cargo test` gives it seeded inputs,
//! and the script `run` hands it to libFuzzer.
#![allow(unexpected_cfgs, reason = "`run` sets `fuzzing`")]

mod choices;
#[cfg(fuzzing)]
mod libfuzzer;

use std::panic::{AssertUnwindSafe, catch_unwind};

pub use self::choices::Choices;

/// Makes an input, and panics if the code under test mishandles it. Returns whether the input was
/// accepted.
pub type Target = fn(&mut Choices) -> bool;

const SEED_BYTES: usize = 1024;

/// Runs `target` on so many seeded inputs.
///
/// # Panics
/// If it does, or if it is so one-sided that it tests only validation, or none.
pub fn check(inputs: u64, target: Target) {
    #[cfg(fuzzing)]
    libfuzzer::drive(target, (0..inputs.min(200)).map(seeded));

    let run = |&seed: &u64| {
        catch_unwind(AssertUnwindSafe(|| target(&mut Choices::new(&seeded(seed)))))
            .unwrap_or_else(|_| panic!("the input of seed {seed} failed"))
    };
    let percent = 100 * (0..inputs).filter(run).count() as u64 / inputs;
    assert!((15..99).contains(&percent), "{percent}% of the inputs were accepted");
}

fn seeded(seed: u64) -> Vec<u8> {
    let mut bytes = vec![0; SEED_BYTES];
    fastrand::Rng::with_seed(seed).fill(&mut bytes);
    bytes
}
