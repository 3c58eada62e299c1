//! Pure jobs, which any replica may run, and run again.

mod batch;
mod context;
mod worker;

pub(crate) use self::context::Presence;
pub use self::{context::Context, worker::Worker};
