//! The admission test, and who is refused when it fails. It only reads.

use std::cmp::Reverse;

use super::{
    TICK,
    backlog::{Backlog, EntryId, Group, POOL},
    entry::Entry,
    history::History,
    timeline::Due,
    traffic::Forecast,
};
use crate::{clock::Nanos, failure::Overload};

/// The part of its time that a newcomer may be expected to wait, since estimates scatter.
pub(crate) const MARGIN: f64 = 0.8;

/// The same for work that is in. The gap keeps it from being evicted by every small surprise.
const MARGIN_ONCE_ADMITTED: f64 = 0.9;

/// A newcomer leaves later work this much besides, because a part of a short time is no margin.
const SPARE: f64 = TICK as f64 / 4.0;

/// A caller counts as above its share if it has this much of the heaviest rival's load.
const HEAVY: f64 = 0.8;

/// Who is refused is chosen among this many of the last in line, or as many as it takes. One
/// newcomer looks at no more than 32 times as many.
pub(super) const CANDIDATES: usize = 32;

/// Work that would be late: `excess` must go from what ranks no later than `due`.
pub(super) struct Miss {
    pub due: Due,
    excess: f64,
    pub overload: Overload,
}

/// The test of a `newcomer`, or else of all that is in.
pub(super) struct Test<'a> {
    pub backlog: &'a Backlog,
    pub history: &'a History,
    pub forecast: &'a Forecast,
    /// What is tested, the cores that it may use, and those of the whole pool.
    pub group: usize,
    pub cores: usize,
    pub all_cores: usize,
    pub newcomer: Option<EntryId>,
}

impl Test<'_> {
    /// The first slot past `after` that would be late, and that the newcomer is to blame for.
    pub(super) fn first_miss(&self, after: Option<Due>) -> Option<Miss> {
        let (now, cores) = (self.forecast.now, self.cores);
        let capacity = cores as f64 * self.forecast.speed;
        let newcomer = self.newcomer.map(|id| &self.backlog.entries[id]);
        let is_expected = newcomer.is_some_and(|entry| self.is_expected(entry));
        let first = newcomer.map(|entry| entry.plan.booking.due);
        for (slot, total) in self.backlog.groups[self.group].timeline.totals(capacity, now) {
            let due = Some(slot.due);
            if due <= after || due < first {
                continue;
            }
            let time = self.time_for(slot.due);
            let excess = match newcomer.map(|entry| (entry, entry.plan.booking.work as f64)) {
                // Only work that has not begun can make way.
                None => (total - MARGIN_ONCE_ADMITTED * time).min(slot.refusable as f64),
                // Would the newcomer itself be on time? And then, would the work after it?
                Some((entry, own)) if due == first => total - own - self.room_before(entry),
                Some((entry, _)) if is_expected || slot.due.behind != entry.due.behind => break,
                // A slot that is late without the newcomer is not its fault.
                Some((_, own)) if total - own > time => continue,
                Some((_, own)) => {
                    (total + SPARE * capacity - MARGIN * time).min(own).min(slot.work as f64)
                }
            };
            if excess > 0.0 {
                let has = newcomer.map_or(slot.due, |entry| entry.due).at - now;
                let overload = Overload::Backlog { needs: has + (excess / capacity) as Nanos, has };
                return Some(Miss { due: slot.due, excess, overload });
            }
        }
        None
    }

    /// How much work may go before `entry`. It is negative if `entry` would be late even so.
    fn room_before(&self, entry: &Entry) -> f64 {
        let (cores, work) = (self.cores as f64, entry.plan.booking.work as f64);
        // An item cannot be spread over cores.
        let width = cores.min(entry.task.terms.class.items().into());
        let wait = (entry.due.at - self.forecast.now) as f64 * self.forecast.speed - work / width;
        MARGIN * (self.time_for(entry.due) - work).min(cores * wait)
    }

    fn time_for(&self, due: Due) -> f64 {
        self.forecast.time_for(due, self.all_cores) * self.cores as f64 / self.all_cores as f64
    }

    /// Whether all that is due later was admitted with room for `entry`.
    fn is_expected(&self, entry: &Entry) -> bool {
        let refused = self.history.profiles[entry.keys.profile].refused.get(self.forecast.now);
        entry.is_urgent()
            && (refused as f64) < SPARE * self.all_cores as f64
            && self.forecast.covers_urgent_work(self.all_cores)
    }

    /// The tasks to refuse for `miss`: the largest of the callers that use most, and among equals
    /// the least urgent. Expected work goes last. If the newcomer is one of them, it goes alone.
    pub(super) fn victims(&self, miss: &Miss) -> Vec<EntryId> {
        let (entries, mut victims) = (&self.backlog.entries, self.candidates(miss));
        let (callers, now) = (&self.history.callers, self.forecast.now);
        let load = |id: EntryId| callers[entries[id].keys.caller].load.get(now) as f64;
        let heavy = HEAVY * victims.iter().map(|&id| load(id)).fold(0.0, f64::max);
        victims.sort_by_cached_key(|&id| {
            // Refusing the newcomer wastes nobody's waiting, so it loses to one of about its size.
            let entry = &entries[id];
            let size = entry.plan.booking.work * if Some(id) == self.newcomer { 3 } else { 2 };
            let standing = (!self.is_expected(entry), load(id) >= heavy, entry.due.behind);
            Reverse((standing, size.ilog2(), entry.plan.rank))
        });
        let mut freed = 0.0;
        let last = victims.iter().position(|&id| {
            freed += entries[id].plan.booking.work as f64;
            freed >= miss.excess || Some(id) == self.newcomer
        });
        victims.truncate(last.map_or(0, |last| last + 1));
        victims.pop_if(|id| Some(*id) == self.newcomer).map_or(victims, |id| vec![id])
    }

    fn candidates(&self, miss: &Miss) -> Vec<EntryId> {
        let entries = &self.backlog.entries;
        let may_go = |&id: &EntryId| {
            let booking = entries[id].plan.booking;
            booking.refusable > 0 && booking.due <= miss.due && Some(id) != self.newcomer
        };
        let limit = self.newcomer.map_or(usize::MAX, |_| CANDIDATES * CANDIDATES);
        let last = miss.due.end_of_slot(self.forecast.now);
        let mut candidates = Vec::from_iter(self.newcomer);
        let groups = if self.group == POOL {
            0..self.backlog.groups.len()
        } else {
            self.group..self.group + 1
        };
        for Group { queue, .. } in &self.backlog.groups[groups] {
            let ids = queue.range(..=last).rev().map(|(_, &id)| id).take(limit).filter(may_go);
            let (mut count, mut work) = (0, 0.0);
            candidates.extend(ids.take_while(|&id| {
                let needs_more = count < CANDIDATES || work < miss.excess;
                (count, work) = (count + 1, work + entries[id].plan.booking.work as f64);
                needs_more
            }));
        }
        candidates
    }
}
