use crate::{Map, Point};

/// Where a player may be during one step: in a cell that is open on any of the step's maps, and in
/// the one that they stand in, even if a wall has since been built there.
#[derive(Clone, Copy)]
pub(super) struct Ground<'a> {
    /// The latest map.
    pub(super) map: &'a Map,
    /// Those of the same size that it has lately replaced.
    pub(super) earlier: &'a [&'a Map],
    pub(super) footing: Option<Point>,
}

impl<'a> Ground<'a> {
    pub(super) fn is_open(&self, cell: Point) -> bool {
        self.map.cost(cell).is_some()
            || self.footing == Some(cell)
            || self.earlier.iter().any(|map| map.cost(cell).is_some())
    }

    /// Each map on which a path leads from one cell to the other, with the cell where it starts.
    pub(super) fn routes(&self, from: Point, to: Point) -> impl Iterator<Item = (&'a Map, Point)> {
        self.earlier.iter().copied().chain([self.map]).flat_map(move |map| {
            exits(map, from).filter(move |&exit| map.connected(exit, to)).map(move |it| (map, it))
        })
    }
}

/// The open cells from which the map goes on: the cell itself or, for a wall, its neighbours.
fn exits(map: &Map, cell @ Point { x, y }: Point) -> impl Iterator<Item = Point> {
    let is_open = |cell: &Point| map.cost(*cell).is_some();
    let beside = [(x.wrapping_sub(1), y), (x + 1, y), (x, y.wrapping_sub(1)), (x, y + 1)];
    let beside = beside.map(|(x, y)| Point { x, y }).into_iter().filter(move |_| !is_open(&cell));
    beside.chain([cell]).filter(is_open)
}
