//! Tests of GenerateTerrain, RollLoot and Raycast, through the crate's public API.

#[path = "../game/host.rs"]
mod host;
mod loot;
mod meshes;
mod raycast;
mod terrain;

use actorpool_worker::{Error, ErrorKind, Job};
use host::Meter;

#[track_caller]
fn assert_refused<T>(result: Result<T, Error>, expected: &str) {
    let Err(error) = result else { panic!("accepted, instead of: {expected}") };
    assert_eq!(error.kind(), ErrorKind::BadInput);
    assert!(error.to_string().contains(expected), "{error}\nlacks: {expected}");
}

/// The work has at least so many checkpoints, stops at any of them, and reserves so many bytes.
#[track_caller]
fn assert_governed<T>(checkpoints: usize, bytes: usize, work: impl Fn(&Job) -> Result<T, Error>) {
    let meter = Meter::default();
    work(&meter.job()).unwrap();
    let reached = meter.checkpoints.get();
    assert!(reached >= checkpoints, "only {reached} checkpoints");
    let stoppers = [1, reached / 2, reached].map(Meter::stopping_at);
    for meter in stoppers.into_iter().chain(bytes.checked_sub(1).map(Meter::with_budget)) {
        assert_eq!(work(&meter.job()).err().map(|error| error.kind()), Some(ErrorKind::Stopped));
    }
}

/// FNV-1a, for pinning results.
fn hash(bytes: impl IntoIterator<Item = u8>) -> u64 {
    let step = |hash: u64, byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
    bytes.into_iter().fold(0xcbf2_9ce4_8422_2325, step)
}
