//! Workers' jobs as work for the pool, and the way back for their outcomes.

mod batch;
mod binding;
mod courier;
mod host;
mod results;
mod runner;
mod single;

pub(crate) use self::{
    batch::{Batch, BatchReply, Items},
    binding::Binding,
    courier::{Courier, Inbox},
    host::{TurnHost, catch_panic, in_worker_code},
    runner::{OUTPUT_KEY, Times},
    single::{Origin, Outcome, Output, ReplyTo, Single},
};
