//! Health and reflection.

use std::convert::Infallible;

use http::{Request, Response};
use prost_reflect::DescriptorPool;
use tonic::{body::Body, server::NamedService};
use tonic_health::{ServingStatus, server::HealthReporter};
use tower::{Service, util::BoxCloneSyncService};

use super::metered::Metered;
use crate::StartError;

/// Their requests hold one name.
pub(super) const MAX_MESSAGE_BYTES: usize = 16 << 10;

/// The only ones that need no credentials.
pub(super) const HEALTH_PATHS: [&str; 2] =
    ["/grpc.health.v1.Health/Check", "/grpc.health.v1.Health/Watch"];

const OWN_SERVICES: [&str; 3] = [
    "grpc.health.v1.Health",
    "grpc.reflection.v1.ServerReflection",
    "grpc.reflection.v1alpha.ServerReflection",
];

type AnyService = BoxCloneSyncService<Request<Metered>, Response<Body>, Infallible>;

pub(super) struct Discovery([(&'static str, AnyService); 3]);

impl Discovery {
    pub(super) fn new(
        descriptors: &DescriptorPool,
        services: Vec<String>,
    ) -> Result<(Self, Health), StartError> {
        let encoded = descriptors.encode_to_vec();
        let reflection = || {
            let builder = tonic_reflection::server::Builder::configure()
                .register_encoded_file_descriptor_set(&encoded);
            let names = services.iter().map(String::as_str).chain(OWN_SERVICES);
            names.fold(builder, |builder, name| builder.with_service_name(name))
        };
        let invalid = |error| StartError::Registry(format!("cannot set up reflection: {error}"));
        let (reporter, health) = tonic_health::server::health_reporter();
        let discovery = Self([
            named(health),
            named(reflection().build_v1().map_err(invalid)?),
            named(reflection().build_v1alpha().map_err(invalid)?),
        ]);
        Ok((discovery, Health { reporter, services }))
    }

    pub(super) fn find(&self, name: &str) -> Option<&AnyService> {
        self.0.iter().find(|(known, _)| *known == name).map(|(_, service)| service)
    }
}

fn named<S>(service: S) -> (&'static str, AnyService)
where
    S: Service<Request<Metered>, Response = Response<Body>, Error = Infallible, Future: Send>,
    S: NamedService + Clone + Send + Sync + 'static,
{
    (S::NAME, AnyService::new(service))
}

/// What `grpc.health.v1` reports, for the whole server and for each of our services alike.
pub(crate) struct Health {
    reporter: HealthReporter,
    services: Vec<String>,
}

impl Health {
    pub(crate) async fn set(&self, serving: bool) {
        let status = if serving { ServingStatus::Serving } else { ServingStatus::NotServing };
        for name in self.services.iter().map(String::as_str).chain([""]) {
            self.reporter.set_service_status(name, status).await;
        }
    }

    /// Ends the Watch streams, which would keep their connections open.
    pub(crate) async fn end_watches(mut self) {
        for name in self.services.iter().map(String::as_str).chain([""]) {
            self.reporter.clear_service_status(name).await;
        }
    }
}
