//! Ways that are too long or too tangled to measure exactly.

use actorpool_game::Grid;

use super::{reference::Floor, *};
use crate::support::assert_governed;

/// Whether a player may get from one place to the other with time for `length` cells.
fn passes(map: &Map, [from, to]: [[f64; 2]; 2], length: f64, job: &Job) -> bool {
    let rules = MoveRules { max_speed: 1.0, lag_millis: 0 };
    let samples = [sample(from[0], from[1], 0), sample(to[0], to[1], (length * 1000.0) as u64)];
    judge_moves(map, &rules, None, &samples, job).unwrap().valid()
}

/// Pillars in every other row and column, and a wall down the middle with a gap at the top.
fn pillars(side: u32) -> Map {
    let is_wall = |x, y| x % 2 == 1 && y % 2 == 1 || x == side / 2 + 1 && y > 0;
    prepared(&maps::grid(side, side, |x, y| (!is_wall(x, y)).into()))
}

#[test]
fn a_long_way_is_charged_nearly_in_full_and_never_more() {
    let (rng, job) = (&mut Rng::with_seed(5), Job::unlimited());
    let mut detours = 0;
    while detours < 12 {
        // A hairpin with scattered walls, some of which meet at their corners.
        let (length, half) = (rng.u32(36..50), rng.u32(2..4));
        let mut is_wall = |x, y| if y == half { x < length - 2 } else { x > 0 && rng.f64() < 0.12 };
        let map = prepared(&maps::grid(length, 2 * half + 1, |x, y| (!is_wall(x, y)).into()));
        let ends = [0, half + 1].map(|y| [0.01 + 0.98 * rng.f64(), f64::from(y) + 0.5]);
        let way = Floor::of(&map).shortest(ends[0], ends[1]);
        if way.is_finite() {
            assert!(passes(&map, ends, way, &job), "{way}");
            assert!(!passes(&map, ends, 0.92 * way - 3.0, &job), "{way}");
            detours += 1;
        }
    }
}

#[test]
fn a_long_way_is_spared_at_every_angle() {
    for rise in (0..=100).step_by(5) {
        // The only way leads through the gap, and is straight on either side of it.
        let map = prepared(&maps::grid(201, 101, |x, y| (x != 100 || y == rise).into()));
        let way = 2.0 * 99.0_f64.hypot(rise.into()) + 1.0;
        let passes = |length| passes(&map, [[1.0, 0.0], [200.0, 0.0]], length, &Job::unlimited());
        assert!(passes(way) && !passes(0.92 * way - 3.0), "{rise}");
    }
}

#[test]
fn a_long_way_does_not_lead_between_walls_that_meet_at_a_corner() {
    let map = drawn(&[&["..#.."; 2][..], &[".#..."; 198], &["....."]].concat());
    let passes = |length| passes(&map, [[0.5, 0.5], [4.5, 0.5]], length, &Job::unlimited());
    assert_eq!((passes(350.0), passes(401.0)), (false, true));
}

#[test]
fn a_way_beyond_the_reach_of_the_finer_searches_is_still_charged_half() {
    let map = prepared(&maps::grid(400, 1000, |x, y| (x != 200 || y == 999).into()));
    let passes = |length| passes(&map, [[199.5, 0.5], [201.5, 0.5]], length, &Job::unlimited());
    assert_eq!((passes(900.0), passes(1999.0)), (false, true));
}

#[test]
fn a_sample_among_many_pillars_takes_little_work_and_is_still_caught() {
    for (row, length, expected) in [(60.5, 64.0, false), (30.5, 50.0, false), (30.5, 61.0, true)] {
        let meter = Meter::default();
        let ends = [[80.5, row], [82.5, row]];
        assert_eq!(passes(&pillars(160), ends, length, &meter.job()), expected);
        assert!(meter.checkpoints.get() < 20, "{}", meter.checkpoints.get());
    }
}

#[test]
fn a_long_silence_is_judged_by_the_path_index_or_else_with_checkpoints() {
    let maze = maps::maze(600, 2, &mut Rng::with_seed(1));
    let samples = [sample(0.5, 0.5, 0), sample(597.5, 597.5, 1 << 30)];
    let [indexed, bare] = [false, true].map(|skip_path_index| {
        let (map, meter) = (prepared(&Grid { skip_path_index, ..maze.clone() }), Meter::default());
        let judge = |job: &Job| judge_moves(&map, &RULES, None, &samples, job);
        assert_governed(10, 0, judge);
        (judge(&meter.job()).unwrap(), meter.checkpoints.get())
    });
    assert!(indexed.0.valid() && indexed.0 == bare.0);
    assert!(2 * indexed.1 < bare.1, "{} checkpoints, and {} without", indexed.1, bare.1);
}
