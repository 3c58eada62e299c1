//! The protobuf messages of actorpool: [`v1`] is the service, [`game`] and [`diagnostics`] hold
//! the payloads of the built-in workers. The feature `grpc` adds tonic's stubs.

#[allow(missing_docs, unreachable_pub, reason = "generated code")]
mod packages {
    include!(concat!(env!("OUT_DIR"), "/packages.rs"));
}

pub use packages::actorpool::*;

/// Every file of this crate as an encoded `FileDescriptorSet`, with its comments.
pub const DESCRIPTORS: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/descriptors.bin"));
