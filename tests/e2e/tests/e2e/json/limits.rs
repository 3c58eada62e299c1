//! Sizes, memory, time and cores.

use std::{convert::Infallible, time::Instant};

use actorpool_e2e::*;
use bytes::Bytes;
use futures_util::{Stream, StreamExt, stream};
use http_body_util::StreamBody;
use hyper::body::Frame;
use serde_json::{Value, json};
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::TcpStream,
};
use tonic::body::Body;

use super::{Http, outcome};

const STEP: &str = "workers.Step/Dispatch";
const STEPS: &str = "workers.Step/ForkJoin";

fn echoes(count: usize) -> Value {
    json!({"items": vec![json!({"value": 1}); count]})
}

fn chunked(chunks: impl Stream<Item = String> + Send + 'static) -> Body {
    let frames = chunks.map(|chunk| Ok::<_, Infallible>(Frame::data(Bytes::from(chunk))));
    Body::new(StreamBody::new(frames))
}

fn within_deadline(rig: &Rig) -> Http {
    Http::to(rig.address()).with("connect-timeout-ms", &DEADLINE.as_millis().to_string())
}

#[tokio::test]
async fn the_limits_of_a_message_and_a_batch_hold() {
    let rig = Rig::with(1, |it| (it.max_message_size, it.max_batch_items) = (64 * KIB, 100)).await;
    let http = Http::to(rig.address());
    http.call(STEP, " ".repeat(64 * KIB)).await.unwrap();
    http.call(STEP, " ".repeat(64 * KIB + 1)).await.fails("TOO_LARGE", "MAX_MESSAGE_SIZE");
    let chunks = chunked(stream::repeat(" ".repeat(KIB)).take(65));
    outcome(&http.send(STEP, chunks).await).fails("TOO_LARGE", "MAX_MESSAGE_SIZE");
    let floats = json!({"context": {"vertices": vec![0; 20_000]}});
    http.call("workers.Raycast/ShareContext", floats).await.fails("TOO_LARGE", "as protobuf");

    http.call(STEPS, echoes(100)).await.unwrap();
    http.call(STEPS, echoes(101)).await.fails("TOO_LARGE", "MAX_BATCH_ITEMS");
    rig.settled().await;
}

#[tokio::test]
async fn a_caller_that_sends_everything_before_it_reads_gets_the_refusal() {
    let rig = Rig::with(1, |settings| settings.max_message_size = MIB).await;
    let mut socket = TcpStream::connect(rig.address()).await.unwrap();
    let request = format!(
        "POST /actorpool.{STEP} HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n\
         Content-Type: application/json\r\nContent-Length: {}\r\n\r\n{}",
        32 * MIB,
        " ".repeat(32 * MIB)
    );
    patiently(socket.write_all(request.as_bytes())).await.unwrap();
    let mut response = String::new();
    patiently(socket.read_to_string(&mut response)).await.unwrap();
    assert!(response.contains("TOO_LARGE"), "{response}");
}

#[tokio::test]
async fn a_body_is_paid_for_before_it_comes_and_not_awaited_for_ever() {
    let rig = Rig::start(1).await;
    let stalled = || chunked(stream::iter(["{".into()]).chain(stream::pending()));
    let call = Http::to(rig.address()).with("content-length", "5000000").send(STEP, stalled());
    rig.status_when(|status| status.call_bytes > 5_000_000).await;
    drop(call);
    rig.settled().await;

    let start = Instant::now();
    outcome(&within_deadline(&rig).send(STEP, stalled()).await).fails("DEADLINE_PASSED", "arrived");
    assert_on_time(start);

    let rig = Rig::with(1, |settings| settings.receive_timeout = DEADLINE).await;
    let response = Http::to(rig.address()).send(STEP, stalled()).await;
    outcome(&response).fails("DEADLINE_PASSED", "arrived");
}

#[tokio::test]
async fn the_text_counts_against_the_memory_budget_and_no_tree_does() {
    let rig = Rig::with(1, |settings| settings.call_memory = 4 * MIB).await;
    let http = Http::to(rig.address());
    http.call(STEPS, echoes(30_000)).await.unwrap();
    http.call(STEP, " ".repeat(4 * MIB)).await.fails("TOO_LARGE", "CALL_MEMORY");

    let items = vec![json!({"reply_bytes": KIB}); 1800];
    rig.fork_join(batch("Step", vec![padded(0, KIB); items.len()])).await.unwrap();
    http.call(STEPS, json!({"items": items})).await.fails("TOO_LARGE", "CALL_MEMORY");
    rig.settled().await;
}

#[tokio::test]
async fn a_large_request_waits_for_a_core_within_its_deadline_and_a_status_does_not() {
    let rig = Rig::start(1).await;
    let _gate = rig.occupy(1).await;
    let (http, start) = (within_deadline(&rig), Instant::now());
    http.call(STEPS, echoes(1000)).await.fails("DEADLINE_PASSED", "converted from JSON");
    assert_on_time(start);
    assert_eq!(rig.figures("Step").await.accepted, 0);

    let http = Http::to(rig.address());
    assert!(http.post("v1.Pool/ListWorkers", "").await.body().len() > 2 * KIB);
    let call = http.with("actorpool-caller", "lobby").call(STEPS, echoes(1000));
    rig.status_when(|status| status.busiest_callers.iter().any(|it| it.name == "lobby")).await;
    drop(call);
    rig.queued(0).await;
}

#[tokio::test]
async fn a_full_queue_says_when_to_come_back() {
    let rig = Rig::with(1, |settings| settings.max_queued = 0).await;
    let _gate = rig.occupy(1).await;
    for count in [1, 1000] {
        let response = Http::to(rig.address()).post(STEPS, echoes(count).to_string()).await;
        assert!(outcome(&response).fails("OVERLOADED", "MAX_QUEUED").retry_after_millis > 0);
        assert_eq!(response.headers()["retry-after"], "1");
    }
}

#[tokio::test]
async fn an_actors_reply_outlasts_the_deadline_and_the_budget() {
    let rig = Rig::with(1, |settings| settings.call_memory = MIB).await;
    rig.puppet("a").await;
    let (turn, next) = (Gate::shut(), Gate::shut());
    let step = json!({"gate": turn.blocking(0).gate, "reply_bytes": 3 * MIB});
    let (deadline, http) = (5 * DEADLINE, Http::to(rig.address()));
    let http = http.with("connect-timeout-ms", &deadline.as_millis().to_string());
    let mut ask = http.call("actors.Puppet/Ask", json!({"name": "a", "message": step}));
    turn.reached_by(1).await;

    // This job takes the only core between the reply and its conversion.
    let _job = rig.step(next.blocking(0));
    rig.queued(1).await;
    turn.open();
    next.reached_by(1).await;
    assert!(tokio::time::timeout(deadline, &mut ask).await.is_err());
    next.open();
    assert!(ask.await.unwrap()["reply"]["padding"] == "A".repeat(4 * MIB));
}
