use crate::Error;

/// A running job's link to the pool.
#[derive(Clone, Copy)]
pub struct Job<'a> {
    host: &'a dyn Host,
}

impl<'a> Job<'a> {
    /// A job that `host` controls.
    pub fn new(host: &'a dyn Host) -> Self {
        Self { host }
    }

    /// A job that is never stopped, for calling a worker directly.
    pub fn unlimited() -> Job<'static> {
        struct Unlimited;
        impl Host for Unlimited {
            fn checkpoint(&self) -> Result<(), Error> {
                Ok(())
            }
        }
        Job::new(&Unlimited)
    }

    /// Fails once the deadline has passed or the caller has left. Call it at least every 200 µs;
    /// it costs one reading of the clock.
    ///
    /// A long job may pause here while shorter work uses its core, so hold no lock that other
    /// jobs take.
    #[inline]
    pub fn checkpoint(&self) -> Result<(), Error> {
        self.host.checkpoint()
    }

    /// Counts `bytes` against the server's memory budget until the job ends, and fails if they do
    /// not fit. Call it before an allocation that is much larger than the input.
    pub fn reserve(&self, bytes: usize) -> Result<(), Error> {
        self.host.reserve(bytes)
    }
}

/// What stands behind a [`Job`]: the pool, or a test that stops a worker at a chosen point.
pub trait Host {
    /// See [`Job::checkpoint`].
    fn checkpoint(&self) -> Result<(), Error>;

    /// See [`Job::reserve`].
    fn reserve(&self, _bytes: usize) -> Result<(), Error> {
        Ok(())
    }
}
