//! Tests the server through its sockets. Nothing here needs more than the repository.

mod access;
mod actors;
mod bad_input;
mod batches;
mod cancellation;
mod client;
mod connections;
mod context_budget;
mod contexts;
mod deadlines;
mod discovery;
mod drain;
mod frames;
mod json;
mod memory;
mod overload;
mod partial_batches;
mod patches;
mod preload;
mod program;
mod referee;
mod registry;
mod scheduling;
mod soak;
mod start_hooks;
mod status;
mod streams;
mod stuck;
mod telemetry;
mod tiny_jobs;

use actorpool_e2e::{Echo, ForkJoinResponse, Program, decode};

/// The server as a process of its own, with `Probe`.
fn server() -> Program {
    Program::at(env!("CARGO_BIN_EXE_e2e-server")).set("DIAGNOSTICS", true)
}

/// What a batch of steps echoed, with 0 for an empty result.
fn values(reply: &ForkJoinResponse) -> Vec<u64> {
    reply.results.iter().map(|result| decode::<Echo>(result).value).collect()
}
