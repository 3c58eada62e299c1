use std::f64::consts::SQRT_2;

use actorpool_game::{Grid, Map, Path, PathQuery, Point, Search};
use actorpool_worker::Job;
use fastrand::Rng;
use pathfinding::prelude::dijkstra_all;

use crate::support::{
    assert_refused, find_path, fresh_path, maps, prepared, query, reference, rows,
};

/// Sides around those at which a scan or a bitmap's line needs another word.
const SIDES: [u32; 16] = [1, 2, 3, 7, 17, 55, 56, 57, 62, 63, 64, 65, 113, 127, 128, 129];
const WALL_SHARES: [f64; 9] = [0.0, 0.002, 0.01, 0.05, 0.1, 0.2, 0.3, 0.4, 0.6];

/// Compares paths from a random start to many goals with Dijkstra's algorithm, and replays them.
fn assert_optimal(grid: &Grid, search: &mut Search, rng: &mut Rng) {
    let map = prepared(&Grid { skip_path_index: rng.bool(), ..grid.clone() });
    let start = maps::point(grid, rng);
    let from = reference::place(start);
    let mut cheapest = dijkstra_all(&from, |&place| reference::successors(grid, place));
    cheapest.insert(from, (from, 0));
    if reference::cost(grid, from) == 0 {
        cheapest.clear();
    }

    for _ in 0..60 {
        let goal = maps::point(grid, rng);
        let query = PathQuery { start: Some(start), goal: Some(goal), ..PathQuery::default() };
        let path = find_path(&map, query, search, &Job::unlimited()).unwrap();
        let Some(&(_, cost)) = cheapest.get(&reference::place(goal)) else {
            assert_eq!(path, unreachable(), "{query:?} on {grid:?}");
            continue;
        };
        let expected = cost as f64 / reference::STRAIGHT as f64;
        let walked = movingai::replay(grid, &query, &path);
        assert!(
            walked.as_ref().is_ok_and(|walked| (walked - expected).abs() <= 1e-9 * expected),
            "{walked:?} instead of {expected} for {query:?} on {grid:?}"
        );
    }
}

fn assert_optimal_among_scattered_walls(seed: u64, open_cost: impl Fn(&mut Rng) -> u8) {
    let (rng, search) = (&mut Rng::with_seed(seed), &mut Search::default());
    for long in SIDES {
        for walls in WALL_SHARES {
            let short = rng.u32(1..70);
            let (width, height) = if rng.bool() { (long, short) } else { (short, long) };
            let cost = |_, _| if rng.f64() < walls { 0 } else { open_cost(rng) };
            assert_optimal(&maps::grid(width, height, cost), search, rng);
        }
    }
}

fn unreachable() -> Path {
    Path { reached: Some(false), length: 0.0, waypoints: Vec::new() }
}

#[test]
fn paths_are_optimal_on_uniform_grids() {
    assert_optimal_among_scattered_walls(1, |_| 1);
}

#[test]
fn paths_are_optimal_when_every_cell_has_the_same_high_cost() {
    assert_optimal_among_scattered_walls(2, |_| 201);
}

#[test]
fn paths_are_optimal_on_weighted_grids() {
    assert_optimal_among_scattered_walls(3, |rng| rng.u8(1..));
    assert_optimal_among_scattered_walls(4, |rng| rng.u8(3..=4));
    assert_optimal_among_scattered_walls(5, |rng| if rng.u8(..10) == 0 { 255 } else { 1 });
}

#[test]
fn paths_are_optimal_in_rooms_mazes_and_caves() {
    let (rng, search) = (&mut Rng::with_seed(6), &mut Search::default());
    for scale in [4, 7, 12, 30] {
        for grid in [
            maps::rooms(130, scale, rng),
            maps::maze(130, scale - 3, rng),
            maps::caves(130, scale, rng),
            maps::random(130, 130, 0.2 / f64::from(scale), rng),
        ] {
            assert_optimal(&grid, search, rng);
            assert_optimal(&maps::with_hills(&grid, scale, rng), search, rng);
        }
    }
}

#[test]
fn the_longest_sides_are_searched_from_end_to_end() {
    let (rng, search) = (&mut Rng::with_seed(7), &mut Search::default());
    for (width, height) in [(Map::MAX_SIDE, 3), (3, Map::MAX_SIDE)] {
        assert_optimal(&maps::random(width, height, 0.0005, rng), search, rng);
        assert_optimal(&maps::grid(width, height, |_, _| rng.u8(250..)), search, rng);
    }
}

#[test]
fn waypoints_are_the_start_each_turn_and_the_goal() {
    let map = prepared(&rows(&["...#", "##..", "##.."]));
    let path = fresh_path(&map, query((0, 0), (3, 2))).unwrap();
    let waypoints: Vec<_> = path.waypoints.iter().map(|point| (point.x, point.y)).collect();
    assert_eq!(waypoints, [(0, 0), (2, 0), (2, 1), (3, 2)]);
    assert!((path.length - (3.0 + SQRT_2)).abs() < 1e-12);
}

#[test]
fn a_path_to_the_start_is_one_waypoint() {
    let stay = Path { reached: Some(true), length: 0.0, waypoints: vec![Point { x: 1, y: 0 }] };
    for row in ["..", ".5"] {
        assert_eq!(fresh_path(&prepared(&rows(&[row])), query((1, 0), (1, 0))), Ok(stay.clone()));
    }
}

#[test]
fn walls_and_cells_that_touch_only_at_a_corner_are_unreachable() {
    let map = prepared(&rows(&[".#", "#."]));
    for (start, goal) in [((0, 0), (1, 1)), ((0, 0), (1, 0)), ((1, 0), (0, 0)), ((1, 0), (1, 0))] {
        assert_eq!(fresh_path(&map, query(start, goal)), Ok(unreachable()));
    }
}

#[test]
fn an_end_that_is_missing_or_off_the_map_is_refused() {
    let map = prepared(&rows(&["...", "..."]));
    let valid = query((0, 0), (1, 1));
    for (query, message) in [
        (PathQuery { start: None, ..valid }, "start is missing; the map is 3 x 2"),
        (PathQuery { goal: None, ..valid }, "goal is missing; the map is 3 x 2"),
        (query((3, 0), (0, 0)), "start (3, 0) is off the map; the map is 3 x 2"),
        (query((0, 0), (0, 2)), "goal (0, 2) is off the map; the map is 3 x 2"),
        (query((0, 0), (1 << 16, 0)), "goal (65536, 0) is off the map"),
    ] {
        assert_refused(fresh_path(&map, query), message);
    }
}
