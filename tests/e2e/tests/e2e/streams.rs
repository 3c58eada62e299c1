//! DispatchStream.

use std::time::{Duration, Instant};

use actorpool_e2e::*;

fn step(id: u64, step: Step) -> StreamJob {
    stream_job(id, "Step", step)
}

fn hurried(job: StreamJob) -> StreamJob {
    StreamJob { timeout_micros: DEADLINE.as_micros() as u64, ..job }
}

fn keyed(key: u64, job: StreamJob) -> StreamJob {
    StreamJob { key, ..job }
}

#[tokio::test]
async fn every_job_gets_exactly_one_reply_whatever_becomes_of_it() {
    let rig = Rig::start(3).await;
    let mut stream = rig.stream().await;
    let job = |id| match id % 10 {
        0 => step(id, failing("no")),
        1 => stream_job(id, "Nobody", ()),
        2 => StreamJob { input: b"\xff"[..].into(), ..step(id, echo(id)) },
        3 => StreamJob { context_id: "gone".into(), ..stream_job(id, "Read", ()) },
        _ => step(id, echo(id)),
    };
    for first in (0..5000).step_by(250) {
        stream.start((first..first + 250).map(job));
    }

    let reasons = ["WORKER_FAILED", "UNKNOWN_WORKER", "BAD_INPUT", "CONTEXT_NOT_FOUND"];
    for (id, outcome) in stream.replies(5000).await {
        match reasons.get(id as usize % 10) {
            Some(reason) => _ = outcome.fails(reason, ""),
            None => assert_eq!(decode::<Echo>(outcome.unwrap()).value, id),
        }
    }
    stream.finish().await;
    rig.settled().await;
}

#[tokio::test]
async fn replies_come_in_order_of_completion() {
    let rig = Rig::start(2).await;
    let (gate, mut stream) = (Gate::shut(), rig.stream().await);
    stream.start([step(1, gate.blocking(1)), step(2, padded(2, MIB)), step(0, echo(0))]);
    assert_eq!(stream.reply_to(2).await.unwrap().padding.len(), MIB);
    assert_eq!(stream.reply_to(0).await, Ok(Echo::default()));
    gate.open();
    assert_eq!(stream.reply_to(1).await.unwrap().value, 1);
}

#[tokio::test]
async fn each_job_has_its_own_deadline() {
    let rig = Rig::with(1, |settings| settings.stuck_grace = PATIENCE).await;
    let (gate, mut stream, start) = (Gate::shut(), rig.stream().await, Instant::now());
    stream.start([hurried(step(1, gate.blocking(1)))]);
    gate.reached_by(1).await;
    stream.start([step(2, gate.blocking(2)), hurried(step(3, gate.blocking(3)))]);

    let mut expired = stream.replies(2).await;
    expired.remove(&1).unwrap().fails("DEADLINE_PASSED", "running");
    expired.remove(&3).unwrap().fails("DEADLINE_PASSED", "queued");
    assert_on_time(start);
    gate.open();
    stream.reply_to(2).await.unwrap();
    stream.finish().await;
    assert_eq!(gate.arrivals(), [1, 2]);
}

#[tokio::test]
async fn the_default_and_maximum_deadlines_bind_the_jobs_and_not_the_stream() {
    let rig = Rig::with(1, |settings| {
        (settings.default_deadline, settings.max_deadline) = (DEADLINE, DEADLINE);
    })
    .await;
    let (gate, mut stream) = (Gate::shut(), rig.stream().await);
    for timeout_micros in [0, u64::MAX] {
        let start = Instant::now();
        stream.start([StreamJob { timeout_micros, ..step(1, gate.polite(timeout_micros)) }]);
        stream.reply_to(1).await.fails("DEADLINE_PASSED", "running");
        assert_on_time(start);
    }
    stream.finish().await;
}

