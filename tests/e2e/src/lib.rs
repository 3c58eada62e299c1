//! What the end-to-end tests stand on.
//!
//! A [`Rig`] is a server in the test's own process, whose jobs a test orders with [`Gate`]s. A
//! [`Process`] is a real binary. Both are called through a [`Client`], or through [`Raw`] where
//! HTTP/2 itself matters. An actor is called through a [`Remote`], and a [`Puppet`] is one that
//! does what a test tells it. Every server listens on a free loopback port.

mod client;
mod collector;
mod gate;
mod guarded;
mod letters;
mod outcome;
mod process;
mod puppet;
mod raw;
mod remote;
mod requests;
mod rig;
mod stream;
mod wait;
mod workers;

#[allow(missing_docs, unreachable_pub, reason = "generated code")]
mod protos {
    actorpool::include_protos!();
}

pub use actorpool_proto::{diagnostics::v1::*, game::v1::*, v1::*};
pub use prost::Message;

pub use self::{
    client::{Call, Client},
    collector::{Collector, Export, Span},
    gate::Gate,
    guarded::{Authority, Guarded, Identity, TOKEN, swap},
    letters::Letters,
    outcome::{Fails, code_of, decode, failure_of},
    process::{Process, Program, Running},
    protos::{DESCRIPTORS, e2e::v1::*},
    puppet::{Heard, Puppet, Reader},
    raw::{Answer, Raw, RawCall, framed, prefix},
    remote::Remote,
    requests::*,
    rig::{Rig, get, settings},
    stream::JobStream,
    wait::{DEADLINE, PATIENCE, assert_on_time, patiently, until},
    workers::{Hooked, PreparedTable, registry},
};
