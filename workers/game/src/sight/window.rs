use std::ops::Range;

use crate::{Map, Point};

/// The cells of a map that are at most so many columns and rows from a centre.
pub(super) struct Window {
    /// Counted from the centre, as are `rows`.
    pub(super) columns: Range<i32>,
    pub(super) rows: Range<i32>,
}

impl Window {
    pub(super) fn around(centre: Point, radius: u32, map: &Map) -> Self {
        let span =
            |at: u32, side: u32| -(radius.min(at) as i32)..radius.min(side - 1 - at) as i32 + 1;
        Self { columns: span(centre.x, map.width()), rows: span(centre.y, map.height()) }
    }

    pub(super) fn area(&self) -> usize {
        self.columns.len() * self.rows.len()
    }

    /// The place of a cell when they are numbered row by row.
    pub(super) fn index(&self, column: i32, row: i32) -> usize {
        (row - self.rows.start) as usize * self.columns.len()
            + (column - self.columns.start) as usize
    }
}

pub(super) fn overlap(a: &Range<i32>, b: &Range<i32>) -> Range<i32> {
    a.start.max(b.start)..a.end.min(b.end)
}
