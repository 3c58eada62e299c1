//! Who runs, who waits and who is refused.

use std::{
    collections::BTreeSet,
    time::{Duration, Instant},
};

use actorpool_e2e::*;
use futures_util::{
    FutureExt, StreamExt, TryStreamExt, future::try_join_all, stream::FuturesUnordered,
};

use crate::values;

#[tokio::test]
async fn of_fifty_jobs_for_a_queue_of_four_exactly_four_wait() {
    let rig = Rig::with(2, |settings| settings.max_queued = 4).await;
    let held = rig.occupy(2).await;
    let mut calls: FuturesUnordered<_> = (0..50).map(|value| rig.step(echo(value))).collect();
    for _ in 0..46 {
        calls.next().await.unwrap().fails("OVERLOADED", "ACTORPOOL_MAX_QUEUED");
    }
    assert_eq!(rig.status().await.queued, 4);
    held.open();
    assert_eq!(try_join_all(calls).await.unwrap().len(), 4);
}

#[tokio::test]
async fn when_the_queue_is_full_the_caller_that_holds_most_loses() {
    let rig = Rig::with(1, |settings| settings.max_queued = 4).await;
    let (held, greedy) = (rig.occupy(1).await, rig.named("greedy"));
    let mut many: FuturesUnordered<_> = (0..4).map(|value| greedy.step(echo(value))).collect();
    rig.queued(4).await;

    let modest = rig.named("modest").step(echo(9));
    many.next().await.unwrap().fails("OVERLOADED", "holds the most");
    held.open();
    assert_eq!(modest.await, Ok(9));
    try_join_all(many).await.unwrap();
}

#[tokio::test]
async fn a_refusal_is_trailers_only_with_a_jittered_pushback() {
    let rig = Rig::with(1, |settings| settings.max_queued = 0).await;
    let (_held, raw, mut waits) = (rig.occupy(1).await, rig.raw().await, BTreeSet::new());
    let partial = ForkJoinRequest { allow_partial: true, ..batch("Step", [echo(1)]) };
    let calls = [("Dispatch", framed(&job("Step", echo(1)))), ("ForkJoin", framed(&partial))];
    for (method, body) in calls.into_iter().cycle().take(20) {
        let answer = raw.call(method, None, body).await.answer().await;
        assert!(answer.trailers_only);
        waits.insert(answer.outcome.fails("OVERLOADED", "").retry_after_millis);
    }
    assert!(waits.len() > 1 && !waits.contains(&0), "{waits:?}");
}

#[tokio::test]
async fn work_that_the_backlog_would_make_late_is_refused_without_waiting() {
    let rig = Rig::start(1).await;
    let hurried = rig.within(Duration::from_secs(10));
    let slow = || hurried.dispatch(job("Probe", spin(20_000)));
    try_join_all([(); 5].map(|()| slow())).await.unwrap();
    let _held = rig.occupy(1).await;

    // Twenty seconds of work, all due in ten.
    let mut calls: FuturesUnordered<_> = (0..1000).map(|_| slow()).collect();
    for _ in 0..500 {
        calls.next().await.unwrap().fails("OVERLOADED", "backlog");
    }
    assert!(rig.status().await.queued > 0);
}

#[tokio::test]
async fn nothing_is_refused_on_an_estimate_while_a_core_is_idle() {
    let rig = Rig::start(1).await;
    rig.step(Step { sleep_micros: 2 * DEADLINE.as_micros() as u64, ..echo(1) }).await.unwrap();
    rig.settled().await;
    assert_eq!(rig.within(DEADLINE).step(echo(2)).await, Ok(2));
}

#[tokio::test]
async fn the_earliest_deadline_goes_first_whoever_calls() {
    let rig = Rig::start(1).await;
    let held = rig.occupy(1).await;
    let call = |seconds: u64| {
        let caller = rig.named(&seconds.to_string()).within(Duration::from_secs(seconds));
        caller.dispatch(job("Probe", spin(100_000))).map(move |reply| reply.map(|_| seconds))
    };
    let calls: FuturesUnordered<_> = [50, 20, 40, 30].map(call).into_iter().collect();
    rig.queued(4).await;
    held.open();
    assert_eq!(calls.try_collect::<Vec<_>>().await.unwrap(), [20, 30, 40, 50]);
}

