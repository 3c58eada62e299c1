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

impl Due {
    /// The start of its slot.
    pub(super) fn slot(self, now: Moment) -> Self {
        Self { at: self.at.round_down(1 << ((self.at - now) / PRECISION).max(1).ilog2()), ..self }
    }

    /// No earlier than the end of the slot that starts here.
    pub(super) fn end_of_slot(self, now: Moment) -> Self {
        Self { at: self.at + (self.at - now) / (PRECISION / 2), ..self }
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

#[derive(Default)]
pub(super) struct Timeline {
    /// In order, and none of them empty.
    slots: Vec<Booking>,
}

impl Timeline {
    pub(super) fn replace(&mut self, old: Booking, new: Booking) {
        if new.work > 0 {
            let index = self.slots.partition_point(|slot| slot.due < new.due);
            match self.slots.get_mut(index).filter(|slot| slot.due == new.due) {
                Some(slot) => {
                    slot.work += new.work;
                    slot.refusable += new.refusable;
                }
                None => self.slots.insert(index, new),
            }
        }
        if old.work > 0 {
            let index = self.slots.partition_point(|slot| slot.due < old.due);
            let slot = &mut self.slots[index];
            slot.work -= old.work;
            slot.refusable -= old.refusable;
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
