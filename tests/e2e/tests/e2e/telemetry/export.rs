//! The OTEL_* variables, and collectors that misbehave.

use std::time::{Duration, Instant};

use opentelemetry_proto::tonic::metrics::v1::{metric::Data, number_data_point::Value};

use super::*;

const PROTOCOLS: [&str; 2] = ["grpc", "http/protobuf"];

/// Runs one traced job, and gives the log.
async fn one_job(program: Program) -> String {
    let server = program.start().await;
    server.traced(&parent(1)).step(echo(1)).await.unwrap();
    stop(server).await
}

#[tokio::test]
async fn both_protocols_carry_spans_and_metrics_with_the_given_headers_and_resource() {
    for protocol in PROTOCOLS {
        let collector = Collector::start().await;
        let program = (exporting_to(&collector).env("OTEL_EXPORTER_OTLP_PROTOCOL", protocol))
            .env("OTEL_EXPORTER_OTLP_HEADERS", "x-key=open%20sesame")
            .env("OTEL_SERVICE_NAME", "paths")
            .env("OTEL_RESOURCE_ATTRIBUTES", "zone=north,service.instance.id=pod-1")
            .env("RUST_LOG", "trace");
        let log = one_job(program).await;
        assert!(!log.contains("sesame") && !log.contains("cannot export"), "{log}");

        for export in collector.exports("") {
            assert_eq!(export.headers["x-key"], "open sesame");
            assert_eq!(export.path.starts_with("/v1/"), protocol != "grpc");
        }
        let resource = &collector.spans()[0].resource;
        let values = ["service.name", "zone", "service.instance.id"].map(|key| &resource[key]);
        assert_eq!(values, ["paths", "north", "pod-1"]);

        let metrics = collector.metrics();
        let data = |name| metrics.iter().find(|it| it.name == name).unwrap().data.clone().unwrap();
        let (Data::Sum(items), Data::Histogram(times)) =
            (data("actorpool.items"), data("actorpool.run_time"))
        else {
            panic!("{metrics:?}")
        };
        assert!(items.data_points.iter().any(|point| point.value == Some(Value::AsDouble(1.0))));
        assert_eq!(times.data_points.iter().map(|point| point.count).sum::<u64>(), 1);
    }
}

#[tokio::test]
async fn each_signal_may_have_its_own_collector_protocol_and_headers() {
    let (traces, metrics) = (Collector::start().await, Collector::start().await);
    let program = (custom().env("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT", traces.endpoint()))
        .env("OTEL_EXPORTER_OTLP_TRACES_PROTOCOL", "grpc")
        .env("OTEL_EXPORTER_OTLP_METRICS_ENDPOINT", &format!("{}/my/metrics", metrics.endpoint()))
        .env("OTEL_EXPORTER_OTLP_METRICS_HEADERS", "x-key=m");
    one_job(program).await;
    let ([trace], [metric]) = (&traces.exports("")[..], &metrics.exports("")[..]) else { panic!() };
    assert!(trace.path.ends_with("TraceService/Export") && !trace.headers.contains_key("x-key"));
    assert_eq!((&*metric.path, metric.headers["x-key"].as_bytes()), ("/my/metrics", &b"m"[..]));
    assert_eq!(traces.spans()[0].resource["service.name"], "actorpool");
}

#[tokio::test]
async fn either_signal_or_both_can_be_turned_off() {
    for (name, value, expected) in [
        ("OTEL_TRACES_EXPORTER", "none", [0, 1]),
        ("OTEL_METRICS_EXPORTER", "none", [1, 0]),
        ("OTEL_SDK_DISABLED", "true", [0, 0]),
    ] {
        let collector = Collector::start().await;
        one_job(exporting_to(&collector).env(name, value)).await;
        assert_eq!(["trace", "metrics"].map(|it| collector.exports(it).len()), expected, "{name}");
    }
}

#[tokio::test]
async fn a_mistake_in_a_variable_is_named() {
    let collector = Collector::start().await;
    let https = collector.endpoint().replace("http://", "https://user:sesame@");
    for (name, value) in [
        ("OTEL_EXPORTER_OTLP_PROTOCOL", "http/json"),
        ("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT", &https),
        ("OTEL_TRACES_EXPORTER", "zipkin"),
        ("OTEL_TRACES_SAMPLER", "sometimes"),
        ("OTEL_TRACES_SAMPLER_ARG", "10%"),
        ("OTEL_EXPORTER_OTLP_HEADERS", "Authorization: Bearer sesame=="),
        ("OTEL_EXPORTER_OTLP_TIMEOUT", "5s"),
        ("OTEL_BSP_MAX_QUEUE_SIZE", "0"),
        ("OTEL_EXPORTER_OTLP_ENDPOINT", "http://ali:sesame@127.0.0.1:1"),
    ] {
        let program = exporting_to(&collector).env("OTEL_TRACES_SAMPLER", "traceidratio");
        let log = program.env(name, value).refusal().await;
        assert!(log.contains(&format!("error: {name} ")) && !log.contains("sesame"), "{log}");
    }
}

#[tokio::test]
async fn a_collector_that_refuses_is_logged_once() {
    let collector = Collector::answering(Some(400)).await;
    let server = exporting_to(&collector).env("OTEL_BSP_SCHEDULE_DELAY", "1").start().await;
    until(async || {
        server.traced(&parent(1)).step(echo(1)).await.unwrap();
        collector.exports("trace").len() >= 10
    })
    .await;
    let log = stop(server).await;
    assert_eq!(log.matches("cannot export traces").count(), 1, "{log}");
    assert!(log.contains("status code: 400") && log.lines().count() < 12, "{log}");
}

#[tokio::test]
async fn a_collector_that_hangs_holds_up_neither_calls_nor_the_exit() {
    for protocol in PROTOCOLS {
        let collector = Collector::answering(None).await;
        let program = (exporting_to(&collector).env("OTEL_EXPORTER_OTLP_PROTOCOL", protocol))
            .env("OTEL_EXPORTER_OTLP_TIMEOUT", "600000")
            .env("OTEL_BSP_MAX_QUEUE_SIZE", "16")
            .env("OTEL_BSP_SCHEDULE_DELAY", "1");
        let server = program.start().await;
        let call = || server.traced(&parent(1)).step(echo(1));
        call().await.unwrap();
        collector.until_spans(1).await;
        for _ in 0..100 {
            call().await.unwrap();
        }
        let start = Instant::now();
        let log = stop(server).await;
        assert!(log.contains("did not take the last telemetry within 2s"), "{log}");
        assert!(start.elapsed() < Duration::from_secs(10) && log.lines().count() < 12, "{log}");
    }
}
