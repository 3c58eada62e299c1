//! Tests of LineOfSight, FieldOfView and ScoreCover, through the crate's public API.

mod cover;
mod field;
#[path = "../game/host.rs"]
mod host;
mod line;
#[path = "../game/maps.rs"]
#[allow(dead_code, reason = "other tests use the other maps")]
mod maps;
mod reference;

use actorpool_game::{Grid, LineOfSight, Map, Point, SightQuery};
use actorpool_worker::{Context, Error, ErrorKind, Job, Worker};
use fastrand::Rng;

fn prepared(grid: &Grid) -> Map {
    Map::prepare(grid.clone(), &Job::unlimited()).unwrap()
}

fn drawn(rows: &[&str]) -> Map {
    prepared(&Grid { rows: rows.iter().map(|&row| row.into()).collect(), ..Grid::default() })
}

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

#[track_caller]
fn assert_refused<T>(result: Result<T, Error>, expected: &str) {
    let Err(error) = result else { panic!("accepted, instead of: {expected}") };
    assert_eq!(error.kind(), ErrorKind::BadInput);
    assert!(error.to_string().contains(expected), "{error}\nlacks: {expected}");
}
