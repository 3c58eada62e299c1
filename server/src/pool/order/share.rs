//! One caller's waiting work, and the time that it has had.

use std::{
    ops::{Index, IndexMut},
    sync::Arc,
};

use super::{
    SHORT,
    cost::Cost,
    queue::{Entry, Queue, State},
    usage::Usage,
};
use crate::{
    clock::{Moment, Nanos, SECOND},
    pool::{Caller, LaneId, Shape, Terms},
};

/// Within a caller, the two classes get equal time when both want it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Class {
    Short,
    Long,
}

impl Class {
    pub(super) const BOTH: [Self; 2] = [Self::Short, Self::Long];

    pub(super) fn of(cost: Nanos) -> Self {
        if cost <= SHORT { Self::Short } else { Self::Long }
    }

    pub(super) fn other(self) -> Self {
        match self {
            Self::Short => Self::Long,
            Self::Long => Self::Short,
        }
    }
}

/// Which of a flow's queues an entry waits in.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Line {
    Short,
    Long,
    /// One task that is not known to be short competes in both classes, or a flow that has been
    /// slow could never prove itself cheap.
    Trial,
    /// Paused jobs have lines of their own, so that a job which may not start yet cannot hide them.
    PausedShort,
    PausedLong,
}

impl Line {
    pub(super) const ALL: [Self; 5] =
        [Self::Short, Self::Long, Self::Trial, Self::PausedShort, Self::PausedLong];

    pub(super) fn paused(class: Class) -> Self {
        match class {
            Class::Short => Self::PausedShort,
            Class::Long => Self::PausedLong,
        }
    }
}

impl From<Class> for Line {
    fn from(class: Class) -> Self {
        match class {
            Class::Short => Self::Short,
            Class::Long => Self::Long,
        }
    }
}

/// One caller's single jobs, or its batches, on one lane. Estimates are kept per flow, so that one
/// caller's slow jobs do not get another's refused.
pub(super) struct Flow {
    pub lane: LaneId,
    pub batches: bool,
    pub cost: Cost,
    queues: [Queue; 5],
    /// Tasks that have not begun.
    pub fresh: usize,
    /// Slices that are running or paused.
    pub started: usize,
    /// The deadline of the slice that started last.
    pub last_started: Moment,
}

impl Flow {
    pub(super) fn items(&self) -> u64 {
        self.queues.iter().map(Queue::items).sum()
    }

    /// How many items would go before a newcomer of `class` with this deadline.
    pub(super) fn items_before(&self, class: Class, deadline: Moment) -> u64 {
        let on_trial =
            if class == Class::Long { self[Line::Trial].items_before(deadline) } else { 0 };
        self[class].items_before(deadline) + on_trial
    }

    /// Whether `entry` may have a core although other jobs of this flow are paused. A backlog of
    /// long jobs that all look as if they might be short must not use up the pauses or the memory.
    #[inline]
    pub(super) fn may_start(&self, entry: &Entry, cores: usize) -> bool {
        let crowded = self.started > MAX_STARTED_PER_CORE * cores;
        let blocks = |paused: &Entry| {
            paused.place < entry.place
                && (crowded || matches!(paused.state, State::Paused { heavy: true, .. }))
        };
        matches!(entry.state, State::Paused { .. })
            || !Class::BOTH
                .iter()
                .any(|&class| self[Line::paused(class)].front().is_some_and(blocks))
    }

    pub(super) fn backlog(&self) -> Nanos {
        self.items().saturating_mul(self.cost.mean())
    }
}

impl<L: Into<Line>> Index<L> for Flow {
    type Output = Queue;

    fn index(&self, line: L) -> &Queue {
        &self.queues[line.into() as usize]
    }
}

impl<L: Into<Line>> IndexMut<L> for Flow {
    fn index_mut(&mut self, line: L) -> &mut Queue {
        &mut self.queues[line.into() as usize]
    }
}

