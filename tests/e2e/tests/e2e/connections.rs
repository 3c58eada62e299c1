//! Connections: how many, how old and how slow.

use std::time::{Duration, Instant};

use actorpool_e2e::*;
use futures_util::future::{join_all, try_join_all};
use rustix::process::{Resource, Rlimit, prlimit};
use tokio::{io::AsyncReadExt, net::TcpStream};

async fn wait_until_closed(mut socket: TcpStream) {
    let _ = patiently(socket.read_to_end(&mut Vec::new())).await;
}

#[tokio::test]
async fn hundreds_of_calls_expire_together_and_the_connections_other_calls_succeed() {
    let rig = Rig::start(1).await;
    let held = rig.occupy(1).await;
    let (survivor, hurried) = (rig.step(echo(7)), rig.within(DEADLINE));
    let expiring = Vec::from_iter((0..500).map(|value| hurried.step(echo(value))));
    // A client that keeps its own timer resets them instead.
    let abandoned = Vec::from_iter((0..500).map(|value| rig.step(echo(value))));
    for outcome in join_all(expiring).await {
        outcome.fails("DEADLINE_PASSED", "");
    }
    drop(abandoned);

    rig.queued(1).await;
    held.open();
    assert_eq!(survivor.await, Ok(7));
}

#[tokio::test]
async fn one_connection_carries_thousands_of_calls_at_once() {
    let rig = Rig::start(1).await;
    let held = rig.occupy(1).await;
    let calls = Vec::from_iter((0..2000).map(|value| rig.step(echo(value))));
    rig.queued(2000).await;
    held.open();
    assert_eq!(try_join_all(calls).await, Ok(Vec::from_iter(0..2000)));
}

#[tokio::test]
async fn connections_beyond_the_cap_are_closed_until_one_leaves() {
    let rig = Rig::with(1, |settings| settings.max_connections = 2).await;
    let second = rig.another().await;
    assert_eq!(second.step(echo(1)).await, Ok(1));
    rig.another().await.step(echo(2)).await.unwrap_err();

    second.hang_up();
    rig.status_when(|status| status.connections == 1).await;
    assert_eq!(rig.another().await.step(echo(3)).await, Ok(3));
}

#[tokio::test]
async fn at_the_descriptor_limit_the_server_warns_rests_and_recovers() {
    let server = crate::server().start().await;
    let limit = Rlimit { current: Some(64), maximum: Some(64) };
    prlimit(Some(server.pid()), Resource::Nofile, limit).unwrap();
    let crowd = try_join_all((0..80).map(|_| TcpStream::connect(server.address()))).await.unwrap();
    server.logged("cannot accept connections").await;

    let before = server.cpu_ticks();
    tokio::time::sleep(Duration::from_millis(500)).await;
    assert!(server.cpu_ticks() - before < 10, "the accept loop spins");
    drop(crowd);
    server.another().await.dispatch(job("Probe", ())).await.unwrap();
}

#[tokio::test]
async fn an_aged_connection_says_closing_and_ends_only_after_its_calls() {
    let rig = Rig::with(2, |settings| settings.max_connection_age = 2 * DEADLINE).await;
    let (gate, aging) = (Gate::shut(), rig.another().await);
    let (call, mut stream) = (aging.step(gate.polite(1)), aging.stream().await);
    stream.start([stream_job(2, "Step", gate.polite(2))]);
    stream.closing().await;

    // The caller may not have read `closing` yet.
    stream.start([stream_job(3, "Other", echo(3))]);
    assert_eq!(stream.reply_to(3).await.unwrap().value, 3);
    until(async || aging.step(echo(4)).await.is_err()).await;
    tokio::time::sleep(2 * DEADLINE).await;

    gate.open();
    assert_eq!(call.await, Ok(1));
    assert_eq!(stream.reply_to(2).await.unwrap().value, 2);
    stream.finish().await;
    until(async || crate::status::metric(&rig, "actorpool_connections", &[]).await == 0.0).await;
    assert_eq!(rig.another().await.step(echo(5)).await, Ok(5));
}

#[tokio::test]
async fn a_peer_that_never_shakes_hands_is_closed_and_an_idle_caller_is_not() {
    let rig = Rig::start(1).await;
    wait_until_closed(TcpStream::connect(rig.address()).await.unwrap()).await;
    assert_eq!(rig.step(echo(1)).await, Ok(1));
}

#[tokio::test]
async fn a_body_that_stalls_is_answered_at_its_deadline_and_gives_its_memory_back() {
    let rig = Rig::start(1).await;
    let raw = rig.raw().await;
    for sent in [Vec::new(), prefix(MIB), framed(&job("Step", echo(1)))] {
        let start = Instant::now();
        let mut call = raw.open("Dispatch", Some("400m")).await;
        call.send(sent);
        call.outcome().await.fails("DEADLINE_PASSED", "before the whole request had arrived");
        assert_on_time(start);
    }
    rig.settled().await;
}

#[tokio::test]
async fn a_stream_may_be_silent_between_messages_but_not_within_one() {
    let rig = Rig::with(1, |settings| settings.receive_timeout = DEADLINE).await;
    let (mut silent, raw) = (rig.stream().await, rig.raw().await);
    let mut stalled = raw.open("DispatchStream", None).await;
    stalled.send(prefix(100));
    stalled.outcome().await.fails("DEADLINE_PASSED", "before the whole request had arrived");

    silent.start([stream_job(1, "Step", echo(1))]);
    assert_eq!(silent.reply_to(1).await.unwrap().value, 1);
}
