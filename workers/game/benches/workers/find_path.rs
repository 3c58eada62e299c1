//! Times FindPath against A* from the `pathfinding` crate.

use std::hint::black_box;

use actorpool_game::{FindPath, Grid, GridEdits, Map, Path, PathQuery, Search};
use actorpool_worker::{Context, Scratch, Worker};

use crate::{
    reference::{self, DIAGONAL, STRAIGHT},
    report,
    timing::{job, mean_micros, timed},
    workloads::{Baseline, Workload},
};

/// A* is slow, so both sides of the ratio are timed on every 20th query.
const SAMPLE: usize = 20;

/// How a map came to be. Only a shared one has a path index.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Origin {
    Shared,
    Patched,
}

pub(crate) fn table(workloads: &[Workload], origin: Origin, target: f64) {
    let columns = "  prepare      KiB  queries       all  FindPath        A*   ratio";
    println!("{:<20}{columns}", "map (times in µs)");
    let ratios: Vec<_> =
        workloads.iter().map(|each| (&*each.name, measure(each, origin))).collect();
    report::print_mean_of_maps(&ratios, target);
}

/// Prints a row, and returns how many times faster FindPath is. `all` is FindPath on every query.
fn measure(workload: &Workload, origin: Origin) -> f64 {
    let Workload { name, grid, agent_size, queries, scenarios, baseline } = workload;
    let job = job();
    let is_patched = origin == Origin::Patched;
    let shared = Grid { skip_path_index: is_patched, ..grid.clone() };
    let (mut map, mut preparing) = timed(shared, |grid| Map::prepare(grid, &job).unwrap());
    if is_patched {
        // With no edits the published lengths still hold.
        (map, preparing) = timed(GridEdits::default(), |edits| map.patch(edits, &job).unwrap());
    }
    // The baseline gets the agent's clearance for free.
    let grid = &reference::eroded(grid, *agent_size);
    let mut search = Search::default();
    let mut find_path = |query: PathQuery| -> Path {
        search.reset();
        FindPath.run(query, &map, &mut search, &job).unwrap()
    };

    let lengths: Vec<_> = (queries.iter())
        .map(|query| movingai::replay(grid, query, &find_path(*query)).unwrap())
        .collect();
    for (scenario, &length) in scenarios.iter().zip(&lengths) {
        assert!(scenario.is_optimal(length), "{name}: {length} for {scenario:?}");
    }

    // The sample is timed inside passes over all queries. Repeating it alone would let the branch
    // predictor learn it by heart.
    let (mut all, mut sampled) = (f64::MAX, f64::MAX);
    for _ in 0..2 {
        let times: Vec<_> = queries
            .iter()
            .map(|&query| timed(query, |query| drop(black_box(find_path(query)))).1)
            .collect();
        all = all.min(mean_micros(times.iter()));
        sampled = sampled.min(mean_micros(times.iter().step_by(SAMPLE)));
    }

    let Baseline { lengths: expected, micros: baseline } =
        baseline.get_or_init(|| time_a_star(grid, queries));
    for ((query, length), expected) in queries.iter().zip(&lengths).step_by(SAMPLE).zip(expected) {
        assert!((length - expected).abs() < 1e-5, "{name}: {length}, not {expected}: {query:?}");
    }

    let ratio = baseline / sampled;
    println!(
        "{name:<20}{:>9}{:>9}{:>9}{all:>10.2}{sampled:>10.2}{baseline:>10.1}{ratio:>8.1}",
        preparing.as_micros(),
        map.size() / 1024,
        queries.len()
    );
    ratio
}

fn time_a_star(grid: &Grid, queries: &[PathQuery]) -> Baseline {
    let least = grid.cells.iter().copied().filter(|&cost| cost > 0).min().unwrap();
    let [first, second] = [(); 2].map(|()| {
        let time = |query| timed(query, |query| a_star(grid, least.into(), query));
        let (lengths, times): (_, Vec<_>) = queries.iter().step_by(SAMPLE).map(time).unzip();
        Baseline { lengths, micros: mean_micros(times.iter()) }
    });
    if first.micros < second.micros { first } else { second }
}

fn a_star(grid: &Grid, least: u64, query: &PathQuery) -> f64 {
    let [start, goal] = [query.start, query.goal].map(|end| reference::place(end.unwrap()));
    let octile = |&(x, y): &reference::Place| {
        let (across, down) = (u64::from(x.abs_diff(goal.0)), u64::from(y.abs_diff(goal.1)));
        least * (across.max(down) * STRAIGHT + across.min(down) * (DIAGONAL - STRAIGHT))
    };
    let successors = |&place: &_| reference::successors(grid, place);
    let found = pathfinding::prelude::astar(&start, successors, octile, |&place| place == goal);
    found.expect("every query has a path").1 as f64 / STRAIGHT as f64
}
