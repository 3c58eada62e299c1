//! Refuses a tick long before its turn would time out, which would end the match.

use std::cell::Cell;

use actorpool_worker::{Error, Host, Job};

/// Checkpoints are spaced by work, about 130 µs of it, so every machine refuses the same ticks.
const MAX_CHECKPOINTS: u32 = 8192;

pub(super) struct Allowance<'a> {
    job: Job<'a>,
    checkpoints: Cell<u32>,
}

impl<'a> Allowance<'a> {
    pub(super) fn new(job: Job<'a>) -> Self {
        Self { job, checkpoints: Cell::new(0) }
    }
}

impl Host for Allowance<'_> {
    fn checkpoint(&self) -> Result<(), Error> {
        if self.checkpoints.replace(self.checkpoints.get() + 1) >= MAX_CHECKPOINTS {
            return Err(Error::bad_input(
                "these samples take over a second to judge; send fewer in one message",
            ));
        }
        self.job.checkpoint()
    }

    fn reserve(&self, bytes: usize) -> Result<(), Error> {
        self.job.reserve(bytes)
    }
}
