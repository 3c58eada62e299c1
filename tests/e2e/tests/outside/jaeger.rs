//! A real Jaeger puts our spans under the caller's.
//!
//! The Jaeger that conda-forge has, 1.31, takes no OTLP. So the server exports to a [`Collector`],
//! and the test passes on what arrives, field for field, to Jaeger's Zipkin port.

use std::{
    net::TcpListener,
    process::{Child, Command, Stdio},
    time::{SystemTime, UNIX_EPOCH},
};

use actorpool_e2e::*;
use serde_json::{Value, json};

use crate::{program, run};

const TRACE: &str = "4bf92f3577b34da6a3ce929d0e0e4736";
const TICK: &str = "00f067aa0ba902b7";

struct Jaeger {
    child: Child,
    zipkin: String,
    query: String,
}

impl Jaeger {
    async fn start() -> Self {
        let ports = [(); 4].map(|()| TcpListener::bind("127.0.0.1:0").unwrap());
        let [zipkin, query, query_grpc, grpc] =
            ports.map(|it| it.local_addr().unwrap().to_string());
        let any = "127.0.0.1:0";
        let listeners = [
            ("collector.zipkin.host-port", &*zipkin),
            ("query.http-server.host-port", &query),
            ("query.grpc-server.host-port", &query_grpc),
            ("collector.grpc-server.host-port", &grpc),
            ("reporter.grpc.host-port", &grpc),
            ("collector.http-server.host-port", any),
            ("admin.http.host-port", any),
            ("http-server.host-port", any),
            ("processor.jaeger-binary.server-host-port", any),
            ("processor.jaeger-compact.server-host-port", any),
            ("processor.zipkin-compact.server-host-port", any),
        ];
        let child = Command::new("jaeger-all-in-one")
            .args(listeners.map(|(flag, address)| format!("--{flag}={address}")))
            .arg("--log-level=error")
            // It would send traces of its own queries to the default port of an agent.
            .env("JAEGER_DISABLED", "true")
            .stdin(Stdio::null())
            .spawn()
            .expect("cannot run jaeger-all-in-one");
        let jaeger = Self { child, zipkin, query };
        until(async || jaeger.get("services").is_some() && jaeger.post(json!([])).is_ok()).await;
        jaeger
    }

    fn post(&self, spans: Value) -> Result<String, String> {
        let url = format!("http://{}/api/v2/spans", self.zipkin);
        run(curl().args(["-H", "content-type: application/json", "-d", &spans.to_string(), &url]))
    }

    fn get(&self, path: &str) -> Option<Value> {
        let text = run(curl().arg(format!("http://{}/api/{path}", self.query))).ok()?;
        Some(crate::json(&text)["data"].take())
    }
}

impl Drop for Jaeger {
    fn drop(&mut self) {
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}

fn curl() -> Command {
    let mut command = Command::new("curl");
    command.args(["--silent", "--show-error", "--fail", "--noproxy", "*", "--max-time", "10"]);
    command
}

fn for_zipkin(span: &Span) -> Value {
    json!({
        "traceId": span.trace, "id": span.id, "parentId": span.parent, "name": span.name,
        "timestamp": span.start / 1000, "duration": ((span.end - span.start) / 1000).max(1),
        "localEndpoint": {"serviceName": span.resource["service.name"]}, "tags": span.attributes,
    })
}

#[tokio::test]
async fn jaeger_shows_the_callers_span_with_ours_under_it() {
    let (jaeger, collector) = (Jaeger::start().await, Collector::start().await);
    let program = program().env("OTEL_EXPORTER_OTLP_ENDPOINT", collector.endpoint());
    let server = program.env("OTEL_BSP_SCHEDULE_DELAY", "10").start().await;

    let micros = || SystemTime::now().duration_since(UNIX_EPOCH).unwrap().as_micros() as u64;
    let (began, probe) = (micros(), ProbeRequest { spin_micros: 2000, ..Default::default() });
    server.traced(&format!("00-{TRACE}-{TICK}-01")).dispatch(job("Probe", probe)).await.unwrap();
    let ended = micros();
    let tick = json!({
        "traceId": TRACE, "id": TICK, "name": "tick", "timestamp": began, "duration": ended - began,
        "localEndpoint": {"serviceName": "game"},
    });
    collector.until_spans(3).await;
    jaeger.post(collector.spans().iter().map(for_zipkin).chain([tick]).collect()).unwrap();

    let shown = || Some(jaeger.get(&format!("traces/{TRACE}"))?[0].take());
    until(async || shown().is_some_and(|trace| trace["spans"].as_array().unwrap().len() == 4))
        .await;
    let trace = shown().unwrap();
    let spans = trace["spans"].as_array().unwrap();
    let span = |name: &str| spans.iter().find(|span| span["operationName"] == name).unwrap();
    let call = "actorpool.v1.Pool/Dispatch";
    for (child, parent) in [(call, "tick"), ("queue", call), ("run", call)] {
        let (child, parent) = (span(child), span(parent));
        assert_eq!(child["references"][0]["refType"], "CHILD_OF", "{trace}");
        assert_eq!(child["references"][0]["spanID"], parent["spanID"], "{trace}");
        let process = &trace["processes"][child["processID"].as_str().unwrap()];
        assert_eq!(process["serviceName"], "actorpool");
        assert!((began..=ended).contains(&child["startTime"].as_u64().unwrap()), "{trace}");
    }
    assert!(span("run")["duration"].as_u64().unwrap() >= 2000);
}
