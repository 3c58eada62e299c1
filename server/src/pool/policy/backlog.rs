//! The admitted tasks, in order of rank and on timelines.

use std::collections::BTreeMap;

use slab::Slab;

use super::{
    WAKE_TIME,
    cores::Needs,
    entry::{Entry, Phase, Plan, Rank},
    timeline::Timeline,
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
    /// A change to one shows in the rest at the next [`Self::file`].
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
        let (mut scopes, mut scope_of) =
            (vec![scope(None, config.cores)], vec![0; config.lanes.len()]);
        for (lane, limits) in config.lanes.iter().enumerate() {
            if limits.max_cores < config.cores {
                scope_of[lane] = scopes.len();
                scopes.push(scope(Some(lane), limits.max_cores));
            }
        }
        let queues = vec![BTreeMap::new(); scopes.len() + 1];
        Self { entries: Slab::new(), scopes, queues, waiting: 0, scope_of }
    }

    /// Puts an entry where `plan` and its waiting items say that it belongs.
    pub(super) fn file(&mut self, id: EntryId, plan: Plan) {
        let entry = &mut self.entries[id];
        let (old, scope) =
            (std::mem::replace(&mut entry.plan, plan), self.scope_of[entry.task.terms.lane]);
        let items = if entry.phase == Phase::Held { 0 } else { entry.waiting_items() };
        let has_needs = scope == 0 && plan.needs != Needs::default();
        let queue = (items > 0).then_some(if has_needs { self.scopes.len() } else { scope });
        let weight = items * plan.each.map_or(WAKE_TIME, |each| each.clamp(1, WAKE_TIME));
        let (old_queue, old_weight) = std::mem::replace(&mut entry.filed, (queue, weight));
        self.waiting = self.waiting + weight - old_weight;
        if (old_queue, old.rank) != (queue, plan.rank) {
            old_queue.map(|queue| self.queues[queue].remove(&old.rank));
            queue.map(|queue| self.queues[queue].insert(plan.rank, id));
        }
        if old.booking != plan.booking {
            self.scopes[0].timeline.replace(old.booking, plan.booking);
            if scope > 0 {
                self.scopes[scope].timeline.replace(old.booking, plan.booking);
            }
        }
    }

    /// It must have no waiting items.
    pub(super) fn remove(&mut self, id: EntryId) -> Entry {
        self.file(id, Plan::default());
        let entry = self.entries.remove(id);
        // A flood must not leave its capacity behind.
        if self.entries.is_empty() && self.entries.capacity() > 4096 {
            self.entries = Slab::new();
        }
        entry
    }

    /// The first of each queue.
    pub(super) fn fronts(&self) -> impl Iterator<Item = EntryId> {
        self.queues.iter().filter_map(|queue| queue.first_key_value()).map(|(_, &id)| id)
    }
}
