//! The admin port: plain HTTP for probes and for Prometheus.

use std::{convert::Infallible, sync::Arc, time::Duration};

use http::{Request, Response, StatusCode, header::CONTENT_TYPE};
use hyper::{body::Incoming, server::conn::http1, service::service_fn};
use hyper_util::rt::TokioIo;
use tokio::net::TcpListener;

use super::accept;
use crate::{life::Phase, metrics::Metrics, replica::Replica, throttle::Throttle};

const MAX_CONNECTIONS: usize = 64;

/// Each connection carries one request.
const CONNECTION_TIMEOUT: Duration = Duration::from_secs(10);

pub(crate) async fn serve(listener: TcpListener, replica: Arc<Replica>, metrics: Arc<Metrics>) {
    let failures = Throttle::default();
    let mut open = std::collections::VecDeque::<tokio::task::JoinHandle<_>>::new();
    loop {
        let (socket, _) = accept(&listener, &failures).await;
        // The oldest gives way, so that idle connections cannot lock a probe out.
        open.retain(|connection| !connection.is_finished());
        if open.len() >= MAX_CONNECTIONS {
            open.pop_front().inspect(|oldest| oldest.abort());
        }
        let (replica, metrics) = (replica.clone(), metrics.clone());
        let service = service_fn(move |request| {
            std::future::ready(Ok::<_, Infallible>(respond(&request, &replica, &metrics)))
        });
        let connection =
            http1::Builder::new().keep_alive(false).serve_connection(TokioIo::new(socket), service);
        open.push_back(tokio::spawn(tokio::time::timeout(CONNECTION_TIMEOUT, connection)));
    }
}

fn respond(request: &Request<Incoming>, replica: &Replica, metrics: &Metrics) -> Response<String> {
    let unavailable = |why: &str| (StatusCode::SERVICE_UNAVAILABLE, format!("{why}\n"));
    let (status, text) = match request.uri().path() {
        "/metrics" => match metrics.page() {
            Ok(page) => (StatusCode::OK, page),
            Err(error) => (StatusCode::INTERNAL_SERVER_ERROR, format!("{error}\n")),
        },
        "/livez" => {
            replica.check_liveness().map_or_else(unavailable, |()| (StatusCode::OK, "ok\n".into()))
        }
        "/readyz" => match replica.life.phase() {
            Phase::Serving => (StatusCode::OK, "ok\n".into()),
            Phase::Starting => unavailable(
                "not every worker has started, or not every context is preloaded; see the log",
            ),
            Phase::Leaving | Phase::Draining => unavailable("shutting down"),
        },
        _ => (StatusCode::NOT_FOUND, "try /metrics, /livez or /readyz\n".into()),
    };
    let response = Response::builder().status(status).header(CONTENT_TYPE, prometheus::TEXT_FORMAT);
    response.body(text).expect("the status and header are valid")
}
