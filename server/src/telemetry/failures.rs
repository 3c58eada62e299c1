//! Logs failed calls from their counters. So a failure costs its call nothing, the log cannot
//! quote it, and a million of them make one line.

use std::time::Duration;

use foldhash::HashMap;

use crate::{failure::is_fault, metrics::Count, replica::Replica, throttle::INTERVAL};

/// How soon the first failure after a quiet time is logged.
const GLANCE: Duration = Duration::from_secs(1);

/// Dropping it logs the failures that are left.
pub(crate) struct FailureLog<'a> {
    replica: &'a Replica,
    /// By worker and reason.
    logged: HashMap<(&'a str, &'static str), Count>,
}

impl<'a> FailureLog<'a> {
    pub(crate) fn new(replica: &'a Replica) -> Self {
        Self { replica, logged: HashMap::default() }
    }

    pub(crate) async fn keep(&mut self) -> ! {
        loop {
            tokio::time::sleep(if self.write() { INTERVAL } else { GLANCE }).await;
        }
    }

    /// Whether there were new ones.
    fn write(&mut self) -> bool {
        let mut wrote = false;
        for (worker, figures) in self.replica.figures() {
            for (reason, count) in figures.outcomes().into_iter().filter(|it| is_fault(it.0)) {
                let before = self.logged.insert((worker, reason), count).unwrap_or_default();
                let (calls, items) = (count.calls - before.calls, count.items - before.items);
                if calls > 0 || items > 0 {
                    tracing::warn!(worker, reason, calls, items, "work has failed");
                    wrote = true;
                }
            }
        }
        wrote
    }
}

impl Drop for FailureLog<'_> {
    fn drop(&mut self) {
        self.write();
    }
}
