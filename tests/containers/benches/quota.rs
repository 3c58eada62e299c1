//! The share of tick-sized jobs that are answered on time under a CPU quota, beside a server with
//! the same parallelism and load and no quota.
//!
//! `IMAGE=actorpool:ci cargo bench -p actorpool-containers --features docker`. `ROUNDS` sets how many
//! rounds each row gets.

use std::time::Duration;

use actorpool_client::load::{Arrival, OpenLoop};
use actorpool_containers::*;

const JOB: Duration = Duration::from_millis(1);
/// One tick at 60 Hz.
const DEADLINE: Duration = Duration::from_micros(16_667);
const ROUND: Duration = Duration::from_secs(2);

/// A quota, a parallelism, and the cores' worth of jobs that is offered: half of the quota, nine
/// tenths of it, and more than it.
const ROWS: [(f64, &str, f64); 5] =
    [(0.5, "1", 0.25), (0.5, "1", 0.45), (0.5, "1", 0.6), (1.0, "1", 0.5), (1.0, "1", 0.9)];

#[tokio::main(flavor = "current_thread")]
async fn main() {
    let rounds = std::env::var("ROUNDS").map_or(5, |it| it.parse().expect("ROUNDS is a number"));
    println!("jobs of {JOB:?} within {DEADLINE:.1?}; medians of {rounds} interleaved rounds\n");
    println!("quota  parallelism  offered cores  on time with the quota  without");
    for (quota, parallelism, cores) in ROWS {
        let (network, mut sides) = (Network::unique(), Vec::new());
        for cpus in [Some(quota), None] {
            let limits = Limits { cpus, ..Limits::default() };
            let server = Server::start(&network, limits, &[("PARALLELISM", parallelism)]).await;
            sides.push((server, Vec::new()));
        }
        for round in 0..rounds {
            for turn in 0..2 {
                let (server, percents) = &mut sides[(round + turn) % 2];
                percents.push(percent_on_time(server, cores).await);
            }
        }
        let [with, without] = [0, 1].map(|side| median(&mut sides[side].1));
        println!("{quota:>5}{parallelism:>13}{cores:>15}{with:>23.1}%{without:>8.1}%");
    }
}

/// Of all jobs that were due: a refusal counts as not on time.
async fn percent_on_time(server: &Server, cores: f64) -> f64 {
    let probe = server.client().await.worker::<ProbeRequest, ProbeReply>("Probe").await.unwrap();
    let job = ProbeRequest { spin_micros: JOB.as_micros() as u64, ..Default::default() };
    let per_second = cores / JOB.as_secs_f64();
    let load = OpenLoop { per_second, time: ROUND, max_open: 10_000, max_lag: DEADLINE };
    let (mut due, mut on_time) = (0, 0);
    let record = |arrival: Arrival<Result<_, _>>| {
        due += 1;
        if let Arrival::Ended(ended) = arrival {
            on_time += u32::from(ended.outcome.is_ok() && ended.latency <= DEADLINE);
        }
    };
    load.run(|due, _| probe.dispatch(&job, due + DEADLINE), record).await.unwrap();
    100.0 * f64::from(on_time) / f64::from(due)
}

fn median(figures: &mut [f64]) -> f64 {
    figures.sort_by(f64::total_cmp);
    figures[figures.len() / 2]
}
