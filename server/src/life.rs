//! Where a server is between its start and its end.

use std::{
    sync::atomic::{AtomicU8, Ordering::Relaxed},
    time::Duration,
};

use parking_lot::Mutex;
use tokio::time::Instant;
use tokio_util::{sync::CancellationToken, task::TaskTracker};

/// How long a caller may take to read what the system has buffered for it, which can be megabytes.
pub(crate) const LINGER: Duration = Duration::from_secs(10);

const SLOW_BYTES_PER_SECOND: f64 = 500_000.0;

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
    /// When a slow caller would have read all that has been sent.
    read_by: Mutex<Option<Instant>>,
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

    /// A connection has sent `bytes`, which its caller may need a while to read.
    pub(crate) fn note_sent(&self, bytes: usize) {
        let (mut read_by, now) = (self.read_by.lock(), Instant::now());
        let time = Duration::from_secs_f64(bytes as f64 / SLOW_BYTES_PER_SECOND);
        *read_by = Some((read_by.unwrap_or(now).max(now) + time).min(now + LINGER));
    }

    /// How much longer callers may be reading replies that have been sent.
    pub(crate) fn reading_time(&self) -> Duration {
        self.read_by.lock().map_or(Duration::ZERO, |read_by| read_by - Instant::now())
    }

    pub(crate) fn phase(&self) -> Phase {
        use Phase::*;
        [Starting, Serving, Leaving, Draining][usize::from(self.phase.load(Relaxed))]
    }

    pub(crate) fn is_draining(&self) -> bool {
        self.phase() == Phase::Draining
    }
}

#[test]
fn the_time_to_read_grows_with_what_was_sent_up_to_a_limit() {
    let life = Life::default();
    assert_eq!(life.reading_time(), Duration::ZERO);
    life.note_sent(100_000);
    assert!(life.reading_time() <= Duration::from_millis(200));
    life.note_sent(60_000_000);
    assert!((LINGER / 2..=LINGER).contains(&life.reading_time()));
}
