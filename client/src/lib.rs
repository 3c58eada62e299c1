//! Calls actorpool from Rust, across replicas and within deadlines.
//!
//! ```no_run
//! use std::time::Duration;
//! use actorpool_client::{Client, proto::game::v1::{Grid, Path, PathQuery}};
//!
//! # async fn tick(grid: Grid, queries: Vec<PathQuery>) -> Result<(), actorpool_client::Error> {
//! let client = Client::connect("localhost:50051").await?;
//! let paths = client.worker::<PathQuery, Path>("FindPath").await?;
//! let map = paths.share_context(&grid, Duration::from_secs(5)).await?;
//! let routes = paths.on(&map).fork_join(&queries, Duration::from_millis(8)).await?;
//! # Ok(()) }
//! ```
//!
//! A call's future owns what it needs, and dropping it cancels the job. A game loop without
//! `async` hands such futures to a [`Background`].

mod access;
mod actors;
mod background;
mod client;
mod deadline;
mod error;
mod fleet;
mod jobs;
#[cfg(feature = "load")]
pub mod load;
mod payload;
mod trace;

pub use actorpool_proto as proto;
pub use tonic::Code;

pub use self::{
    actors::{Actor, ActorKind},
    background::{Background, Pending},
    client::{Builder, Client},
    deadline::Deadline,
    error::{Error, Result},
    fleet::Connection,
    jobs::{Context, Worker},
    payload::{Encoded, Payload},
};
