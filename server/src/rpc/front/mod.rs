//! The one way in. It checks a call's credentials, routes it, turns a typed one into a generic one,
//! reads its deadline and caller, and counts its bytes in both directions. Whatever is not gRPC is
//! taken for plain HTTP.

mod plain;

use std::{convert::Infallible, sync::Arc};

use bytes::Bytes;
use foldhash::HashMap;
use futures_util::{FutureExt, TryFutureExt, future::BoxFuture};
use http::{
    HeaderMap, Request, Response, Version,
    header::{CONTENT_TYPE, ORIGIN},
};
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
    connect::{self, Refusal},
    discovery::{self, Discovery},
    generated::{actors_server::ActorsServer, pool_server::PoolServer},
    metered::{Expect, Metered},
    route::{self, Route},
    service::PoolService,
    timeout,
};
use crate::{
    StartError,
    access::{Access, Transport},
    clock::{Moment, Nanos},
    failure::{Denial, Failure, quotable},
    life::Life,
    memory::Charge,
    net::STREAM_WINDOW_BYTES,
    pool::Caller,
    replica::Replica,
    telemetry::Trace,
};

/// What an open call holds apart from its messages: its task, its headers and its job.
const CALL_OVERHEAD_BYTES: usize = 4 << 10;

/// What a frame holds apart from its bytes while it waits to be sent.
const FRAME_OVERHEAD_BYTES: usize = 512;

type Answering = BoxFuture<'static, Result<Response<Body>, Infallible>>;

pub(crate) struct Front {
    replica: Arc<Replica>,
    /// By path.
    routes: HashMap<String, Route>,
    pool: PoolServer<PoolService>,
    actors: ActorsServer<ActorsService>,
    discovery: Discovery,
}

impl Front {
    pub(crate) fn new(replica: &Arc<Replica>) -> Result<(Self, Health), StartError> {
        let (routes, services) = Route::all(replica);
        let (discovery, health) = Discovery::new(&replica.catalog.descriptors, services)?;
        // `Metered` enforces the limit, with our own failure.
        let pool =
            PoolServer::new(PoolService(replica.clone())).max_decoding_message_size(usize::MAX);
        let actors =
            ActorsServer::new(ActorsService(replica.clone())).max_decoding_message_size(usize::MAX);
        Ok((Self { replica: replica.clone(), routes, pool, actors, discovery }, health))
    }

    pub(crate) fn access(&self) -> &Access {
        &self.replica.access
    }

    pub(crate) fn life(&self) -> Arc<Life> {
        self.replica.life.clone()
    }

    /// Not `async`: a future that held the request would be several times as large, and is copied
    /// several times on its way into a task.
    pub(crate) fn serve(
        self: &Arc<Self>,
        request: Request<Incoming>,
        link: Arc<Link>,
        arrived: Moment,
    ) -> impl Future<
        Output = Result<
            Response<impl http_body::Body<Data = Bytes, Error = Status> + use<>>,
            Infallible,
        >,
    > + use<> {
        let is_grpc = is_grpc(&request, link.transport);
        let denial = (self.access().check(link.transport, request.headers()).err())
            .filter(|_| !(is_grpc && discovery::HEALTH_PATHS.contains(&request.uri().path())));
        let route = self.routes.get(request.uri().path()).filter(|_| denial.is_none());
        let runs_jobs = route.is_some_and(|route| !route.reports);
        let account = if runs_jobs { &link.calls } else { &link.discovery }.clone();
        let open = route.map(|_| self.replica.life.calls.token());
        let charge = Arc::new(Charge::empty(&account));

        let mut trace = Trace::default();
        let response: Answering = match route {
            _ if let Some(denial) = denial => answered(self.deny(request, is_grpc, denial)),
            _ if !is_grpc => {
                Box::pin(self.clone().serve_plain(request, charge, link, arrived).map(Ok))
            }
            Some(route) => match self.admit_grpc(request, route, charge, link, arrived) {
                Ok(request) => {
                    trace = Call::trace_of(&request);
                    match route.to_actors {
                        true => self.actors.clone().call(request),
                        false => self.pool.clone().call(request),
                    }
                }
                Err(failure) => self.refuse(failure),
            },
            None => self.serve_other(request, charge),
        };

        // A caller that does not read leaves frames with HTTP/2 long after their call has ended.
        let hold = move |data: Bytes| {
            let charge = Charge::empty(&account);
            charge.force(data.len() + FRAME_OVERHEAD_BYTES);
            Bytes::from_owner(Unsent { data, _charge: charge, _open: open.clone() })
        };
        response.map_ok(move |mut response| {
            trace.end_with_status(|| response.extensions().get());
            Reply::take_over(&mut response);
            response.map(|body| body.map_frame(move |frame| frame.map_data(&hold)))
        })
    }

