//! When a long job lends its core.

use super::{Class, Entry, Flow, Next, Order, SHORT, SLICE, Slice, State};
use crate::{clock::Moment, pool::SeatId};

/// Each paused job holds a thread and a scratch.
const MAX_PAUSED_PER_CORE: usize = 12;

/// A backlog of long jobs that all look as if they might be short must not use up the pauses.
const MAX_STARTED_PER_FLOW_AND_CORE: usize = 4;

impl Order {
    /// The slice's `current` item has run for longer than a slice should. Its other items go back
    /// in line, and from now on it counts as long work.
    pub(in crate::pool) fn overrun(&mut self, slice: &mut Slice, current: u32, now: Moment) {
        self.bill(slice, now);
        self.hand_back(slice, current + 1);
        self.set_pace(slice, slice.attained, 1);
        slice.class = Class::Long;
        slice.expected = None;
    }

    /// After an overrun: if other work should have the slice's core, pauses it and says which.
    pub(in crate::pool) fn lend(
        &mut self,
        slice: &mut Slice,
        seat: SeatId,
        now: Moment,
    ) -> Option<Next> {
        self.vacate_core(slice);
        let Some(next) = self.borrower(slice, now) else {
            self.running += 1;
            self.lanes[slice.task.terms.lane].running += 1;
            return None;
        };
        self.paused += 1;
        let item = slice.items.end - 1;
        self.enqueue(slice.key, Class::Long, slice.entry(item..item + 1, State::Paused(seat)));
        Some(next)
    }

    /// A paused slice has a core again.
    pub(in crate::pool) fn resume(&mut self, slice: &mut Slice, now: Moment) {
        self.paused -= 1;
        self.occupy_core(slice, now);
    }

    fn borrower(&mut self, lender: &Slice, now: Moment) -> Option<Next> {
        if let Some(seat) = self.leaving.pop_front() {
            return Some(Next::Resume(seat));
        }
        loop {
            let own = &self.shares[lender.key.share];
            let (key, class) = self.pick(|flow, class, entry| {
                let goes_first = if entry.task.terms.caller.id != own.caller.id {
                    true
                } else if class == Class::Short {
                    own.class_due() == Class::Short
                } else {
                    entry.place < lender.place
                };
                goes_first && self.worth_a_switch(lender, flow, class, entry, now)
            })?;
            if key.share != lender.key.share && self.shares[key.share].served >= own.served {
                return None;
            }
            if let Some(next) = self.take(key, class, now) {
                return Some(next);
            }
        }
    }

    fn worth_a_switch(
        &self,
        lender: &Slice,
        flow: &Flow,
        class: Class,
        entry: &Entry,
        now: Moment,
    ) -> bool {
        let may_pause = matches!(entry.state, State::Paused(_))
            || (self.paused < MAX_PAUSED_PER_CORE * self.cores
                && flow.started <= MAX_STARTED_PER_FLOW_AND_CORE * self.cores);
        may_pause
            && match class {
                // Jobs of about the same length gain nothing from interrupting each other.
                Class::Short => lender.attained >= (2 * flow.cost.floor()).clamp(SLICE, SHORT),
                Class::Long => now - lender.held_since >= SHORT,
            }
    }
}
