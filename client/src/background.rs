//! For game loops without `async`.

use std::{io, thread};

use tokio::{
    runtime::{Builder, Handle},
    sync::oneshot::{self, error::TryRecvError},
};
use tokio_util::task::AbortOnDropHandle;

use crate::{Code, Error, Result};

/// A thread that carries calls while the game goes on. Dropping it cancels them.
///
/// ```no_run
/// # use std::time::Duration;
/// # use actorpool_client::{Background, Client, proto::game::v1::*};
/// # fn main() -> Result<(), Box<dyn std::error::Error>> {
/// # let (query, next_tick) = (PrimeQuery::default(), || ());
/// let background = Background::start()?;
/// let client = background.wait(Client::connect("localhost:50051"))?;
/// let primes = background.wait(client.worker::<PrimeQuery, PrimeCount>("CountPrimes"))?;
///
/// let mut pending = background.submit(primes.dispatch(&query, Duration::from_millis(50)));
/// let count = loop {
///     next_tick();
///     if let Some(outcome) = pending.poll() {
///         break outcome?;
///     }
/// };
/// # Ok(()) }
/// ```
pub struct Background {
    runtime: Handle,
    _until_dropped: oneshot::Sender<()>,
}

/// A call under way. Dropping it cancels the call.
#[must_use = "dropping it cancels the call"]
pub struct Pending<T> {
    /// `None` once the outcome has been taken.
    outcome: Option<oneshot::Receiver<Result<T>>>,
    _call: AbortOnDropHandle<()>,
}

impl Background {
    /// Starts the thread.
    pub fn start() -> io::Result<Self> {
        let runtime = Builder::new_current_thread().enable_all().build()?;
        let (until_dropped, dropped) = oneshot::channel();
        let background = Self { runtime: runtime.handle().clone(), _until_dropped: until_dropped };
        thread::Builder::new().name("actorpool".into()).spawn(move || runtime.block_on(dropped))?;
        Ok(background)
    }

    /// Starts a call and returns at once.
    pub fn submit<T: Send + 'static>(
        &self,
        call: impl Future<Output = Result<T>> + Send + 'static,
    ) -> Pending<T> {
        let (sender, outcome) = oneshot::channel();
        let call = self.runtime.spawn(async { _ = sender.send(call.await) });
        Pending { outcome: Some(outcome), _call: AbortOnDropHandle::new(call) }
    }

    /// Blocks until a call has ended, for setting up before the first tick.
    ///
    /// # Panics
    /// Inside `async` code, which should await the call.
    pub fn wait<T>(&self, call: impl Future<Output = T>) -> T {
        self.runtime.block_on(call)
    }
}

impl<T> Pending<T> {
    /// The outcome, once, if it has come. It never blocks.
    pub fn poll(&mut self) -> Option<Result<T>> {
        let outcome = match self.outcome.as_mut()?.try_recv() {
            Ok(outcome) => outcome,
            Err(TryRecvError::Empty) => return None,
            Err(TryRecvError::Closed) => Err(Error::new(
                Code::Cancelled,
                "CANCELLED",
                "the call panicked, or its Background has gone",
            )),
        };
        self.outcome = None;
        Some(outcome)
    }
}
