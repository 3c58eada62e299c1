//! What one caller's items cost on one worker, learned by timing them.

use crate::clock::{MICROSECOND, Nanos};

/// The weight that all earlier slices keep when one more is measured.
const MEMORY: f32 = 15.0 / 16.0;

#[derive(Default)]
pub(super) struct Cost {
    time: f32,
    items: f32,
    mean: Nanos,
    floor: Nanos,
    slices: u32,
}

impl Cost {
    pub(super) fn is_known(&self) -> bool {
        self.mean > 0
    }

    /// The usual cost of an item, for sizing a backlog. 0 while unknown.
    pub(super) fn mean(&self) -> Nanos {
        self.mean
    }

    /// The least that an item has cost lately, for judging one job: the scheduler cannot tell a
    /// cheap input from a costly one, so it hopes for the best. 0 while unknown.
    pub(super) fn floor(&self) -> Nanos {
        self.floor
    }

    /// Whether the last slice measured made this the first estimate worth acting on.
    pub(super) fn has_just_settled(&self) -> bool {
        self.slices == 3
    }

    pub(super) fn measure(&mut self, time: Nanos, items: u32) {
        self.slices = self.slices.saturating_add(1);
        let each = time / Nanos::from(items);
        let risen = self.floor + self.floor / 4 + MICROSECOND;
        self.floor = if self.is_known() { each.min(risen) } else { each };
        self.time = self.time * MEMORY + time as f32;
        self.items = self.items * MEMORY + items as f32;
        self.mean = ((self.time / self.items) as Nanos).max(1);
    }

    /// Lowers an estimate that keeps refusing the only jobs that could correct it.
    pub(super) fn doubt(&mut self) {
        self.time *= 0.75;
        self.mean -= self.mean / 4;
        self.floor -= self.floor / 4;
    }
}
