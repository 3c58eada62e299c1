//! A gRPC client on bare HTTP/2, light enough to share the cores with the server. It checks every
//! reply, and leaves deadlines to the server.

use std::{net::SocketAddr, time::Duration};

use actorpool_bench::{ProbeBatch, ProbeJob, ProbeOutput, ProbeResults};
use actorpool_diagnostics::ProbeRequest;
use actorpool_proto::v1::AskResponse;
use bytes::{Buf, BufMut, Bytes, BytesMut};
use h2::{RecvStream, SendStream, client::ResponseFuture};
use http::{HeaderMap, Uri};
use prost::Message;
use tokio::net::TcpStream;
use tonic::Code;

use crate::process::Server;

const WINDOW_BYTES: u32 = 16 << 20;

/// One connection, and so one caller.
#[derive(Clone)]
pub(crate) struct Client {
    sender: h2::client::SendRequest<Bytes>,
    dispatch: Uri,
    fork_join: Uri,
    stream: Uri,
    ask: Uri,
}

pub(crate) fn spin(micros: u64) -> ProbeRequest {
    ProbeRequest { spin_micros: micros, ..Default::default() }
}

/// A batch, encoded once.
pub(crate) struct Batch {
    body: Bytes,
    values: Vec<u64>,
}

impl Batch {
    pub(crate) fn new(items: impl IntoIterator<Item = ProbeRequest>) -> Self {
        let batch = ProbeBatch { items: items.into_iter().collect() };
        Self { body: frame(&batch), values: batch.items.iter().map(|item| item.value).collect() }
    }
}

impl Client {
    pub(crate) async fn connect(server: &Server) -> Self {
        Self::connect_to(server.address).await
    }

    pub(crate) async fn connect_to(address: SocketAddr) -> Self {
        let socket = TcpStream::connect(address).await.unwrap();
        socket.set_nodelay(true).unwrap();
        let (sender, connection) = h2::client::Builder::new()
            .initial_window_size(WINDOW_BYTES)
            .initial_connection_window_size(WINDOW_BYTES)
            .handshake(socket)
            .await
            .unwrap();
        tokio::spawn(connection);
        let uri = |path| format!("http://{address}/actorpool.{path}").parse().unwrap();
        Self {
            sender,
            dispatch: uri("workers.Probe/Dispatch"),
            fork_join: uri("workers.Probe/ForkJoin"),
            stream: uri("v1.Pool/DispatchStream"),
            ask: uri("v1.Actors/Ask"),
        }
    }

    pub(crate) async fn dispatch(
        &self,
        input: ProbeRequest,
        timeout: Option<Duration>,
    ) -> Result<(), Code> {
        let expected = (input.value, input.payload.len());
        let body = frame(&ProbeJob { input: Some(input) });
        let reply: ProbeOutput = self.unary(&self.dispatch, body, timeout).await?;
        assert_eq!(reply.output.map(|output| (output.value, output.payload.len())), Some(expected));
        Ok(())
    }

    pub(crate) async fn fork_join(&self, batch: &Batch) {
        let reply: ProbeResults =
            self.unary(&self.fork_join, batch.body.clone(), None).await.unwrap();
        assert!(reply.results.iter().map(|result| &result.value).eq(&batch.values));
    }

    /// Calls a method over Connect, with the longest deadline that the server allows.
    pub(crate) async fn call_in_json(&self, method: &Uri, text: Bytes) -> Bytes {
        let request = http::Request::post(method.clone())
            .header(http::header::CONTENT_TYPE, "application/json")
            .header(http::header::CONTENT_LENGTH, text.len())
            .header("connect-timeout-ms", u32::MAX);
        let mut sender = self.sender.clone().ready().await.unwrap();
        let (response, mut request) =
            sender.send_request(request.body(()).unwrap(), false).unwrap();
        request.send_data(text, true).unwrap();
        let (head, body) = response.await.unwrap().into_parts();
        let mut reply = Messages::new(body);
        let len = head.headers[http::header::CONTENT_LENGTH].to_str().unwrap().parse().unwrap();
        reply.fill(len).await;
        assert_eq!(head.status, 200, "{:?}", reply.buffer);
        reply.buffer.freeze()
    }

