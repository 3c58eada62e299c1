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

/// The grid that an agent of one cell would have to walk to match one of `size`.
pub(crate) fn eroded(grid: &Grid, size: u32) -> Grid {
    let (width, size) = (grid.width as i32, size as i32);
    let cost_at = |i: i32| {
        let (x, y) = (i % width, i / width);
        let fits = (0..size * size).all(|k| cost(grid, (x + k % size, y + k / size)) > 0);
        u8::from(fits) * grid.cells[i as usize]
    };
    Grid { cells: (0..grid.cells.len() as i32).map(cost_at).collect(), ..grid.clone() }
}

/// The legal moves into an open cell and their costs.
#[inline]
pub(crate) fn predecessors(grid: &Grid, to: Place) -> impl Iterator<Item = (Place, u64)> {
    let entry = cost(grid, to);
    successors(grid, to).map(move |(from, _)| {
        (from, entry * if from.0 == to.0 || from.1 == to.1 { STRAIGHT } else { DIAGONAL })
    })
}