    fn refuse(&self, failure: Failure) -> Answering {
        answered(Status::from(self.replica.count_unrouted(failure)).into_http())
    }

    /// The answer is the same whatever the path and the body.
    #[cold]
    fn deny(&self, request: Request<Incoming>, is_grpc: bool, denial: Denial) -> Response<Body> {
        let status = Status::from(self.replica.count_unrouted(Failure::Unauthenticated(denial)));
        if is_grpc {
            return status.into_http();
        }
        let (head, body) = request.into_parts();
        connect::discard(&head, body, self.replica.settings.receive_timeout);
        Refusal::from(status).into_response(&self.replica.catalog.descriptors)
    }

    /// Every call to a route passes here before its body is read, whatever its protocol.
    #[inline]
    fn admit(
        &self,
        headers: &HeaderMap,
        timeout_of: impl FnOnce(&HeaderMap) -> Result<Option<Nanos>, Failure>,
        route: &Route,
        charge: Arc<Charge>,
        link: Arc<Link>,
        arrived: Moment,
    ) -> Result<Call, Failure> {
        let traceparent = || headers.get("traceparent").map_or(&[][..], |it| it.as_bytes());
        let trace = self.replica.tracer.begin(&route.name, arrived, traceparent);
        let refused = |failure| {
            trace.end(Some(&failure));
            failure
        };
        if self.replica.life.is_draining() {
            return Err(refused(Failure::ShuttingDown));
        }
        let timeout = timeout_of(headers).map_err(refused)?;
        let caller = match headers.get("actorpool-caller").filter(|name| !name.is_empty()) {
            Some(name) => Arc::new(Caller::new(quotable(name.as_bytes()))),
            None => link.caller.clone(),
        };
        trace.note("actorpool.caller", || caller.name.to_string());
        let header_bytes = headers.values().map(|value| value.len()).sum::<usize>();
        charge.admit(CALL_OVERHEAD_BYTES + header_bytes).map_err(refused)?;
        let typed = route.typed.as_ref().map(|(name, _)| name.clone());
        Ok(Call { arrived, timeout, caller, typed, charge, link, trace })
    }

    fn admit_grpc(
        &self,
        mut request: Request<Incoming>,
        route: &Route,
        charge: Arc<Charge>,
        link: Arc<Link>,
        arrived: Moment,
    ) -> Result<Request<Metered>, Failure> {
        let settings = &self.replica.settings;
        let call =
            self.admit(request.headers(), timeout::of, route, charge.clone(), link, arrived)?;
        let expect = match route.streams {
            true => Expect::Many,
            false => Expect::One(arrived + route.time_allowed(call.timeout, settings)),
        };
        if let Some((_, generic)) = &route.typed {
            *request.uri_mut() = generic.clone();
        }
        request.extensions_mut().insert(call);
        let limit = route.max_request_bytes(settings);
        let replica = self.replica.clone();
        let mut request = request.map(|body| Metered::new(body, charge, limit, expect, replica));
        if route.streams {
            // A stream pays for its window, and would rather have jobs refused than be ended.
            request.body_mut().prepaid_bytes = STREAM_WINDOW_BYTES as usize;
        }
        Ok(request)
    }

    /// Health, reflection, and paths that lead nowhere.
    fn serve_other(&self, request: Request<Incoming>, charge: Arc<Charge>) -> Answering {
        let path = request.uri().path();
        let Some(service) = self.discovery.find(route::service_of(path)) else {
            return answered(route::missing(path, &self.replica).into_http());
        };
        if let Err(failure) = charge.admit(CALL_OVERHEAD_BYTES) {
            return self.refuse(failure);
        }

        let (limit, replica) = (discovery::MAX_MESSAGE_BYTES, self.replica.clone());
        let request =
            request.map(|body| Metered::new(body, charge.clone(), limit, Expect::Many, replica));
        let response = service.clone().call(request);
        // A health Watch outlives its request.
        Box::pin(response.map_ok(|response| response.map(|body| holding(body, charge))))
    }
}

fn answered(response: Response<Body>) -> Answering {
    Box::pin(std::future::ready(Ok(response)))
}

/// A web page never gets past this as gRPC: a browser speaks HTTP/2 only over TLS, and names the
/// page in `Origin`.
fn is_grpc(request: &Request<Incoming>, transport: Transport) -> bool {
    let Some(content_type) = request.headers().get(CONTENT_TYPE) else { return false };
    let rest = content_type.as_bytes().strip_prefix(b"application/grpc");
    request.version() == Version::HTTP_2
        && matches!(rest, Some(b"" | [b';', ..] | [b'+', b'p', b'r', b'o', b't', b'o', ..]))
        && (transport == Transport::Plain || !request.headers().contains_key(ORIGIN))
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