#[tokio::test]
async fn cancel_stops_a_running_job_drops_a_queued_one_and_ignores_other_ids() {
    let rig = Rig::with(1, |settings| settings.stuck_grace = PATIENCE).await;
    let (gate, mut stream) = (Gate::shut(), rig.stream().await);
    let held = rig.occupy(1).await;
    stream.send([step(1, gate.polite(1)), step(2, gate.polite(2))], &[1, 99, 1]);
    stream.reply_to(1).await.fails("CANCELLED", "");

    held.open();
    gate.reached_by(1).await;
    stream.send([], &[2, 1]);
    stream.reply_to(2).await.fails("CANCELLED", "");
    gate.stopped(1).await;
    stream.finish().await;
    assert_eq!(gate.arrivals(), [2]);
}

#[tokio::test]
async fn a_job_replaces_the_unfinished_one_with_its_key() {
    let rig = Rig::start(1).await;
    let (gate, runs, mut stream) = (Gate::shut(), Gate::counter(), rig.stream().await);
    stream.start([keyed(7, step(1, gate.polite(1)))]);
    gate.reached_by(1).await;
    stream.start([keyed(7, step(2, runs.blocking(2))), keyed(7, step(3, runs.blocking(3)))]);

    let mut replies = stream.replies(3).await;
    replies.remove(&1).unwrap().fails("SUPERSEDED", "same key");
    replies.remove(&2).unwrap().fails("SUPERSEDED", "same key");
    replies.remove(&3).unwrap().unwrap();
    gate.stopped(1).await;
    assert_eq!(runs.arrivals(), [3]);
    stream.finish().await;
}

#[tokio::test]
async fn a_key_replaces_nothing_of_another_worker_or_stream_and_zero_is_no_key() {
    let rig = Rig::start(1).await;
    let (held, mut one, mut two) = (rig.occupy(1).await, rig.stream().await, rig.stream().await);
    one.start([keyed(7, step(1, echo(1))), keyed(7, stream_job(2, "Other", ()))]);
    one.start([keyed(8, step(3, echo(3))), step(4, echo(4)), step(5, echo(5))]);
    two.start([keyed(7, step(1, echo(1)))]);
    rig.queued(6).await;

    held.open();
    assert!(one.replies(5).await.values().all(Result::is_ok));
    two.reply_to(1).await.unwrap();
}

#[tokio::test]
async fn an_id_is_refused_while_it_is_open_and_free_after_its_reply() {
    let rig = Rig::start(2).await;
    let (gate, mut stream) = (Gate::shut(), rig.stream().await);
    stream.start([step(1, gate.blocking(10)), step(1, echo(20))]);
    stream.reply_to(1).await.fails("BAD_INPUT", "id 1");
    gate.open();
    assert_eq!(stream.reply_to(1).await.unwrap().value, 10);

    stream.start([step(1, echo(30))]);
    assert_eq!(stream.reply_to(1).await.unwrap().value, 30);
    stream.finish().await;
}

#[tokio::test]
async fn jobs_that_wait_for_a_context_hold_up_no_others_and_can_still_end() {
    let (rig, gate) = (Rig::start(2).await, Gate::shut());
    let (context, id) = crate::contexts::id_in_advance(&gate).await;
    let _sharing = rig.share("Read", &context);
    gate.reached_by(2).await;

    let (runs, mut stream) = (Gate::counter(), rig.stream().await);
    let read = |n| StreamJob { context_id: id.clone(), ..stream_job(n, "Read", runs.blocking(n)) };
    stream.start([read(1), read(2), step(3, echo(3))]);
    stream.reply_to(3).await.unwrap();
    stream.send([], &[2]);
    stream.reply_to(2).await.fails("CANCELLED", "");
    stream.start([hurried(read(4))]);
    stream.reply_to(4).await.fails("DEADLINE_PASSED", "prepared");

    gate.open();
    assert_eq!(stream.reply_to(1).await.unwrap().table, 7);
    stream.finish().await;
    rig.settled().await;
    assert_eq!(runs.arrivals(), [1]);
}

