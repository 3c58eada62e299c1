use std::{net::SocketAddr, sync::Arc, time::Duration};

use futures_util::{FutureExt, TryFutureExt, future::BoxFuture};
use http::{HeaderMap, Request, Response, Uri};
use hyper::{body::Incoming, client::conn::http2};
use hyper_util::rt::{TokioExecutor, TokioIo};
use prost::Message;
use tokio_util::task::AbortOnDropHandle;
use tonic::{Status, body::Body};
use tower::util::BoxCloneSyncService;

use crate::{pool_client::PoolClient, *};

/// A call that is already on its way. Dropping it cancels it.
pub type Call<T> = BoxFuture<'static, Result<T, Failure>>;

pub(crate) type Transport = BoxCloneSyncService<Request<Body>, Response<Incoming>, hyper::Error>;

/// A tonic client on exactly one connection. Unlike tonic's `Channel` it neither reconnects nor
/// times calls out itself, so whatever a test sees came from the server.
#[derive(Clone)]
pub struct Client {
    address: SocketAddr,
    sender: http2::SendRequest<Body>,
    socket: Arc<std::net::TcpStream>,
    headers: HeaderMap,
}

impl Client {
    /// Opens a connection, which the server takes for a caller of its own.
    pub async fn connect(address: SocketAddr) -> Self {
        let socket = std::net::TcpStream::connect(address).unwrap();
        socket.set_nodelay(true).unwrap();
        socket.set_nonblocking(true).unwrap();
        let io = tokio::net::TcpStream::from_std(socket.try_clone().unwrap()).unwrap();
        let (sender, connection) = http2::Builder::new(TokioExecutor::new())
            // Replies to cancelled calls keep arriving for a while.
            .max_concurrent_reset_streams(1 << 20)
            .handshake(TokioIo::new(io))
            .await
            .unwrap();
        tokio::spawn(connection);
        Self { address, sender, socket: Arc::new(socket), headers: HeaderMap::new() }
    }

    /// Another connection to the same server.
    pub async fn another(&self) -> Self {
        Self::connect(self.address).await
    }

    /// The server's gRPC address.
    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// Drops the connection without a word.
    pub fn hang_up(&self) {
        self.socket.shutdown(std::net::Shutdown::Both).unwrap();
    }

    /// The same connection, with a deadline on each call.
    pub fn within(&self, timeout: Duration) -> Self {
        self.with_header("grpc-timeout", &format!("{}u", timeout.as_micros()))
    }

    /// The same connection, under a caller's name.
    pub fn named(&self, caller: &str) -> Self {
        self.with_header("actorpool-caller", caller)
    }

    /// The same connection, with a token.
    pub fn bearing(&self, token: &str) -> Self {
        self.with_header("authorization", &format!("Bearer {token}"))
    }

    /// The same connection, within a trace.
    pub fn traced(&self, traceparent: &str) -> Self {
        self.with_header("traceparent", traceparent)
    }

    /// The same connection, with a header on each call.
    pub fn with_header(&self, name: &'static str, value: &str) -> Self {
        let mut client = self.clone();
        client.headers.insert(name, value.parse().unwrap());
        client
    }

    /// Any generated client on this connection, given its `with_origin`.
    pub fn stub<S>(&self, with_origin: impl FnOnce(Transport, Uri) -> S) -> S {
        let Self { sender, headers, .. } = self.clone();
        let transport = tower::service_fn(move |mut request: Request<Body>| {
            request.headers_mut().extend(headers.clone());
            sender.clone().send_request(request)
        });
        with_origin(Transport::new(transport), format!("http://{}", self.address).parse().unwrap())
    }

    pub(crate) fn pool(&self) -> PoolClient<Transport> {
        self.stub(PoolClient::with_origin).max_decoding_message_size(usize::MAX)
    }

    /// Calls Dispatch.
    pub fn dispatch(&self, request: DispatchRequest) -> Call<DispatchResponse> {
        let mut pool = self.pool();
        start(async move { pool.dispatch(request).await })
    }

