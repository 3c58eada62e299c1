//! An I/O thread runs jobs that it expects to be tiny. A wrong guess must not stop its other duties.

use std::time::Instant;

use actorpool_e2e::*;
use futures_util::future::try_join_all;
use tonic_health::pb::health_check_response::ServingStatus;

use crate::discovery::check;

/// Makes `Step` look cheap, until a job of `client` waits at the returned gate on an I/O thread.
async fn catch_io_thread(client: &Client, step: fn(&Gate, u64) -> Step) -> (Gate, Call<u64>) {
    // A new name each time, because one slow job spoils a caller's estimate for a long while.
    for attempt in 0..100 {
        let (caller, gate) = (client.named(&attempt.to_string()), Gate::shut());
        try_join_all((0..50).map(|value| caller.step(echo(value)))).await.unwrap();
        let call = caller.step(step(&gate, 7));
        gate.reached_by(1).await;
        if gate.was_reached_on("io") {
            return (gate, call);
        }
    }
    panic!("no job ran on an I/O thread");
}

#[tokio::test]
async fn a_job_that_blocks_an_io_thread_stops_neither_calls_nor_health_and_still_returns() {
    let rig = Rig::start(2).await;
    // Each round needs the thread that took over in the one before.
    for _ in 0..3 {
        let (gate, call) = catch_io_thread(&rig, Gate::blocking).await;
        assert_eq!(check(&rig, "").await, Ok(ServingStatus::Serving));
        assert_eq!(rig.step(echo(1)).await, Ok(1));
        assert_eq!(rig.another().await.step(echo(2)).await, Ok(2));
        gate.open();
        assert_eq!(call.await, Ok(7));
        rig.settled().await;
    }
    rig.status_when(|status| status.threads == 2).await;
}

#[tokio::test]
async fn a_job_that_blocks_an_io_thread_for_ever_is_answered_written_off_and_left_behind() {
    let mut rig = Rig::start(1).await;
    let (_gate, call) = catch_io_thread(&rig.within(DEADLINE), Gate::blocking).await;
    call.await.fails("DEADLINE_PASSED", "running");
    rig.status_when(|status| status.stuck == 1).await;
    assert_eq!(rig.step(echo(1)).await, Ok(1));
    rig.drain().await;
}

#[tokio::test]
async fn a_job_on_an_io_thread_holds_a_core_like_any_other() {
    let rig = Rig::start(1).await;
    let (_gate, _call) = catch_io_thread(&rig, Gate::blocking).await;
    let start = Instant::now();
    rig.within(DEADLINE).step(echo(1)).await.fails("DEADLINE_PASSED", "queued");
    assert_on_time(start);
}

#[tokio::test]
async fn a_long_job_on_an_io_thread_lends_its_core_and_can_be_cancelled() {
    let rig = Rig::start(1).await;
    let (gate, call) = catch_io_thread(&rig, Gate::polite).await;
    assert_eq!(rig.step(echo(1)).await, Ok(1));
    drop(call);
    gate.stopped(1).await;
    rig.settled().await;
}
