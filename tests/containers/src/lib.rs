//! What the container tests and the quota benchmark stand on.
//!
//! A [`Server`] is a container of the image that `IMAGE` names, on a [`Network`] of its own. No
//! port is published: it is called at its address there, so the engine must run on this machine.

#![cfg(feature = "docker")]

mod engine;
mod server;

pub use actorpool_client::proto::{diagnostics::v1::*, game::v1::*, v1::*};

pub use self::{
    engine::{Container, Network, docker, image, inspect, until},
    server::{Limits, Server},
};
