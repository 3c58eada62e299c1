//! Shutting down.

use std::{
    cell::Cell,
    time::{Duration, Instant},
};

use actorpool_e2e::*;
use futures_util::future::join_all;
use rustix::process::Signal;
use tokio::net::TcpStream;
use tonic_health::pb::health_check_response::ServingStatus;

use crate::{discovery::watch, server, values};

fn spin(value: u64, spin_micros: u64) -> DispatchRequest {
    job("Probe", ProbeRequest { value, spin_micros, ..Default::default() })
}

/// A call after GOAWAY fails in the client, with no reason. gRPC libraries call that UNAVAILABLE.
#[track_caller]
fn assert_turned_away(failure: &Failure) {
    assert!(["SHUTTING_DOWN", ""].contains(&&*failure.reason), "{failure:?}");
    assert_ne!(tonic::Code::from(failure.code), tonic::Code::NotFound);
}

#[tokio::test]
async fn on_sigterm_or_sigint_under_load_accepted_jobs_finish_and_later_ones_are_turned_away() {
    for signal in [Signal::TERM, Signal::INT] {
        let mut server = server().start().await;
        let accepted = [1, 2, 3].map(|value| server.output::<ProbeReply>(spin(value, 100_000)));
        server.accepted("Probe", 3).await;

        let (client, served) = (server.another().await, Cell::new(0));
        let load = (0..8).map(async |_| {
            loop {
                match client.dispatch(spin(0, 100)).await {
                    Ok(_) if served.replace(served.get() + 1) == 50 => server.signal(signal),
                    Ok(_) => {}
                    Err(failure) => break assert_turned_away(&failure),
                }
            }
        });
        patiently(join_all(load)).await;

        let replies = join_all(accepted).await.into_iter();
        assert_eq!(Vec::from_iter(replies.map(|reply| reply.unwrap().value)), [1, 2, 3]);
        assert!(server.exit().await.success());
    }
}

#[tokio::test]
async fn a_second_signal_ends_the_drain() {
    let mut server =
        server().set("DRAIN_TIMEOUT", "1h").set("DEFAULT_DEADLINE", "5m").start().await;
    let _endless = server.dispatch(spin(0, 1 << 40));
    server.accepted("Probe", 1).await;
    server.signal(Signal::INT);
    server.logged("draining").await;
    server.signal(Signal::INT);
    assert_eq!(server.exit().await.code(), Some(1));
}

#[tokio::test]
async fn running_and_queued_work_finishes_while_new_work_is_refused() {
    let mut rig = Rig::start(1).await;
    let (gate, mut stream) = (Gate::shut(), rig.stream().await);
    stream.start([stream_job(1, "Step", gate.blocking(1))]);
    gate.reached_by(1).await;
    let queued = rig.fork_join(batch("Step", [echo(2), echo(3)]));
    rig.queued(1).await;

    let drained = rig.drain();
    stream.closing().await;
    stream.start([stream_job(4, "Step", echo(4))]);
    stream.reply_to(4).await.fails("SHUTTING_DOWN", "another replica");
    assert_turned_away(&rig.step(echo(5)).await.unwrap_err());
    assert!(TcpStream::connect(rig.address()).await.is_err());
    assert_eq!((rig.admin("/readyz").await.0, rig.admin("/livez").await.0), (503, 200));

    stream.half_close();
    gate.open();
    assert_eq!(stream.reply_to(1).await.unwrap().value, 1);
    assert_eq!(values(&queued.await.unwrap()), [2, 3]);
    drained.await;
}

#[tokio::test]
async fn during_the_delay_the_server_is_not_ready_but_serves() {
    let mut rig = Rig::with(1, |settings| settings.drain_delay = Duration::from_secs(5)).await;
    let mut changes = watch(&rig).await;
    while changes().await != Some(ServingStatus::Serving) {}
    let _draining = rig.drain();

    assert_eq!(changes().await, Some(ServingStatus::NotServing));
    assert_eq!(rig.admin("/readyz").await.0, 503);
    assert_eq!(rig.another().await.step(echo(1)).await, Ok(1));
}

#[tokio::test]
async fn calls_that_outlast_the_drain_timeout_are_told_so() {
    let mut rig = Rig::with(2, |settings| settings.drain_timeout = DEADLINE).await;
    let gate = Gate::shut();
    let running = [gate.polite(1), gate.blocking(2)].map(|step| rig.step(step));
    gate.reached_by(2).await;

    let start = Instant::now();
    let drained = rig.drain();
    for call in running {
        call.await.fails("SHUTTING_DOWN", "");
    }
    assert_on_time(start);
    drained.await;
}

#[tokio::test]
async fn a_health_watch_an_idle_stream_and_a_silent_peer_do_not_hold_the_drain_up() {
    let mut rig = Rig::with(1, |settings| settings.drain_timeout = 2 * PATIENCE).await;
    let (mut changes, mut stream) = (watch(&rig).await, rig.stream().await);
    let _silent = TcpStream::connect(rig.address()).await.unwrap();
    rig.status_when(|status| status.connections == 2).await;

    let start = Instant::now();
    rig.drain().await;
    assert!(start.elapsed() < Duration::from_secs(5), "{:?}", start.elapsed());
    stream.closing().await;
    stream.end().await.fails("SHUTTING_DOWN", "");
    let mut last = None;
    while let Some(state) = changes().await {
        last = Some(state);
    }
    assert_eq!(last, Some(ServingStatus::NotServing));
}
