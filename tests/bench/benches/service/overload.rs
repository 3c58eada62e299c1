//! What callers get when there is more work than time.

use std::time::{Duration, Instant};

use actorpool_diagnostics::ProbeRequest;
use tonic::Code;

use crate::{
    client::{Client, spin},
    load::{OpenLoop, Sample, closed_loop},
    process::Server,
    report::{Bench, Target},
};

const ROUND: Duration = Duration::from_secs(2);
const DEADLINE: Duration = Duration::from_millis(50);
const JOB_MICROS: u64 = 1000;

/// The jobs a second that a closed loop gets.
async fn capacity(server: &Server, cores: usize) -> f64 {
    let (client, start) = (Client::connect(server).await, Instant::now());
    let jobs = closed_loop(&client, 8 * cores, ROUND / 4, spin(JOB_MICROS)).await;
    jobs as f64 / start.elapsed().as_secs_f64()
}

fn count(samples: &[Sample], matches: impl Fn(&Sample) -> bool) -> f64 {
    samples.iter().filter(|sample| matches(sample)).count() as f64
}

fn on_time(samples: &[Sample], deadline: Duration) -> f64 {
    count(samples, |sample| sample.outcome.is_ok() && sample.latency <= deadline)
}

pub(crate) async fn three_times_capacity(bench: &mut Bench) {
    let cores = bench.cores;
    let [rate, share, refused] = bench
        .compare(async |_, server| {
            let capacity = capacity(server, cores).await;
            let load =
                OpenLoop { per_second: 3.0 * capacity, time: ROUND, timeout: Some(DEADLINE) };
            let (client, start) = (Client::connect(server).await, Instant::now());
            let samples = load.run(&client, |_| spin(JOB_MICROS)).await;
            let on_time = on_time(&samples, DEADLINE);
            let rate = on_time / start.elapsed().as_secs_f64();
            let refused = count(&samples, |sample| {
                sample.outcome == Err(Code::ResourceExhausted) && sample.latency.as_millis() < 5
            });
            [rate, rate / capacity * 100.0, refused / (samples.len() as f64 - on_time) * 100.0]
        })
        .await;
    bench.times_more("1 ms jobs, 50 ms deadline, 3× capacity: on time per second", rate, 3.0);
    bench.absolute("  % of capacity", share, Target::AtLeast(90.0));
    bench.absolute("  % of the rest refused within 5 ms", refused, Target::AtLeast(90.0));
}

pub(crate) async fn mixed_costs(bench: &mut Bench) {
    let (cores, deadline) = (bench.cores, Duration::from_millis(200));
    // Even over the logarithm, from 10 µs to 10 ms.
    let job = |random: &mut fastrand::Rng| spin((10.0 * 1000_f64.powf(random.f64())) as u64);
    let mean_micros = (10_000.0 - 10.0) / 1000_f64.ln();
    let [lost] = bench
        .compare_at(100, async |_, server| {
            let per_second = 0.6 * capacity(server, cores).await * JOB_MICROS as f64 / mean_micros;
            let load = OpenLoop { per_second, time: ROUND, timeout: Some(deadline) };
            let samples = load.run(&Client::connect(server).await, job).await;
            [samples.len() as f64 - on_time(&samples, deadline)]
        })
        .await;
    bench.absolute(
        "10 µs to 10 ms jobs at 60% load: refused or late, worst round",
        lost,
        Target::AtMost(0.0),
    );
}

pub(crate) async fn flood(bench: &mut Bench) {
    let cores = bench.cores;
    let job = |_: &mut fastrand::Rng| -> ProbeRequest { spin(JOB_MICROS) };
    for (kind, timeout) in [("50 ms deadlines", Some(DEADLINE)), ("no deadlines", None)] {
        let [share] = bench
            .compare_at(1, async |_, server| {
                let capacity = capacity(server, cores).await;
                let flood = OpenLoop { per_second: 10.0 * capacity, time: ROUND, timeout };
                let modest =
                    OpenLoop { per_second: 0.1 * capacity, time: ROUND, timeout: Some(DEADLINE) };
                let (flooder, other) =
                    (Client::connect(server).await, Client::connect(server).await);
                let (mut flooding, samples) =
                    tokio::join!(flood.start(&flooder, job), modest.run(&other, job));
                flooding.shutdown().await;
                [on_time(&samples, DEADLINE) / samples.len() as f64 * 100.0]
            })
            .await;
        let label = format!("Beside a 10× flood with {kind}: % on time, worst round");
        bench.absolute(&label, share, Target::AtLeast(99.9));
    }
}
