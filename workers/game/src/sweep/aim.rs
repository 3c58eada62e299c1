//! The orders in which a sweep can take cells.

use crate::{
    geometry::{Cell, Cost, STRAIGHT},
    map::Ground,
};

pub(super) trait Aim {
    /// Whether paths begin at the sources, instead of ending there.
    const OUTWARD: bool = false;

    /// The cell whose cost is all that matters, if there is one.
    fn target(&self) -> Option<Cell> {
        None
    }

    /// A lower bound on what is added to the cost of `cell` by a path that goes on from there.
    fn remainder(&self, ground: &Ground, cell: Cell, weight: Cost) -> Cost;
}

/// Every cell, for paths to the sources.
pub(super) struct Inward;

/// Every cell, for paths from the sources.
pub(super) struct Outward;

/// The start of one path, with a lower bound on the cost from there to any cell.
pub(super) struct Start<B>(pub(super) Cell, pub(super) B);

impl Aim for Inward {
    // With the way in counted, the first straight offer that a cell gets is about the best.
    #[inline(always)]
    fn remainder(&self, _: &Ground, _: Cell, weight: Cost) -> Cost {
        weight * STRAIGHT
    }
}

impl Aim for Outward {
    const OUTWARD: bool = true;

    fn remainder(&self, _: &Ground, _: Cell, _: Cost) -> Cost {
        0
    }
}

impl<B: Fn(Cell) -> Cost> Aim for Start<B> {
    fn target(&self) -> Option<Cell> {
        Some(self.0)
    }

    #[inline(always)]
    fn remainder(&self, ground: &Ground, cell: Cell, weight: Cost) -> Cost {
        let surcharge = (weight - ground.least) * STRAIGHT;
        (ground.distance(self.0, cell) + surcharge).max(self.1(cell))
    }
}
