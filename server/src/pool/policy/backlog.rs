//! The admitted tasks, in order of rank and on timelines.

use std::collections::BTreeMap;

use slab::Slab;

use super::{
    WAKE_TIME,
    cores::Needs,
    entry::{Entry, Phase, Plan},
    timeline::{Rank, Timeline},
};
use crate::{
    clock::Nanos,
    pool::{Config, LaneId},
};

pub(super) type EntryId = usize;

/// Cores whose work is admitted together: the whole pool, or those of a lane with a cap.
pub(super) struct Scope {
    pub lane: Option<LaneId>,
    pub cores: usize,
    pub timeline: Timeline,
}

pub(super) struct Backlog {
    /// A change to one shows in the rest at the next [`Self::requeue`].
    pub entries: Slab<Entry>,
    /// The whole pool's comes first.
    pub scopes: Vec<Scope>,
    /// One for each scope, and a last for work with [`Needs`]. Work that may have to wait for more
    /// than a core is kept apart so that it holds up nothing else.
    pub queues: Vec<BTreeMap<Rank, EntryId>>,
    /// The work that waits for a core, with no item counted as more than [`WAKE_TIME`].
    pub waiting: Nanos,
    /// By lane: its own scope, or 0.
    pub scope_of: Vec<usize>,
}

impl Backlog {
    pub(super) fn new(config: &Config) -> Self {
        let scope = |lane, cores| Scope { lane, cores, timeline: Timeline::default() };
        let mut scopes = vec![scope(None, config.cores)];
        let mut scope_of = vec![0; config.lanes.len()];
        for (lane, limits) in config.lanes.iter().enumerate() {
            if limits.max_cores < config.cores {
                scope_of[lane] = scopes.len();
                scopes.push(scope(Some(lane), limits.max_cores));
            }
        }
        let queues = vec![BTreeMap::new(); scopes.len() + 1];
        Self { entries: Slab::new(), scopes, queues, waiting: 0, scope_of }
    }

    /// Gives an entry a new plan.
    pub(super) fn replan(&mut self, id: EntryId, plan: Plan) {
        let entry = &mut self.entries[id];
        let (old, scope) = (entry.plan.booking, self.scope_of[entry.task.terms.lane]);
        entry.plan = plan;
        if old != plan.booking {
            for scope in [0].into_iter().chain((scope > 0).then_some(scope)) {
                self.scopes[scope].timeline.replace(old, plan.booking);
            }
        }
        self.requeue(id);
    }

    /// Puts an entry where its plan and its waiting items say that it belongs.
    pub(super) fn requeue(&mut self, id: EntryId) {
        let entry = &mut self.entries[id];
        let items = if entry.phase == Phase::Held { 0 } else { entry.waiting_items() };
        let queue = match self.scope_of[entry.task.terms.lane] {
            0 if entry.plan.needs != Needs::default() => self.scopes.len(),
            scope => scope,
        };
        let place = (items > 0).then_some((queue, entry.plan.rank));
        if entry.place != place {
            entry.place.map(|(queue, rank)| self.queues[queue].remove(&rank));
            place.map(|(queue, rank)| self.queues[queue].insert(rank, id));
            entry.place = place;
        }
        let weight = items * entry.plan.each.map_or(WAKE_TIME, |each| each.clamp(1, WAKE_TIME));
        self.waiting = self.waiting + weight - std::mem::replace(&mut entry.weight, weight);
    }

    /// It must have no waiting items.
    pub(super) fn remove(&mut self, id: EntryId) {
        if self.entries[id].plan.booking.work > 0 || self.entries[id].place.is_some() {
            self.replan(id, Plan::default());
        }
        self.entries.remove(id);
        // A flood must not leave its capacity behind.
        if self.entries.is_empty() && self.entries.capacity() > 4096 {
            self.entries = Slab::new();
        }
    }

    /// The first of each queue.
    pub(super) fn fronts(&self) -> impl Iterator<Item = EntryId> {
        self.queues.iter().filter_map(|queue| queue.first_key_value()).map(|(_, &id)| id)
    }
}
