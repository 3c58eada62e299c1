use std::net::SocketAddr;

use bytes::Bytes;
use h2::client::{ResponseFuture, SendRequest};
use prost::Message;
use tokio::net::TcpStream;
use tonic::{Code, Status};

use crate::{Failure, failure_of, patiently};

/// An HTTP/2 connection that sends only what a test gives it.
pub struct Raw {
    address: SocketAddr,
    sender: SendRequest<Bytes>,
    pings: h2::PingPong,
}

/// An HTTP/2 stream. Dropping it resets it.
pub struct RawCall {
    request: h2::SendStream<Bytes>,
    response: ResponseFuture,
}

/// All that came back on a stream.
pub struct Answer {
    /// The framed messages, or the failure.
    pub outcome: Result<Vec<u8>, Failure>,
    /// Whether the status came in the first and only frame.
    pub trailers_only: bool,
    /// The size of the fields around the status, as HTTP/2's limit counts it.
    pub trailer_bytes: usize,
}

/// What announces a gRPC message of `len` bytes.
pub fn prefix(len: usize) -> Vec<u8> {
    [&[0][..], &(len as u32).to_be_bytes()].concat()
}

/// A message as it travels.
pub fn framed(message: &impl Message) -> Vec<u8> {
    [prefix(message.encoded_len()), message.encode_to_vec()].concat()
}

impl Raw {
    /// Opens a connection.
    pub async fn connect(address: SocketAddr) -> Self {
        let socket = TcpStream::connect(address).await.unwrap();
        socket.set_nodelay(true).unwrap();
        // A stream that is not read must leave room for the others.
        let handshake =
            h2::client::Builder::new().initial_connection_window_size(1 << 30).handshake(socket);
        let (sender, mut connection) = handshake.await.unwrap();
        let pings = connection.ping_pong().unwrap();
        tokio::spawn(connection);
        Self { address, sender, pings }
    }

    /// Sends the headers of a call to a method of `actorpool.v1.Pool`.
    pub async fn open(&self, method: &str, timeout: Option<&str>) -> RawCall {
        let uri = format!("http://{}/actorpool.v1.Pool/{method}", self.address);
        let mut request = http::Request::post(uri).header("content-type", "application/grpc");
        if let Some(timeout) = timeout {
            request = request.header("grpc-timeout", timeout);
        }
        let mut sender = patiently(self.sender.clone().ready()).await.unwrap();
        let (response, request) = sender.send_request(request.body(()).unwrap(), false).unwrap();
        RawCall { request, response }
    }

    /// Sends a whole call.
    pub async fn call(&self, method: &str, timeout: Option<&str>, body: Vec<u8>) -> RawCall {
        let mut call = self.open(method, timeout).await;
        call.send(body);
        call.half_close();
        call
    }

    /// Waits for the answer to a PING.
    pub async fn ping(&mut self) {
        patiently(self.pings.ping(h2::Ping::opaque())).await.unwrap();
    }
}

impl RawCall {
    /// Sends part of the body.
    pub fn send(&mut self, bytes: Vec<u8>) {
        self.request.send_data(bytes.into(), false).unwrap();
    }

    /// Ends the body.
    pub fn half_close(&mut self) {
        self.request.send_data(Bytes::new(), true).unwrap();
    }

    /// Reads the response to its end.
    pub async fn answer(self) -> Answer {
        let (head, mut body) = patiently(self.response).await.unwrap().into_parts();
        assert_eq!(head.status, http::StatusCode::OK);
        let trailers_only = head.headers.contains_key("grpc-status") && body.is_end_stream();
        let (mut bytes, mut trailers) = (Vec::new(), head.headers);
        if !trailers_only {
            while let Some(data) = patiently(body.data()).await.transpose().unwrap() {
                body.flow_control().release_capacity(data.len()).unwrap();
                bytes.extend_from_slice(&data);
            }
            trailers = body.trailers().await.unwrap().expect("a response ends with trailers");
        }
        let status = Status::from_header_map(&trailers).expect("the trailers hold a status");
        let sizes = trailers.iter().map(|(name, value)| name.as_str().len() + value.len() + 32);
        Answer {
            outcome: if status.code() == Code::Ok { Ok(bytes) } else { Err(failure_of(status)) },
            trailers_only,
            trailer_bytes: sizes.sum(),
        }
    }

    /// The outcome alone.
    pub async fn outcome(self) -> Result<Vec<u8>, Failure> {
        self.answer().await.outcome
    }
}
