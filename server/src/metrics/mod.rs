//! One OpenTelemetry meter, and its page in Prometheus's text format.

mod figures;
mod observed;

use opentelemetry::metrics::{Meter, MeterProvider};
use opentelemetry_sdk::metrics::SdkMeterProvider;

pub(crate) use self::{
    figures::{Figures, PreparationFigures, Tally},
    observed::observe,
};

pub(crate) struct Metrics {
    registry: prometheus::Registry,
    provider: SdkMeterProvider,
}

impl Metrics {
    pub(crate) fn new() -> Self {
        let registry = prometheus::Registry::new();
        let exporter = opentelemetry_prometheus::exporter()
            .with_registry(registry.clone())
            .scope_info_enabled(false)
            .without_target_info()
            .build()
            .expect("a new registry takes any collector");
        Self { registry, provider: SdkMeterProvider::builder().with_reader(exporter).build() }
    }

    pub(crate) fn meter(&self) -> Meter {
        self.provider.meter("actorpool")
    }

    pub(crate) fn page(&self) -> Result<String, prometheus::Error> {
        prometheus::TextEncoder::new().encode_to_string(&self.registry.gather())
    }
}
