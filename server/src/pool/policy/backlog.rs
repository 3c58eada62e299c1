//! The admitted tasks, in order of rank and on timelines.

use std::collections::BTreeMap;

use slab::Slab;

use super::{
    WAKE_TIME,
    cores::Needs,
    entry::{Entry, Phase, Plan},
    timeline::{Booking, Rank, Timeline},
};
use crate::{
    clock::Nanos,
    pool::{Config, LaneLimits},
};

pub(super) type EntryId = usize;

/// Work that is held to fewer cores than the pool has: a lane with a cap, or all that has [`Needs`].
/// It has a queue of its own, so that it holds up nothing else, and is admitted for those cores too.
#[derive(Default, Clone)]
pub(super) struct Group {
    pub queue: BTreeMap<Rank, EntryId>,
    pub timeline: Timeline,
}

/// The group of all other work. Its timeline has the whole pool's.
pub(super) const POOL: usize = 0;
const WITH_NEEDS: usize = 1;

pub(super) struct Backlog {
    /// A change to one shows in the rest at the next [`Self::requeue`].
    pub entries: Slab<Entry>,
    pub groups: Vec<Group>,
    /// The work that waits for a core, with no item counted as more than [`WAKE_TIME`].
    pub waiting: Nanos,
    /// By lane: its own group, if it has a cap.
    capped: Vec<Option<usize>>,
}

impl Backlog {
    pub(super) fn new(config: &Config) -> Self {
        let mut next = WITH_NEEDS + 1..;
        let group = |lane: &LaneLimits| (lane.max_cores < config.cores).then(|| next.next())?;
        let capped = config.lanes.iter().map(group).collect();
        Self {
            entries: Slab::new(),
            groups: vec![Group::default(); next.start],
            waiting: 0,
            capped,
        }
    }

    pub(super) fn group_of(&self, id: EntryId) -> usize {
        let Entry { task, plan, .. } = &self.entries[id];
        let has_needs = plan.needs != Needs::default();
        self.capped[task.terms.lane].unwrap_or(if has_needs { WITH_NEEDS } else { POOL })
    }

    /// Gives an entry a new plan.
    pub(super) fn replan(&mut self, id: EntryId, plan: Plan) {
        let old_group = self.group_of(id);
        let (old, none) =
            (std::mem::replace(&mut self.entries[id].plan, plan).booking, Booking::default());
        let group = self.group_of(id);
        if (old, old_group) != (plan.booking, group) {
            self.groups[POOL].timeline.replace(old, plan.booking);
            for (group, old, new) in [(old_group, old, none), (group, none, plan.booking)] {
                (group != POOL).then(|| self.groups[group].timeline.replace(old, new));
            }
        }
        self.requeue(id);
    }

    /// Puts an entry where its plan and its waiting items say that it belongs.
    pub(super) fn requeue(&mut self, id: EntryId) {
        let group = self.group_of(id);
        let entry = &mut self.entries[id];
        let items = if entry.phase == Phase::Held { 0 } else { entry.waiting_items() };
        let place = (items > 0).then_some((group, entry.plan.rank));
        if entry.place != place {
            entry.place.map(|(group, rank)| self.groups[group].queue.remove(&rank));
            place.map(|(group, rank)| self.groups[group].queue.insert(rank, id));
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
        self.groups.iter().filter_map(|it| it.queue.first_key_value()).map(|(_, &id)| id)
    }
}
