use std::cell::Cell;

use actorpool_worker::{Error, Host, Job};

/// Counts what a job asks of the pool, and stops it at a limit.
#[derive(Default)]
pub(crate) struct Meter {
    pub(crate) checkpoints: Cell<usize>,
    pub(crate) reserved: Cell<usize>,
    stop_at: Option<usize>,
    budget: Option<usize>,
}

impl Meter {
    /// Checkpoints are counted from 1.
    pub(crate) fn stopping_at(checkpoint: usize) -> Self {
        Self { stop_at: Some(checkpoint), ..Self::default() }
    }

    pub(crate) fn with_budget(bytes: usize) -> Self {
        Self { budget: Some(bytes), ..Self::default() }
    }

    pub(crate) fn job(&self) -> Job<'_> {
        Job::new(self)
    }
}

impl Host for Meter {
    fn checkpoint(&self) -> Result<(), Error> {
        self.checkpoints.update(|count| count + 1);
        if Some(self.checkpoints.get()) == self.stop_at { Err(Error::stopped()) } else { Ok(()) }
    }

    fn reserve(&self, bytes: usize) -> Result<(), Error> {
        self.reserved.update(|total| total + bytes);
        let too_much = self.budget.is_some_and(|budget| self.reserved.get() > budget);
        if too_much { Err(Error::stopped()) } else { Ok(()) }
    }
}
