//! The orders in which a sweep can take cells.

use super::tolls::Tolls;
use crate::{
    geometry::{Cell, Cost, DIAGONAL, STRAIGHT},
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
    fn remainder(&self, cell: Cell, weight: Cost) -> Cost;
}

/// Every cell, for paths to the sources.
pub(super) struct Inward;

/// Every cell, for paths from the sources.
pub(super) struct Outward;

/// The start of one path.
pub(super) struct Start<B> {
    cell: Cell,
    /// A lower bound on the cost from the start to any cell.
    bound: B,
    /// The least that a straight step costs, and the least that moving aside as well adds to it.
    ahead: Cost,
    aside: Cost,
    tolls: Tolls,
}

impl<B: Fn(Cell) -> Cost> Start<B> {
    pub(super) fn new(ground: &Ground, ends @ [cell, _]: [Cell; 2], bound: B) -> Self {
        let aside = if ground.has_diagonals() { DIAGONAL - STRAIGHT } else { STRAIGHT };
        let (ahead, aside) = (ground.least * STRAIGHT, ground.least * aside);
        Self { cell, bound, ahead, aside, tolls: Tolls::new(ground, ends) }
    }
}

impl Aim for Inward {
    // With the way in counted, the first straight offer that a cell gets is about the best.
    #[inline(always)]
    fn remainder(&self, _: Cell, weight: Cost) -> Cost {
        weight * STRAIGHT
    }
}

impl Aim for Outward {
    const OUTWARD: bool = true;

    fn remainder(&self, _: Cell, _: Cost) -> Cost {
        0
    }
}

impl<B: Fn(Cell) -> Cost> Aim for Start<B> {
    fn target(&self) -> Option<Cell> {
        Some(self.cell)
    }

    #[inline(always)]
    fn remainder(&self, cell: Cell, weight: Cost) -> Cost {
        let (across, down) = self.cell.gaps(cell);
        let [long, short] = [across.max(down), across.min(down)].map(|gap| Cost::from(gap as u16));
        // Every step may be into the cheapest kind of cell, except the last and those with tolls.
        let direct = long * self.ahead + short * self.aside + weight * STRAIGHT - self.ahead;
        (direct + self.tolls.inside(long as usize)).max((self.bound)(cell))
    }
}
