//! Plain HTTP, in the unary form of the Connect protocol.

mod bodies;
mod browsers;
mod calls;
mod limits;
mod traces;

use std::net::SocketAddr;

use actorpool_e2e::{Failure, code_of, patiently};
use bytes::Bytes;
use futures_util::future::BoxFuture;
use http::{HeaderMap, Method, Request, Response, Version};
use http_body_util::BodyExt;
use hyper::client::conn::{http1, http2};
use hyper_util::rt::{TokioExecutor, TokioIo};
use serde_json::Value;
use tokio::net::TcpStream;
use tokio_util::task::AbortOnDropHandle;
use tonic::body::Body;

/// Makes each call on a connection of its own. By default that is a POST of JSON over HTTP/1.1.
#[derive(Clone)]
struct Http {
    address: SocketAddr,
    version: Version,
    method: Method,
    headers: HeaderMap,
}

impl Http {
    fn to(address: SocketAddr) -> Self {
        let (version, method, headers) = (Version::HTTP_11, Method::POST, HeaderMap::new());
        (Self { address, version, method, headers })
            .with("host", &address.to_string())
            .with("content-type", "application/json")
    }

    fn with(&self, name: &'static str, value: &str) -> Self {
        let mut http = self.clone();
        http.headers.insert(name, value.parse().unwrap());
        http
    }

    fn over_http2(&self) -> Self {
        Self { version: Version::HTTP_2, ..self.clone() }
    }

    /// The request is on its way at once. Dropping the future hangs up.
    fn send(&self, method: &str, body: Body) -> BoxFuture<'static, Response<Bytes>> {
        let (Self { address, version, method: verb, mut headers }, mut request) =
            (self.clone(), Request::new(body));
        let origin = match version {
            Version::HTTP_2 => {
                format!("http://{}", headers.remove("host").unwrap().to_str().unwrap())
            }
            _ => String::new(),
        };
        *request.uri_mut() = format!("{origin}/actorpool.{method}").parse().unwrap();
        (*request.method_mut(), *request.headers_mut()) = (verb, headers);

        let exchange = AbortOnDropHandle::new(tokio::spawn(async move {
            let io = TokioIo::new(TcpStream::connect(address).await.unwrap());
            let (response, _connection): (BoxFuture<_>, _) = if version == Version::HTTP_2 {
                let (mut sender, driver) =
                    http2::handshake(TokioExecutor::new(), io).await.unwrap();
                (
                    Box::pin(sender.send_request(request)),
                    AbortOnDropHandle::new(tokio::spawn(driver)),
                )
            } else {
                let (mut sender, driver) = http1::handshake(io).await.unwrap();
                (
                    Box::pin(sender.send_request(request)),
                    AbortOnDropHandle::new(tokio::spawn(driver)),
                )
            };
            let (head, body) = response.await.unwrap().into_parts();
            Response::from_parts(head, body.collect().await.unwrap().to_bytes())
        }));
        Box::pin(async { patiently(exchange).await.unwrap() })
    }

    fn post(&self, method: &str, body: impl Into<Bytes>) -> BoxFuture<'static, Response<Bytes>> {
        self.send(method, Body::new(http_body_util::Full::new(body.into())))
    }

    fn call(&self, method: &str, request: impl ToString) -> BoxFuture<'static, Outcome> {
        let response = self.post(method, request.to_string());
        Box::pin(async { outcome(&response.await) })
    }
}

type Outcome = Result<Value, Failure>;

fn body(response: &Response<Bytes>) -> Value {
    assert_eq!(response.headers()["content-type"], "application/json");
    serde_json::from_slice(response.body()).unwrap()
}

/// The reply, or a failure whose code and HTTP status are the ones for its reason.
fn outcome(response: &Response<Bytes>) -> Outcome {
    use tonic::Code::*;
    let body = body(response);
    if response.status() == 200 {
        return Outcome::Ok(body);
    }
    let reason = body["details"][0]["debug"]["reason"].as_str();
    let reason = reason.unwrap_or_else(|| panic!("{body} has no reason"));
    let expected = match code_of(reason) {
        NotFound => (404, "not_found"),
        AlreadyExists => (409, "already_exists"),
        InvalidArgument => (400, "invalid_argument"),
        FailedPrecondition => (400, "failed_precondition"),
        OutOfRange => (400, "out_of_range"),
        Unknown => (500, "unknown"),
        Internal => (500, "internal"),
        Unavailable => (503, "unavailable"),
        DeadlineExceeded => (504, "deadline_exceeded"),
        ResourceExhausted => (429, "resource_exhausted"),
        other => panic!("no unary call ends as {other:?}"),
    };
    assert_eq!((response.status().as_u16(), body["code"].as_str().unwrap()), expected);
    let pushback = response.headers().get("grpc-retry-pushback-ms");
    Err(Failure {
        code: code_of(reason).into(),
        reason: reason.into(),
        message: body["message"].as_str().unwrap().into(),
        retry_after_millis: pushback.map_or(0, |it| it.to_str().unwrap().parse().unwrap()),
    })
}

/// For a request that is refused before it becomes a call.
#[track_caller]
fn assert_refused(response: &Response<Bytes>, status: u16, words: &str) {
    let body = body(response);
    assert_eq!(response.status(), status, "{body}");
    assert!(body["message"].as_str().unwrap().contains(words), "{words:?} is not in {body}");
}