    pub(crate) async fn ask(&self, body: Bytes) -> AskResponse {
        self.unary(&self.ask, body, None).await.unwrap()
    }

    /// Calls a method with one reply, such as `Pool/GetStatus`.
    pub(crate) async fn call<M: Message + Default>(&self, method: &str, body: Bytes) -> M {
        self.unary(&self.method(&format!("v1.{method}")), body, None).await.unwrap()
    }

    /// `path` follows `actorpool.`.
    pub(crate) fn method(&self, path: &str) -> Uri {
        format!("http://{}/actorpool.{path}", self.stream.authority().unwrap()).parse().unwrap()
    }

    pub(crate) async fn open_stream(&self) -> (SendStream<Bytes>, Messages) {
        let (response, requests) = self.open(&self.stream, None).await.unwrap();
        (requests, Messages::new(response.await.unwrap().into_body()))
    }

    async fn open(
        &self,
        uri: &Uri,
        timeout: Option<Duration>,
    ) -> Result<(ResponseFuture, SendStream<Bytes>), h2::Error> {
        let mut request = http::Request::post(uri.clone())
            .header(
                http::header::CONTENT_TYPE,
                const { http::HeaderValue::from_static("application/grpc") },
            )
            .header(http::header::TE, const { http::HeaderValue::from_static("trailers") });
        if let Some(timeout) = timeout {
            request = request.header("grpc-timeout", format!("{}u", timeout.as_micros()));
        }
        self.sender.clone().ready().await?.send_request(request.body(()).unwrap(), false)
    }

    pub(crate) async fn unary<M: Message + Default>(
        &self,
        uri: &Uri,
        body: Bytes,
        timeout: Option<Duration>,
    ) -> Result<M, Code> {
        let (response, mut request) = self.open(uri, timeout).await.unwrap();
        request.send_data(body, true).unwrap();
        let (head, body) = response.await.unwrap().into_parts();
        if let Some(code) = status(&head.headers) {
            return Err(code);
        }
        let mut messages = Messages::new(body);
        let reply = messages.next().await;
        assert_eq!(status(&messages.body.trailers().await.unwrap().unwrap()), Some(Code::Ok));
        Ok(reply)
    }
}

fn status(headers: &HeaderMap) -> Option<Code> {
    headers.get("grpc-status").map(|code| Code::from_bytes(code.as_bytes()))
}

pub(crate) fn frame(message: &impl Message) -> Bytes {
    let len = message.encoded_len();
    let mut bytes = Vec::with_capacity(5 + len);
    bytes.put_u8(0);
    bytes.put_u32(len as u32);
    message.encode_raw(&mut bytes);
    bytes.into()
}

pub(crate) struct Messages {
    body: RecvStream,
    buffer: BytesMut,
}

impl Messages {
    fn new(body: RecvStream) -> Self {
        Self { body, buffer: BytesMut::new() }
    }

    pub(crate) async fn next<M: Message + Default>(&mut self) -> M {
        self.fill(5).await;
        self.buffer.advance(1);
        let len = self.buffer.get_u32() as usize;
        self.fill(len).await;
        M::decode(self.buffer.split_to(len).freeze()).unwrap()
    }

    async fn fill(&mut self, len: usize) {
        self.buffer.reserve(len.saturating_sub(self.buffer.len()));
        while self.buffer.len() < len {
            let data = self.body.data().await.expect("the reply goes on").unwrap();
            self.body.flow_control().release_capacity(data.len()).unwrap();
            self.buffer.extend_from_slice(&data);
        }
    }
}
