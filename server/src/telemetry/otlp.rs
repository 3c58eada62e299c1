//! The OTLP exporters. Their crate reads most `OTEL_*` variables itself. Here it is kept from
//! sending where nobody asked it to, and from passing over a mistake in silence.

use std::{sync::Arc, time::Duration};

use opentelemetry_otlp::{ExporterBuildError, MetricExporter, SpanExporter};
use opentelemetry_sdk::{
    Resource,
    error::OTelSdkResult,
    metrics::{Temporality, data::ResourceMetrics, exporter::PushMetricExporter},
    trace::{self, SpanData},
};
use tokio::runtime::Handle;
use tokio_util::sync::{CancellationToken, DropGuard};

use super::{bad_variable, variable};
use crate::{StartError, failure::printable, throttle::Throttle};

/// A collector may be away for hours.
const WARNING_INTERVAL: Duration = Duration::from_mins(1);

#[derive(Default)]
pub(super) struct Exporters {
    pub traces: Option<Exporter<SpanExporter>>,
    pub metrics: Option<Exporter<MetricExporter>>,
}

impl Exporters {
    pub(super) fn from_variables() -> Result<Self, StartError> {
        if variable("OTEL_SDK_DISABLED").is_some_and(|it| it.eq_ignore_ascii_case("true")) {
            return Ok(Self::default());
        }
        let (traces, metrics) = (is_wanted("TRACES")?, is_wanted("METRICS")?);
        if !traces && !metrics {
            return Ok(Self::default());
        }
        let network = Network::start()?;
        let traces =
            traces.then(|| Exporter::new("traces", &network, || SpanExporter::builder().build()));
        let metrics = metrics
            .then(|| Exporter::new("metrics", &network, || MetricExporter::builder().build()));
        Ok(Self { traces: traces.transpose()?, metrics: metrics.transpose()? })
    }
}

/// Whether `signal` has an endpoint, and is not turned off.
fn is_wanted(signal: &str) -> Result<bool, StartError> {
    let option = |option: &str| {
        [format!("OTEL_EXPORTER_OTLP_{signal}_{option}"), format!("OTEL_EXPORTER_OTLP_{option}")]
            .into_iter()
            .find_map(|name| variable(&name).map(|value| (name, value)))
    };
    let Some((endpoint_name, endpoint)) = option("ENDPOINT") else { return Ok(false) };

    let name = format!("OTEL_{signal}_EXPORTER");
    let exporters = variable(&name).map_or("otlp".into(), |it| it.to_ascii_lowercase());
    if !exporters.split(',').any(|exporter| exporter.trim() == "otlp") {
        return match &*exporters {
            // The admin port always serves Prometheus.
            "none" | "prometheus" => Ok(false),
            other => Err(bad_variable(&name, other, "otlp or none")),
        };
    }
    if let Some((name, protocol)) = option("PROTOCOL")
        && !matches!(&*protocol, "grpc" | "http/protobuf")
    {
        return Err(bad_variable(&name, &protocol, "grpc or http/protobuf"));
    }
    // The SDK would ignore these mistakes. What may hold a password is not quoted.
    if let Some((name, headers)) = option("HEADERS")
        && !headers.split(',').all(|it| {
            it.trim().is_empty()
                || it
                    .split_once('=')
                    .is_some_and(|(key, _)| http::HeaderName::try_from(key.trim()).is_ok())
        })
    {
        return Err(StartError::Setting(format!("{name} must be key=value, with commas between")));
    }
    let queue_size = "OTEL_BSP_MAX_QUEUE_SIZE";
    for (name, value) in
        option("TIMEOUT").into_iter().chain(variable(queue_size).map(|it| (queue_size.into(), it)))
    {
        value
            .parse::<std::num::NonZeroU64>()
            .map_err(|_| bad_variable(&name, &value, "a whole number above 0"))?;
    }
    if endpoint.contains('@') {
        return Err(StartError::Setting(format!(
            "{endpoint_name} holds credentials, which belong in OTEL_EXPORTER_OTLP_HEADERS"
        )));
    }
    if !endpoint.parse::<http::Uri>().is_ok_and(|uri| uri.scheme_str() == Some("http")) {
        return Err(StartError::Setting(format!(
            "{endpoint_name} must be an http:// address, such as http://collector:4318. \
             To reach an https:// one, send through a collector nearby"
        )));
    }
    Ok(true)
}

/// A thread for the exporters' connections, which ends with the last exporter.
#[derive(Debug)]
struct Network {
    runtime: Handle,
    _stop: DropGuard,
}

impl Network {
    fn start() -> std::io::Result<Arc<Self>> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let (handle, stop) = (runtime.handle().clone(), CancellationToken::new());
        let stopped = stop.clone().cancelled_owned();
        std::thread::Builder::new().name("otlp".into()).spawn(move || runtime.block_on(stopped))?;
        Ok(Arc::new(Self { runtime: handle, _stop: stop.drop_guard() }))
    }
}

/// Lets the SDK's own threads, which have no runtime, call an exporter, and logs its failures.
#[derive(Debug)]
pub(super) struct Exporter<E> {
    inner: E,
    signal: &'static str,
    network: Arc<Network>,
    warnings: Throttle,
}

impl<E> Exporter<E> {
    fn new(
        signal: &'static str,
        network: &Arc<Network>,
        build: impl FnOnce() -> Result<E, ExporterBuildError>,
    ) -> Result<Self, StartError> {
        let _on_the_network_thread = network.runtime.enter();
        let inner = build()
            .map_err(|error| StartError::Setting(format!("cannot export {signal}: {error}")))?;
        tracing::info!("exporting {signal} by OTLP");
        Ok(Self {
            inner,
            signal,
            network: network.clone(),
            warnings: Throttle::every(WARNING_INTERVAL),
        })
    }

    fn send(&self, export: impl Future<Output = OTelSdkResult>) -> OTelSdkResult {
        if let Err(error) = self.network.runtime.block_on(export)
            && let Some(left_out) = self.warnings.pass()
        {
            let (signal, error) = (self.signal, printable(error, 512));
            tracing::warn!(left_out, error, "cannot export {signal}, so some are lost");
        }
        // Given the error, the SDK could log it again for every batch.
        Ok(())
    }
}

impl trace::SpanExporter for Exporter<SpanExporter> {
    async fn export(&self, batch: Vec<SpanData>) -> OTelSdkResult {
        self.send(self.inner.export(batch))
    }

    fn set_resource(&mut self, resource: &Resource) {
        self.inner.set_resource(resource);
    }
}

impl PushMetricExporter for Exporter<MetricExporter> {
    async fn export(&self, metrics: &ResourceMetrics) -> OTelSdkResult {
        self.send(self.inner.export(metrics))
    }

    fn force_flush(&self) -> OTelSdkResult {
        self.inner.force_flush()
    }

    fn shutdown_with_timeout(&self, timeout: Duration) -> OTelSdkResult {
        self.inner.shutdown_with_timeout(timeout)
    }

    fn temporality(&self) -> Temporality {
        self.inner.temporality()
    }
}
