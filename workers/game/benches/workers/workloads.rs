//! Maps with queries for paths.

use std::{
    env, iter,
    sync::{LazyLock, OnceLock},
};

use actorpool_game::{Grid, Map, PathQuery};
use actorpool_worker::{Context, Job};
use fastrand::Rng;
use movingai::Scenario;

use crate::{maps, reference};

pub(crate) struct Workload {
    pub(crate) name: String,
    pub(crate) grid: Grid,
    pub(crate) agent_size: u32,
    pub(crate) queries: Vec<PathQuery>,
    /// The published lengths, if any.
    pub(crate) scenarios: Vec<Scenario>,
    /// A* takes most of the time, so tables with the same workload share its figures.
    pub(crate) baseline: OnceLock<Baseline>,
}

/// What A* found for a sample of the queries, and its mean time.
pub(crate) struct Baseline {
    pub(crate) lengths: Vec<f64>,
    pub(crate) micros: f64,
}

pub(crate) static UNIFORM: LazyLock<Vec<Workload>> =
    LazyLock::new(|| published().unwrap_or_else(generated));
pub(crate) static WEIGHTED: LazyLock<Vec<Workload>> = LazyLock::new(weighted);

/// The uniform maps for agents of two and three cells in turn. A map is left out if it breaks into
/// so many pockets that no path is longer than a room.
pub(crate) fn for_larger_agents() -> Vec<Workload> {
    let rng = &mut Rng::with_seed(3);
    let sized = UNIFORM.iter().zip([2, 3].into_iter().cycle());
    let span = |query: &PathQuery| query.start.unwrap().x.abs_diff(query.goal.unwrap().x);
    sized
        .map(|(Workload { name, grid, .. }, size)| {
            sized_queries(&format!("{name}/{size}"), grid.clone(), size, rng)
        })
        .filter(|workload| {
            workload.queries.iter().any(|query| span(query) > workload.grid.width / 4)
        })
        .collect()
}

/// The Moving AI maps, if their folder is given.
pub(crate) fn published() -> Option<Vec<Workload>> {
    let workload = |movingai::Benchmark { name, grid, scenarios }| {
        let queries = scenarios.iter().map(|scenario| scenario.query).collect();
        Workload { name, grid, agent_size: 1, queries, scenarios, baseline: OnceLock::new() }
    };
    env::var_os(movingai::DIR_VARIABLE)
        .map(|_| movingai::load().into_iter().map(workload).collect())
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
    let roads = maps::grid(256, 256, |x, y| if x % 37 == 0 || y % 29 == 0 { 1 } else { 3 });
    let ponds = maps::caves(256, 16, rng);
    let swamps = maps::grid(256, 256, |x, y| 5 - 4 * ponds.cells[(y * 256 + x) as usize]);
    vec![
        with_queries("hills", maps::with_hills(&maps::caves(256, 24, rng), 16, rng), rng),
        with_queries("noise", maps::grid(256, 256, |_, _| rng.u8(0..=9)), rng),
        with_queries("roads", roads, rng),
        with_queries("swamps", swamps, rng),
        with_queries("small-hills", maps::with_hills(&maps::random(48, 48, 0.1, rng), 8, rng), rng),
        with_queries("hilly-rooms", maps::with_hills(&maps::rooms(512, 20, rng), 40, rng), rng),
    ]
}

fn with_queries(name: &str, grid: Grid, rng: &mut Rng) -> Workload {
    sized_queries(name, grid, 1, rng)
}

/// Adds random queries whose goals can be reached, since A* would flood the map on the others.
fn sized_queries(name: &str, grid: Grid, agent_size: u32, rng: &mut Rng) -> Workload {
    let clearance = Grid { skip_path_index: true, ..reference::eroded(&grid, agent_size) };
    let map = Map::prepare(clearance, &Job::unlimited()).unwrap();
    let query = PathQuery { agent_size, ..PathQuery::default() };
    let queries = iter::repeat_with(|| (maps::point(&grid, rng), maps::point(&grid, rng)))
        .take(1_000_000)
        .filter(|&(start, goal)| map.connected(start, goal))
        .map(|(start, goal)| PathQuery { start: Some(start), goal: Some(goal), ..query })
        .take(if grid.cells.iter().any(|&cost| cost > 1) { 400 } else { 1000 })
        .collect();
    Workload {
        name: name.into(),
        grid,
        agent_size,
        queries,
        scenarios: Vec::new(),
        baseline: OnceLock::new(),
    }
}
