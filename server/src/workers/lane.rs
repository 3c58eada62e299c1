//! What the pool counts and limits separately: each worker, kind of actor and type of context,
//! JSON, and the start hooks.

use crate::{
    Settings,
    clock::{Nanos, nanos},
    pool::LaneLimits,
};

pub(crate) struct Lane {
    pub name: String,
    pub(super) purpose: Purpose,
    pub(super) max_cores: Option<usize>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Purpose {
    /// Refused if they would be late.
    Jobs,
    /// Their messages were admitted at the mailbox.
    Turns,
    /// The server's own work, or the end of work that has been done. Never refused.
    Duty,
}

impl Lane {
    pub(crate) fn limits(&self, settings: &Settings) -> LaneLimits {
        let cores = settings.parallelism.cores();
        LaneLimits {
            max_cores: self.max_cores.unwrap_or(cores),
            max_stuck: settings.max_stuck_threads.unwrap_or((2 * cores).max(4)),
            essential: self.purpose != Purpose::Jobs,
            max_run: match self.purpose {
                Purpose::Turns => nanos(settings.turn_timeout),
                Purpose::Jobs | Purpose::Duty => Nanos::MAX,
            },
        }
    }
}
