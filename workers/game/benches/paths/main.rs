//! Times FindPath, FlowField and patches on one thread, beside the `pathfinding` crate, and checks
//! the results.
//!
//! `MOVINGAI_DIR=<folder> cargo bench -p actorpool-game --bench paths` runs the Moving AI maps.
//! Without the variable it runs generated ones. Arguments name the tables to run.

mod find_path;
mod flow;
#[path = "../../tests/game/maps.rs"]
mod maps;
mod patch;
#[path = "../../tests/game/reference.rs"]
mod reference;
mod timing;
mod workloads;

use std::env;

use workloads::{Workload, for_larger_agents, uniform, weighted};

/// So small that a query is mostly fixed costs. The targets do not cover it.
const TINY_MAP: &str = "arena";

fn main() {
    println!("Times are in µs.\n");
    let shared = |workload: &Workload| find_path::measure(workload, false);
    let patched = |workload: &Workload| find_path::measure(workload, true);
    table("uniform", find_path::COLUMNS, 400.0, uniform, shared);
    table("patched", find_path::COLUMNS, 70.0, uniform, patched);
    table("larger-agents", find_path::COLUMNS, 70.0, for_larger_agents, shared);
    table("weighted", find_path::COLUMNS, 5.0, weighted, shared);
    table("weighted-patched", find_path::COLUMNS, 5.0, weighted, patched);
    let every_map = || uniform().into_iter().chain(weighted()).collect();
    table("flow", flow::COLUMNS, 5.0, every_map, |workload| flow::measure(workload, None));
    table("range", flow::COLUMNS, 5.0, every_map, |workload| flow::measure(workload, Some(30)));
    if is_wanted("edits") {
        patch::measure_all();
    }
}

fn table(
    name: &str,
    columns: &str,
    target: f64,
    workloads: fn() -> Vec<Workload>,
    measure: impl Fn(&Workload) -> f64,
) {
    if is_wanted(name) {
        println!("{name:<20}{columns}");
        let ratios: Vec<_> = (workloads().iter())
            .map(|workload| (workload.name.starts_with(TINY_MAP), measure(workload)))
            .filter_map(|(is_tiny, ratio)| (!is_tiny).then_some(ratio))
            .collect();
        timing::summarize("maps", &ratios, target);
    }
}

fn is_wanted(table: &str) -> bool {
    let wanted: Vec<_> = env::args().skip(1).filter(|word| !word.starts_with('-')).collect();
    wanted.is_empty() || wanted.iter().any(|name| name == table)
}
