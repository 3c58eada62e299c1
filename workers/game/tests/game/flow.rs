use std::{collections::BTreeMap, f64::consts::SQRT_2};

use actorpool_game::{CellRun, Flood, Flow, FlowField, FlowQuery, Grid, Map, Point};
use actorpool_worker::{Error, Job, Scratch, Worker};
use fastrand::Rng;

use crate::support::{
    assert_refused,
    cases::{Case, assert_close},
    fresh_path,
    host::Meter,
    maps, prepared,
    reference::{self, Place},
    rows,
};

const STEPS: [Place; 8] = [(1, 0), (1, 1), (0, 1), (-1, 1), (-1, 0), (-1, -1), (0, -1), (1, -1)];
const AT_GOAL: u8 = 8;
const FLOAT_TOLERANCE: f64 = 1e-6;

fn flow(map: &Map, query: FlowQuery, flood: &mut Flood, job: &Job) -> Result<Flow, Error> {
    flood.reset();
    FlowField.run(query, map, flood, job)
}

fn fresh_flow(map: &Map, query: FlowQuery) -> Result<Flow, Error> {
    flow(map, query, &mut Flood::default(), &Job::unlimited())
}

fn towards(x: u32, y: u32, max_cost: Option<f64>) -> FlowQuery {
    FlowQuery { goals: vec![Point { x, y }], max_cost, ..FlowQuery::default() }
}

fn by_place(flow: &Flow) -> BTreeMap<Place, (f64, u8)> {
    assert!(flow.runs.is_sorted_by(|a, b| (a.y, a.x + a.length) < (b.y, b.x)));
    let places: Vec<_> = (flow.runs.iter())
        .flat_map(|run| (run.x..run.x + run.length).map(|x| (x as i32, run.y as i32)))
        .collect();
    assert_eq!([flow.costs.len(), flow.directions.len()], [places.len(); 2]);
    let cells = flow.costs.iter().zip(&flow.directions).map(|(&cost, &step)| (cost.into(), step));
    places.into_iter().zip(cells).collect()
}

#[test]
fn every_cell_in_range_has_its_least_cost_and_a_step_that_achieves_it() {
    let (rng, flood) = (&mut Rng::with_seed(1), &mut Flood::default());
    for _ in 0..200 {
        let case @ Case { agent_size, moves, .. } = Case::random(rng);
        let goals: Vec<_> = (0..rng.u8(1..6)).map(|_| maps::point(&case.grid, rng)).collect();
        let (outward, max_cost) = (rng.bool(), rng.bool().then(|| rng.f64() * 100.0));
        let mut expected = case.lengths(&goals, outward);
        expected.retain(|_, length| max_cost.is_none_or(|limit| *length <= limit));

        let query = FlowQuery { goals, max_cost, agent_size, moves, outward };
        let field = by_place(&flow(&case.map, query, flood, &Job::unlimited()).unwrap());
        assert!(field.keys().eq(expected.keys()));
        for (&at, &(cost, direction)) in &field {
            assert_close(cost, expected[&at], FLOAT_TOLERANCE);
            assert_eq!(direction == AT_GOAL, cost == 0.0);
            let Some(&(dx, dy)) = STEPS.get(usize::from(direction)) else { continue };
            let next = (at.0 + dx, at.1 + dy);
            assert!(reference::successors(&case.eroded, at).any(|(legal, _)| legal == next));
            assert!(moves == 8 || dx * dy == 0);
            let entered = reference::cost(&case.grid, if outward { at } else { next }) as f64;
            let step = entered * if dx * dy == 0 { 1.0 } else { SQRT_2 };
            assert_close(expected[&next] + step, expected[&at], 1e-9);
        }
    }
}

#[test]
fn the_length_of_a_path_is_the_cost_of_its_start_and_the_least_limit_that_holds_it() {
    let (rng, mut compared) = (&mut Rng::with_seed(2), 0);
    while compared < 100 {
        let case @ Case { agent_size, moves, .. } = Case::random(rng);
        let (start, goal) = (maps::point(&case.grid, rng), maps::point(&case.grid, rng));
        let length = fresh_path(&case.map, case.query(start, goal)).unwrap().length;
        let cost_within = |limit| {
            let query = FlowQuery { agent_size, moves, ..towards(goal.x, goal.y, Some(limit)) };
            let field = by_place(&fresh_flow(&case.map, query).unwrap());
            field.get(&reference::place(start)).map(|&(cost, _)| cost)
        };
        if length > 0.0 {
            assert_close(cost_within(length).unwrap(), length, FLOAT_TOLERANCE);
            assert_eq!(cost_within(length - 1e-6), None);
            compared += 1;
        }
    }
}

#[test]
fn work_and_output_follow_the_area_in_range() {
    let map = prepared(&Grid { skip_path_index: true, ..maps::grid(2048, 2048, |_, _| 1) });
    let mut query = towards(0, 0, Some(1.0));
    query.goals.push(Point { x: 2047, y: 2047 });
    let meter = Meter::with_budget(64 << 10);
    let runs = flow(&map, query, &mut Flood::default(), &meter.job()).unwrap().runs;
    let expected = [(0, 0, 2), (0, 1, 1), (2047, 2046, 1), (2046, 2047, 2)];
    assert_eq!(runs, expected.map(|(x, y, length)| CellRun { x, y, length }));
    assert_eq!(meter.checkpoints.get(), 0);

    let meter = Meter::with_budget(4 << 20);
    let whole = flow(&map, towards(0, 0, None), &mut Flood::default(), &meter.job());
    assert_eq!(whole, Err(Error::stopped()));
}

#[test]
fn a_stopped_field_leaves_no_trace() {
    let map = prepared(&maps::grid(90, 70, |x, y| 1 + (x * y % 5) as u8));
    let (flood, whole) = (&mut Flood::default(), Meter::default());
    flow(&map, towards(3, 3, None), flood, &whole.job()).unwrap();
    assert!(whole.checkpoints.get() >= 3);
    let next = towards(60, 50, Some(70.0));
    for checkpoint in 1..=whole.checkpoints.get() {
        let stopped = flow(&map, towards(3, 3, None), flood, &Meter::stopping_at(checkpoint).job());
        assert_eq!(stopped, Err(Error::stopped()));
        assert_eq!(
            flow(&map, next.clone(), flood, &Job::unlimited()),
            fresh_flow(&map, next.clone())
        );
    }
}

#[test]
fn a_bad_query_is_refused_with_the_field_and_the_cause() {
    let map = prepared(&rows(&["...", "..."]));
    let crowd = vec![Point::default(); FlowField::MAX_GOALS + 1];
    for (query, message) in [
        (FlowQuery::default(), "goals has 0 points; give from 1 to 1000000"),
        (FlowQuery { goals: crowd, ..FlowQuery::default() }, "goals has 1000001 points"),
        (towards(0, 2, None), "goals[0] (0, 2) is off the map; the map is 3 x 2"),
        (towards(0, 0, Some(-1.0)), "max_cost is -1"),
        (towards(0, 0, Some(f64::NAN)), "max_cost is NaN"),
        (towards(0, 0, Some(f64::INFINITY)), "max_cost is inf"),
        (FlowQuery { moves: 5, ..towards(0, 0, None) }, "moves is 5"),
    ] {
        assert_refused(fresh_flow(&map, query), message);
    }
}
