//! The API for writing actorpool workers and actors. It needs neither tokio nor tonic.
//!
//! A [`Worker`] is a pure function from one protobuf message to another. It may read a shared
//! [`Context`] and reuse a [`Scratch`]. An [`Actor`] keeps state between calls. A [`Registry`]
//! gives both their names, and `actorpool::run` serves one.
//!
//! ```
//! use actorpool_worker::{Error, Job, Registry};
//! use actorpool_worker::proto::game::v1::Point;
//!
//! fn mirror(point: Point, _: &Job) -> Result<Point, Error> {
//!     Ok(Point { x: point.y, y: point.x })
//! }
//!
//! let registry = Registry::new().function("Mirror", mirror);
//!
//! // A worker is tested with no server.
//! assert_eq!(mirror(Point { x: 1, y: 2 }, &Job::unlimited())?, Point { x: 2, y: 1 });
//! # Ok::<(), Error>(())
//! ```

mod actor;
#[cfg(feature = "build")]
pub mod build;
pub mod erased;
mod error;
mod job;
mod registry;
mod scope;
mod worker;

pub use actor::Actor;
pub use actorpool_proto as proto;
pub use error::{Error, ErrorKind};
pub use job::{Host, Job};
pub use registry::Registry;
pub use scope::{ActorRef, Reply, RequestId, Scope, Shared};
pub use worker::{Context, MaybeContext, Payload, Scratch, Worker};
pub use {prost, prost_types};

/// Declares what `build::protos` generated: a module for each protobuf package, and
/// `DESCRIPTORS` for [`Registry::protos`].
#[macro_export]
macro_rules! include_protos {
    () => {
        #[allow(dead_code, missing_docs, unreachable_pub, reason = "generated code")]
        mod actorpool_packages {
            use $crate as actorpool_api;
            include!(concat!(env!("OUT_DIR"), "/actorpool/packages.rs"));
        }
        #[allow(unreachable_pub, reason = "it may be declared in a binary")]
        pub use actorpool_packages::*;

        /// This crate's .proto files as an encoded `FileDescriptorSet`.
        #[allow(dead_code, unreachable_pub, reason = "a caller's binary has no use for it")]
        pub const DESCRIPTORS: &[u8] =
            include_bytes!(concat!(env!("OUT_DIR"), "/actorpool/descriptors.bin"));
    };
}
