//! Times FlowField against Dijkstra's algorithm from the `pathfinding` crate.

use std::time::Duration;

use actorpool_game::{Flood, FlowField, FlowQuery, Grid, Map};
use actorpool_worker::{Context, Scratch, Worker};
use pathfinding::prelude::dijkstra_all;

use crate::{
    reference::{self, Place, STRAIGHT},
    report,
    timing::{job, timed},
    workloads::{UNIFORM, WEIGHTED, Workload},
};

const TARGET: f64 = 5.0;

pub(crate) fn table(limit: Option<u32>) {
    println!("{:<20}    cells FlowField  dijkstra   ratio", "map (times in µs)");
    let workloads = UNIFORM.iter().chain(&*WEIGHTED);
    let ratios: Vec<_> = workloads.map(|each| (&*each.name, measure(each, limit))).collect();
    report::print_mean_of_maps(&ratios, TARGET);
}

/// Prints a row, and returns how many times faster FlowField is.
fn measure(Workload { name, grid, queries, .. }: &Workload, limit: Option<u32>) -> f64 {
    let job = job();
    let map = Map::prepare(Grid { skip_path_index: true, ..grid.clone() }, &job).unwrap();
    let mut flood = Flood::default();
    let (mut ours, mut baseline, mut cells) = (Duration::ZERO, Duration::ZERO, 0);
    let fields = if limit.is_some() { 100 } else { 3 };
    for goal in queries.iter().rev().take(fields).map(|query| query.goal.unwrap()) {
        let max_cost = limit.map(f64::from);
        let query = FlowQuery { goals: vec![goal], max_cost, ..FlowQuery::default() };
        flood.reset();
        let (flow, time) =
            timed(query, |query| FlowField.run(query, &map, &mut flood, &job).unwrap());
        ours += time;

        let goal = reference::place(goal);
        let steps = |&to: &Place| reference::predecessors(grid, to);
        let (count, total) = if let Some(limit) = limit {
            // `dijkstra_all` has no limit, so the crate's lazy form of it stands in.
            let (reached, time) = timed(goal, |goal| {
                let reach = pathfinding::prelude::dijkstra_reach(&goal, steps);
                reach
                    .take_while(|cell| cell.total_cost <= u64::from(limit) * STRAIGHT)
                    .collect::<Vec<_>>()
            });
            baseline += time;
            (reached.len(), reached.iter().map(|cell| cell.total_cost as f64).sum::<f64>())
        } else {
            let (reached, time) = timed(goal, |goal| dijkstra_all(&goal, steps));
            baseline += time;
            (reached.len() + 1, reached.values().map(|&(_, cost)| cost as f64).sum())
        };
        let found: f64 = flow.costs.iter().map(|&cost| f64::from(cost) * STRAIGHT as f64).sum();
        assert!(flow.costs.len() == count && (found - total).abs() <= 1e-6 * total, "{name}");
        cells += count;
    }
    let [ours, baseline] = [ours, baseline].map(|time| time.as_secs_f64() * 1e6 / fields as f64);
    let ratio = baseline / ours;
    println!("{name:<20}{:>9}{ours:>10.1}{baseline:>10.1}{ratio:>8.1}", cells / fields);
    ratio
}
