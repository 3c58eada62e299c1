//! The messages that the benchmark and its baseline share.
#![allow(missing_docs, reason = "generated code")]

include!(concat!(env!("OUT_DIR"), "/actorpool.workers.rs"));

/// With this variable, the baseline serves the game's workers instead of Probe.
pub const SERVE_GAME: &str = "SERVE_GAME";

/// With this one too, it runs flow fields, terrain and whole maps on a second pool of as many threads.
pub const SECOND_POOL: &str = "SECOND_POOL";
