//! Where a server is between its start and its end.

use std::sync::atomic::{AtomicU8, Ordering::Relaxed};

use tokio_util::{sync::CancellationToken, task::TaskTracker};

/// A server passes through these in order.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Phase {
    /// Serves, but is not ready: a start hook or a preload is under way, or has failed.
    Starting,
    /// Serves, and is ready.
    Serving,
    /// Serves, but is not ready and spawns no actors, so that traffic moves away.
    Leaving,
    /// Refuses new calls and finishes the accepted ones.
    Draining,
}

#[derive(Default)]
pub(crate) struct Life {
    phase: AtomicU8,
    /// Fires on entering [`Phase::Draining`].
    pub draining: CancellationToken,
    pub connections: TaskTracker,
    /// Calls to the pool whose last byte has not been sent.
    pub calls: TaskTracker,
}

impl Life {
    pub(crate) fn enter(&self, phase: Phase) {
        self.phase.store(phase as u8, Relaxed);
        if phase == Phase::Draining {
            self.draining.cancel();
            self.connections.close();
            self.calls.close();
        }
    }

    pub(crate) fn phase(&self) -> Phase {
        use Phase::*;
        [Starting, Serving, Leaving, Draining][usize::from(self.phase.load(Relaxed))]
    }

    pub(crate) fn is_draining(&self) -> bool {
        self.phase() == Phase::Draining
    }
}
