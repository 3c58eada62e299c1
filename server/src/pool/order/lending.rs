//! When a long job lends its core.

use super::{Class, Entry, Flow, Line, Next, Order, SHORT, SLICE, Share, Slice, State};
use crate::{clock::Moment, pool::SeatId};

/// Each paused job holds a thread and a scratch.
const MAX_PAUSED_PER_CORE: usize = 8;

/// Beyond that, jobs still pause for a flow that has nothing started, so that long jobs cannot use
/// up the pauses among themselves.
const PAUSES_FOR_NEWCOMERS: usize = 64;

/// A job that has run this many times as long as a paused one is taken to be the longer by far.
const MUCH_LONGER: u64 = 16;

impl Order {
    /// The slice's `current` item has run for longer than a slice should. Its other items go back
    /// in line.
    pub(in crate::pool) fn overrun(&mut self, slice: &mut Slice, current: u32, now: Moment) {
        self.bill(slice, now);
        self.hand_back(slice, current + 1);
        self.set_pace(slice, slice.attained, 1);
        if Class::of(slice.attained) == Class::Long {
            slice.class = Class::Long;
        }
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
            self.retake_core(slice);
            return None;
        };
        self.paused += 1;
        let item = slice.items.end - 1;
        let state = State::Paused { seat, attained: slice.attained, heavy: slice.heavy };
        self.enqueue(slice.key, Line::paused(slice.class), slice.entry(item..item + 1, state));
        Some(next)
    }

    /// A paused slice has a core again.
    pub(in crate::pool) fn resume(&mut self, slice: &mut Slice, now: Moment) {
        self.paused -= 1;
        self.occupy_core(slice, now);
    }

    fn borrower(&mut self, lender: &Slice, now: Moment) -> Option<Next> {
        if let Some(seat) = self.next_leaving() {
            return Some(Next::Resume(seat));
        }
        loop {
            let own = &self.shares[lender.key.share];
            let (key, line) = self.pick(|flow, class, entry| {
                let same_caller = entry.task.terms.caller.id == own.caller.id;
                (!same_caller || goes_first(entry, class, lender, own))
                    && self.worth_a_switch(lender, flow, class, entry, now)
            })?;
            if key.share != lender.key.share && self.shares[key.share].served >= own.served {
                return None;
            }
            if let Some(next) = self.take(key, line, now) {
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
        let extra = if flow.started == 0 { PAUSES_FOR_NEWCOMERS } else { 0 };
        let doubles_memory =
            lender.heavy && flow.lane == lender.task.terms.lane && entry.place > lender.place;
        let may_pause = matches!(entry.state, State::Paused { .. })
            || (self.paused < MAX_PAUSED_PER_CORE * self.cores + extra && !doubles_memory);
        may_pause
            && match class {
                // Jobs of about the same length gain nothing from interrupting each other.
                Class::Short => lender.attained >= (2 * flow.cost.floor()).clamp(SLICE, SHORT),
                Class::Long => lender.held_for(now) >= SHORT,
            }
    }
}

/// Whether `entry` of `class` goes before a job of its own caller that is running.
fn goes_first(entry: &Entry, class: Class, lender: &Slice, caller: &Share) -> bool {
    let earlier = entry.place < lender.place;
    match (class, lender.class, entry.state) {
        (Class::Short, Class::Long, _) => caller.class_due() == Class::Short,
        (Class::Short, Class::Short, State::Fresh | State::Begun) => true,
        (_, _, State::Paused { attained, .. }) => {
            earlier || lender.attained / MUCH_LONGER > attained
        }
        (Class::Long, ..) => earlier,
    }
}
