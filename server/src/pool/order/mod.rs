//! Who runs next. This is a plain data structure that is given the time, so it can be tested and
//! simulated without threads.
//!
//! The least-served caller goes first. Within a caller, short and long work share time, and within
//! each the earliest deadline goes first.

mod admission;
mod cost;
mod forecast;
mod lending;
mod queue;
mod removal;
mod share;
#[cfg(all(test, not(feature = "model-check")))]
mod simulation;
mod slices;
mod usage;

use std::{
    collections::{BTreeSet, VecDeque},
    ops::Range,
    sync::Arc,
};

use foldhash::HashMap;
use slab::Slab;

pub(super) use self::slices::Progress;
use self::{
    queue::{Entry, State},
    share::{Class, Flow, Holding, Line, Rank, Share},
    usage::Usage,
};
use super::{CallerLoad, Config, LaneId, LaneLimits, SeatId, Task, task::Place};
use crate::{
    clock::{MICROSECOND, MILLISECOND, Moment, Nanos},
    failure::Failure,
};

/// How long work holds a core before the order is asked again.
pub(crate) const SLICE: Nanos = 200 * MICROSECOND;

/// The most that short work costs, and the least for which long jobs hold a core between switches.
const SHORT: Nanos = 2 * MILLISECOND;

/// Callers are re-sorted only after this much time, so a run of tiny jobs skips the sorting.
const RANK_STEP: Nanos = 20 * MICROSECOND;

pub(super) struct Order {
    cores: usize,
    max_queued: Holding,
    pub lanes: Vec<Lane>,
    shares: Slab<Share>,
    share_of: HashMap<u64, usize>,
    /// The callers with work waiting.
    waiting: BTreeSet<Rank>,
    /// Where a caller that has been idle joins: about the least `served` of the busy ones.
    virtual_time: Nanos,
    tickets: u64,
    /// The tasks that have not begun.
    queued: Holding,
    /// The items in all queues, and their estimated cost.
    items: u64,
    backlog: Nanos,
    unmeasured_items: u64,
    running: usize,
    paused: usize,
    usage: Usage,
    /// No waiting entry has an earlier deadline.
    next_expiry: Moment,
    /// Paused jobs that are no longer wanted. They go first, for they only have to unwind.
    leaving: VecDeque<(SeatId, LaneId)>,
    /// Entries that sit out until the next call of `expire`.
    benched: Vec<(FlowKey, Entry)>,
    /// Tasks that the order has given up on. Its owner tells them, outside its lock.
    pub ended: Vec<(Arc<Task>, Failure)>,
}

#[derive(Debug, Clone, Default)]
pub(crate) struct Lane {
    max_cores: usize,
    max_stuck: usize,
    essential: bool,
    pub max_run: Nanos,
    /// The items in its queues.
    items: u64,
    pub running: usize,
    pub stuck: usize,
    /// The time for which it has held cores.
    pub busy: Nanos,
}

