//! HTTP/2 frame by frame, for what client libraries hide or reorder.

use std::net::SocketAddr;

use actorpool_e2e::*;
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::TcpStream,
};

const DATA: u8 = 0;
const HEADERS: u8 = 1;
const RST_STREAM: u8 = 3;
const GOAWAY: u8 = 7;
const SETTINGS: u8 = 4;
const WINDOW_UPDATE: u8 = 8;
const END_STREAM: u8 = 1;
const END_HEADERS: u8 = 4;
const CANCEL: u32 = 8;

fn frame(kind: u8, flags: u8, stream: u32, payload: &[u8]) -> Vec<u8> {
    let len = (payload.len() as u32).to_be_bytes();
    [&len[1..], &[kind, flags], &stream.to_be_bytes(), payload].concat()
}

fn headers(stream: u32, method: &str) -> Vec<u8> {
    let path = format!("/actorpool.v1.Pool/{method}");
    let fields = [
        (":method", "POST"),
        (":scheme", "http"),
        (":path", &path),
        ("content-type", "application/grpc"),
    ];
    let literal = |(name, value): (&str, &str)| {
        [&[0, name.len() as u8], name.as_bytes(), &[value.len() as u8], value.as_bytes()].concat()
    };
    frame(HEADERS, END_HEADERS, stream, &fields.map(literal).concat())
}

fn dispatch(stream: u32, step: Step) -> Vec<u8> {
    let body = frame(DATA, END_STREAM, stream, &framed(&job("Step", step)));
    [headers(stream, "Dispatch"), body].concat()
}

struct Peer(TcpStream);

impl Peer {
    async fn connect(address: SocketAddr) -> Self {
        let mut peer = Self(TcpStream::connect(address).await.unwrap());
        peer.send([b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n".into(), frame(SETTINGS, 0, 0, &[])]).await;
        peer
    }

    /// In one write, so that the server reads the frames together.
    async fn send(&mut self, frames: impl IntoIterator<Item = Vec<u8>>) {
        self.0.write_all(&Vec::from_iter(frames).concat()).await.unwrap();
    }

    /// The payload of the next such frame. Any GOAWAY before it must be a graceful one.
    async fn next(&mut self, kind: u8, stream: u32) -> Vec<u8> {
        loop {
            let mut head = [0; 9];
            patiently(self.0.read_exact(&mut head)).await.unwrap();
            let mut payload = vec![0; u32::from_be_bytes([0, head[0], head[1], head[2]]) as usize];
            self.0.read_exact(&mut payload).await.unwrap();
            if head[3] == GOAWAY {
                assert_eq!(payload[4..8], [0; 4], "{}", String::from_utf8_lossy(&payload));
            }
            if head[3] == kind && head[5..] == stream.to_be_bytes() {
                return payload;
            }
        }
    }

    async fn echoed(&mut self, stream: u32) -> u64 {
        let reply: DispatchResponse = decode(&self.next(DATA, stream).await[5..]);
        decode::<Echo>(reply.output.unwrap()).value
    }
}

#[tokio::test]
async fn calls_that_are_reset_before_the_server_sees_them_do_not_cost_the_connection() {
    let rig = Rig::start(1).await;
    let mut peer = Peer::connect(rig.address()).await;
    let expired = (0..1000).map(|call| 2 * call + 1).flat_map(|stream| {
        [dispatch(stream, echo(0)), frame(RST_STREAM, 0, stream, &CANCEL.to_be_bytes())]
    });
    peer.send(expired.chain([dispatch(2001, echo(7))])).await;
    assert_eq!(peer.echoed(2001).await, 7);
    rig.settled().await;
}

#[tokio::test]
async fn a_connection_outlives_more_than_a_thousand_streams_that_the_server_resets() {
    let rig = Rig::start(1).await;
    let mut peer = Peer::connect(rig.address()).await;
    for round in 0..15 {
        let streams = Vec::from_iter((0..100).map(|call| 200 * round + 2 * call + 1));
        // A window that overflows is an error of that stream alone.
        let overflow = |stream| frame(WINDOW_UPDATE, 0, stream, &i32::MAX.to_be_bytes());
        peer.send(streams.iter().flat_map(|&it| [headers(it, "Dispatch"), overflow(it)])).await;
        peer.next(RST_STREAM, streams[99]).await;
    }
    peer.send([dispatch(3001, echo(7))]).await;
    assert_eq!(peer.echoed(3001).await, 7);
}

#[tokio::test]
async fn an_aged_connection_gets_goaway_and_keeps_its_open_call() {
    let rig = Rig::with(1, |settings| settings.max_connection_age = 2 * DEADLINE).await;
    let (gate, mut peer) = (Gate::shut(), Peer::connect(rig.address()).await);
    peer.send([dispatch(1, gate.polite(7))]).await;
    peer.next(GOAWAY, 0).await;
    gate.open();
    assert_eq!(peer.echoed(1).await, 7);
}

#[tokio::test]
async fn a_tick_of_tiny_frames_on_a_stream_does_not_cost_the_connection() {
    let rig = Rig::start(1).await;
    let (runs, mut peer) = (Gate::counter(), Peer::connect(rig.address()).await);
    let message = |id| {
        let jobs = vec![stream_job(id, "Step", runs.blocking(id))];
        frame(DATA, 0, 1, &framed(&DispatchStreamRequest { jobs, cancel: Vec::new() }))
    };
    peer.send([headers(1, "DispatchStream")].into_iter().chain((0..2000).map(message))).await;
    runs.reached_by(2000).await;
    peer.send([dispatch(3, echo(7))]).await;
    assert_eq!(peer.echoed(3).await, 7);
}
