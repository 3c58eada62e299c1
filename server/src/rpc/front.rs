//! The one way in. It routes a call, turns a typed one into a generic one, reads its deadline and
//! caller, and counts its bytes in both directions.

use std::sync::Arc;

use bytes::Bytes;
use foldhash::HashMap;
use http::{HeaderMap, Request, Response, StatusCode, Uri, header::CONTENT_TYPE};
use http_body_util::BodyExt;
use hyper::body::Incoming;
use tokio_util::task::task_tracker::TaskTrackerToken;
use tonic::{Status, body::Body};
use tower::Service;

use super::{
    Health, Link,
    actors::ActorsService,
    call::Call,
    codec::{Reply, holding},
    discovery::{self, Discovery},
    generated::{actors_server::ActorsServer, pool_server::PoolServer},
    metered::{Expect, Metered},
    service::PoolService,
    timeout,
};
use crate::{
    StartError,
    clock::{Moment, nanos},
    failure::{Failure, quotable},
    memory::Charge,
    net::STREAM_WINDOW_BYTES,
    pool::Caller,
    replica::Replica,
    workers::{ACTORS, Family, WORKERS},
};

/// What an open call holds apart from its messages: its task, its headers and its job.
const CALL_OVERHEAD_BYTES: usize = 4 << 10;

/// What a frame holds apart from its bytes while it waits to be sent.
const FRAME_OVERHEAD_BYTES: usize = 512;

pub(crate) struct Front {
    replica: Arc<Replica>,
    /// By path.
    routes: HashMap<String, Route>,
    pool: PoolServer<PoolService>,
    actors: ActorsServer<ActorsService>,
    discovery: Discovery,
}

struct Route {
    to_actors: bool,
    streams: bool,
    /// It only reports, and must answer even when jobs hold all their memory.
    reports: bool,
    /// For a typed method: its worker or kind, and the generic method.
    typed: Option<(Arc<str>, Uri)>,
}

impl Front {
    pub(crate) fn new(replica: &Arc<Replica>) -> Result<(Self, Health), StartError> {
        let catalog = &replica.catalog;
        let workers = catalog.workers.iter().map(|worker| (WORKERS, Some(&*worker.name)));
        let kinds = catalog.kinds.iter().map(|kind| (ACTORS, Some(&*kind.code.name)));
        let generic =
            [(WORKERS, None)].into_iter().chain(replica.settings.actors.then_some((ACTORS, None)));

        let (mut services, mut routes) = (Vec::new(), HashMap::default());
        for (Family { generic, package }, typed) in workers.chain(kinds).chain(generic) {
            let name = typed.map_or(generic.into(), |typed| format!("{package}.{typed}"));
            let service = catalog.descriptors.get_service_by_name(&name);
            for method in service.iter().flat_map(|service| service.methods()) {
                let path = format!("/{generic}/{}", method.name());
                let path = path.parse().expect("protobuf names make valid paths");
                let route = Route {
                    to_actors: generic == ACTORS.generic,
                    streams: method.is_client_streaming(),
                    reports: matches!(method.name(), "ListWorkers" | "GetStatus"),
                    typed: typed.map(|typed| (typed.into(), path)),
                };
                routes.insert(format!("/{name}/{}", method.name()), route);
            }
            services.push(name);
        }

        let (discovery, health) = Discovery::new(&replica.catalog.descriptors, services)?;
        // `Metered` enforces the limit, with our own failure.
        let pool =
            PoolServer::new(PoolService(replica.clone())).max_decoding_message_size(usize::MAX);
        let actors =
            ActorsServer::new(ActorsService(replica.clone())).max_decoding_message_size(usize::MAX);
        Ok((Self { replica: replica.clone(), routes, pool, actors, discovery }, health))
    }

    pub(crate) async fn serve(
        &self,
        request: Request<Incoming>,
        link: Arc<Link>,
        arrived: Moment,
    ) -> Response<impl http_body::Body<Data = Bytes, Error = Status> + use<>> {
        let route = self.routes.get(request.uri().path());
        let runs_jobs = route.is_some_and(|route| !route.reports);
        let account = if runs_jobs { &link.calls } else { &link.discovery }.clone();
        let open = route.map(|_| self.replica.life.calls.token());
        let charge = Arc::new(Charge::empty(&account));

        let response = match route {
            _ if !is_grpc(request.headers()) => Ok(not_grpc()),
            Some(route) => match self.admit(request, route, charge, link, arrived) {
                Ok(request) => {
                    let Ok(response) = match route.to_actors {
                        true => self.actors.clone().call(request),
                        false => self.pool.clone().call(request),
                    }
                    .await;
                    Ok(response)
                }
                Err(failure) => Err(failure),
            },
            None => Box::pin(self.serve_other(request, charge)).await,
        };
        let mut response = response.unwrap_or_else(|failure| {
            Status::from(self.replica.count_unrouted(failure)).into_http()
        });
        Reply::take_over(&mut response);

        // A caller that does not read leaves frames with HTTP/2 long after their call has ended.
        let hold = move |data: Bytes| {
            let charge = Charge::empty(&account);
            charge.force(data.len() + FRAME_OVERHEAD_BYTES);
            Bytes::from_owner(Unsent { data, _charge: charge, _open: open.clone() })
        };
        response.map(|body| body.map_frame(move |frame| frame.map_data(&hold)))
    }