    /// Calls Dispatch and decodes the output.
    pub fn output<O: Message + Default + 'static>(&self, request: DispatchRequest) -> Call<O> {
        self.dispatch(request).map_ok(|reply| decode(reply.output.unwrap())).boxed()
    }

    /// Runs one job on the worker `Step`, and gives the value that it echoes.
    pub fn step(&self, step: Step) -> Call<u64> {
        self.output(job("Step", step)).map_ok(|echo: Echo| echo.value).boxed()
    }

    /// Calls ForkJoin.
    pub fn fork_join(&self, request: ForkJoinRequest) -> Call<ForkJoinResponse> {
        let mut pool = self.pool();
        start(async move { pool.fork_join(request).await })
    }

    /// Calls ShareContext, and gives the id.
    pub fn share(&self, worker: &str, context: &impl Message) -> Call<String> {
        let (worker, context) = (worker.into(), context.encode_to_vec().into());
        self.share_context(ShareContextRequest { worker, context, ..Default::default() })
    }

    /// Calls ShareContext with a patch, and gives the id.
    pub fn patch(&self, worker: &str, base_id: &str, patch: impl Message) -> Call<String> {
        let (worker, base_id, patch) =
            (worker.into(), base_id.into(), patch.encode_to_vec().into());
        self.share_context(ShareContextRequest { worker, base_id, patch, ..Default::default() })
    }

    /// Calls ShareContext with any request, and gives the id.
    pub fn share_context(&self, request: ShareContextRequest) -> Call<String> {
        let mut pool = self.pool();
        start(async move { pool.share_context(request).await }).map_ok(|it| it.context_id).boxed()
    }

    /// Calls the unary method at `path`.
    pub fn unary<O>(&self, path: &str, request: impl Message + 'static) -> Call<O>
    where
        O: Message + Default + 'static,
    {
        let (mut grpc, path) = (self.stub(tonic::client::Grpc::with_origin), path.parse().unwrap());
        start(async move {
            grpc.ready().await.unwrap();
            grpc.unary(tonic::Request::new(request), path, tonic_prost::ProstCodec::default()).await
        })
    }

    /// Calls ListWorkers.
    pub async fn workers(&self) -> Vec<WorkerInfo> {
        self.pool().list_workers(ListWorkersRequest {}).await.unwrap().into_inner().workers
    }

    /// Calls GetStatus.
    pub async fn status(&self) -> GetStatusResponse {
        self.pool().get_status(GetStatusRequest {}).await.unwrap().into_inner()
    }

    /// One worker's part of the status.
    pub async fn figures(&self, worker: &str) -> WorkerStatus {
        self.status().await.workers.into_iter().find(|it| it.name == worker).unwrap()
    }

    /// The first status that satisfies `condition`.
    pub async fn status_when(
        &self,
        condition: impl Fn(&GetStatusResponse) -> bool,
    ) -> GetStatusResponse {
        let start = std::time::Instant::now();
        loop {
            let status = patiently(self.status()).await;
            if condition(&status) {
                return status;
            }
            assert!(start.elapsed() < PATIENCE, "the status stays at {status:#?}");
            tokio::time::sleep(Duration::from_millis(1)).await;
        }
    }

    /// Waits until exactly `count` calls are queued.
    pub async fn queued(&self, count: u32) {
        self.status_when(|status| status.queued == count).await;
    }

    /// Waits until `worker` has accepted `count` calls.
    pub async fn accepted(&self, worker: &str, count: u64) {
        until(async || self.figures(worker).await.accepted >= count).await;
    }

    /// Waits until the gauges are 0, and every accepted call has had exactly one outcome.
    pub async fn settled(&self) -> GetStatusResponse {
        // The call that asks holds a little memory itself, but two calls hold more than this.
        const OWN_BYTES: u64 = 6 << 10;
        self.status_when(|status| {
            [status.queued, status.running, status.paused, status.stuck] == [0; 4]
                && status.call_bytes < OWN_BYTES
                && status.contexts.unwrap().preparing == 0
                && (status.workers.iter().chain(status.actors.iter().flat_map(|it| &it.kinds)))
                    .all(|it| it.accepted == it.outcomes.values().sum::<u64>())
        })
        .await
    }
}

pub(crate) fn start<T: Send + 'static>(
    call: impl Future<Output = Result<tonic::Response<T>, Status>> + Send + 'static,
) -> Call<T> {
    let task = AbortOnDropHandle::new(tokio::spawn(call));
    async { patiently(task).await.unwrap().map(tonic::Response::into_inner).map_err(failure_of) }
        .boxed()
}
