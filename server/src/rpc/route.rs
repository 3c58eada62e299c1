//! Where each path leads.

use std::sync::{Arc, OnceLock};

use foldhash::HashMap;
use http::Uri;
use prost_reflect::MethodDescriptor;
use tonic::Status;

use super::{connect::Schemas, discovery};
use crate::{
    Settings,
    clock::{Nanos, nanos},
    failure::{Failure, quotable},
    replica::Replica,
    workers::{ACTORS, Family, Limits, WORKERS},
};

pub(super) struct Route {
    pub method: MethodDescriptor,
    /// Its path without the first slash, which names its spans.
    pub name: String,
    pub to_actors: bool,
    /// Its requests are a stream.
    pub streams: bool,
    /// It only reports, and must answer even when jobs hold all their memory.
    pub reports: bool,
    /// For a typed method: its worker or kind, and the generic method.
    pub typed: Option<(Arc<str>, Uri)>,
    /// Those of that worker or kind.
    limits: Option<Limits>,
    /// Made by the first call in JSON.
    schemas: OnceLock<Arc<Schemas>>,
}

impl Route {
    /// Every route by its path, and the names of their services.
    pub(super) fn all(replica: &Replica) -> (HashMap<String, Self>, Vec<String>) {
        let catalog = &replica.catalog;
        let workers = catalog.workers.iter().map(|it| (WORKERS, Some((&*it.name, it.limits))));
        let kinds = catalog.kinds.iter().map(|it| (ACTORS, Some((&*it.code.name, it.limits))));
        let generic =
            [(WORKERS, None)].into_iter().chain(replica.settings.actors.then_some((ACTORS, None)));

        let (mut routes, mut services) = (HashMap::default(), Vec::new());
        for (Family { generic, package }, typed) in workers.chain(kinds).chain(generic) {
            let (typed, limits) = typed.unzip();
            let name = typed.map_or(generic.into(), |typed| format!("{package}.{typed}"));
            let service = catalog.descriptors.get_service_by_name(&name);
            for method in service.iter().flat_map(|service| service.methods()) {
                let path = format!("/{generic}/{}", method.name());
                let path = path.parse().expect("protobuf names make valid paths");
                let route = Self {
                    name: format!("{name}/{}", method.name()),
                    to_actors: generic == ACTORS.generic,
                    streams: method.is_client_streaming(),
                    reports: matches!(method.name(), "ListWorkers" | "GetStatus"),
                    typed: typed.map(|typed| (typed.into(), path)),
                    limits,
                    schemas: OnceLock::new(),
                    method,
                };
                routes.insert(format!("/{}", route.name), route);
            }
            services.push(name);
        }
        (routes, services)
    }

    pub(super) fn schemas(&self) -> &Arc<Schemas> {
        self.schemas.get_or_init(|| Arc::new(Schemas::of(&self.method)))
    }

    pub(super) fn is_unary(&self) -> bool {
        !self.streams && !self.method.is_server_streaming()
    }

    pub(super) fn max_request_bytes(&self, settings: &Settings) -> usize {
        if self.reports { discovery::MAX_MESSAGE_BYTES } else { settings.max_message_size }
    }

    /// How long a call may take whose caller asked for `timeout`, as far as its path tells.
    pub(super) fn time_allowed(&self, timeout: Option<Nanos>, settings: &Settings) -> Nanos {
        match &self.limits {
            Some(limits) => limits.time_allowed(timeout),
            None => timeout
                .unwrap_or(nanos(settings.default_deadline))
                .min(nanos(settings.max_deadline)),
        }
    }
}

pub(super) fn service_of(path: &str) -> &str {
    let path = path.trim_start_matches('/');
    path.split_once('/').map_or(path, |(service, _)| service)
}

/// Why `path` leads nowhere.
pub(super) fn missing(path: &str, replica: &Replica) -> Status {
    let service = service_of(path);
    let member = |family: Family| service.strip_prefix(family.package)?.strip_prefix('.');
    if !replica.settings.actors && (service == ACTORS.generic || member(ACTORS).is_some()) {
        return Status::unimplemented("actors are turned off on this server (ACTORPOOL_ACTORS)");
    }
    let worker = member(WORKERS).and_then(|name| replica.catalog.find(name.as_bytes()).err());
    let unknown: Option<Failure> = worker.or_else(|| replica.actors.kind(member(ACTORS)?).err());
    unknown.map(|failure| replica.count_unrouted(failure).into()).unwrap_or_else(|| {
        let path = quotable(path.trim_start_matches('/').as_bytes());
        Status::unimplemented(format!("there is no method {path}"))
    })
}
