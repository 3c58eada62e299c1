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

    /// The open cells from which the map goes on: the cell itself or, for a wall, its neighbours.
    pub(super) fn exits(&self, cell @ Point { x, y }: Point) -> impl Iterator<Item = Point> {
        let is_open = |cell: &Point| self.map.cost(*cell).is_some();
        let beside = [(x.wrapping_sub(1), y), (x + 1, y), (x, y.wrapping_sub(1)), (x, y + 1)];
        let beside =
            beside.map(|(x, y)| Point { x, y }).into_iter().filter(move |_| !is_open(&cell));
        beside.chain([cell]).filter(is_open)
    }
}
