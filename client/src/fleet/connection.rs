//! One HTTP/2 connection. tonic's `Channel` is not used: it hides whether a failed call was sent,
//! and reports its own timeout as CANCELLED.

use std::{
    error::Error as _,
    fmt,
    net::SocketAddr,
    sync::{Arc, OnceLock},
    task::{Context, Poll},
    time::Duration,
};

use actorpool_credentials::Live;
use futures_util::future::BoxFuture;
use http::{HeaderValue, Request, Response, Uri, header::AUTHORIZATION, uri::Scheme};
use hyper::{body::Incoming, client::conn::http2};
use hyper_util::rt::{TokioExecutor, TokioIo, TokioTimer};
use tokio::{
    io::{AsyncRead, AsyncWrite},
    net::TcpStream,
};
use tonic::{
    body::Body,
    codegen::{Service, StdError},
};

use super::Target;
use crate::access::Tls;

const WINDOW_BYTES: u32 = 16 << 20;

/// Each frame costs both sides a system call, and the default is only 16 KiB.
const FRAME_BYTES: u32 = 256 << 10;

/// A silent replica is pinged this often, and given up when it takes that long to answer.
const PING_INTERVAL: Duration = Duration::from_secs(2);
const PING_TIMEOUT: Duration = Duration::from_secs(3);

/// How connections are made.
pub(crate) struct Dialer {
    pub caller: Option<HeaderValue>,
    pub authorization: Option<Arc<Live<HeaderValue>>>,
    pub tls: Option<Tls>,
}

/// An HTTP/2 connection to one replica, as a service for tonic's stubs.
#[derive(Clone)]
pub struct Connection {
    sender: http2::SendRequest<Body>,
    scheme: Scheme,
    target: Target,
    caller: Option<HeaderValue>,
    authorization: Option<Arc<Live<HeaderValue>>>,
    failure: Arc<OnceLock<String>>,
}

/// The replica has not seen the call, and never will.
#[derive(Debug)]
pub(crate) struct Unsent;

impl Dialer {
    pub(super) async fn dial(
        &self,
        target: &Target,
        address: SocketAddr,
    ) -> Result<Connection, StdError> {
        let socket = TcpStream::connect(address).await?;
        socket.set_nodelay(true)?;
        match &self.tls {
            None => self.speak(Scheme::HTTP, target, socket).await,
            Some(tls) => {
                self.speak(Scheme::HTTPS, target, tls.connect(target, socket).await?).await
            }
        }
    }

    async fn speak(
        &self,
        scheme: Scheme,
        target: &Target,
        socket: impl AsyncRead + AsyncWrite + Unpin + Send + 'static,
    ) -> Result<Connection, StdError> {
        let (sender, mut connection) = http2::Builder::new(TokioExecutor::new())
            .timer(TokioTimer::new())
            .initial_stream_window_size(WINDOW_BYTES)
            .initial_connection_window_size(WINDOW_BYTES)
            .max_frame_size(FRAME_BYTES)
            .keep_alive_interval(PING_INTERVAL)
            .keep_alive_timeout(PING_TIMEOUT)
            .keep_alive_while_idle(true)
            .handshake(TokioIo::new(socket))
            .await?;
        let failure = Arc::new(OnceLock::new());
        let noted = failure.clone();
        // It ends with the last sender and call. Unsent calls fail only once it has been dropped.
        tokio::spawn(async move {
            if let Err(error) = (&mut connection).await {
                noted.get_or_init(|| error.source().unwrap_or(&error).to_string());
            }
        });
        let (caller, authorization) = (self.caller.clone(), self.authorization.clone());
        Ok(Connection { sender, scheme, target: target.clone(), caller, authorization, failure })
    }
}

impl Connection {
    /// Why it has closed. A server refuses a certificate only after our side of the handshake.
    pub(super) fn failure(&self) -> Option<&str> {
        self.failure.get().map(String::as_str)
    }
}

impl Service<Request<Body>> for Connection {
    type Response = Response<Incoming>;
    type Error = StdError;
    type Future = BoxFuture<'static, Result<Self::Response, StdError>>;

    fn poll_ready(&mut self, _: &mut Context) -> Poll<Result<(), StdError>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, mut request: Request<Body>) -> Self::Future {
        let mut uri = std::mem::take(request.uri_mut()).into_parts();
        (uri.scheme, uri.authority) =
            (Some(self.scheme.clone()), Some(self.target.authority().clone()));
        *request.uri_mut() = Uri::from_parts(uri).expect("a gRPC call has a path");
        if let Some(caller) = &self.caller {
            request.headers_mut().insert("actorpool-caller", caller.clone());
        }
        if let Some(authorization) = &self.authorization {
            request.headers_mut().insert(AUTHORIZATION, authorization.with(HeaderValue::clone));
        }
        let response = self.sender.try_send_request(request);
        Box::pin(async {
            response.await.map_err(|mut error| match (error.take_message(), error.into_error()) {
                (None, error) if !was_turned_away(&error) => error.into(),
                _ => Unsent.into(),
            })
        })
    }
}

/// HTTP/2 promises that a refused stream, or one beyond an orderly GOAWAY, was not processed.
fn was_turned_away(error: &hyper::Error) -> bool {
    let cause = error.source().and_then(|cause| cause.downcast_ref::<h2::Error>());
    cause.filter(|cause| cause.is_remote()).is_some_and(|cause| match cause.reason() {
        Some(h2::Reason::NO_ERROR) => cause.is_go_away(),
        reason => reason == Some(h2::Reason::REFUSED_STREAM),
    })
}

impl fmt::Display for Unsent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("the connection had closed before the call was sent")
    }
}

impl std::error::Error for Unsent {}
