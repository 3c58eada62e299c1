//! Named actors. A test that loops over [`CORES`] shows that their number makes no difference.

mod calls;
mod contexts;
mod dead_letters;
mod failure;
mod fairness;
mod family;
mod finding;
mod life;
mod limits;
mod messages;
mod shutdown;

use actorpool::{Error, ErrorKind};
use actorpool_e2e::{DeadLetter, Step, decode};

const CORES: [usize; 2] = [1, 2];

/// The value of each letter's step, its reason, and whether it was delivered.
fn summary(letters: &[DeadLetter]) -> Vec<(u64, &str, bool)> {
    let value = |letter: &DeadLetter| decode::<Step>(letter.message.as_ref().unwrap()).value;
    letters.iter().map(|letter| (value(letter), &*letter.reason, letter.delivered)).collect()
}

/// Asserts that something failed inside an actor.
#[track_caller]
fn assert_error<T>(result: Result<T, Error>, kind: ErrorKind, words: &str) {
    let Err(error) = result else { panic!("succeeded, but should fail as {kind:?}") };
    assert!(error.kind() == kind && error.to_string().contains(words), "{error:?}");
}
