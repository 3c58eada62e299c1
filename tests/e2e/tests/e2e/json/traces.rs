use actorpool_e2e::{Collector, Fails};

use super::Http;
use crate::telemetry::{assert_trace, exporting_to, parent, stop};

#[tokio::test]
async fn a_traceparent_header_is_continued() {
    let collector = Collector::start().await;
    let server = exporting_to(&collector).start().await;
    let traced = |trace| Http::to(server.address()).with("traceparent", &parent(trace));
    let method = "workers.Probe/Dispatch";
    traced(1).call(method, r#"{"input": {}}"#).await.unwrap();
    traced(2).call(method, "{").await.fails("BAD_INPUT", "");
    stop(server).await;

    assert_trace(&collector.spans(), 1, (method, "OK"), &["queue", "run"]);
    assert_trace(&collector.spans(), 2, (method, "BAD_INPUT"), &[]);
}
