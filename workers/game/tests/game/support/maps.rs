//! Seeded maps and queries.

use actorpool_game::{Grid, Point};
use fastrand::Rng;

pub(crate) fn grid(width: u32, height: u32, mut cost: impl FnMut(u32, u32) -> u8) -> Grid {
    let cells = (0..width * height).map(|i| cost(i % width, i / width)).collect();
    Grid { width, height, cells, ..Grid::default() }
}

pub(crate) fn point(grid: &Grid, rng: &mut Rng) -> Point {
    Point { x: rng.u32(..grid.width), y: rng.u32(..grid.height) }
}

/// Walls scattered over the given share of the cells.
pub(crate) fn random(width: u32, height: u32, walls: f64, rng: &mut Rng) -> Grid {
    grid(width, height, |_, _| (rng.f64() >= walls).into())
}

/// Square rooms, most of whose walls have a door.
pub(crate) fn rooms(side: u32, room: u32, rng: &mut Rng) -> Grid {
    let mut map = grid(side, side, |x, y| (x % room != 0 && y % room != 0).into());
    for top in (0..side - room + 1).step_by(room as usize) {
        for left in (0..side - room + 1).step_by(room as usize) {
            for (x, y) in [(left + rng.u32(1..room), top), (left, top + rng.u32(1..room))] {
                map.cells[(y * side + x) as usize] = (rng.f64() < 0.8).into();
            }
        }
    }
    map
}

/// A maze with no loops, dug depth first.
pub(crate) fn maze(side: u32, corridor: u32, rng: &mut Rng) -> Grid {
    let pitch = corridor + 1;
    // In the plan, even coordinates are corridors and odd ones the walls between them.
    let plan_side = 2 * side.div_ceil(pitch) as usize;
    let mut dug = vec![vec![false; plan_side]; plan_side];
    let mut trail = vec![(0usize, 0usize)];
    while let Some(&(x, y)) = trail.last() {
        dug[y][x] = true;
        let mut next = vec![(x + 2, y), (x, y + 2), (x.wrapping_sub(2), y), (x, y.wrapping_sub(2))];
        next.retain(|&(x, y)| x < plan_side && y < plan_side && !dug[y][x]);
        if let Some((to_x, to_y)) = rng.choice(next) {
            dug[(y + to_y) / 2][(x + to_x) / 2] = true;
            trail.push((to_x, to_y));
        } else {
            trail.pop();
        }
    }
    let in_plan = |at: u32| (at / pitch * 2) as usize + usize::from(at % pitch == corridor);
    grid(side, side, |x, y| dug[in_plan(y)][in_plan(x)].into())
}

/// Winding caverns about `scale` cells across.
pub(crate) fn caves(side: u32, scale: u32, rng: &mut Rng) -> Grid {
    let (coarse, fine) = (noise(side, scale, rng), noise(side, scale / 4, rng));
    grid(side, side, |x, y| (0.8 * coarse(x, y) + 0.2 * fine(x, y) > 0.42).into())
}

/// The same walls, with costs from 1 to 9 that rise and fall over about `scale` cells.
pub(crate) fn with_hills(map: &Grid, scale: u32, rng: &mut Rng) -> Grid {
    let height = noise(map.width.max(map.height), scale, rng);
    grid(map.width, map.height, |x, y| {
        map.cells[(y * map.width + x) as usize] * (1.0 + 9.0 * height(x, y)) as u8
    })
}

/// Values from 0 to 1, random at every `scale`th cell and interpolated in between.
fn noise(side: u32, scale: u32, rng: &mut Rng) -> impl Fn(u32, u32) -> f64 + use<> {
    let posts = side / scale + 2;
    let values: Vec<_> = (0..posts * posts).map(|_| rng.f64()).collect();
    let blend =
        move |a: f64, b: f64, at: u32| a + (b - a) * f64::from(at % scale) / f64::from(scale);
    move |x, y| {
        let post = |dx, dy| values[((y / scale + dy) * posts + x / scale + dx) as usize];
        blend(blend(post(0, 0), post(1, 0), x), blend(post(0, 1), post(1, 1), x), y)
    }
}
