use MoveFault::{InWall, OffMap, Teleport, ThroughWall, TooFast};

use super::{reference::Floor, *};

fn corridor() -> Map {
    drawn(&[&".".repeat(2000)])
}

#[test]
fn the_first_stretch_that_is_too_long_for_its_time_is_flagged() {
    let (rng, map) = (&mut Rng::with_seed(3), corridor());
    let mut flagged = 0;
    for _ in 0..300 {
        let (mut x, mut time, haste) = (0.0, 0, 0.5 + 0.7 * rng.f64());
        let mut next = |_| {
            (x, time) = (x + haste * rng.f64(), time + rng.u64(..=100));
            sample(x, 0.5, time)
        };
        let samples: Vec<_> = (0..60).map(&mut next).collect();
        let too_long = |a: &MoveSample, b: &MoveSample| {
            (b.x - a.x) * 100.0 > (b.time_millis - a.time_millis + 201) as f64
        };
        let expected = (0..60).find(|&i| samples[..i].iter().any(|a| too_long(a, &samples[i])));
        assert_eq!(first_fault(&map, &samples), expected.map(|index| (index as u32, TooFast)));
        flagged += u32::from(expected.is_some());
    }
    assert!((50..250).contains(&flagged), "{flagged}");
}

#[test]
fn the_allowance_cannot_be_farmed() {
    let map = corridor();
    let slightly_fast: Vec<_> = (0..999).map(|i| sample(i as f64 * 1.02, 0.5, i * 100)).collect();
    assert_eq!(first_fault(&map, &slightly_fast), Some((101, TooFast)));

    let flood: Vec<_> = (0..9999).map(|i| sample(f64::from(i) / 1024.0, 0.5, 0)).collect();
    assert_eq!(first_fault(&map, &flood), Some((2059, TooFast)));

    let hour = 3_600_000;
    let rested = [0.0, 0.0, 2.0, 2.1].map(|x| sample(x, 0.5, hour));
    assert_eq!(
        first_fault(&map, &[&[sample(0.0, 0.5, 0)], &rested[..]].concat()),
        Some((4, TooFast))
    );
}

#[test]
fn a_teleport_needs_a_grant_which_excuses_nothing_else() {
    let map = drawn(&["...#......"]);
    let granted = |x| MoveSample { teleport_granted: true, ..sample(x, 0.5, 0) };
    let start = sample(0.5, 0.5, 0);
    assert_eq!(first_fault(&map, &[start, sample(8.5, 0.5, 0)]), Some((1, Teleport)));
    assert_eq!(first_fault(&map, &[start, granted(8.5), sample(9.5, 0.5, 0)]), None);
    assert_eq!(first_fault(&map, &[start, granted(3.5)]), Some((1, InWall)));
    assert_eq!(first_fault(&map, &[start, granted(10.1)]), Some((1, OffMap)));
    let spent = [start, sample(2.5, 0.5, 0), granted(8.5), sample(9.5, 0.5, 0)];
    assert_eq!(first_fault(&map, &spent), Some((3, TooFast)));
}

#[test]
fn a_verdict_gives_the_figures_and_the_state_before_the_bad_sample() {
    let samples = [sample(0.5, 0.5, 0), sample(2.5, 0.5, 99), sample(5.0, 0.5, 199)];
    let MoveVerdict { violation, state, .. } = judge(&corridor(), RULES, None, &samples);
    assert_eq!(violation.map(|found| (found.distance, found.allowed)), Some((2.5, 2.0)));
    let cell = Some(Point { x: 2, y: 0 });
    assert_eq!(state, Some(MoveState { last: Some(samples[1]), cell, lead_millis: 101.0 }));
}

#[test]
fn places_outside_the_open_cells_are_flagged() {
    let map = drawn(&[".~*"]);
    for (x, y, fault) in [(1.01, 0.5, InWall), (-0.01, 0.5, OffMap), (0.5, 1e300, OffMap)] {
        assert_eq!(first_fault(&map, &[sample(x, y, 0)]), Some((0, fault)));
    }
    assert_eq!(first_fault(&map, &[sample(2.5, 0.5, 0)]), None);
}

#[test]
fn nobody_slips_between_walls_that_meet_at_a_corner() {
    let map = drawn(&["....", "..#.", ".#..", "...."]);
    let along = |places: [f64; 3]| first_fault(&map, &places.map(|at| sample(at, at, 0)));
    assert_eq!(along([1.8, 1.9, 2.1]), Some((2, ThroughWall)));
    assert_eq!(along([1.9, 2.0, 2.1]), Some((2, ThroughWall)));
    assert_eq!(along([2.1, 2.0, 1.9]), Some((2, ThroughWall)));
    assert_eq!(along([2.1, 2.0, 2.1]), None);
}

#[test]
fn a_step_past_walls_takes_the_time_of_the_shortest_way_round() {
    let rng = &mut Rng::with_seed(4);
    let rules = MoveRules { max_speed: 1.0, lag_millis: 0 };
    let (mut detours, mut sealed) = (0, 0);
    for _ in 0..500 {
        let map = prepared(&maps::random(8, 8, 0.3, rng));
        let floor = Floor::of(&map);
        let [from, to] =
            [(); 2].map(|()| floor.anywhere(rng).map(|at| at.floor() + 0.01 + 0.98 * at.fract()));
        let fault = |seconds: f64| {
            let end = sample(to[0], to[1], (seconds * 1000.0) as u64);
            let verdict = judge(&map, rules, None, &[sample(from[0], from[1], 0), end]);
            verdict.violation.map(|violation| violation.fault())
        };
        let way = floor.shortest(from, to);
        if way.is_finite() {
            assert_eq!(fault(way), None, "{from:?} {to:?}");
        }
        if way > reference::distance(from, to) + 0.02 {
            assert_eq!(fault(way - 0.012), Some(ThroughWall), "{from:?} {to:?}");
            *if way.is_finite() { &mut detours } else { &mut sealed } += 1;
        }
    }
    assert!(detours > 100 && sealed > 20, "{detours} {sealed}");
}

#[test]
fn hopping_over_a_wall_uses_up_the_allowance() {
    let map = drawn(&["...", ".#.", "..."]);
    // Each hop is 1 cell straight, and 2 round the wall.
    let hops: Vec<_> = (0..9).map(|i| sample((1 + i % 2) as f64, 1.5, i * 120)).collect();
    assert_eq!(first_fault(&map, &hops), Some((3, ThroughWall)));
}

#[test]
fn keeping_silent_does_not_excuse_a_wall_that_takes_minutes_to_go_round() {
    let map = drawn(&[&["..#.."; 999][..], &["....."]].concat());
    let crossing = |millis| first_fault(&map, &[sample(1.5, 0.5, 0), sample(3.5, 0.5, millis)]);
    assert_eq!(crossing(60_000), Some((1, MoveFault::ThroughWall)));
    assert_eq!(crossing(200_000), None);
}

#[test]
fn a_player_who_was_walled_in_cannot_reach_a_sealed_room() {
    let state = judge(&drawn(&[".....###", ".....#.#"]), RULES, None, &[sample(0.5, 0.5, 0)]).state;
    let walled = drawn(&["#....###", ".....#.#"]);
    let arrive = |x| judge(&walled, RULES, state, &[sample(x, 1.5, 60_000)]).valid;
    assert_eq!((arrive(4.5), arrive(6.5)), (Some(true), Some(false)));
}
