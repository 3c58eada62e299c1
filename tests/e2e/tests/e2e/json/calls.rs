//! Results, failures and headers.

use std::time::Instant;

use actorpool_e2e::*;
use serde_json::{Value, json};

use super::{Http, assert_refused, body, outcome};

const STEP: &str = "workers.Step/Dispatch";

#[tokio::test]
async fn jobs_and_batches_run_over_either_version_of_http() {
    let rig = Rig::start(2).await;
    let http = Http::to(rig.address());
    for http in [http.over_http2(), http] {
        let reply = http.call("workers.CountPrimes/Dispatch", json!({"input": {"up_to": 100}}));
        assert_eq!(reply.await.unwrap()["output"], json!({"count": "25"}));
        for count in [3, 30_000] {
            let items = Value::from_iter((1..=count).map(|n| json!({"value": n.to_string()})));
            let reply = http.call("workers.Step/ForkJoin", json!({"items": items})).await;
            assert!(reply.unwrap()["results"] == items);
        }
    }
    assert_eq!(rig.figures("Step").await.accepted, 4);
    rig.settled().await;
}

#[tokio::test]
async fn a_large_partial_batch_keeps_its_places() {
    let rig = Rig::start(2).await;
    let mut items = vec![json!({"value": "1"}); 5000];
    items[4000] = json!({"fail": "no"});
    let request = json!({"items": items, "allowPartial": true});
    let reply = Http::to(rig.address()).call("workers.Step/ForkJoin", request).await.unwrap();
    items[4000] = json!({});
    assert!(reply["results"] == json!(items));
    let range =
        json!({"first": 4000, "count": 1, "code": 2, "reason": "WORKER_FAILED", "message": "no"});
    assert_eq!(reply["failures"], json!([range]));
}

