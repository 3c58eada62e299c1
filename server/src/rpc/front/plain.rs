//! Admits a call in plain HTTP.

use std::sync::Arc;

use http::{Request, Response, request::Parts};
use hyper::body::Incoming;
use tonic::{Status, body::Body};

use super::Front;
use crate::{
    clock::Moment,
    failure::quotable,
    memory::Charge,
    rpc::{
        Link,
        connect::{self, Exchange, Refusal},
        route::{self, Route},
    },
};

impl Front {
    pub(super) async fn serve_plain(
        self: Arc<Self>,
        request: Request<Incoming>,
        charge: Arc<Charge>,
        link: Arc<Link>,
        arrived: Moment,
    ) -> Response<Body> {
        let (head, mut body) = request.into_parts();
        let route = self.routes.get(head.uri.path());
        let answer = match self.admit_plain(&head, route, charge, link, arrived) {
            Ok(exchange) => exchange.answer(&mut body).await.map_err(Refusal::from),
            Err(refusal) => Err(refusal),
        };
        answer.unwrap_or_else(|refusal| {
            connect::discard(&head, body, self.replica.settings.receive_timeout);
            refusal.into_response(&self.replica.catalog.descriptors)
        })
    }

    fn admit_plain<'a>(
        &'a self,
        head: &Parts,
        route: Option<&'a Route>,
        charge: Arc<Charge>,
        link: Arc<Link>,
        arrived: Moment,
    ) -> Result<Exchange<'a>, Refusal> {
        let (replica, path) = (&self.replica, head.uri.path());
        let format = connect::format(head, &replica.settings)?;
        let route = match route {
            Some(route) if route.is_unary() => route,
            None if self.discovery.find(route::service_of(path)).is_none() => {
                return Err(route::missing(path, replica).into());
            }
            _ => {
                let message = format!("{} needs gRPC", quotable(path.as_bytes()));
                return Err(Status::unimplemented(message).into());
            }
        };
        let call = (self.admit(&head.headers, connect::timeout_of, route, charge, link, arrived))
            .map_err(|failure| replica.count_unrouted(failure))?;
        let deadline = arrived + route.time_allowed(call.timeout, &replica.settings);
        Ok(Exchange { replica, route, format, deadline, call })
    }
}
