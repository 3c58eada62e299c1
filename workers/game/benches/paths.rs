//! Times FindPath against the A* of the `pathfinding` crate on one thread, and checks every path.
//!
//! `MOVINGAI_DIR=<folder> cargo bench -p actorpool-game --bench paths` runs the Moving AI maps.
//! Without the variable it runs generated ones. An argument keeps the maps whose names contain it.

#[path = "../tests/game/maps.rs"]
mod maps;
#[path = "../tests/game/reference.rs"]
mod reference;

use std::{
    env,
    hint::black_box,
    time::{Duration, Instant},
};

use actorpool_game::{FindPath, Grid, Map, Path, PathQuery, Search};
use actorpool_worker::{Context, Error, Host, Job, Scratch, Worker};
use fastrand::Rng;
use movingai::Scenario;
use reference::{DIAGONAL, STRAIGHT};

const TARGET: f64 = 70.0;
const WEIGHTED_TARGET: f64 = 5.0;
/// A* is slow, so both sides of the ratio are timed on every 20th query.
const SAMPLE: usize = 20;
/// So small that a query is mostly fixed costs. The target does not cover it.
const TINY_MAP: &str = "arena";

struct Workload {
    name: String,
    grid: Grid,
    queries: Vec<PathQuery>,
    /// The published lengths, if any.
    scenarios: Vec<Scenario>,
}

fn main() {
    let uniform = if env::var_os(movingai::DIR_VARIABLE).is_some() {
        published()
    } else {
        println!("{} is not set, so these are generated maps.\n", movingai::DIR_VARIABLE);
        generated()
    };
    println!("Times are in µs. `all` is FindPath on every query, the rest on every {SAMPLE}th.");
    println!(
        "{:<16}{:>9}{:>9}{:>9}{:>10}{:>10}{:>10}{:>8}",
        "map", "prepare", "KiB", "queries", "all", "FindPath", "A*", "ratio"
    );
    let (mut uniform, weighted) = (measure_all(uniform), measure_all(weighted()));

    println!();
    summarize("uniform maps", &uniform, TARGET);
    if uniform.extract_if(.., |(name, _)| name == TINY_MAP).count() > 0 {
        summarize(&format!("uniform maps without {TINY_MAP}"), &uniform, TARGET);
    }
    summarize("weighted maps", &weighted, WEIGHTED_TARGET);
}

fn published() -> Vec<Workload> {
    let workload = |movingai::Benchmark { name, grid, scenarios }| {
        let queries = scenarios.iter().map(|scenario| scenario.query).collect();
        Workload { name, grid, queries, scenarios }
    };
    movingai::load().into_iter().map(workload).collect()
}

fn generated() -> Vec<Workload> {
    let rng = &mut Rng::with_seed(1);
    vec![
        with_queries("rooms-12", maps::rooms(512, 12, rng), rng),
        with_queries("rooms-40", maps::rooms(512, 40, rng), rng),
        with_queries("maze-2", maps::maze(512, 2, rng), rng),
        with_queries("maze-16", maps::maze(512, 16, rng), rng),
        with_queries("random-2%", maps::random(512, 512, 0.02, rng), rng),
        with_queries("random-25%", maps::random(512, 512, 0.25, rng), rng),
        with_queries("caves-24", maps::caves(512, 24, rng), rng),
        with_queries("caves-96", maps::caves(1024, 96, rng), rng),
    ]
}

fn weighted() -> Vec<Workload> {
    let rng = &mut Rng::with_seed(2);
    vec![
        with_queries("weighted-hills", maps::with_hills(&maps::caves(256, 24, rng), 16, rng), rng),
        with_queries("weighted-noise", maps::grid(256, 256, |_, _| rng.u8(0..=9)), rng),
    ]
}

/// Adds random queries whose goals can be reached, since A* would flood the map on the others.
fn with_queries(name: &str, grid: Grid, rng: &mut Rng) -> Workload {
    let map = Map::prepare(grid.clone(), &Job::unlimited()).unwrap();
    let queries = std::iter::repeat_with(|| (maps::point(&grid, rng), maps::point(&grid, rng)))
        .filter(|&(start, goal)| map.connected(start, goal))
        .map(|(start, goal)| PathQuery { start: Some(start), goal: Some(goal) })
        .take(1000)
        .collect();
    Workload { name: name.into(), grid, queries, scenarios: Vec::new() }
}

fn measure_all(mut workloads: Vec<Workload>) -> Vec<(String, f64)> {
    let filter = env::args().skip(1).find(|argument| !argument.starts_with('-'));
    workloads.retain(|workload| workload.name.contains(filter.as_deref().unwrap_or_default()));
    workloads.iter().map(|workload| (workload.name.clone(), measure(workload))).collect()
}

/// Prints a row, and returns how many times faster FindPath is.
fn measure(Workload { name, grid, queries, scenarios }: &Workload) -> f64 {
    let job = Job::new(&Clock);
    let (map, preparing) = timed(grid.clone(), |grid| Map::prepare(grid, &job).unwrap());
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

    let least = grid.cells.iter().copied().filter(|&cost| cost > 0).min().unwrap();
    let mut baseline = f64::MAX;
    for _ in 0..2 {
        let mut times = Vec::new();
        for (query, length) in queries.iter().zip(&lengths).step_by(SAMPLE) {
            let (expected, time) = timed(query, |query| a_star(grid, least.into(), query));
            assert!(
                (length - expected).abs() < 1e-5,
                "{name}: {length}, not {expected}: {query:?}"
            );
            times.push(time);
        }
        baseline = baseline.min(mean_micros(times.iter()));
    }

    let ratio = baseline / sampled;
    println!(
        "{name:<16}{:>9}{:>9}{:>9}{all:>10.2}{sampled:>10.2}{baseline:>10.1}{ratio:>8.1}",
        preparing.as_micros(),
        map.size() / 1024,
        queries.len()
    );
    ratio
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

fn summarize(maps: &str, ratios: &[(String, f64)], target: f64) {
    if !ratios.is_empty() {
        let count = ratios.len();
        let mean = (ratios.iter().map(|(_, ratio)| ratio.ln()).sum::<f64>() / count as f64).exp();
        let verdict = if mean >= target { "met" } else { "MISSED" };
        println!("Geometric mean of {count} {maps}: {mean:.1}x (target {target}x: {verdict})");
    }
}

fn timed<I, O>(input: I, work: impl FnOnce(I) -> O) -> (O, Duration) {
    let start = Instant::now();
    (black_box(work(black_box(input))), start.elapsed())
}

fn mean_micros<'a>(times: impl ExactSizeIterator<Item = &'a Duration>) -> f64 {
    let count = times.len();
    times.sum::<Duration>().as_secs_f64() * 1e6 / count as f64
}

/// Makes a checkpoint cost what it does in the server: one reading of the clock.
struct Clock;

impl Host for Clock {
    fn checkpoint(&self) -> Result<(), Error> {
        black_box(Instant::now());
        Ok(())
    }
}
