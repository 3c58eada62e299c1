//! What one traced job costs, at a rate at which every one is traced.

use std::time::Duration;

use actorpool::game::{CountPrimes, PrimeQuery};
use futures_util::future::try_join_all;

use super::{
    case::{Case, NO_CONTEXT},
    rig::{Handle, Rig},
};
use crate::{
    process::Server,
    report::{Bench, figure},
};

const JOBS: usize = 900;
const SPANS_PER_JOB: usize = 3;

/// For the export, and for the server's allowance of traces to fill again.
const REST: Duration = Duration::from_millis(1100);

pub(crate) async fn tracing(bench: &mut Bench) {
    let rig = Rig::start().await;
    let case =
        Case::of_worker("CountPrimes", &CountPrimes, NO_CONTEXT, [PrimeQuery { up_to: 9 }; JOBS]);
    let served = rig.serve(&case).await;
    let cost = async |server: &Server, handle: &Handle| {
        let before = server.cpu_time();
        let outputs = try_join_all(case.inputs.iter().map(|input| handle.call(input))).await;
        assert_eq!(outputs.unwrap(), served.outputs);
        tokio::time::sleep(REST).await;
        (server.cpu_time() - before).as_secs_f64() * 1e6 / JOBS as f64
    };
    let round = async || {
        let before = rig.collector.spans().len();
        let costs =
            [cost(&rig.traced, &served.traced).await, cost(&rig.plain, &served.plain).await];
        assert_eq!(rig.collector.spans().len() - before, JOBS * SPANS_PER_JOB);
        costs
    };
    let [traced, plain] = bench.medians(round).await.map(figure);
    println!("Server CPU µs per job: {traced} with its spans exported, {plain} without");
}