    fn admit(
        &self,
        mut request: Request<Incoming>,
        route: &Route,
        charge: Arc<Charge>,
        link: Arc<Link>,
        arrived: Moment,
    ) -> Result<Request<Metered>, Failure> {
        let Replica { settings, life, .. } = &*self.replica;
        if life.is_draining() {
            return Err(Failure::ShuttingDown);
        }
        let headers = request.headers();
        let timeout =
            headers.get("grpc-timeout").map(|it| timeout::parse(it.as_bytes())).transpose()?;
        let caller = match headers.get("actorpool-caller").filter(|name| !name.is_empty()) {
            Some(name) => Arc::new(Caller::new(quotable(name.as_bytes()))),
            None => link.caller.clone(),
        };
        charge.admit(
            CALL_OVERHEAD_BYTES + headers.values().map(|value| value.len()).sum::<usize>(),
        )?;

        let allowed =
            timeout.unwrap_or(nanos(settings.default_deadline)).min(nanos(settings.max_deadline));
        let expect = if route.streams { Expect::Many } else { Expect::One(arrived + allowed) };
        let typed = route.typed.as_ref().map(|(name, generic)| {
            *request.uri_mut() = generic.clone();
            name.clone()
        });
        let call = Call { arrived, timeout, caller, typed, charge: charge.clone(), link };
        request.extensions_mut().insert(call);
        let limit =
            if route.reports { discovery::MAX_MESSAGE_BYTES } else { settings.max_message_size };
        let replica = self.replica.clone();
        let mut request = request.map(|body| Metered::new(body, charge, limit, expect, replica));
        if route.streams {
            // A stream pays for its window, and would rather have jobs refused than be ended.
            request.body_mut().prepaid_bytes = STREAM_WINDOW_BYTES as usize;
        }
        Ok(request)
    }

    /// Health, reflection, and paths that lead nowhere.
    async fn serve_other(
        &self,
        request: Request<Incoming>,
        charge: Arc<Charge>,
    ) -> Result<Response<Body>, Failure> {
        let path = request.uri().path().trim_start_matches('/');
        let service = path.split_once('/').map_or(path, |(service, _)| service);
        let member = |family: Family| service.strip_prefix(family.package)?.strip_prefix('.');
        if !self.replica.settings.actors && (service == ACTORS.generic || member(ACTORS).is_some())
        {
            let message = "actors are turned off on this server (ACTORPOOL_ACTORS)";
            return Ok(Status::unimplemented(message).into_http());
        }
        member(WORKERS).map(|name| self.replica.catalog.find(name.as_bytes())).transpose()?;
        member(ACTORS).map(|name| self.replica.actors.kind(name)).transpose()?;
        let Some(service) = self.discovery.find(service) else {
            let message = format!("there is no method {}", quotable(path.as_bytes()));
            return Ok(Status::unimplemented(message).into_http());
        };
        charge.admit(CALL_OVERHEAD_BYTES)?;

        let (limit, replica) = (discovery::MAX_MESSAGE_BYTES, self.replica.clone());
        let request =
            request.map(|body| Metered::new(body, charge.clone(), limit, Expect::Many, replica));
        let Ok(response) = service.clone().call(request).await;
        // A health Watch outlives its request.
        Ok(response.map(|body| holding(body, charge)))
    }
}

fn is_grpc(headers: &HeaderMap) -> bool {
    let Some(content_type) = headers.get(CONTENT_TYPE) else { return false };
    let rest = content_type.as_bytes().strip_prefix(b"application/grpc");
    matches!(rest, Some(b"" | [b';', ..] | [b'+', b'p', b'r', b'o', b't', b'o', ..]))
}

fn not_grpc() -> Response<Body> {
    let text = "This port speaks gRPC. Try: grpcurl -plaintext HOST:PORT list\n";
    let mut response = Response::new(Body::new(text.to_owned()));
    *response.status_mut() = StatusCode::UNSUPPORTED_MEDIA_TYPE;
    response
}

struct Unsent {
    data: Bytes,
    _charge: Charge,
    _open: Option<TaskTrackerToken>,
}

impl AsRef<[u8]> for Unsent {
    fn as_ref(&self) -> &[u8] {
        &self.data
    }
}
