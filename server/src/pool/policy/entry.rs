//! One admitted task: which of its items wait, what the others have cost, and where it stands.

use std::{ops::Range, sync::Arc};

use super::{
    SHORT, SLICE, URGENT,
    cores::Needs,
    history::Keys,
    timeline::{Booking, Due, Rank},
};
use crate::{
    clock::{Moment, Nanos},
    pool::{Class, Task},
};

/// A task that has had more CPU time is neither refused nor restarted.
pub(super) const BEGUN: Nanos = 3 * SHORT;

/// A batch starts with one item to a slice, since earlier batches say little about its inputs, and
/// its slices grow at most this fast.
const MAX_GROWTH: u32 = 16;

/// The right of work that may be short to rank as if it were `due` soon, until it has used `cpu`.
#[derive(Clone, Copy)]
pub(super) struct Promotion {
    pub due: Moment,
    pub cpu: Nanos,
    /// The task is not expected to be short, and has yet to show it.
    pub is_trial: bool,
}

/// Where an entry stands. It follows from the rest of the entry and from the history.
#[derive(Clone, Copy, Default)]
pub(super) struct Plan {
    pub rank: Rank,
    pub booking: Booking,
    pub needs: Needs,
    /// The CPU time of one item, if that is known.
    pub each: Option<Nanos>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd)]
pub(super) enum Phase {
    /// No core has touched it.
    Fresh,
    /// It has run, but only while it was promoted.
    Tried,
    Begun,
    /// Its next item waits for an overdue one with the same input.
    Held,
    /// It has its outcome, and stays only until its slices are back.
    Ended,
}

pub(super) struct Entry {
    pub task: Arc<Task>,
    pub keys: Keys,
    pub arrival: u64,
    pub phase: Phase,
    /// At first its deadline.
    pub due: Due,
    pub promotion: Option<Promotion>,
    /// It has had the admission test, which waits for the end of a promotion.
    pub tested: bool,
    pub plan: Plan,
    /// Its queue and its key there, and its part of the backlog's waiting work.
    pub place: Option<(usize, Rank)>,
    pub weight: Nanos,
    /// Those that are running or paused.
    pub slices: u32,
    pub spent: Nanos,
    /// The items that have ended, and their part of `spent`.
    done: (u32, Nanos),
    /// The items that no slice has had, and those that slices gave back, lowest last.
    untouched: Range<u32>,
    returned: Vec<Range<u32>>,
    stride: u32,
}

impl Entry {
    #[inline(always)]
    pub(super) fn new(task: Arc<Task>, keys: Keys, arrival: u64) -> Self {
        Self {
            keys,
            phase: Phase::Fresh,
            due: Due::ahead(task.terms.deadline),
            promotion: None,
            tested: false,
            arrival,
            plan: Plan::default(),
            place: None,
            weight: 0,
            slices: 0,
            spent: 0,
            done: (0, 0),
            untouched: 0..task.terms.class.items(),
            returned: Vec::new(),
            stride: 1,
            task,
        }
    }

    pub(super) fn is_urgent(&self) -> bool {
        self.task.terms.deadline - self.task.terms.arrived <= URGENT
    }

    pub(super) fn is_refusable(&self) -> bool {
        match self.task.terms.class {
            Class::Turn { for_an_ask, .. } => for_an_ask && self.phase == Phase::Fresh,
            class => class.is_new_work() && self.phase <= Phase::Tried && self.spent <= BEGUN,
        }
    }

    /// The lowest item that waits.
    pub(super) fn next_item(&self) -> Option<u32> {
        self.returned.last().unwrap_or(&self.untouched).clone().next()
    }

    pub(super) fn waiting_items(&self) -> u64 {
        (self.untouched.len() + self.returned.iter().map(Range::len).sum::<usize>()) as u64
    }

    pub(super) fn take_items(&mut self) -> Range<u32> {
        let from = self.returned.last_mut().unwrap_or(&mut self.untouched);
        let items = from.start..from.end.min(from.start.saturating_add(self.stride));
        from.start = items.end;
        self.returned.pop_if(|items| items.start == items.end);
        items
    }

    pub(super) fn give_back(&mut self, items: Range<u32>) {
        if !items.is_empty() && self.phase != Phase::Ended {
            let index = self.returned.partition_point(|other| other.start > items.start);
            self.returned.insert(index, items);
        }
    }

    pub(super) fn drop_waiting_items(&mut self) {
        self.untouched.start = self.untouched.end;
        self.returned.clear();
    }

    /// A slice has ended `count` items in `cpu`, which sizes the next slices.
    pub(super) fn note_done(&mut self, count: u32, cpu: Nanos) {
        self.done = (self.done.0 + count, self.done.1 + if count > 0 { cpu } else { 0 });
        if let Class::Batch { max_slice, .. } = self.task.terms.class {
            let fitting = u32::try_from(SLICE * u64::from(count) / cpu.max(1)).unwrap_or(u32::MAX);
            self.stride = fitting.min(count.saturating_mul(MAX_GROWTH)).min(max_slice).max(1);
        }
    }

    /// The cost of an item, and the CPU time that the task still needs.
    pub(super) fn cost(&self, predicted: Option<Nanos>) -> (Option<Nanos>, Nanos) {
        let (done, done_cpu) = (u64::from(self.done.0), self.done.1);
        // A batch's first items may be odd, so the prediction counts as several, or a slice's worth.
        let weight = |predicted: Nanos| (SLICE / predicted.max(1)).max(4);
        let each = match predicted {
            _ if done == 0 => predicted,
            Some(each) => Some((done_cpu + weight(each) * each) / (done + weight(each))),
            None => Some(done_cpu / done),
        };
        let left = match self.task.terms.class {
            // It makes do with what time there is.
            Class::Batch { partial: true, .. } => 1,
            class => u64::from(class.items()) - done,
        };
        let work = each.unwrap_or(0).saturating_mul(left);
        // An item that has outlasted its estimate is not about to end. The cap keeps sums in range.
        let under_way = self.spent - done_cpu;
        (each, work.saturating_sub(under_way).max(under_way / 8).clamp(1, 1 << 40))
    }

    /// What it has shown an item to cost. One that was cut short shows only that it is long.
    pub(super) fn measured(&self) -> Option<Nanos> {
        let is_telling = |spent: &Nanos| *spent > self.plan.each.unwrap_or(0).max(BEGUN);
        self.done.1.checked_div(self.done.0.into()).or(Some(self.spent).filter(is_telling))
    }
}
