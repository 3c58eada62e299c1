//! Pure jobs, which any replica may run, and run again.

mod batch;
mod context;
mod presence;
mod worker;

pub(crate) use self::presence::Presence;
pub use self::{context::Context, worker::Worker};
