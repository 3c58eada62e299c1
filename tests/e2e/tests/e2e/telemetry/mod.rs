//! Traces, OTLP and logs. Every exporter here is aimed at a collector that its test has started.

mod export;
mod logs;
mod sampling;
mod spans;

use actorpool_e2e::*;
use rustix::process::Signal;

const CALLERS_SPAN: &str = "00f067aa0ba902b7";

fn custom() -> Program {
    Program::at(env!("CARGO_BIN_EXE_e2e-custom")).set("DIAGNOSTICS", true)
}

pub(crate) fn exporting_to(collector: &Collector) -> Program {
    custom().env("OTEL_EXPORTER_OTLP_ENDPOINT", collector.endpoint()).set("ACTOR_DRAIN_TIME", "0s")
}

/// A sampled parent in the trace with this number.
pub(crate) fn parent(trace: u64) -> String {
    format!("00-{trace:032x}-{CALLERS_SPAN}-01")
}

/// Drains it, after which its collector has everything. Gives its log.
pub(crate) async fn stop(mut server: Process) -> String {
    server.signal(Signal::TERM);
    assert!(server.exit().await.success());
    server.log()
}

/// Asserts that a trace is one call under the caller's span, with these spans within it.
#[track_caller]
pub(crate) fn assert_trace(
    spans: &[Span],
    trace: u64,
    (method, outcome): (&str, &str),
    phases: &[&str],
) -> Vec<Span> {
    let own = spans.iter().filter(|span| span.trace == format!("{trace:032x}"));
    let own: Vec<_> = own.cloned().collect();
    let (call, children) = own.split_first().unwrap_or_else(|| panic!("no trace {trace}"));
    assert_eq!(call.name, format!("actorpool.{method}"));
    assert_eq!((&*call.parent, call.is_server), (CALLERS_SPAN, true));
    assert_eq!(call.attributes["actorpool.outcome"], outcome, "{call:?}");
    assert_eq!(call.is_error, !matches!(outcome, "OK" | "CANCELLED" | "SUPERSEDED"));
    assert_eq!(Vec::from_iter(children.iter().map(|span| &span.name)), phases, "{own:#?}");
    let mut time = call.start;
    for child in children {
        assert_eq!((&child.parent, child.start), (&call.id, time), "{own:#?}");
        time = child.end;
    }
    assert!(time <= call.end, "{own:#?}");
    own
}

fn spin(spin_micros: u64) -> ProbeRequest {
    ProbeRequest { spin_micros, ..Default::default() }
}
