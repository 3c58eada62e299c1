//! LineOfSight, FieldOfView and ScoreCover.

mod cover;
mod field;
mod line;
mod reference;

use actorpool_game::{Grid, LineOfSight, Map, Point, SightQuery};
use actorpool_worker::{Error, ErrorKind, Job, Worker};
use fastrand::Rng;

use crate::support::{assert_refused, drawn, host::Meter, maps, prepared};

fn at(x: u32, y: u32) -> Point {
    Point { x, y }
}

fn cells(grid: &Grid) -> impl Iterator<Item = Point> + use<> {
    let width = grid.width;
    (0..width * grid.height).map(move |i| at(i % width, i / width))
}

/// From nearly empty to crowded. Half of them have an opacity that is not their walls.
fn scattered(max_side: u32, rng: &mut Rng) -> Grid {
    let (width, height) = (rng.u32(1..=max_side), rng.u32(1..=max_side));
    let share = rng.f64().powi(4) / 2.0;
    let mut grid = maps::random(width, height, share, rng);
    if rng.bool() {
        grid.opaque = maps::random(width, height, 1.0 - share, rng).cells;
    }
    grid
}

fn sees(map: &Map, from: Point, to: Point) -> bool {
    let query = SightQuery { from: Some(from), to: Some(to) };
    LineOfSight.run(query, map, &mut (), &Job::unlimited()).unwrap().visible.unwrap()
}
