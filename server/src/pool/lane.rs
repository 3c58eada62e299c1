//! The limits and the figures of one lane.

use std::sync::Arc;

use super::Class;
use crate::{clock::Nanos, failure::Failure};

#[derive(Debug, Clone)]
pub(crate) struct LaneLimits {
    pub name: Arc<str>,
    pub max_cores: usize,
    /// The stuck threads at which the lane is refused.
    pub max_stuck: usize,
    /// A slice that holds a core for longer ends as if its deadline had passed.
    pub max_run: Nanos,
}

#[derive(Debug, Clone)]
pub(crate) struct Lane {
    pub limits: LaneLimits,
    /// Its threads that have lost their cores, and those of them that are taken never to return.
    pub written_off: usize,
    pub stuck: usize,
    /// The time for which it has held cores.
    pub busy: Nanos,
}

impl Lane {
    pub(super) fn new(limits: &LaneLimits) -> Self {
        Self { limits: limits.clone(), written_off: 0, stuck: 0, busy: 0 }
    }

    /// Fails if it holds too many stuck threads to take work of this class.
    #[inline]
    pub(super) fn check(&self, class: Class) -> Result<(), Failure> {
        if self.stuck < self.limits.max_stuck || !class.is_new_work() {
            return Ok(());
        }
        Err(Failure::WorkerUnavailable(format!(
            "{} of this worker's jobs ignored their deadlines and have not returned \
             (ACTORPOOL_MAX_STUCK_THREADS); call another replica",
            self.stuck
        )))
    }
}
