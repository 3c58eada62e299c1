//! Actors. Nothing here is ever sent twice: a call is made again only if it never left this side.
//!
//! A [`kind`] spawns or finds an actor and gives a [`handle`], whose calls go to the actor's [`home`].

mod handle;
mod home;
mod kind;

pub use self::{handle::Actor, kind::ActorKind};
