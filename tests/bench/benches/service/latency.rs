//! How long a short job waits while the cores are full.

use std::time::{Duration, Instant};

use crate::{
    client::{Batch, Client, spin},
    load::{OpenLoop, closed_loop, latency_percentile},
    process::{Contender, Server},
    report::{Bench, Target},
};

const ROUND: Duration = Duration::from_secs(2);

async fn p99_of_short_jobs(client: &Client) -> f64 {
    let load = OpenLoop { per_second: 500.0, time: ROUND, timeout: None };
    latency_percentile(&load.run(client, |_| spin(20)).await, 99)
}

async fn second_caller(server: &Server, first: &Client, same: bool) -> Client {
    if same { first.clone() } else { Client::connect(server).await }
}

const CALLERS: [(&str, bool); 2] = [("the same caller", true), ("another caller", false)];

pub(crate) async fn beside_batches(bench: &mut Bench) {
    let batch = Batch::new(vec![spin(200); 1000]);
    let batches_per_second = async |client: &Client, time| {
        let (start, mut batches) = (Instant::now(), 0.0);
        while start.elapsed() < time {
            client.fork_join(&batch).await;
            batches += 1.0;
        }
        batches / start.elapsed().as_secs_f64()
    };
    for (caller, same) in CALLERS {
        let [p99, rate] = bench
            .compare(async |_, server| {
                let client = Client::connect(server).await;
                let other = second_caller(server, &client, same).await;
                client.fork_join(&batch).await;
                let alone = batches_per_second(&client, ROUND / 4).await;
                let (shared, p99) =
                    tokio::join!(batches_per_second(&client, ROUND), p99_of_short_jobs(&other));
                [p99, shared / alone * 100.0]
            })
            .await;
        bench.times_less(&format!("20 µs jobs beside batches from {caller}: p99 ms"), p99, 50.0);
        bench.absolute("  % of their rate that the batches keep", rate, Target::AtLeast(95.0));
    }
}

pub(crate) async fn beside_long_jobs(bench: &mut Bench) {
    let p99_beside = async |server: &Server, cores, same| {
        let client = Client::connect(server).await;
        let other = second_caller(server, &client, same).await;
        let long_jobs = closed_loop(&client, cores, ROUND, spin(100_000));
        tokio::join!(long_jobs, p99_of_short_jobs(&other)).1
    };
    let cores = bench.cores;
    for (caller, same) in CALLERS {
        let [p99] = bench.compare(async |_, server| [p99_beside(server, cores, same).await]).await;
        bench.times_less(
            &format!("20 µs jobs beside 100 ms jobs from {caller}: p99 ms"),
            p99,
            30.0,
        );
    }

    // With a core to spare, any thread that ran beyond the parallelism would show as CPU time.
    let [used] = bench
        .medians(async || {
            let server = Server::start(Contender::Actorpool, Some(1));
            let (start, before) = (Instant::now(), server.cpu_time());
            p99_beside(&server, 2, false).await;
            [(server.cpu_time() - before).div_duration_f64(start.elapsed())]
        })
        .await;
    bench.alone("  cores used at parallelism 1, I/O included", used, Target::AtMost(1.05));
}