#[tokio::test]
async fn a_second_callers_short_job_does_not_wait_for_the_backlog_of_the_first() {
    let rig = Rig::start(1).await;
    let held = rig.occupy(1).await;
    let _flood: Vec<_> = (0..100).map(|_| rig.dispatch(job("Probe", spin(200_000)))).collect();
    rig.queued(100).await;
    let modest = rig.another().await.step(echo(1));
    rig.queued(101).await;

    held.open();
    assert_eq!(modest.await, Ok(1));
    let outcomes = rig.figures("Probe").await.outcomes;
    assert!(outcomes.values().sum::<u64>() < 10, "{outcomes:?}");
}

#[tokio::test]
async fn a_short_call_does_not_wait_for_a_batch_with_an_earlier_deadline() {
    let rig = Rig::start(1).await;
    let runs = Gate::counter();
    let item = |value| Step { sleep_micros: 1000, ..runs.blocking(value) };
    let _batch = rig.within(PATIENCE).fork_join(batch("Step", (0..10_000).map(item)));
    runs.reached_by(10).await;
    assert_eq!(rig.step(echo(1)).await, Ok(1));
    assert!(runs.arrivals().len() < 5000);
}

#[tokio::test]
async fn a_long_job_lends_its_core_to_a_short_one_and_goes_on() {
    let rig = Rig::start(1).await;
    let (long_gate, short_gate) = (Gate::shut(), Gate::shut());
    let long = rig.dispatch(job("Other", long_gate.polite(1)));
    long_gate.reached_by(1).await;
    let short = rig.step(short_gate.blocking(2));
    short_gate.reached_by(1).await;

    let status = rig.status().await;
    assert_eq!((status.running, status.paused), (1, 1));
    short_gate.open();
    assert_eq!(short.await, Ok(2));
    long_gate.open();
    long.await.unwrap();
}

#[tokio::test]
async fn a_batch_returns_when_its_last_item_ends_though_a_long_job_began_meanwhile() {
    let rig = Rig::start(2).await;
    let (last, long) = (Gate::shut(), Gate::shut());
    let call = rig.fork_join(batch("Step", [echo(1), echo(2), last.blocking(3)]));
    last.reached_by(1).await;
    let _running = rig.step(long.blocking(1));
    long.reached_by(1).await;
    let _next_on_the_batchs_thread = rig.step(long.blocking(2));
    rig.queued(1).await;

    last.open();
    assert_eq!(values(&call.await.unwrap()), [1, 2, 3]);
}

#[tokio::test]
async fn slow_items_of_a_worker_that_was_cheap_spread_out_and_stop_at_the_deadline() {
    let rig = Rig::start(4).await;
    rig.fork_join(batch("Step", vec![(); 50_000])).await.unwrap();

    let gate = Gate::shut();
    let _call = rig.fork_join(batch("Step", (0..4).map(|value| gate.blocking(value))));
    gate.reached_by(4).await;
    gate.open();
    rig.settled().await;

    rig.fork_join(batch("Step", vec![(); 50_000])).await.unwrap();
    let (runs, start) = (Gate::counter(), Instant::now());
    let slow = |value| Step { sleep_micros: 50_000, ..runs.blocking(value) };
    let call = rig.within(DEADLINE).fork_join(batch("Step", (0..1000).map(slow)));
    call.await.fails("DEADLINE_PASSED", "running");
    assert_on_time(start);
    rig.settled().await;
    assert!(runs.arrivals().len() <= 4 * 9, "{} items ran", runs.arrivals().len());
}

#[tokio::test]
async fn a_worker_stays_under_its_core_cap_and_others_use_the_rest() {
    let rig = Rig::with(3, |settings| {
        settings.workers.entry("Step".into()).or_default().max_cores = Some(1);
    })
    .await;
    let gate = Gate::shut();
    let several = rig.fork_join(batch("Step", (0..5).map(|value| gate.blocking(value))));
    gate.reached_by(1).await;
    let single = rig.step(gate.blocking(5));
    rig.queued(1).await;

    let _the_rest = rig.occupy(2).await;
    assert_eq!((rig.figures("Step").await.running, gate.arrivals()), (1, vec![0]));
    gate.open();
    assert_eq!((values(&several.await.unwrap()), single.await), (vec![0, 1, 2, 3, 4], Ok(5)));
}

#[tokio::test]
async fn a_job_may_use_a_mebibyte_of_stack_and_more_by_a_setting() {
    let deep = |bytes: usize| Step { stack_bytes: bytes as u32, ..echo(1) };
    assert_eq!(Rig::start(1).await.step(deep(MIB)).await, Ok(1));
    let roomy = Rig::with(1, |settings| settings.stack_size = 64 * MIB).await;
    assert_eq!(roomy.step(deep(16 * MIB)).await, Ok(1));
}
