//! Times the game workers on one thread, beside their peers, and checks the results.
//!
//! `cargo bench -p actorpool-game --bench workers -- [TABLE...]` prints the named tables, or all of
//! them. With `MOVINGAI_DIR=<folder>` the Moving AI maps take the place of generated ones.

mod find_path;
mod flow;
mod loot;
#[path = "../../tests/game/support/maps.rs"]
mod maps;
#[path = "../../tests/game/support/meshes.rs"]
mod meshes;
mod patch;
mod raycast;
#[path = "../../tests/game/support/reference.rs"]
mod reference;
mod report;
mod sight;
mod terrain;
mod timing;
mod workloads;

use std::{env, process::ExitCode};

use find_path::Origin::{Patched, Shared};
use workloads::{UNIFORM, WEIGHTED};

const TABLES: [(&str, fn()); 13] = [
    ("uniform", || find_path::table(&UNIFORM, Shared, 400.0)),
    ("patched", || find_path::table(&UNIFORM, Patched, 70.0)),
    ("larger-agents", || find_path::table(&workloads::for_larger_agents(), Shared, 70.0)),
    ("weighted", || find_path::table(&WEIGHTED, Shared, 5.0)),
    ("weighted-patched", || find_path::table(&WEIGHTED, Patched, 5.0)),
    ("flow", || flow::table(None)),
    ("range", || flow::table(Some(30))),
    ("edits", patch::table),
    ("sight", sight::line_table),
    ("view", sight::view_table),
    ("raycast", raycast::table),
    ("terrain", terrain::table),
    ("loot", loot::table),
];

fn main() -> ExitCode {
    let names = TABLES.map(|(name, _)| name);
    let wanted: Vec<_> = env::args().skip(1).filter(|word| !word.starts_with('-')).collect();
    if let Some(unknown) = wanted.iter().find(|word| !names.contains(&word.as_str())) {
        eprintln!("There is no table {unknown:?}. Choose from: {}", names.join(", "));
        return ExitCode::FAILURE;
    }
    for (name, table) in TABLES {
        if wanted.is_empty() || wanted.iter().any(|word| word == name) {
            println!("== {name} ==");
            table();
            println!();
        }
    }
    ExitCode::SUCCESS
}
