//! What the server tells its operator: logs, and traces and metrics sent by OTLP.
//!
//! [`tracer`] picks the calls to trace, by their [`traceparent`] and the [`sampling`] rules. A
//! [`trace`] becomes spans when its call has ended, and [`otlp`] sends them from other threads.

pub(crate) mod failures;
#[cfg(test)]
mod fuzz;
pub(crate) mod logs;
mod otlp;
mod sampling;
mod trace;
mod traceparent;
mod tracer;

use std::{
    sync::{Arc, mpsc},
    time::{Duration, Instant},
};

use opentelemetry::{Key, KeyValue};
use opentelemetry_sdk::{Resource, metrics::SdkMeterProvider};

use self::{otlp::Exporters, sampling::Sampling};
pub(crate) use self::{trace::Trace, tracer::Tracer};
use crate::{StartError, metrics::Metrics};

/// How long a collector may hold up the exit.
const FLUSH_TIME: Duration = Duration::from_secs(2);

/// Dropping it sends what is left, and blocks for up to [`FLUSH_TIME`].
pub(crate) struct Telemetry {
    pub metrics: Arc<Metrics>,
    pub tracer: Tracer,
    flushes: Vec<Box<dyn FnOnce() + Send>>,
}

impl Telemetry {
    /// Without `otlp`, or without an endpoint in the `OTEL_*` variables, it sends nothing.
    pub(crate) fn new(otlp: bool) -> Result<Self, StartError> {
        let exporters = if otlp { Exporters::from_variables()? } else { Exporters::default() };
        let (resource, mut flushes) = (resource(), Vec::<Box<dyn FnOnce() + Send>>::new());

        let mut tracer = Tracer::default();
        if let Some(exporter) = exporters.traces {
            tracer = Tracer::new(exporter, Sampling::from_variables()?, &resource);
            let tracer = tracer.clone();
            flushes.push(Box::new(move || tracer.shut_down(FLUSH_TIME)));
        }

        let (mut provider, pushes) = (SdkMeterProvider::builder(), exporters.metrics.is_some());
        if let Some(exporter) = exporters.metrics {
            provider = provider.with_resource(resource).with_periodic_exporter(exporter);
        }
        let metrics = Arc::new(Metrics::new(provider));
        if pushes {
            let metrics = metrics.clone();
            flushes.push(Box::new(move || metrics.shut_down()));
        }
        Ok(Self { metrics, tracer, flushes })
    }
}

impl Drop for Telemetry {
    fn drop(&mut self) {
        // The SDK waits for longer than we may, and for one signal after the other.
        let (deadline, (flushing, flushed)) =
            (Instant::now() + FLUSH_TIME, mpsc::sync_channel::<()>(0));
        for flush in self.flushes.drain(..) {
            let flushing = flushing.clone();
            let _ = std::thread::Builder::new().name("otlp-flush".into()).spawn(move || {
                flush();
                drop(flushing);
            });
        }
        drop(flushing);
        let left = deadline.saturating_duration_since(Instant::now());
        if flushed.recv_timeout(left) == Err(mpsc::RecvTimeoutError::Timeout) {
            tracing::warn!("the collector did not take the last telemetry within {FLUSH_TIME:?}");
        }
    }
}

/// What `OTEL_SERVICE_NAME` and `OTEL_RESOURCE_ATTRIBUTES` say, over our own defaults.
fn resource() -> Resource {
    const NAME: &str = "service.name";
    let given = Resource::builder().build();
    let is_placeholder = |key: &Key, value: &opentelemetry::Value| {
        key.as_str() == NAME && value.as_str().starts_with("unknown_service")
    };
    let given = given.iter().filter(|(key, value)| !is_placeholder(key, value));
    // Without an instance, a collector takes the counters of all replicas for one series.
    let instance = format!("{:016x}", fastrand::u64(..));
    let host = rustix::system::uname().nodename().to_string_lossy().into_owned();
    Resource::builder_empty()
        .with_attributes([
            KeyValue::new(NAME, "actorpool"),
            KeyValue::new("service.instance.id", instance),
            KeyValue::new("host.name", host),
        ])
        .with_attributes(given.map(|(key, value)| KeyValue::new(key.clone(), value.clone())))
        .build()
}

/// An empty variable counts as unset.
fn variable(name: &str) -> Option<String> {
    let value = std::env::var_os(name)?.to_string_lossy().trim().to_owned();
    (!value.is_empty()).then_some(value)
}

fn bad_variable(name: &str, value: &str, expected: &str) -> StartError {
    StartError::Setting(format!("{name} is {value:?}, but must be {expected}"))
}
