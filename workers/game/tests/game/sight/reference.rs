//! The rule of sight, by brute force.

use actorpool_game::{Grid, Point};

pub(crate) fn is_opaque(grid: &Grid, cell: Point) -> bool {
    let index = (cell.y * grid.width + cell.x) as usize;
    grid.opaque.get(index).map_or(grid.cells[index] == 0, |&flag| flag != 0)
}

/// Whether a cell between the ends is touched: its corners are not all to one side of the line.
pub(crate) fn touches(from: Point, to: Point, cell: Point) -> bool {
    let from_start = |p: Point| (p.x as i64 - from.x as i64, p.y as i64 - from.y as i64);
    let ((dx, dy), (x, y)) = (from_start(to), from_start(cell));
    let sides =
        [(-1, -1), (1, -1), (-1, 1), (1, 1)].map(|(i, j)| (2 * x + i) * dy - (2 * y + j) * dx);
    sides.iter().any(|&side| side <= 0) && sides.iter().any(|&side| side >= 0)
}

pub(crate) fn sees(grid: &Grid, from: Point, to: Point) -> bool {
    (from.y.min(to.y)..=from.y.max(to.y))
        .flat_map(|y| (from.x.min(to.x)..=from.x.max(to.x)).map(move |x| Point { x, y }))
        .filter(|&cell| cell != from && cell != to && is_opaque(grid, cell))
        .all(|cell| !touches(from, to, cell))
}