pub(super) struct Share {
    pub caller: Arc<Caller>,
    pub flows: Vec<Flow>,
    /// Virtual time: the caller with the least goes next.
    pub served: Nanos,
    /// Its key among the waiting callers, while it has work waiting.
    pub rank: Option<Rank>,
    /// How much more time its short work has had than its long work.
    short_lead: i64,
    /// The items in its queues.
    pub items: u64,
    /// The number and the bytes of its tasks that have not begun.
    pub queued: Holding,
    /// By class.
    pub usage: [Usage; 2],
    pub last_seen: Moment,
    recent: Nanos,
    recent_since: Moment,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Rank {
    pub served: Nanos,
    /// Among equals, whoever has waited longest.
    pub ticket: u64,
    pub share: usize,
}

#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Holding {
    pub tasks: usize,
    pub bytes: usize,
}

const MAX_STARTED_PER_CORE: usize = 4;

const RECENT_HALF_LIFE: Nanos = 10 * SECOND;

impl Share {
    pub(super) fn new(caller: Arc<Caller>, now: Moment) -> Self {
        Self {
            caller,
            flows: Vec::new(),
            served: 0,
            rank: None,
            short_lead: 0,
            items: 0,
            queued: Holding::default(),
            usage: Default::default(),
            last_seen: now,
            recent: 0,
            recent_since: now,
        }
    }

    pub(super) fn find_flow(&self, terms: &Terms) -> Option<usize> {
        let batches = matches!(terms.shape, Shape::Batch { .. });
        self.flows.iter().position(|flow| flow.lane == terms.lane && flow.batches == batches)
    }

    pub(super) fn flow_for(&mut self, terms: &Terms) -> usize {
        self.find_flow(terms).unwrap_or_else(|| {
            self.flows.reserve_exact(1);
            self.flows.push(Flow {
                lane: terms.lane,
                batches: matches!(terms.shape, Shape::Batch { .. }),
                cost: Cost::default(),
                queues: Default::default(),
                fresh: 0,
                started: 0,
                last_started: Moment::default(),
            });
            self.flows.len() - 1
        })
    }

    pub(super) fn is_idle(&self) -> bool {
        self.items == 0 && self.flows.iter().all(|flow| flow.started == 0)
    }

    /// For an idle share, whose queues are empty but keep their capacity.
    pub(super) fn free_queues(&mut self) {
        self.flows.iter_mut().for_each(|flow| flow.queues = Default::default());
    }

    /// The class that is owed time.
    pub(super) fn class_due(&self) -> Class {
        if self.short_lead <= 0 { Class::Short } else { Class::Long }
    }

    /// The queue of `class` whose first entry has the earliest deadline among the `eligible`.
    #[inline]
    pub(super) fn earliest(
        &self,
        class: Class,
        eligible: impl Fn(&Flow, &Entry) -> bool,
    ) -> Option<(usize, Line)> {
        let mut best: Option<(&Entry, usize, Line)> = None;
        for (index, flow) in self.flows.iter().enumerate() {
            for line in [class.into(), Line::Trial, Line::paused(class)] {
                if let Some(entry) = flow[line].front()
                    && best.is_none_or(|(best, ..)| entry.place < best.place)
                    && eligible(flow, entry)
                {
                    best = Some((entry, index, line));
                }
            }
        }
        best.map(|(_, index, line)| (index, line))
    }

    pub(super) fn bill(&mut self, class: Class, time: Nanos, now: Moment) {
        const MAX_LEAD: i64 = SHORT as i64;
        self.short_lead = match class {
            Class::Long => (self.short_lead - time as i64).max(-MAX_LEAD),
            Class::Short => {
                // Time that no long work wanted is not held against short work.
                let contested = self.flows.iter().any(|flow| {
                    flow.items() > flow[Line::Short].items() + flow[Line::PausedShort].items()
                });
                (self.short_lead + time as i64).min(if contested { MAX_LEAD } else { 0 })
            }
        };
        if now - self.recent_since >= RECENT_HALF_LIFE {
            (self.recent, self.recent_since) = (self.recent_time(now), now);
        }
        self.recent += time;
        self.usage[class as usize].add(time, now);
    }

    /// The time that it has had, halved for every ten seconds gone by.
    pub(super) fn recent_time(&self, now: Moment) -> Nanos {
        self.recent >> ((now - self.recent_since) / RECENT_HALF_LIFE).min(63)
    }
}
