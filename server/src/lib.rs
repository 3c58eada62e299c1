//! A gRPC compute service that answers before the deadline, or says at once that it cannot.
//!
//! Register workers and hand them to [`run`]:
//!
//! ```no_run
//! use actorpool::{Error, Job, Registry, proto::game::v1::Point};
//!
//! fn mirror(point: Point, _: &Job) -> Result<Point, Error> {
//!     Ok(Point { x: point.y, y: point.x })
//! }
//!
//! fn main() -> std::process::ExitCode {
//!     actorpool::run(Registry::new().function("Mirror", mirror))
//! }
//! ```

#[cfg(panic = "abort")]
compile_error!("actorpool contains a worker's panic by unwinding, so it needs panic = \"unwind\"");

mod access;
mod actors;
mod clock;
mod contexts;
mod failure;
mod health_check;
mod jobs;
mod life;
mod memory;
mod metrics;
mod net;
mod pool;
mod program;
mod replica;
mod rpc;
mod server;
mod settings;
#[cfg(feature = "mimalloc")]
mod slack;
mod telemetry;
mod throttle;
mod workers;

pub use actorpool_credentials::Token;
#[cfg(feature = "game")]
pub use actorpool_game as game;
pub use actorpool_worker::{
    Actor, ActorRef, Context, Error, ErrorKind, Job, Payload, Registry, Reply, RequestId, Scope,
    Scratch, Shared, Worker, include_protos, prost, prost_types, proto,
};

pub use self::{
    program::run,
    server::{Server, StartError},
    settings::{AccessSettings, Parallelism, Settings, WorkerSettings},
};

#[cfg(feature = "mimalloc")]
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;
