//! The messages that the benchmark and its baseline share.
#![allow(missing_docs, reason = "generated code")]

include!(concat!(env!("OUT_DIR"), "/actorpool.workers.rs"));
