//! What JSON adds to an item of a batch, and whether that stays the same as the batch grows.

use std::time::Duration;

use actorpool_diagnostics::ProbeRequest;
use bytes::Bytes;
use serde_json::{Value, json};

use crate::{
    client::{Batch, Client},
    process::{Contender, Server},
    report::{Bench, Target},
};

const ROUND: Duration = Duration::from_millis(300);
const SIZES: [u64; 4] = [100, 1000, 10_000, 1_000_000];

/// So that items are equally long in every batch.
const FIRST_VALUE: u64 = 10_000_000;

pub(crate) async fn cost_per_item(bench: &mut Bench) {
    println!("\n{:<66}{:>10}{:>10}", "Server CPU µs per item, on one core", "JSON", "gRPC");
    let server = Server::start(Contender::Actorpool, Some(1));
    let client = Client::connect(&server).await;
    let method = client.method("workers.Probe/ForkJoin");
    let mut costs = Vec::new();
    for size in SIZES {
        let values = FIRST_VALUE..FIRST_VALUE + size;
        let items = Value::from_iter(values.clone().map(|it| json!({"value": it.to_string()})));
        let request = Bytes::from(format!(r#"{{"items":{items}}}"#));
        let expected = format!(r#"{{"results":{items},"#);
        let batch = Batch::new(values.map(|value| ProbeRequest { value, ..Default::default() }));

        let over_json = async || {
            let reply = client.call_in_json(&method, request.clone()).await;
            assert!(reply.starts_with(expected.as_bytes()), "the results are not the items");
        };
        let over_grpc = async || client.fork_join(&batch).await;
        let [json, grpc] = bench
            .medians(async || {
                [per_item(&server, size, over_json).await, per_item(&server, size, over_grpc).await]
            })
            .await;
        println!("{:<66}{json:>10.3}{grpc:>10.3}", format!("ForkJoin of {size} empty jobs"));
        costs.push(json);
    }
    let (largest, others) = costs.split_last().unwrap();
    bench.alone(
        "JSON: cost per item of the largest batch over the cheapest other",
        largest / others.iter().copied().fold(f64::INFINITY, f64::min),
        Target::AtMost(1.25),
    );
}

async fn per_item(server: &Server, items: u64, call: impl AsyncFn()) -> f64 {
    let (before, mut calls) = (server.cpu_time(), 0);
    while server.cpu_time() - before < ROUND {
        call().await;
        calls += 1;
    }
    (server.cpu_time() - before).as_secs_f64() * 1e6 / (calls * items) as f64
}
