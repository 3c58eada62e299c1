//! The path index of uniform maps, against the same maps without one.

use actorpool_game::{Grid, Map, PathQuery, Search};
use actorpool_worker::{Context, Error, Job};
use fastrand::Rng;

use crate::support::{find_path, fresh_path, host::Meter, maps, prepared, query};

fn bare(grid: &Grid) -> Grid {
    Grid { skip_path_index: true, ..grid.clone() }
}

fn joined_query(grid: &Grid, map: &Map, rng: &mut Rng) -> PathQuery {
    loop {
        let (start, goal) = (maps::point(grid, rng), maps::point(grid, rng));
        if map.connected(start, goal) {
            return PathQuery { start: Some(start), goal: Some(goal), ..PathQuery::default() };
        }
    }
}

/// Rectangles and diamonds, whose slanted sides are rows of corners.
fn buildings(side: u32, rng: &mut Rng) -> Grid {
    let shapes: Vec<_> = (0..side / 6)
        .map(|_| (rng.u32(..side), rng.u32(..side), rng.u32(1..side / 10), rng.u32(..3)))
        .collect();
    maps::grid(side, side, |x, y| {
        let is_covered = shapes.iter().any(|&(at_x, at_y, radius, slant)| {
            let (across, down) = (x.abs_diff(at_x), y.abs_diff(at_y));
            down.max(across + slant * down) < radius
        });
        u8::from(!is_covered)
    })
}

#[track_caller]
fn assert_indexed_and_alike(grid: &Grid, queries: usize, search: &mut Search, rng: &mut Rng) {
    let (indexed, plain) = (prepared(grid), prepared(&bare(grid)));
    assert!(indexed.size() > plain.size(), "there is no index");
    for _ in 0..queries {
        let query = joined_query(grid, &plain, rng);
        let [path, expected] =
            [&indexed, &plain].map(|map| find_path(map, query, search, &Job::unlimited()).unwrap());
        assert_eq!(path.length.to_bits(), expected.length.to_bits(), "{query:?}");
        movingai::replay(grid, &query, &path).unwrap();
    }
}

#[test]
fn lengths_equal_those_without_an_index_bit_for_bit() {
    let (rng, search) = (&mut Rng::with_seed(1), &mut Search::default());
    for scale in [4, 5, 7, 9, 12, 20, 30, 64] {
        let side = rng.u32(70..200);
        for grid in [
            maps::rooms(side, scale, rng),
            maps::maze(side, scale - 3, rng),
            maps::caves(side, scale, rng),
            maps::random(side, 60, 0.1 + 1.2 / f64::from(scale), rng),
            maps::random(side, side, 0.03 / f64::from(scale), rng),
            buildings(side, rng),
        ] {
            assert_indexed_and_alike(&grid, 300, search, rng);
        }
    }
}

#[test]
fn a_map_too_tangled_for_a_table_is_still_indexed() {
    let rng = &mut Rng::with_seed(2);
    let grid = maps::random(600, 600, 0.12, rng);
    assert_indexed_and_alike(&grid, 100, &mut Search::default(), rng);
}

#[test]
fn a_map_with_too_many_corners_is_shared_without_an_index() {
    let grid = maps::grid(1500, 1500, |x, y| u8::from(x % 3 != 1 || y % 3 != 1));
    let meter = Meter::with_budget(16 << 20);
    let map = Map::prepare(grid.clone(), &meter.job()).unwrap();
    assert_eq!(map.size(), prepared(&bare(&grid)).size());
    assert_eq!(fresh_path(&map, query((0, 0), (1499, 0))).unwrap().length, 1499.0);
}

#[test]
fn open_country_is_left_to_a_plain_search() {
    let grid = maps::random(170, 170, 0.012, &mut Rng::with_seed(3));
    assert_eq!(prepared(&grid).size(), prepared(&bare(&grid)).size());
}

#[test]
fn an_index_reserves_its_memory() {
    let grid = maps::rooms(150, 6, &mut Rng::with_seed(4));
    let [(indexed, more), (plain, less)] = [grid.clone(), bare(&grid)].map(|grid| {
        let meter = Meter::default();
        (Map::prepare(grid, &meter.job()).unwrap().size(), meter.reserved.get())
    });
    assert!((indexed - plain..2 * (indexed - plain)).contains(&(more - less)));
    let refused = Map::prepare(grid, &Meter::with_budget(more - 1).job());
    assert_eq!(refused.err(), Some(Error::stopped()));
}

#[test]
fn indexing_stops_at_any_checkpoint() {
    let grid = maps::random(40, 40, 0.2, &mut Rng::with_seed(5));
    let [plain, whole] = [bare(&grid), grid.clone()].map(|grid| {
        let meter = Meter::default();
        Map::prepare(grid, &meter.job()).unwrap();
        meter.checkpoints.get()
    });
    assert!(whole > plain + 20);
    for checkpoint in plain..=whole {
        let result = Map::prepare(grid.clone(), &Meter::stopping_at(checkpoint).job());
        assert_eq!(result.err(), Some(Error::stopped()));
    }
}

#[test]
fn a_stopped_query_leaves_no_trace_on_any_index() {
    let (rng, search) = (&mut Rng::with_seed(6), &mut Search::default());
    let grids = [maps::random(120, 90, 0.2, rng), buildings(150, rng)];
    let cases = grids.map(|grid| (prepared(&grid), grid));
    for round in 0..400 {
        // The work of one job's searches adds up, so the checkpoint falls anywhere in the last.
        let ((map, grid), meter) = (&cases[round % 2], Meter::stopping_at(1));
        let mut searches =
            (0..1000).map(|_| search.answer(map, joined_query(grid, map, rng), &meter.job()));
        assert_eq!(searches.find_map(Result::err), Some(Error::stopped()));

        let (map, grid) = &cases[round / 2 % 2];
        let query = joined_query(grid, map, rng);
        assert_eq!(find_path(map, query, search, &Job::unlimited()), fresh_path(map, query));
    }
}
