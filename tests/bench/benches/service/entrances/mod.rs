//! Every worker and actor through every entrance, beside calling it directly.
//!
//! `CASES` keeps the cases whose label contains it. The columns `ctl` and `Python` need the
//! programs that `ACTORPOOLCTL` and `PYTHON` name, the second with grpcio and protobuf.

mod case;
mod cases;
mod entrance;
mod json;
mod largest_map;
mod programs;
mod raw;
mod rig;
mod tracing;

use std::time::{Duration, Instant};

use actorpool::game::FindPath;

use self::{
    case::{Case, Shared, Subject},
    entrance::Entrance,
    rig::Rig,
};
pub(crate) use self::{largest_map::largest_map, tracing::tracing};
use crate::{report::Bench, variable};

const ROUND: Duration = Duration::from_millis(60);

/// Microseconds for each item. Not a number where an entrance does not lead to the case.
#[derive(Clone, Copy)]
struct Cost {
    server_cpu: f64,
    elapsed: f64,
}

struct Row {
    label: String,
    /// Without and with protobuf.
    direct: [f64; 2],
    costs: Vec<Cost>,
}

pub(crate) async fn compare(bench: &mut Bench) {
    let (rig, wanted) = (Rig::start().await, variable::<String>("CASES", ""));
    let mut rows = Vec::new();
    for case in cases::all().iter().filter(|case| case.label.contains(&wanted)) {
        rows.push(measure(bench, &rig, case, &Entrance::ALL).await);
    }
    print("Server CPU µs per item", &rows, &Entrance::ALL, |cost| cost.server_cpu);
    print("Elapsed µs per item", &rows, &Entrance::ALL, |cost| cost.elapsed);
}

pub(crate) async fn paths_on_real_maps(bench: &mut Bench) {
    if std::env::var_os(movingai::DIR_VARIABLE).is_none() {
        return println!("Set {} for FindPath on the Moving AI maps.", movingai::DIR_VARIABLE);
    }
    let (rig, mut rows, entrances) = (Rig::start().await, Vec::new(), [Entrance::ForkJoin]);
    for movingai::Benchmark { name, grid, scenarios } in movingai::load() {
        let (label, queries) = (format!("FindPath, {name}"), scenarios.iter().map(|it| it.query));
        let case = Case::of_worker(&label, &FindPath, &Shared::new(grid), queries);
        rows.push(measure(bench, &rig, &case, &entrances).await);
    }
    print("Server CPU µs per item", &rows, &entrances, |cost| cost.server_cpu);
    let logarithms = rows.iter().map(|row| (row.costs[0].server_cpu / row.direct[0]).ln());
    let mean = (logarithms.sum::<f64>() / rows.len() as f64).exp();
    println!("ForkJoin over direct, geometric mean: {mean:.2}×");
}

async fn measure(bench: &Bench, rig: &Rig, case: &Case, entrances: &[Entrance]) -> Row {
    let per_item = |time: Duration, items: usize| time.as_secs_f64() * 1e6 / items as f64;
    let mut direct = [f64::NAN; 2];
    if let Subject::Worker(worker) = &case.subject {
        let round = |run: &dyn Fn() -> Duration| {
            let (mut time, mut items) = (Duration::ZERO, 0);
            while time < ROUND {
                (time, items) = (time + run(), items + case.inputs.len());
            }
            per_item(time, items)
        };
        direct = bench.medians(async || [round(&worker.plain), round(&worker.coded)]).await;
    }

    let (served, mut costs) = (rig.serve(case).await, Vec::new());
    for &entrance in entrances {
        let Some((server, pass)) = entrance.open(rig, &served).await else {
            costs.push(Cost { server_cpu: f64::NAN, elapsed: f64::NAN });
            continue;
        };
        pass().await;
        let round = async || {
            let (start, before, mut items) = (Instant::now(), server.cpu_time(), 0);
            while start.elapsed() < ROUND {
                items += pass().await;
            }
            [server.cpu_time() - before, start.elapsed()].map(|time| per_item(time, items))
        };
        let [server_cpu, elapsed] = bench.medians(round).await;
        costs.push(Cost { server_cpu, elapsed });
    }
    Row { label: case.label.clone(), direct, costs }
}

fn print(title: &str, rows: &[Row], entrances: &[Entrance], figure: fn(&Cost) -> f64) {
    print!("\n{title:<30}{:>9}{:>9}", "direct", "+ prost");
    entrances.iter().for_each(|entrance| print!("{:>9}", entrance.heading()));
    for row in rows {
        print!("\n{:<30}", row.label);
        for value in row.direct.into_iter().chain(row.costs.iter().map(figure)) {
            print!("{:>9}", crate::report::figure(value));
        }
    }
    println!();
}
