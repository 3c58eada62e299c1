//! Stands in for the pool, and holds a worker to what the pool relies on.

use std::{
    cell::Cell,
    time::{Duration, Instant},
};

use actorpool_worker::{Error, ErrorKind, Host};
use rustix::time::{ClockId, clock_gettime};

/// A deadline in checkpoints falls alike on every run. It lets most small work finish.
pub(crate) const PATIENCE: u32 = 3000;

const BUDGET: usize = 32 << 20;
/// CPU time. Far more than a worker should take, as counters and page faults slow it down.
const MAX_SILENCE: Duration = Duration::from_millis(100);
/// A scratch reserves what it has grown to only at the next checkpoint.
const UNRESERVED_BYTES: usize = 2 << 20;
/// An empty message of two bytes decodes to a struct, in a list that doubles.
const DECODED_GROWTH: usize = 128;

pub(crate) struct Warden {
    checkpoints_left: Cell<u32>,
    reserved: Cell<usize>,
    refusals: Cell<u32>,
    /// When the thread's clock was last read, and what it showed.
    heard: Cell<(Instant, Duration)>,
}

impl Warden {
    pub(crate) fn new(checkpoints: u32) -> Self {
        Self {
            checkpoints_left: Cell::new(checkpoints),
            reserved: Cell::new(0),
            refusals: Cell::new(0),
            heard: Cell::new((Instant::now(), cpu_time())),
        }
    }

    /// Runs `work`, whose host this is, on an input of `bytes`. Also gives the memory that it kept.
    pub(crate) fn watch<T>(
        &self,
        bytes: usize,
        work: impl FnOnce() -> Result<T, Error>,
    ) -> (Result<T, Error>, usize) {
        let mut result = None;
        let memory = allocation_counter::measure(|| result = Some(work()));
        let result = result.unwrap();
        self.hear();

        // A list that doubles is there three times over while it moves.
        let (reserved, peak) = (self.reserved.get(), memory.bytes_max as usize);
        let allowed = 3 * reserved + DECODED_GROWTH * bytes + UNRESERVED_BYTES;
        assert!(peak <= allowed, "{bytes} bytes took {peak}, of which {reserved} were reserved");
        let was_stopped = result.as_ref().is_err_and(|error| error.kind() == ErrorKind::Stopped);
        assert_eq!(was_stopped, self.refusals.get() > 0, "{:?}", result.err());
        (result, memory.bytes_current.max(0) as usize)
    }

    fn hear(&self) {
        // The thread's clock costs a system call.
        let (at, before) = self.heard.get();
        if at.elapsed() > Duration::from_millis(1) {
            let now = cpu_time();
            assert!(now - before < MAX_SILENCE, "no checkpoint for {:?}", now - before);
            self.heard.set((Instant::now(), now));
        }
    }

    fn refuse(&self) -> Result<(), Error> {
        // A Referee tries a patch again for each map that it can let go of.
        assert!(self.refusals.replace(self.refusals.get() + 1) < 64, "it does not stop");
        Err(Error::stopped())
    }
}

impl Host for Warden {
    fn checkpoint(&self) -> Result<(), Error> {
        self.hear();
        let Some(left) = self.checkpoints_left.get().checked_sub(1) else { return self.refuse() };
        self.checkpoints_left.set(left);
        Ok(())
    }

    fn reserve(&self, bytes: usize) -> Result<(), Error> {
        if bytes > BUDGET - self.reserved.get() {
            self.checkpoints_left.set(0);
            return self.refuse();
        }
        self.reserved.update(|reserved| reserved + bytes);
        Ok(())
    }
}

fn cpu_time() -> Duration {
    clock_gettime(ClockId::ThreadCPUTime).try_into().unwrap()
}
