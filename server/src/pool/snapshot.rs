//! What the pool is doing at one moment, for status and metrics.

use std::sync::Arc;

use super::{
    Caller, LaneId,
    crew::{Crew, Role},
    lane::Lane,
    visitor::Visits,
};
use crate::clock::{Moment, Nanos};

pub(crate) struct Snapshot {
    pub queued: usize,
    pub threads: usize,
    /// No thread is left to run jobs, and the system refuses new ones.
    pub stalled: bool,
    pub lanes: Vec<Lane>,
    pub callers: Vec<CallerLoad>,
    pub started: Vec<StartedJob>,
}

pub(crate) struct CallerLoad {
    pub caller: Arc<Caller>,
    /// The time for which it held cores lately.
    pub recent: Nanos,
    pub queued: usize,
}

pub(crate) struct StartedJob {
    pub lane: LaneId,
    pub caller: Arc<Caller>,
    pub age: Nanos,
    pub standing: Standing,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Standing {
    Running,
    Paused,
    WrittenOff { stuck_for: Option<Nanos> },
}

impl Snapshot {
    pub(crate) fn running(&self) -> usize {
        self.started.iter().filter(|job| job.standing == Standing::Running).count()
    }

    pub(crate) fn running_on(&self, lane: LaneId) -> usize {
        self.started
            .iter()
            .filter(|job| (job.lane, job.standing) == (lane, Standing::Running))
            .count()
    }

    pub(crate) fn written_off(&self) -> usize {
        self.lanes.iter().map(|lane| lane.written_off).sum()
    }

    pub(crate) fn paused(&self) -> usize {
        self.started.iter().filter(|job| job.standing == Standing::Paused).count()
    }
}

impl Crew {
    pub(super) fn snapshot(&self, now: Moment) -> Snapshot {
        let started = self.seats.iter().filter_map(|(_, seat)| {
            let terms = &seat.slice.as_ref()?.task.terms;
            let standing = match seat.role {
                Role::Paused => Standing::Paused,
                Role::WrittenOff { stuck } => {
                    Standing::WrittenOff { stuck_for: stuck.map(|since| now - since) }
                }
                Role::Starting | Role::Idle | Role::Away | Role::Roused | Role::Running => {
                    Standing::Running
                }
            };
            let (caller, age) = (terms.caller.clone(), now - terms.arrived);
            Some(StartedJob { lane: terms.lane, caller, age, standing })
        });
        Snapshot {
            queued: self.policy.tasks.queued.tasks,
            stalled: self.is_stalled(),
            threads: self
                .seats
                .iter()
                .filter(|(_, seat)| seat.visits.as_ref().is_none_or(Visits::is_relieved))
                .count(),
            lanes: self.lanes.clone(),
            callers: self.policy.tasks.callers(now).collect(),
            started: started.collect(),
        }
    }
}
