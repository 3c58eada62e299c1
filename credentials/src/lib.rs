//! Reads the tokens, certificates and keys of actorpool's server and client, and follows their
//! files as they change. It is a part of those two crates, and has no stable interface of its own.
//!
//! An error is a sentence for whoever wrote the file. It never quotes what the file holds.

mod file;
mod live;
pub mod pem;
mod token;

pub use self::{file::File, live::Live, token::Token};
