//! FindPath's agent size, moves, nearest approach and smoothing.

use actorpool_game::{Grid, Path, PathQuery, Point, Search};
use actorpool_worker::Job;
use fastrand::Rng;

use crate::support::{
    assert_refused,
    cases::{Case, assert_close},
    find_path, fresh_path,
    host::Meter,
    maps, prepared, query, reference, rows,
};

fn places(path: &Path) -> Vec<reference::Place> {
    path.waypoints.iter().copied().map(reference::place).collect()
}

#[test]
fn every_agent_takes_a_cheapest_path_to_the_goal_or_the_nearest_cell() {
    let (rng, search, job) = (&mut Rng::with_seed(1), &mut Search::default(), Job::unlimited());
    let (mut arrivals, mut approaches) = (0, 0);
    for _ in 0..300 {
        let case = Case::random(rng);
        let start = maps::point(&case.grid, rng);
        let lengths = case.lengths(&[start], true);
        for _ in 0..20 {
            let goal = maps::point(&case.grid, rng);
            let query = PathQuery { nearest_approach: rng.bool(), ..case.query(start, goal) };
            let path = find_path(&case.map, query, search, &job).unwrap();

            let to = reference::place(goal);
            let is_reached = lengths.contains_key(&to);
            assert_eq!(path.reached, Some(is_reached));
            let nearest = (lengths.iter())
                .min_by_key(|&(&(x, y), _)| ((x - to.0).pow(2) + (y - to.1).pow(2), y, x))
                .filter(|_| is_reached || query.nearest_approach);
            let Some((&(x, y), &length)) = nearest else {
                assert_eq!((path.length, path.waypoints), (0.0, Vec::new()));
                continue;
            };
            if case.moves == 4 {
                assert!(path.waypoints.is_sorted_by(|a, b| a.x == b.x || a.y == b.y));
            }
            let walk = case.query(start, Point { x: x as u32, y: y as u32 });
            let walked =
                movingai::replay(&case.eroded, &walk, &Path { reached: Some(true), ..path });
            assert_close(walked.unwrap(), length, 1e-9);
            *(if is_reached { &mut arrivals } else { &mut approaches }) += 1;
        }
    }
    assert!(arrivals > 1000 && approaches > 200, "{arrivals} and {approaches}");
}

/// Slides the agent's square along a line in small steps, and returns what the line costs.
fn slide(case: &Case, from: reference::Place, to: reference::Place) -> f64 {
    let (dx, dy) = (f64::from(to.0 - from.0), f64::from(to.1 - from.1));
    let steps = dx.abs().max(dy.abs());
    let at =
        |step: f64| (f64::from(from.0) + dx * step / steps, f64::from(from.1) + dy * step / steps);
    for sixteenths in 0..=16 * steps as u32 {
        let (x, y) = at(f64::from(sixteenths) / 16.0);
        let covered = |edge: f64| edge.floor() as i32..edge.ceil() as i32 + case.agent_size as i32;
        for place in covered(x).flat_map(|x| covered(y).map(move |y| (x, y))) {
            assert!(reference::cost(&case.grid, place) > 0, "{from:?} to {to:?} hits {place:?}");
        }
    }
    // A line that passes midway between two cells enters the one farther from its start.
    let entered = (1..=steps as u32).map(|step| at(f64::from(step) + 1e-6));
    let costs =
        entered.map(|(x, y)| reference::cost(&case.grid, (x.round() as i32, y.round() as i32)));
    dx.hypot(dy) * costs.sum::<u64>() as f64 / steps
}

#[test]
fn a_smoothed_path_touches_no_wall_and_costs_no_more() {
    let (rng, search, job) = (&mut Rng::with_seed(2), &mut Search::default(), Job::unlimited());
    let mut shortened = 0;
    for _ in 0..200 {
        let case = Case::random(rng);
        for _ in 0..10 {
            let query = case.query(maps::point(&case.grid, rng), maps::point(&case.grid, rng));
            let [plain, smooth] = [false, true].map(|smooth| {
                let query = PathQuery { smooth, nearest_approach: true, ..query };
                find_path(&case.map, query, search, &job).unwrap()
            });
            let outline = |path: &Path| {
                (path.reached, path.waypoints.first().copied(), path.waypoints.last().copied())
            };
            assert_eq!(outline(&smooth), outline(&plain));
            let slid = places(&smooth).windows(2).map(|leg| slide(&case, leg[0], leg[1])).sum();
            assert_close(smooth.length, slid, 1e-9);
            assert!(smooth.length <= plain.length);
            shortened += usize::from(smooth.length < 0.999 * plain.length);
        }
    }
    assert!(shortened > 400, "{shortened}");
}

#[test]
fn smoothing_crosses_open_ground_but_not_a_swamp() {
    let smooth = PathQuery { smooth: true, ..query((0, 0), (4, 3)) };
    let open = fresh_path(&prepared(&rows(&["....."; 4])), smooth).unwrap();
    assert_eq!((open.length, places(&open)), (5.0, vec![(0, 0), (4, 3)]));

    let swamp = prepared(&rows(&[".....", "9999.", "9999.", "9999."]));
    assert_eq!(places(&fresh_path(&swamp, smooth).unwrap()), [(0, 0), (3, 0), (4, 1), (4, 3)]);
}

#[test]
fn a_map_keeps_the_latest_agent_sizes_and_answers_for_all() {
    let map = prepared(&Grid { skip_path_index: true, ..maps::grid(200, 200, |_, _| 1) });
    let reserved_for = |agent_size| {
        let (meter, query) = (Meter::default(), PathQuery { agent_size, ..query((0, 0), (9, 0)) });
        assert_eq!(
            find_path(&map, query, &mut Search::default(), &meter.job()).unwrap().length,
            9.0
        );
        meter.reserved.get()
    };
    assert!((2..=32).all(|size| reserved_for(size) > 0));
    assert!((28..=32).all(|size| reserved_for(size) == 0));
    assert!(reserved_for(27) > 0 && reserved_for(27) == 0);
    assert!(reserved_for(32) == 0 && reserved_for(28) > 0);
}

#[test]
fn an_unknown_agent_is_refused() {
    let (map, valid) = (prepared(&rows(&[".."])), query((0, 0), (1, 0)));
    for (query, message) in [
        (PathQuery { agent_size: 33, ..valid }, "agent_size is 33; it must be from 1 to 32"),
        (PathQuery { moves: 6, ..valid }, "moves is 6; it must be 4 or 8"),
    ] {
        assert_refused(fresh_path(&map, query), message);
    }
}
