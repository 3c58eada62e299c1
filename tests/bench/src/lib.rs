//! The messages that the benchmark and its baseline share.
#![allow(missing_docs, reason = "generated code")]

include!(concat!(env!("OUT_DIR"), "/actorpool.workers.rs"));

/// With this variable, the baseline serves the game's workers instead of Probe.
pub const SERVE_GAME: &str = "SERVE_GAME";

/// With this one, it runs background work on a second pool of as many threads, at nice 19: flow
/// fields, terrain, whole maps, and the calls to Probe that are not due within 100 ms.
pub const SECOND_POOL: &str = "SECOND_POOL";