#[tokio::test]
async fn a_context_has_the_id_that_grpc_gives_it_whatever_the_order_of_its_keys() {
    let rig = Rig::start(1).await;
    let row = ".".repeat(300);
    let rows = vec![&*row; 300];
    let id = rig.share("FindPath", &Grid { width: 300, skip_path_index: true, ..grid(&rows) });
    let text =
        format!(r#"{{"context": {{"skipPathIndex": true, "rows": {rows:?}, "width": 300}}}}"#);
    let shared = Http::to(rig.address()).call("workers.FindPath/ShareContext", text).await;
    assert_eq!(shared.unwrap()["contextId"], id.await.unwrap());
}

#[tokio::test]
async fn an_actor_lives_its_whole_life() {
    let rig = Rig::start(1).await;
    let http = Http::to(rig.address());
    let call = |method, request: Value| http.call(&format!("actors.Counter/{method}"), request);
    let id = call("Spawn", json!({"name": "a", "props": {"start": 40}})).await.unwrap();
    let id = &id["actorId"];
    call("Spawn", json!({"name": "a"})).await.fails("ACTOR_EXISTS", "\"a\"");
    let add = json!({"name": "a", "actor_id": id, "message": {"add": 1}});
    assert_eq!(call("Tell", add.clone()).await.unwrap(), json!({}));
    assert_eq!(call("Ask", add.clone()).await.unwrap()["reply"], json!({"total": "42"}));
    assert_eq!(&call("Lookup", json!({"name": "a"})).await.unwrap()["actor"]["actorId"], id);
    assert_eq!(&call("List", json!({})).await.unwrap()["actors"][0]["actorId"], id);
    let stopped = call("Stop", json!({"name": "a"})).await.unwrap();
    assert_eq!(stopped["termination"]["reason"], "TERMINATION_REASON_STOPPED");
    call("Ask", add).await.fails("ACTOR_NOT_FOUND", "");
}

#[tokio::test]
async fn the_binary_form_carries_the_same_messages() {
    let rig = Rig::start(1).await;
    let http = Http::to(rig.address()).with("content-type", "application/proto");
    for bytes in [1, MIB] {
        let response = http.post("v1.Pool/Dispatch", job("Step", padded(7, bytes)).encode_to_vec());
        let response = response.await;
        assert_eq!(response.headers()["content-type"], "application/proto");
        let echo: Echo = decode(decode::<DispatchResponse>(response.body()).output.unwrap());
        assert!(echo.padding == vec![7; bytes]);
    }
    outcome(&http.post(STEP, &b"\xff"[..]).await).fails("BAD_INPUT", "not valid protobuf");
    rig.settled().await;
}

#[tokio::test]
async fn a_failure_has_its_code_its_status_and_its_reason() {
    let rig = Rig::start(1).await;
    let http = Http::to(rig.address());
    http.call(STEP, json!({"input": {"panic": "oh"}})).await.fails("WORKER_PANICKED", "oh");
    http.call("workers.Stap/Dispatch", "{}").await.fails("UNKNOWN_WORKER", "Step");
    http.call("actors.Nobody/Ask", "{}").await.fails("UNKNOWN_KIND", "Counter");
    let unshared = json!({"contextId": "0".repeat(32)});
    http.call("workers.Read/Dispatch", unshared).await.fails("CONTEXT_NOT_FOUND", "inline");

    let failed = http.post(STEP, r#"{"input": {"fail": "no"}}"#).await;
    outcome(&failed).fails("WORKER_FAILED", "no");
    let detail = json!({
        "type": "google.rpc.ErrorInfo",
        "value": "Cg1XT1JLRVJfRkFJTEVEEglhY3RvcnBvb2w",
        "debug": {"reason": "WORKER_FAILED", "domain": "actorpool"},
    });
    assert_eq!(body(&failed)["details"], json!([detail]));
}

#[tokio::test]
async fn what_is_not_served_is_named() {
    let rig = Rig::start(1).await;
    let http = Http::to(rig.address());
    for method in ["v1.Pool/DispatchStream", "actors.Counter/Watch"] {
        assert_refused(&http.post(method, "{}").await, 501, "needs gRPC");
    }
    assert_refused(&http.post("workers.Step/Dispach", "{}").await, 501, "no method");
    let gzip = http.with("content-encoding", "gzip").post(STEP, "{}").await;
    assert_refused(&gzip, 501, "only identity");
    let version = http.with("connect-protocol-version", "2").post(STEP, "{}").await;
    assert_refused(&version, 400, "connect-protocol-version");
    let put = Http { method: http::Method::PUT, ..http }.post(STEP, "{}").await;
    assert_refused(&put, 405, "must be POST");
    assert_eq!(put.headers()["allow"], "POST");
}

#[tokio::test]
async fn connect_timeout_ms_is_the_deadline() {
    let rig = Rig::start(1).await;
    let (gate, start) = (Gate::shut(), Instant::now());
    let within = |millis: &str| Http::to(rig.address()).with("connect-timeout-ms", millis);
    let waiting = json!({"input": {"gate": gate.polite(0).gate, "checkpoints": true}});
    let late = within(&DEADLINE.as_millis().to_string()).call(STEP, waiting).await;
    late.fails("DEADLINE_PASSED", "running");
    assert_on_time(start);

    within("9999999999").call(STEP, "{}").await.unwrap();
    for value in ["", "1.5", "-1", "+1", "5ms", "10000000000"] {
        within(value).call(STEP, "{}").await.fails("BAD_INPUT", "connect-timeout-ms");
    }
}

#[tokio::test]
async fn a_caller_is_known_by_its_header_and_hanging_up_cancels_its_job() {
    let rig = Rig::start(1).await;
    let (http, gate) = (Http::to(rig.address()).with("actorpool-caller", "lobby"), Gate::shut());
    let call =
        http.call(STEP, json!({"input": {"gate": gate.polite(0).gate, "checkpoints": true}}));
    gate.reached_by(1).await;
    let status = http.call("v1.Pool/GetStatus", "").await.unwrap();
    assert_eq!(status["oldestJobs"][0]["caller"], "lobby");
    drop(call);
    gate.stopped(1).await;
    rig.settled().await;
}

#[tokio::test]
async fn a_drain_finishes_an_accepted_call() {
    let (mut rig, gate) = (Rig::start(1).await, Gate::shut());
    let address = rig.address();
    let step = json!({"input": {"gate": gate.blocking(0).gate, "reply_bytes": 30_000}});
    let call = Http::to(address).call(STEP, step);
    gate.reached_by(1).await;
    let drained = rig.drain();
    until(async || tokio::net::TcpStream::connect(address).await.is_err()).await;
    gate.open();
    assert_eq!(call.await.unwrap()["output"]["padding"], "A".repeat(40_000));
    drained.await;
}
