use crate::{Map, Point};

/// Where a player may be: in the open cells, and in the one that they stand in, even if a wall has
/// since been built there.
#[derive(Clone, Copy)]
pub(super) struct Ground<'a> {
    pub(super) map: &'a Map,
    pub(super) footing: Option<Point>,
}

impl Ground<'_> {
    pub(super) fn is_open(&self, cell: Point) -> bool {
        self.map.cost(cell).is_some() || self.footing == Some(cell)
    }

    /// Whether it is known at once that no way joins two cells.
    pub(super) fn separates(&self, a: Point, b: Point) -> bool {
        self.map.cost(a).is_some() && self.map.cost(b).is_some() && !self.map.connected(a, b)
    }
}
