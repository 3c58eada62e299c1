//! Tokens, TLS and client certificates.

mod client;
mod entrances;
mod files;
mod visitor;

use actorpool_e2e::*;

use self::visitor::{Entrance, Visitor};

const NEXT_TOKEN: &str = "hush-fedcba9876543210";
