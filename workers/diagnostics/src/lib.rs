//! A worker and an actor for testing a deployment. The server registers them when
//! `ACTORPOOL_DIAGNOSTICS` is set.

mod counter;
mod probe;

pub use actorpool_proto::diagnostics::v1::*;
use actorpool_worker::Registry;

pub use self::{counter::Counter, probe::probe};

/// Adds `Probe` and `Counter` to `registry`.
pub fn register(registry: Registry) -> Registry {
    registry.function("Probe", probe).actor::<Counter>("Counter")
}
