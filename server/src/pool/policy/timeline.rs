//! The admitted work, summed by when it is due, so that admission need not visit every task.

use crate::clock::{Moment, Nanos};

/// A slot spans at most this part of the time until it is due, which bounds both their number and
/// the error.
const PRECISION: u64 = 16;

/// When work is due. Work that is `behind` comes after all that is not.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Due {
    pub behind: bool,
    pub at: Moment,
}

/// Who runs first: when it is due as one number, which is quick to compare, and then its arrival.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Rank(u64, u64);

impl Due {
    pub(super) fn ahead(at: Moment) -> Self {
        Self { behind: false, at }
    }

    pub(super) fn rank(self, arrival: u64) -> Rank {
        Rank(u64::from(self.behind) << 63 | (self.at - Moment::default()) >> 1, arrival)
    }

    /// The start of its slot.
    pub(super) fn slot(self, now: Moment) -> Self {
        Self { at: self.at.round_down(1 << ((self.at - now) / PRECISION).max(1).ilog2()), ..self }
    }

    /// A rank after all that are in the slot that starts here.
    pub(super) fn end_of_slot(self, now: Moment) -> Rank {
        Self { at: self.at + (self.at - now) / (PRECISION / 2), ..self }.rank(u64::MAX)
    }
}

/// CPU time that is needed by one moment.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Booking {
    pub due: Due,
    pub work: Nanos,
    /// The part of it that may still be refused.
    pub refusable: Nanos,
}

#[derive(Default, Clone)]
pub(super) struct Timeline {
    /// In order, and none of them empty.
    slots: Vec<Booking>,
}

impl Timeline {
    pub(super) fn replace(&mut self, old: Booking, new: Booking) {
        for (booking, sign) in [(new, 1), (old, -1)].into_iter().filter(|it| it.0.work > 0) {
            let index = self.slots.partition_point(|slot| slot.due < booking.due);
            let Some(slot) = self.slots.get_mut(index).filter(|slot| slot.due == booking.due)
            else {
                self.slots.insert(index, booking);
                continue;
            };
            slot.work = slot.work.strict_add_signed(sign * booking.work as i64);
            slot.refusable = slot.refusable.strict_add_signed(sign * booking.refusable as i64);
            if slot.work == 0 {
                self.slots.remove(index);
            }
        }
    }

    /// Each slot, with all the work that `capacity` cores must do to get through it.
    pub(super) fn totals(
        &self,
        capacity: f64,
        now: Moment,
    ) -> impl Iterator<Item = (Booking, f64)> {
        self.slots.iter().scan(0.0, move |before: &mut f64, slot| {
            let total = *before + slot.work as f64;
            // What is not done when it is due is dropped, and delays nothing after that.
            *before = total.min(before.max(capacity * (slot.due.at - now) as f64));
            Some((*slot, total))
        })
    }
}
