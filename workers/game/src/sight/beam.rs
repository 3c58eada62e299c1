//! Bundles of rays from the centre of a cell, up or down the map. Cells are counted from that one.

use std::ops::Range;

/// The ray through the point (`across`, `away`), in half cells. `away` is positive.
#[derive(Clone, Copy)]
struct Ray {
    across: i32,
    away: i32,
}

impl Ray {
    fn is_left_of(self, other: Self) -> bool {
        self.across * other.away < other.across * self.away
    }

    fn mirrored(self) -> Self {
        Self { across: -self.across, ..self }
    }

    /// The last column whose centre in `row` is on this ray or left of it.
    fn centre_passed(self, row: i32) -> i32 {
        floor_div(self.across * row, self.away)
    }

    /// The first column that rays just right of this one cross in `row`.
    fn first_crossed(self, row: i32) -> i32 {
        let edge = if self.across < 0 { far_edge(row) } else { near_edge(row) };
        floor_div(self.across * edge + self.away, 2 * self.away)
    }
}

/// The rays strictly between two. Those two graze opaque cells, and so are blocked.
#[derive(Clone, Copy)]
pub(super) struct Beam {
    left: Ray,
    right: Ray,
}

impl Beam {
    /// The rays that pass between the ends of `columns` at the distance `edge`.
    pub(super) fn through(columns: &Range<i32>, edge: i32) -> Self {
        let left_side = |column: i32| Ray { across: 2 * column - 1, away: edge };
        Self { left: left_side(columns.start), right: left_side(columns.end) }
    }

    /// The rays that are in both, if there are any.
    pub(super) fn and(self, other: Self) -> Option<Self> {
        let left = if self.left.is_left_of(other.left) { other.left } else { self.left };
        let right = if self.right.is_left_of(other.right) { self.right } else { other.right };
        left.is_left_of(right).then_some(Self { left, right })
    }

    /// The columns whose centres in `row` it holds.
    pub(super) fn centres(self, row: i32) -> Range<i32> {
        self.left.centre_passed(row) + 1..-self.right.mirrored().centre_passed(row)
    }

    /// The columns that it crosses in `row`.
    pub(super) fn crossed(self, row: i32) -> Range<i32> {
        self.left.first_crossed(row)..1 - self.right.mirrored().first_crossed(row)
    }
}

/// `div_euclid` for a positive divisor, with no branch on the sign of the dividend.
fn floor_div(dividend: i32, divisor: i32) -> i32 {
    let lifted = i64::from(dividend) + (i64::from(divisor) << 32);
    (lifted as u64 / divisor as u64) as i32
}

/// How many half cells away rays enter `row`.
pub(super) fn near_edge(row: i32) -> i32 {
    2 * row - 1
}

/// How many half cells away they leave it.
pub(super) fn far_edge(row: i32) -> i32 {
    2 * row + 1
}
