//! The gRPC services. A call passes [`front`], which notes its deadline and caller and meters its
//! bytes, and then reaches a method of tonic's generated traits in [`service`] or [`actors`].
//! A call in plain HTTP gets there through [`connect`].

mod actors;
mod call;
pub(crate) mod codec;
mod connect;
mod discovery;
mod envelope;
mod fields;
mod front;
#[cfg(test)]
mod fuzz;
mod metered;
mod report;
mod route;
mod service;
mod status;
mod stream;
mod timeout;
mod unary;

#[allow(unreachable_pub, reason = "tonic generates public items")]
mod generated {
    include!(concat!(env!("OUT_DIR"), "/actorpool.v1.rs"));
}

pub(crate) use self::{call::Link, connect::from_json, discovery::Health, front::Front};
