//! What stands behind the `Job` that a worker's code is given.

use std::{
    cell::Cell,
    panic::{AssertUnwindSafe, catch_unwind},
};

use actorpool_worker::{Error, Host};

use crate::{failure::Failure, pool::Turn};

pub(crate) struct TurnHost<'a> {
    turn: &'a Turn<'a>,
    reserve: &'a dyn Fn(usize) -> Result<(), Failure>,
    /// Why the current item was told to stop. Boxed, because it is looked at after every item.
    stop: Cell<Option<Box<Failure>>>,
}

impl<'a> TurnHost<'a> {
    pub(crate) fn new(
        turn: &'a Turn<'a>,
        reserve: &'a dyn Fn(usize) -> Result<(), Failure>,
    ) -> Self {
        Self { turn, reserve, stop: Cell::new(None) }
    }

    /// The outcome of the item that returned `result`. One that was told to stop has failed
    /// whatever it returns, since its answer may be a truncated one.
    #[inline]
    pub(crate) fn judge<T>(&self, result: Result<T, Error>) -> Result<T, Failure> {
        if let Some(failure) = self.stop.take() {
            return Err(*failure);
        }
        result.map_err(Failure::of_worker)
    }

    fn stop(&self, failure: Failure) -> Error {
        self.stop.set(Some(Box::new(failure)));
        Error::stopped()
    }
}

impl Host for TurnHost<'_> {
    fn checkpoint(&self) -> Result<(), Error> {
        self.turn.checkpoint().map_err(|failure| self.stop(failure))
    }

    fn reserve(&self, bytes: usize) -> Result<(), Error> {
        (self.reserve)(bytes).map_err(|failure| self.stop(failure))
    }
}

thread_local!(static IN_WORKER_CODE: Cell<bool> = const { Cell::new(false) });

/// Runs a worker's code. What it was changing when it panicked is dropped, never used again.
#[inline]
pub(crate) fn catch_panic<T>(code: impl FnOnce() -> T) -> Result<T, Failure> {
    let was_in_worker_code = IN_WORKER_CODE.replace(true);
    let result = catch_unwind(AssertUnwindSafe(code));
    IN_WORKER_CODE.set(was_in_worker_code);
    result.map_err(|payload| Failure::from_panic(&*payload))
}

/// Whether a panic on this thread would be caught by [`catch_panic`].
pub(crate) fn in_worker_code() -> bool {
    IN_WORKER_CODE.get()
}