#[tokio::test]
async fn a_refused_job_says_when_to_retry_and_the_stream_goes_on() {
    let rig = Rig::with(1, |settings| settings.max_queued = 1).await;
    let (held, mut stream) = (rig.occupy(1).await, rig.stream().await);
    stream.start([step(1, echo(1)), step(2, echo(2))]);
    assert!(stream.reply_to(2).await.fails("OVERLOADED", "").retry_after_millis > 0);
    held.open();
    stream.reply_to(1).await.unwrap();
}

#[tokio::test]
async fn after_a_half_close_the_jobs_finish_and_then_the_stream_ends() {
    let rig = Rig::start(1).await;
    let (gate, mut stream) = (Gate::shut(), rig.stream().await);
    stream.start([step(1, gate.polite(1)), step(2, gate.polite(2))]);
    stream.half_close();
    gate.reached_by(1).await;
    rig.raw().await.ping().await;

    gate.open();
    assert!(stream.replies(2).await.values().all(Result::is_ok));
    stream.end().await.unwrap();
}

#[tokio::test]
async fn resetting_the_stream_or_dropping_its_connection_cancels_its_jobs() {
    for drops_connection in [false, true] {
        let rig = Rig::start(1).await;
        let (gate, caller) = (Gate::shut(), rig.another().await);
        let stream = caller.stream().await;
        stream.start((0..100).map(|id| step(id, gate.polite(id))));
        gate.reached_by(1).await;
        if drops_connection {
            caller.hang_up()
        } else {
            drop(stream)
        }

        rig.settled().await;
        assert_eq!(rig.figures("Step").await.outcomes["CANCELLED"], 100);
    }
}

#[tokio::test]
async fn a_caller_that_stops_reading_holds_bounded_memory_and_no_thread() {
    const JOBS: u64 = 3000;
    const BUDGET: usize = 16 * MIB;
    let program = crate::server().set("CALL_MEMORY", BUDGET).set("DEFAULT_DEADLINE", "1m");
    let server = program.start().await;
    let (before, mut stream) = (server.peak_memory(), server.another().await.stream().await);
    // Twelve times the budget, each way.
    let probe = |value| ProbeRequest { value, payload: vec![7; 64 * KIB], ..Default::default() };
    (0..JOBS).for_each(|id| stream.start([stream_job(id, "Probe", probe(id))]));

    let mut accepted = 0;
    until(async || {
        tokio::time::sleep(Duration::from_millis(200)).await;
        let before = std::mem::replace(&mut accepted, server.figures("Probe").await.accepted);
        accepted > 0 && accepted == before
    })
    .await;
    let status = server.status_when(|status| (status.running, status.queued) == (0, 0)).await;
    assert!(accepted < JOBS && status.call_bytes as usize <= BUDGET, "{status:#?}");
    assert!(server.peak_memory() - before < 4 * BUDGET);
    server.dispatch(job("Probe", probe(0))).await.unwrap();

    let mut answered = std::collections::BTreeSet::new();
    for _ in 0..JOBS {
        let (id, outcome) = stream.reply().await;
        assert!(answered.insert(id));
        match outcome {
            Ok(output) => assert_eq!(decode::<ProbeReply>(output).value, id),
            refused => _ = refused.fails("OVERLOADED", "ACTORPOOL_CALL_MEMORY"),
        }
    }
    stream.finish().await;
    server.settled().await;
}

#[tokio::test]
async fn small_jobs_with_large_outputs_that_are_not_read_stay_within_the_budget() {
    let rig = Rig::with(2, |settings| settings.call_memory = 16 * MIB).await;
    let mut stream = rig.another().await.stream().await;
    stream.start((0..500).map(|id| step(id, padded(id, MIB / 4))));
    rig.accepted("Step", 1).await;
    let status = rig.status_when(|status| (status.running, status.queued) == (0, 0)).await;
    assert!(status.call_bytes <= status.call_budget_bytes, "{status:#?}");
    assert_eq!(rig.step(padded(1, MIB)).await, Ok(1));

    assert_eq!(stream.replies(500).await.len(), 500);
    stream.finish().await;
    rig.settled().await;
}
