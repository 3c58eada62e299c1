//! Runs actorpool and tonic with rayon side by side, as separate processes on loopback.
//!
//! `cargo bench --bench service -- [WORKLOAD...]` runs some of the workloads, and `ROUNDS` sets how
//! many rounds each gets. It reads `/proc`, and so needs Linux.

mod actors;
mod client;
mod entrances;
mod game;
mod json;
mod land;
mod latency;
mod load;
mod overhead;
mod overload;
mod process;
mod report;
mod spread;
mod through_client;

use futures_util::{FutureExt, future::LocalBoxFuture};

use self::report::Bench;

type Workload = fn(&mut Bench) -> LocalBoxFuture<'_, ()>;

const WORKLOADS: &[(&str, Workload)] = &[
    ("dispatch", |bench| overhead::dispatch(bench).boxed_local()),
    ("fork-join", |bench| overhead::fork_join(bench).boxed_local()),
    ("round-trip", |bench| overhead::round_trip(bench).boxed_local()),
    ("scaling", |bench| spread::scaling(bench).boxed_local()),
    ("uneven", |bench| spread::uneven(bench).boxed_local()),
    ("beside-batches", |bench| latency::beside_batches(bench).boxed_local()),
    ("beside-long-jobs", |bench| latency::beside_long_jobs(bench).boxed_local()),
    ("ticks", |bench| overload::ticks(bench).boxed_local()),
    ("scattered-ticks", |bench| overload::scattered_ticks(bench).boxed_local()),
    ("real-ticks", |bench| overload::real_ticks(bench).boxed_local()),
    ("overload", |bench| overload::three_times_capacity(bench).boxed_local()),
    ("mixed", |bench| overload::mixed_costs(bench).boxed_local()),
    ("flood", |bench| overload::flood(bench).boxed_local()),
    ("idle", |bench| overhead::idle(bench).boxed_local()),
    ("client", |bench| through_client::run(bench).boxed_local()),
    ("ask", |bench| actors::ask(bench).boxed_local()),
    ("actor-scaling", |bench| actors::scaling(bench).boxed_local()),
    ("tell-chain", |bench| actors::chain(bench).boxed_local()),
    ("idle-actors", |bench| actors::idle(bench).boxed_local()),
    ("json", |bench| json::cost_per_item(bench).boxed_local()),
    ("connections", |bench| overhead::connections(bench).boxed_local()),
    ("entrances", |bench| entrances::compare(bench).boxed_local()),
    ("tracing", |bench| entrances::tracing(bench).boxed_local()),
    ("served-paths", |bench| entrances::paths_on_real_maps(bench).boxed_local()),
    ("largest-map", |bench| entrances::largest_map(bench).boxed_local()),
    ("game", |bench| game::play(bench).boxed_local()),
];

fn variable<T: std::str::FromStr>(name: &str, default: &str) -> T {
    let value = std::env::var(name).unwrap_or_else(|_| default.into());
    value.parse().unwrap_or_else(|_| panic!("{name} cannot be {value:?}"))
}

#[tokio::main(flavor = "current_thread")]
async fn main() {
    let chosen: Vec<_> = std::env::args().skip(1).filter(|name| !name.starts_with('-')).collect();
    let names: Vec<_> = WORKLOADS.iter().map(|(name, _)| *name).collect();
    assert!(chosen.iter().all(|name| names.contains(&&**name)), "the workloads are {names:?}");

    let mut bench = Bench {
        rounds: variable("ROUNDS", "5"),
        cores: std::thread::available_parallelism().unwrap().get(),
        missed: 0,
    };
    bench.print_heading();
    for (name, workload) in WORKLOADS {
        if chosen.is_empty() || chosen.iter().any(|chosen| chosen == name) {
            workload(&mut bench).await;
        }
    }
    println!("\ntargets missed: {}", bench.missed);
}
