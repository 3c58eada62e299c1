//! Plain HTTP: the unary form of the Connect protocol, in front of the handlers that gRPC calls.
//!
//! [`head`] judges the headers and [`browser`] keeps web pages out. The body is received into a
//! [`buffer`], and [`convert`] decides where [`json`] turns it into protobuf, and the reply back.

mod browser;
mod buffer;
mod convert;
mod head;
mod json;
mod partial;
mod response;

use std::{sync::Arc, time::Duration};

use bytes::Bytes;
use http::{Response, request::Parts};
use http_body::Body as _;
use http_body_util::BodyExt;
use hyper::body::Incoming;
use tokio::time::{timeout, timeout_at};
use tonic::{Status, body::Body};

pub(crate) use self::convert::from_json;
use self::{
    buffer::{Buffer, Payer, Room},
    convert::Converter,
    head::Format,
};
pub(super) use self::{
    convert::Schemas,
    head::{format, timeout as timeout_of},
    response::Refusal,
};
use super::{
    actors::ActorsService,
    call::Call,
    codec::Reply,
    generated::{actors_server::Actors, pool_server::Pool},
    route::Route,
    service::{Answer, PoolService},
};
use crate::{
    clock::{Moment, nanos},
    failure::{Failure, Stage},
    replica::Replica,
};

/// A unary call that the front has admitted.
pub(super) struct Exchange<'a> {
    pub replica: &'a Arc<Replica>,
    pub route: &'a Route,
    pub format: Format,
    pub deadline: Moment,
    pub call: Call,
}

impl Exchange<'_> {
    pub(super) async fn answer(self, body: &mut Incoming) -> Result<Response<Body>, Status> {
        let response = self.respond(body).await;
        self.call.trace.end_with_status(|| response.as_ref().err());
        response
    }

    async fn respond(&self, body: &mut Incoming) -> Result<Response<Body>, Status> {
        let counted = |failure| self.replica.count_unrouted(failure);
        let request = self.read(body).await.map_err(counted)?;
        let reply = Reply::of_response(self.handle(request.clone()).await?);
        Ok(match self.format {
            Format::Proto => response::proto(reply),
            Format::Json => {
                response::json(Converter(self).reply(request, reply).await.map_err(counted)?)
            }
        })
    }

    /// The request as protobuf.
    async fn read(&self, body: &mut Incoming) -> Result<Bytes, Failure> {
        let received = self.receive(body).await?;
        let request = match self.format {
            Format::Proto => received,
            Format::Json => Converter(self).request(received).await?,
        };
        Ok(Bytes::from_owner(request))
    }

    async fn receive(&self, body: &mut Incoming) -> Result<Buffer, Failure> {
        let payer = Payer::admitting(&self.call.charge);
        let max_bytes = self.route.max_request_bytes(&self.replica.settings);
        let mut received = Buffer::filled(Vec::new(), Room::new(payer, "the request", max_bytes));
        received.reserve(body.size_hint().lower().try_into().unwrap_or(usize::MAX))?;
        loop {
            let stalled = Moment::now() + nanos(self.replica.settings.receive_timeout);
            match timeout_at(self.deadline.min(stalled).to_instant(), body.frame()).await {
                Ok(Some(Ok(frame))) => received.put(&frame.into_data().unwrap_or_default())?,
                Ok(Some(Err(error))) => {
                    return Err(Failure::BadInput(format!("the request is cut short: {error}")));
                }
                Ok(None) => return Ok(received),
                Err(_) => return Err(Failure::DeadlinePassed(Stage::Receiving)),
            }
        }
    }

    async fn handle(&self, message: Bytes) -> Answer {
        let mut request = tonic::Request::new(message);
        request.extensions_mut().insert(self.call.clone());
        let (pool, actors) =
            (PoolService(self.replica.clone()), ActorsService(self.replica.clone()));
        match self.route.method.name() {
            "Dispatch" => pool.dispatch(request),
            "ForkJoin" => pool.fork_join(request),
            "ShareContext" => pool.share_context(request),
            "ListWorkers" => pool.list_workers(request),
            "GetStatus" => pool.get_status(request),
            "Spawn" => actors.spawn(request),
            "Ask" => actors.ask(request),
            "Tell" => actors.tell(request),
            "Lookup" => actors.lookup(request),
            "List" => actors.list(request),
            "Stop" => actors.stop(request),
            other => return Err(Status::unimplemented(format!("{other} needs gRPC"))),
        }
        .await
    }
}

/// Reads on in a refused request. HTTP/1.1 would otherwise close the connection, and a caller that
/// is still sending would see that instead of the reason.
pub(super) fn discard(head: &Parts, mut body: Incoming, patience: Duration) {
    if head.version < http::Version::HTTP_2 && !body.is_end_stream() {
        tokio::spawn(timeout(
            patience,
            async move { while let Some(Ok(_)) = body.frame().await {} },
        ));
    }
}
