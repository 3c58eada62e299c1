use std::{collections::BTreeMap, convert::Infallible, sync::Arc};

use bytes::Bytes;
use http::{HeaderMap, Request, Response};
use http_body_util::{BodyExt, Full};
use hyper::{body::Incoming, service::service_fn};
use hyper_util::{
    rt::{TokioExecutor, TokioIo},
    server::conn::auto,
};
use opentelemetry_proto::tonic::{
    collector::{metrics::v1::ExportMetricsServiceRequest, trace::v1::ExportTraceServiceRequest},
    common::v1::{KeyValue, any_value::Value},
    metrics::v1::Metric,
    trace::v1::{self as otlp, span::SpanKind, status::StatusCode},
};
use parking_lot::Mutex;
use tokio::net::TcpListener;
use tokio_util::task::AbortOnDropHandle;
use tonic::body::Body;

use crate::{decode, until};

/// An OTLP collector on a free loopback port, for gRPC and HTTP alike.
pub struct Collector {
    endpoint: String,
    exports: Arc<Mutex<Vec<Export>>>,
    _task: AbortOnDropHandle<()>,
}

/// One request to a [`Collector`].
#[derive(Debug, Clone)]
pub struct Export {
    /// It tells the signal and the protocol.
    pub path: String,
    /// Its headers.
    pub headers: HeaderMap,
    /// Its protobuf message.
    pub message: Bytes,
}

/// A span, with ids in hexadecimal, times in nanoseconds and attributes as text.
#[derive(Debug, Clone)]
#[allow(missing_docs, reason = "the fields are OTLP's")]
pub struct Span {
    pub name: String,
    pub trace: String,
    pub id: String,
    pub parent: String,
    pub start: u64,
    pub end: u64,
    pub is_server: bool,
    pub is_error: bool,
    pub attributes: BTreeMap<String, String>,
    pub resource: BTreeMap<String, String>,
}

impl Collector {
    /// One that takes everything.
    pub async fn start() -> Self {
        Self::answering(Some(200)).await
    }

    /// One that answers with this HTTP status, or never.
    pub async fn answering(status: Option<u16>) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let endpoint = format!("http://{}", listener.local_addr().unwrap());
        let exports = Arc::<Mutex<Vec<Export>>>::default();
        let kept = exports.clone();
        let service = service_fn(move |request| take(request, kept.clone(), status));
        let task = tokio::spawn(async move {
            loop {
                let (io, service) =
                    (TokioIo::new(listener.accept().await.unwrap().0), service.clone());
                tokio::spawn(async move {
                    let _ = auto::Builder::new(TokioExecutor::new())
                        .serve_connection(io, service)
                        .await;
                });
            }
        });
        Self { endpoint, exports, _task: AbortOnDropHandle::new(task) }
    }

    /// Its URL.
    pub fn endpoint(&self) -> &str {
        &self.endpoint
    }

    /// The requests so far whose path has `word`, in any case.
    pub fn exports(&self, word: &str) -> Vec<Export> {
        let exports = self.exports.lock();
        exports.iter().filter(|it| it.path.to_lowercase().contains(word)).cloned().collect()
    }

    /// The spans so far.
    pub fn spans(&self) -> Vec<Span> {
        let requests = self.exports("trace").into_iter();
        let mut spans = Vec::new();
        for group in
            requests.flat_map(|it| decode::<ExportTraceServiceRequest>(it.message).resource_spans)
        {
            let resource = texts(group.resource.unwrap().attributes);
            let own = group.scope_spans.into_iter().flat_map(|scope| scope.spans);
            spans.extend(own.map(|span| Span::new(span, resource.clone())));
        }
        spans
    }

    /// Waits for `count` spans.
    pub async fn until_spans(&self, count: usize) {
        until(async || self.spans().len() >= count).await;
    }

    /// The metrics of the last export.
    pub fn metrics(&self) -> Vec<Metric> {
        let last = self.exports("metrics").pop().expect("no metrics were exported");
        let groups = decode::<ExportMetricsServiceRequest>(last.message).resource_metrics;
        groups.into_iter().flat_map(|it| it.scope_metrics).flat_map(|it| it.metrics).collect()
    }
}

async fn take(
    request: Request<Incoming>,
    exports: Arc<Mutex<Vec<Export>>>,
    status: Option<u16>,
) -> Result<Response<Body>, hyper::Error> {
    let (head, body) = request.into_parts();
    let is_grpc = head.headers["content-type"] == "application/grpc";
    let message = body.collect().await?.to_bytes().slice(if is_grpc { 5.. } else { 0.. });
    exports.lock().push(Export { path: head.uri.path().into(), headers: head.headers, message });

    let Some(status) = status else { return std::future::pending().await };
    let response = Response::builder().status(status);
    if !is_grpc {
        return Ok(response.body(Body::empty()).unwrap());
    }
    let trailers = tonic::Status::ok("").into_http::<()>().headers().clone();
    let body = Full::new(Bytes::from_static(&[0; 5]))
        .with_trailers(std::future::ready(Some(Ok::<_, Infallible>(trailers))));
    Ok(response.header("content-type", "application/grpc").body(Body::new(body)).unwrap())
}

impl Span {
    fn new(span: otlp::Span, resource: BTreeMap<String, String>) -> Self {
        let hex = |bytes: &[u8]| bytes.iter().map(|byte| format!("{byte:02x}")).collect();
        Self {
            trace: hex(&span.trace_id),
            id: hex(&span.span_id),
            parent: hex(&span.parent_span_id),
            start: span.start_time_unix_nano,
            end: span.end_time_unix_nano,
            is_server: span.kind() == SpanKind::Server,
            is_error: span.status.is_some_and(|status| status.code() == StatusCode::Error),
            name: span.name,
            attributes: texts(span.attributes),
            resource,
        }
    }
}

fn texts(attributes: Vec<KeyValue>) -> BTreeMap<String, String> {
    let text = |value| match value {
        Value::StringValue(text) => text,
        Value::IntValue(number) => number.to_string(),
        other => format!("{other:?}"),
    };
    attributes.into_iter().map(|it| (it.key, text(it.value.unwrap().value.unwrap()))).collect()
}
