//! The server itself answers at the deadline. The raw client has no timer that could do it instead.

use std::time::{Duration, Instant};

use actorpool_e2e::*;

/// [`DEADLINE`] as a header.
const TIMEOUT: Option<&str> = Some("400m");

#[tokio::test]
async fn a_queued_job_is_answered_at_its_deadline_frees_its_slot_and_never_runs() {
    let rig = Rig::with(1, |settings| settings.max_queued = 1).await;
    let (held, runs, raw) = (rig.occupy(1).await, Gate::counter(), rig.raw().await);

    let start = Instant::now();
    let call = raw.call("Dispatch", TIMEOUT, framed(&job("Step", runs.blocking(1)))).await;
    call.outcome().await.fails("DEADLINE_PASSED", "queued");
    assert_on_time(start);

    let next = rig.step(runs.blocking(2));
    rig.queued(1).await;
    held.open();
    assert_eq!(next.await, Ok(2));
    rig.settled().await;
    assert_eq!(runs.arrivals(), [2]);
}

#[tokio::test]
async fn a_running_job_is_answered_at_its_deadline_and_stops_at_a_checkpoint() {
    let rig = Rig::start(1).await;
    let (gate, raw, start) = (Gate::shut(), rig.raw().await, Instant::now());
    let call = raw.call("Dispatch", TIMEOUT, framed(&job("Step", gate.polite(1)))).await;
    call.outcome().await.fails("DEADLINE_PASSED", "running");
    assert_on_time(start);
    gate.stopped(1).await;
}

#[tokio::test]
async fn a_job_without_checkpoints_is_still_answered_at_its_deadline() {
    let rig = Rig::with(1, |settings| settings.stuck_grace = PATIENCE).await;
    let (gate, raw, start) = (Gate::shut(), rig.raw().await, Instant::now());
    let call = raw.call("Dispatch", TIMEOUT, framed(&job("Step", gate.blocking(1)))).await;
    call.outcome().await.fails("DEADLINE_PASSED", "running");
    assert_on_time(start);
}

#[tokio::test]
async fn a_batch_is_answered_at_its_deadline_and_starts_no_more_items() {
    let rig = Rig::with(2, |settings| settings.stuck_grace = PATIENCE).await;
    let (gate, raw, start) = (Gate::shut(), rig.raw().await, Instant::now());
    let items = batch("Step", (0..100).map(|value| gate.blocking(value)));
    let call = raw.call("ForkJoin", TIMEOUT, framed(&items)).await;
    call.outcome().await.fails("DEADLINE_PASSED", "running");
    assert_on_time(start);

    gate.open();
    rig.settled().await;
    assert_eq!(gate.arrivals().len(), 2);
}

#[tokio::test]
async fn the_deadline_counts_from_the_headers() {
    let rig = Rig::start(1).await;
    let (gate, raw, start) = (Gate::shut(), rig.raw().await, Instant::now());
    let delay = Duration::from_secs(1);
    let mut call = raw.open("Dispatch", Some("1500m")).await;
    tokio::time::sleep(delay).await;
    call.send(framed(&job("Step", gate.polite(1))));
    call.half_close();

    call.outcome().await.fails("DEADLINE_PASSED", "");
    assert!(start.elapsed() < delay + Duration::from_millis(1500), "{:?}", start.elapsed());
}

#[tokio::test]
async fn a_job_that_arrives_expired_never_runs() {
    let rig = Rig::start(1).await;
    let (runs, raw) = (Gate::counter(), rig.raw().await);
    for timeout in ["0S", "1n"] {
        let call = raw.call("Dispatch", Some(timeout), framed(&job("Step", runs.blocking(1))));
        call.await.outcome().await.fails("DEADLINE_PASSED", "");
    }
    rig.settled().await;
    assert_eq!(runs.arrivals(), [0_u64; 0]);
}

#[tokio::test]
async fn a_call_without_a_deadline_gets_the_default() {
    let rig = Rig::with(1, |settings| settings.default_deadline = DEADLINE).await;
    let (gate, start) = (Gate::shut(), Instant::now());
    rig.step(gate.polite(1)).await.fails("DEADLINE_PASSED", "running");
    assert_on_time(start);
}

#[tokio::test]
async fn the_longest_timeout_is_cut_to_the_maximum() {
    let rig = Rig::with(1, |settings| settings.max_deadline = DEADLINE).await;
    let (gate, raw, start) = (Gate::shut(), rig.raw().await, Instant::now());
    let call = raw.call("Dispatch", Some("99999999H"), framed(&job("Step", gate.polite(1)))).await;
    call.outcome().await.fails("DEADLINE_PASSED", "running");
    assert_on_time(start);
}

#[tokio::test]
async fn a_workers_own_deadline_binds_only_its_jobs_that_have_none() {
    let rig = Rig::with(3, |settings| {
        settings.workers.entry("Step".into()).or_default().default_deadline = Some(DEADLINE);
    })
    .await;
    let gate = Gate::shut();
    let other = rig.dispatch(job("Other", gate.polite(1)));
    let explicit = rig.within(PATIENCE).step(gate.polite(2));
    gate.reached_by(2).await;

    let start = Instant::now();
    rig.step(gate.polite(3)).await.fails("DEADLINE_PASSED", "running");
    assert_on_time(start);
    gate.open();
    other.await.unwrap();
    assert_eq!(explicit.await, Ok(2));
}

#[tokio::test]
async fn a_malformed_timeout_is_refused() {
    let rig = Rig::start(1).await;
    let raw = rig.raw().await;
    for timeout in ["5", "5s", "-5S", "123456789m"] {
        let call = raw.call("Dispatch", Some(timeout), framed(&job("Step", echo(1)))).await;
        call.outcome().await.fails("BAD_INPUT", "grpc-timeout");
    }
}

#[tokio::test]
async fn a_streams_own_timeout_ends_it_and_its_jobs() {
    let rig = Rig::start(1).await;
    let (gate, start) = (Gate::shut(), Instant::now());
    let stream = rig.within(DEADLINE).stream().await;
    stream.start([stream_job(1, "Step", gate.polite(1))]);
    stream.end().await.fails("DEADLINE_PASSED", "stream");
    assert_on_time(start);
    gate.stopped(1).await;
}
