//! What the pool counts and limits separately: each worker, kind of actor and type of context,
//! JSON, and the start hooks.

use std::time::Duration;

use crate::{Settings, clock::nanos, pool::LaneLimits};

pub(crate) struct Lane {
    pub name: String,
    pub(super) max_cores: Option<usize>,
    /// The time for which one of its tasks may hold a core.
    pub(super) max_run: Duration,
}

impl Lane {
    pub(super) fn new(name: impl Into<String>) -> Self {
        Self { name: name.into(), max_cores: None, max_run: Duration::MAX }
    }

    pub(crate) fn limits(&self, settings: &Settings) -> LaneLimits {
        let cores = settings.parallelism.cores();
        LaneLimits {
            name: self.name.as_str().into(),
            max_cores: self.max_cores.unwrap_or(cores),
            max_stuck: settings.max_stuck_threads.unwrap_or((2 * cores).max(4)),
            max_run: nanos(self.max_run),
        }
    }
}
