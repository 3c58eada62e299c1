//! Protobuf's JSON mapping, straight between text and wire.
//!
//! prost-reflect does the mapping through a tree, which can be hundreds of times the size of the
//! message, is slow to build and cannot be interrupted. So reading and writing walk the nesting
//! themselves and convert plain values, and hand it only the rest, one value at a time.

mod exact;
mod keys;
mod output;
mod read;
mod scalar;
mod schema;
#[cfg(test)]
mod tests;
mod tree;
mod write;

use std::fmt::Display;

pub use self::{
    read::read,
    schema::{MessageId, Schema},
    write::{Defaults, Writer, write},
};

/// Pays for a conversion's time and memory. If it stops the conversion, it knows why.
pub trait Host {
    /// Called every few tens of microseconds.
    fn checkpoint(&mut self) -> Result<(), Stopped>;

    /// Gives the output room for `more` bytes.
    fn grow(&mut self, output: &mut Vec<u8>, more: usize) -> Result<(), Stopped>;

    /// This much is needed beside the output, until the next call.
    fn hold(&mut self, bytes: usize) -> Result<(), Stopped>;
}

/// What a [`Host`] says to stop a conversion.
#[derive(Debug)]
pub struct Stopped;

/// The host that stops nothing.
pub struct Unlimited;

impl Host for Unlimited {
    fn checkpoint(&mut self) -> Result<(), Stopped> {
        Ok(())
    }

    fn grow(&mut self, output: &mut Vec<u8>, more: usize) -> Result<(), Stopped> {
        output.reserve(more);
        Ok(())
    }

    fn hold(&mut self, _: usize) -> Result<(), Stopped> {
        Ok(())
    }
}

/// Why a conversion has no result.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// By its [`Host`].
    #[error("it was stopped")]
    Stopped,
    /// One of the message's own lists is longer than [`read`] was told to allow.
    #[error("it has too many items")]
    TooManyItems,
    /// The input is not a message of this type, or has no JSON.
    #[error("{}", .0.cause)]
    Invalid(Box<Mistake>),
}

/// What is wrong with an input and, if that is JSON, where.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Mistake {
    /// It may quote any amount of the input.
    pub cause: String,
    /// Such as `goals[2].x`, or empty.
    pub field: String,
    /// Counted from 1.
    pub line: usize,
    /// In bytes, counted from 1.
    pub column: usize,
    /// It is not JSON at all.
    pub is_syntax: bool,
}

impl From<Stopped> for Error {
    fn from(_: Stopped) -> Self {
        Self::Stopped
    }
}

#[cold]
fn invalid(cause: impl Display) -> Error {
    Error::Invalid(Box::new(Mistake { cause: cause.to_string(), ..Mistake::default() }))
}