impl Lane {
    fn has_room(&self) -> bool {
        self.running < self.max_cores
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
struct FlowKey {
    share: usize,
    flow: usize,
}

/// What a core does next.
pub(super) enum Next {
    Start(Slice),
    /// Pass the core to this paused thread, and call [`Order::resume`].
    Resume(SeatId),
}

/// Items that one thread has taken.
pub(super) struct Slice {
    pub task: Arc<Task>,
    pub items: Range<u32>,
    /// Its job has reserved so much memory that few like it fit at once.
    pub heavy: bool,
    /// What it should cost, if its flow has been measured and it has not overrun.
    pub expected: Option<Nanos>,
    key: FlowKey,
    place: Place,
    class: Class,
    /// Billed in advance, so that cores that come free together do not all go to one caller.
    prepaid: Nanos,
    /// The time for which it has held a core, up to `billed_until`.
    attained: Nanos,
    billed_until: Moment,
    held_since: Moment,
}

impl Order {
    pub(super) fn new(config: &Config) -> Self {
        let lane = |limits: &LaneLimits| Lane {
            max_cores: limits.max_cores.min(config.cores),
            max_stuck: limits.max_stuck,
            essential: limits.essential,
            max_run: limits.max_run,
            ..Lane::default()
        };
        Self {
            cores: config.cores,
            max_queued: Holding { tasks: config.max_queued, bytes: config.max_queued_bytes },
            lanes: config.lanes.iter().map(lane).collect(),
            shares: Slab::new(),
            share_of: HashMap::default(),
            waiting: BTreeSet::new(),
            virtual_time: 0,
            tickets: 0,
            queued: Holding::default(),
            items: 0,
            backlog: 0,
            unmeasured_items: 0,
            running: 0,
            paused: 0,
            usage: Usage::default(),
            next_expiry: Moment::NEVER,
            leaving: VecDeque::new(),
            benched: Vec::new(),
            ended: Vec::new(),
        }
    }

    pub(super) fn queued(&self) -> usize {
        self.queued.tasks
    }

    pub(super) fn is_idle(&self) -> bool {
        self.items == 0 && self.running == 0 && self.paused == 0 && self.benched.is_empty()
    }

    pub(super) fn has_waiting(&self) -> bool {
        self.items > 0 || !self.leaving.is_empty()
    }

    /// How many more cores could be put to work, at most.
    pub(super) fn demand(&self) -> usize {
        let leaving = self.leaving.iter().filter(|&&(_, lane)| self.lanes[lane].has_room()).count();
        leaving + self.pick(|_, _, _| true).map_or(0, |_| self.items as usize)
    }

    /// The estimated cost of all waiting work, unless some of it has never been measured.
    pub(super) fn backlog(&self) -> Option<Nanos> {
        (self.unmeasured_items == 0 && self.leaving.is_empty()).then_some(self.backlog)
    }

    /// The free cores that the waiting work cannot use, or minus the cores that it lacks.
    fn spare_cores(&self) -> isize {
        let usable = |lane: &Lane| (lane.items as usize).min(lane.max_cores - lane.running);
        (self.cores - self.running) as isize - self.lanes.iter().map(usable).sum::<usize>() as isize
    }

    pub(super) fn callers(&self, now: Moment) -> impl Iterator<Item = CallerLoad> {
        self.shares.iter().map(move |(_, share)| CallerLoad {
            caller: share.caller.clone(),
            recent: share.recent_time(now),
            queued: share.queued.tasks,
        })
    }

    /// The queue whose first entry goes next, among those that `eligible` accepts.
    #[inline]
    fn pick(&self, eligible: impl Fn(&Flow, Class, &Entry) -> bool) -> Option<(FlowKey, Line)> {
        self.waiting.iter().find_map(|rank| {
            let share = &self.shares[rank.share];
            let due = share.class_due();
            [due, due.other()].into_iter().find_map(|class| {
                let (flow, line) = share.earliest(class, |flow, entry| {
                    self.lanes[flow.lane].has_room()
                        && flow.may_start(entry, self.cores)
                        && eligible(flow, class, entry)
                })?;
                Some((FlowKey { share: rank.share, flow }, line))
            })
        })
    }

    fn flow(&self, key: FlowKey) -> &Flow {
        &self.shares[key.share].flows[key.flow]
    }

    /// Changes a flow's queues or cost. Every total that depends on them is kept here.
    #[inline]
    fn edit<R>(&mut self, key: FlowKey, change: impl FnOnce(&mut Flow) -> R) -> R {
        let share = &mut self.shares[key.share];
        let flow = &mut share.flows[key.flow];
        let weigh = |flow: &Flow| {
            let items = flow.items();
            (
                items,
                items.saturating_mul(flow.cost.mean()),
                if flow.cost.is_known() { 0 } else { items },
            )
        };
        let (old_items, old_backlog, old_unmeasured) = weigh(flow);
        let result = change(flow);
        let (items, backlog, unmeasured) = weigh(flow);
        self.backlog = self.backlog.wrapping_sub(old_backlog).wrapping_add(backlog);
        self.unmeasured_items = self.unmeasured_items - old_unmeasured + unmeasured;
        for total in [&mut self.items, &mut self.lanes[flow.lane].items, &mut share.items] {
            *total = *total - old_items + items;
        }
        self.rerank(key.share);
        result
    }

    #[inline]
    fn rerank(&mut self, index: usize) {
        let share = &mut self.shares[index];
        let current = |rank: Rank| rank.served.abs_diff(share.served) < RANK_STEP;
        if share.rank.map_or(share.items == 0, |rank| share.items > 0 && current(rank)) {
            return;
        }
        match share.rank.take() {
            Some(rank) => _ = self.waiting.remove(&rank),
            // Idleness earns one slice of credit: enough to go first, too little to hoard.
            None => share.served = share.served.max(self.virtual_time.saturating_sub(SLICE)),
        }
        if share.items > 0 {
            self.tickets += 1;
            let rank = Rank { served: share.served, ticket: self.tickets, share: index };
            self.waiting.insert(*share.rank.insert(rank));
        }
    }

    fn enqueue(&mut self, key: FlowKey, line: Line, entry: Entry) {
        self.next_expiry = self.next_expiry.min(entry.place.deadline);
        if entry.state == State::Fresh {
            self.count_fresh(key, &entry.task, 1);
        }
        self.edit(key, |flow| flow[line].insert(entry));
    }

    fn dequeue(&mut self, key: FlowKey, take: impl FnOnce(&mut Flow) -> Entry) -> Entry {
        let entry = self.edit(key, take);
        if entry.state == State::Fresh {
            self.count_fresh(key, &entry.task, -1);
        }
        entry
    }

    fn count_fresh(&mut self, key: FlowKey, task: &Task, change: isize) {
        let share = &mut self.shares[key.share];
        let flow = &mut share.flows[key.flow];
        flow.fresh = flow.fresh.strict_add_signed(change);
        for holding in [&mut share.queued, &mut self.queued] {
            holding.tasks = holding.tasks.strict_add_signed(change);
            holding.bytes = holding.bytes.strict_add_signed(change * task.terms.bytes as isize);
        }
    }
}
