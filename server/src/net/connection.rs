//! One connection, from its handshake to its retirement.

use std::{
    future::poll_fn,
    pin::pin,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
    task::Poll,
    time::Duration,
};

use futures_util::FutureExt;
use hyper::service::service_fn;
use hyper_util::{
    rt::{TokioExecutor, TokioIo, TokioTimer},
    server::conn::auto::Builder,
};
use tokio::{
    io::{AsyncRead, AsyncWrite},
    net::TcpStream,
    time::{sleep, timeout},
};
use tokio_util::io::InspectReader;
use tower::BoxError;

use super::cork::Corked;
use crate::{
    access::Tls,
    clock::{Moment, jittered},
    rpc::{Front, Link},
};

pub(crate) const STREAM_WINDOW_BYTES: u32 = 256 << 10;

/// Many times a stream's, so that streams which are not being read leave room for the others.
const CONNECTION_WINDOW_BYTES: u32 = 16 << 20;

/// Clients queue calls beyond this out of our sight, where nothing can refuse them in time. The
/// memory budget is the tighter limit.
const MAX_CALLS: u32 = 65_536;

/// What an HTTP/1.1 connection holds outside the memory budget, and so the limit of its headers.
const HTTP1_BUFFER_BYTES: usize = 64 << 10;

/// Also how long an HTTP/1.1 connection may be idle.
const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(10);

/// The length of HTTP/2's preface. No HTTP/1 request with a Host is shorter.
const HANDSHAKE_BYTES: usize = 24;

fn builder() -> Builder<TokioExecutor> {
    let mut builder = Builder::new(TokioExecutor::new());
    builder
        .http1()
        .timer(TokioTimer::new())
        .header_read_timeout(HANDSHAKE_TIMEOUT)
        .max_buf_size(HTTP1_BUFFER_BYTES);
    builder
        .http2()
        .timer(TokioTimer::new())
        .auto_date_header(false)
        .initial_stream_window_size(STREAM_WINDOW_BYTES)
        .initial_connection_window_size(CONNECTION_WINDOW_BYTES)
        .max_frame_size(STREAM_WINDOW_BYTES / 2)
        .max_concurrent_streams(MAX_CALLS)
        // A tick's worth of expired calls must not look like an attack and cost the connection.
        .max_pending_accept_reset_streams(8192)
        .max_local_error_reset_streams(1 << 20)
        .keep_alive_interval(Duration::from_secs(30))
        .keep_alive_timeout(Duration::from_secs(20));
    builder
}

pub(super) async fn serve(socket: TcpStream, front: Arc<Front>, link: Link, max_age: Duration) {
    let ended = match &front.access().tls {
        None => serve_http(socket, &front, link, max_age).await,
        Some(tls) => Box::pin(serve_tls(tls, socket, &front, link, max_age)).await,
    };
    if let Err(error) = ended {
        tracing::debug!(%error, "a connection failed");
    }
}

async fn serve_tls(
    tls: &Tls,
    socket: TcpStream,
    front: &Arc<Front>,
    mut link: Link,
    max_age: Duration,
) -> Result<(), BoxError> {
    if !timeout(HANDSHAKE_TIMEOUT, Tls::is_spoken_on(&socket)).await?? {
        // The front answers health checks, and tells every other call to use TLS.
        return serve_http(socket, front, link, max_age).await;
    }
    let stream;
    (stream, link.transport) = timeout(HANDSHAKE_TIMEOUT, tls.accept(socket)).await??;
    serve_http(stream, front, link, max_age).await
}

/// At about `max_age` the caller is asked to reconnect, which is what moves it to new replicas.
/// Its open calls go on for as long as they need.
async fn serve_http(
    socket: impl AsyncRead + AsyncWrite + Unpin + Send + 'static,
    front: &Arc<Front>,
    link: Link,
    max_age: Duration,
) -> Result<(), BoxError> {
    let link = Arc::new(link);
    let service = service_fn(|request| front.serve(request, link.clone(), Moment::now()));
    let received = Arc::new(AtomicUsize::new(0));
    let counter = received.clone();
    let socket =
        InspectReader::new(socket, move |bytes| _ = counter.fetch_add(bytes.len(), Relaxed));
    let (socket, sender) = Corked::pair(socket, front.life());
    let builder = builder();
    let mut connection = Box::pin(builder.serve_connection(TokioIo::new(socket), service));
    let mut retired = pin!(timeout(jittered(max_age), link.retiring.cancelled()).fuse());
    let served = poll_fn(|context| {
        if retired.as_mut().poll(context).is_ready() {
            link.retiring.cancel();
            connection.as_mut().graceful_shutdown();
        }
        let ended = connection.as_mut().poll(context);
        match sender.poll_send(context) {
            Poll::Ready(Err(error)) if ended.is_pending() => Poll::Ready(Err(error.into())),
            _ => ended,
        }
    });

    let silent = async {
        sleep(HANDSHAKE_TIMEOUT).await;
        if received.load(Relaxed) >= HANDSHAKE_BYTES {
            std::future::pending().await
        }
    };
    let ended = tokio::select! {
        biased;
        ended = served => ended,
        () = silent => return Err("no handshake".into()),
    };
    // Its calls are cancelled now, rather than when the caller hangs up.
    drop(connection);
    ended.and(sender.close().await.map_err(BoxError::from))
}
