//! One OpenTelemetry meter, and its page in Prometheus's text format.

mod figures;
mod observed;

use opentelemetry::metrics::{Meter, MeterProvider};
use opentelemetry_sdk::metrics::{MeterProviderBuilder, SdkMeterProvider};

pub(crate) use self::{
    figures::{Count, Figures, PreparationFigures, Tally},
    observed::observe,
};

pub(crate) struct Metrics {
    registry: prometheus::Registry,
    provider: SdkMeterProvider,
}

impl Metrics {
    /// `provider` may have other readers already.
    pub(crate) fn new(provider: MeterProviderBuilder) -> Self {
        let registry = prometheus::Registry::new();
        let exporter = opentelemetry_prometheus::exporter()
            .with_registry(registry.clone())
            .scope_info_enabled(false)
            .without_target_info()
            .build()
            .expect("a new registry takes any collector");
        Self { registry, provider: provider.with_reader(exporter).build() }
    }

    pub(crate) fn meter(&self) -> Meter {
        self.provider.meter("actorpool")
    }

    /// Has the readers that push do so for the last time.
    pub(crate) fn shut_down(&self) {
        let _ = self.provider.shutdown();
    }

    pub(crate) fn page(&self) -> Result<String, prometheus::Error> {
        prometheus::TextEncoder::new().encode_to_string(&self.registry.gather())
    }
}
