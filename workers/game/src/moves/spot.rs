//! Positions within cells, in integers, so that tests against walls are exact.

use actorpool_worker::Error;

use super::ground::Ground;
use crate::{Map, MoveSample, Point, pace::Pacer};

/// Units per cell.
pub(super) const CELL: i64 = 1 << 16;
/// How many cells deep a sample may be in a wall. It covers the rounding of an `f32` on any map.
pub(super) const SKIN: f64 = 1.0 / 1024.0;

/// The cells of the map that a sample is in or within [`SKIN`] of.
pub(super) fn cells_touched(sample: MoveSample, map: &Map) -> impl Iterator<Item = Point> {
    // The casts saturate, and give an empty range for what is off the map or not a number.
    let touched = |at: f64, side: u32| (at - SKIN) as u32..((at + SKIN + 1.0) as u32).min(side);
    let columns = touched(sample.x, map.width());
    touched(sample.y, map.height()).flat_map(move |y| columns.clone().map(move |x| Point { x, y }))
}

/// A position strictly inside a cell.
#[derive(Clone, Copy)]
pub(super) struct Spot {
    pub(super) x: i64,
    pub(super) y: i64,
}

impl Spot {
    /// The spot of `cell` that is nearest to `sample`.
    pub(super) fn within(cell: Point, sample: MoveSample) -> Self {
        let inside = |cell: u32, at: f64| {
            let edge = i64::from(cell) * CELL;
            ((at * CELL as f64) as i64).clamp(edge + 1, edge + CELL - 1)
        };
        Self { x: inside(cell.x, sample.x), y: inside(cell.y, sample.y) }
    }

    pub(super) fn cell(self) -> Point {
        Point { x: (self.x / CELL) as u32, y: (self.y / CELL) as u32 }
    }

    /// In cells.
    pub(super) fn distance(self, other: Self) -> f64 {
        (((self.x - other.x).pow(2) + (self.y - other.y).pow(2)) as f64).sqrt() / CELL as f64
    }

    /// Whether the segment to `to` enters no wall, and passes between no two that meet at a corner.
    pub(super) fn reaches(
        self,
        to: Self,
        ground: &Ground,
        pace: &mut Pacer,
    ) -> Result<bool, Error> {
        let (across, down) = (to.x - self.x, to.y - self.y);
        let to_edge = |at: i64, way: i64| if way < 0 { at % CELL } else { CELL - at % CELL };
        // Negative while the next edge that the segment meets is a column's. At a corner either
        // cell beside it will do, as the search for a detour finds the other.
        let mut order = to_edge(self.x, across) * down.abs() - to_edge(self.y, down) * across.abs();
        let (mut cell, end) = (self.cell(), to.cell());
        while cell != end {
            pace.spend(5)?;
            if order < 0 {
                cell.x = cell.x.wrapping_add_signed(across.signum() as i32);
                order += CELL * down.abs();
            } else {
                cell.y = cell.y.wrapping_add_signed(down.signum() as i32);
                order -= CELL * across.abs();
            }
            if !ground.is_open(cell) {
                return Ok(false);
            }
        }
        Ok(true)
    }
}
