//! The rules of movement, stated again for the `pathfinding` crate.

use actorpool_game::{Grid, Point};

/// The cost of a straight step into a cell of cost 1.
pub(crate) const STRAIGHT: u64 = 1 << 32;
pub(crate) const DIAGONAL: u64 = (std::f64::consts::SQRT_2 * STRAIGHT as f64) as u64;

pub(crate) type Place = (i32, i32);

pub(crate) fn place(point: Point) -> Place {
    (point.x as i32, point.y as i32)
}

/// The cost to enter a cell, or 0 for a wall or a place off the map.
#[inline]
pub(crate) fn cost(grid: &Grid, (x, y): Place) -> u64 {
    let inside = (x as u32) < grid.width && (y as u32) < grid.height;
    if inside { grid.cells[y as usize * grid.width as usize + x as usize].into() } else { 0 }
}

/// The legal moves from a cell and their costs. It allocates nothing.
#[inline]
pub(crate) fn successors(grid: &Grid, (x, y): Place) -> impl Iterator<Item = (Place, u64)> {
    const MOVES: [Place; 8] =
        [(1, 0), (0, 1), (-1, 0), (0, -1), (1, 1), (-1, 1), (-1, -1), (1, -1)];
    MOVES.iter().filter_map(move |&(dx, dy)| {
        let to = (x + dx, y + dy);
        match cost(grid, to) {
            0 => None,
            entry if dx == 0 || dy == 0 => Some((to, entry * STRAIGHT)),
            _ if cost(grid, (x + dx, y)) == 0 || cost(grid, (x, y + dy)) == 0 => None,
            entry => Some((to, entry * DIAGONAL)),
        }
    })
}
