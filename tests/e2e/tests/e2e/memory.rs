//! Memory is bounded by settings, whatever callers do.

use actorpool_e2e::*;
use tonic_health::pb::health_check_response::ServingStatus;

use crate::server;

/// `head`, followed by `count` empty fields of this number.
fn with_empty_fields(head: impl Message, number: u8, count: usize) -> Vec<u8> {
    [head.encode_to_vec(), [number << 3 | 2, 0].repeat(count)].concat()
}

fn frame(message: Vec<u8>) -> Vec<u8> {
    [prefix(message.len()), message].concat()
}

/// Asserts that a real server refuses `message` while holding little more than the message itself.
async fn assert_refused_cheaply(method: &str, message: Vec<u8>, words: &str) {
    let server = server().set("CALL_MEMORY", "1GiB").set("DEFAULT_DEADLINE", "1m").start().await;
    let (raw, before, len) =
        (Raw::connect(server.address()).await, server.peak_memory(), message.len());
    raw.call(method, None, frame(message)).await.outcome().await.fails("TOO_LARGE", words);

    let growth = server.peak_memory() - before;
    assert!(growth < len + 48 * MIB, "{} MiB for a message of {} MiB", growth / MIB, len / MIB);
    server.dispatch(job("Probe", ())).await.unwrap();
    server.settled().await;
}

#[tokio::test]
async fn sixty_four_mebibytes_of_empty_items_are_refused_before_memory_grows() {
    let items = with_empty_fields(batch("Probe", [(); 0]), 2, 32 * MIB - 8);
    assert_refused_cheaply("ForkJoin", items, "ACTORPOOL_MAX_BATCH_ITEMS").await;
}

#[tokio::test]
async fn a_grid_of_millions_of_empty_rows_is_refused_before_it_is_decoded() {
    let context = with_empty_fields(Grid::default(), 4, 12_000_000).into();
    let request = ShareContextRequest { worker: "FindPath".into(), context, ..Default::default() };
    assert_refused_cheaply("ShareContext", request.encode_to_vec(), "once decoded").await;
}

#[tokio::test]
async fn an_input_that_would_swell_when_decoded_is_refused() {
    let rows = |grid: Grid, _: &actorpool::Job| Ok(echo(grid.rows.len() as u64));
    let mut settings = settings(1);
    settings.max_message_size = MIB;
    let rig = Rig::serve(registry().function("Rows", rows), settings).await;
    let grid = |rows| job("Rows", Grid { rows: vec![String::new(); rows], ..Grid::default() });

    rig.dispatch(grid(400_000)).await.fails("TOO_LARGE", "once decoded");
    assert_eq!(rig.output(grid(40_000)).await, Ok(echo(40_000)));
}

#[tokio::test]
async fn an_oversized_request_is_refused_on_its_first_five_bytes() {
    let rig = Rig::with(1, |settings| settings.max_message_size = MIB).await;
    let raw = rig.raw().await;
    for method in ["Dispatch", "ForkJoin", "ShareContext", "DispatchStream"] {
        let mut call = raw.open(method, None).await;
        call.send(prefix(MIB + 1));
        call.outcome().await.fails("TOO_LARGE", "1.0 MiB (ACTORPOOL_MAX_MESSAGE_SIZE)");
    }
    let labels = [r#"outcome="TOO_LARGE""#];
    assert_eq!(crate::status::metric(&rig, "actorpool_calls_total", &labels).await, 4.0);
}

#[tokio::test]
async fn an_oversized_output_fails_its_job() {
    let rig = Rig::with(1, |settings| settings.max_message_size = MIB).await;
    rig.step(padded(1, MIB)).await.fails("TOO_LARGE", "ACTORPOOL_MAX_MESSAGE_SIZE");
    assert_eq!(rig.step(padded(2, MIB - KIB)).await, Ok(2));
}

#[tokio::test]
async fn declared_bytes_count_against_the_budget_before_they_arrive() {
    let rig = Rig::with(1, |settings| settings.call_memory = 8 * MIB).await;
    let raw = rig.raw().await;
    let mut slow = raw.open("Dispatch", None).await;
    slow.send(prefix(6 * MIB));
    rig.status_when(|status| status.call_bytes as usize > 6 * MIB).await;

    let large = job("Probe", ProbeRequest { payload: vec![1; 2 * MIB], ..Default::default() });
    rig.dispatch(large.clone()).await.fails("OVERLOADED", "ACTORPOOL_CALL_MEMORY");
    assert_eq!(rig.step(echo(1)).await, Ok(1));
    drop(slow);
    rig.settled().await;
    rig.dispatch(large).await.unwrap();
}

#[tokio::test]
async fn a_full_budget_refuses_calls_but_not_health() {
    let rig = Rig::with(1, |settings| settings.call_memory = MIB).await;
    let raw = rig.raw().await;
    let mut slow = raw.open("Dispatch", None).await;
    slow.send(prefix(MIB - 6 * KIB));
    let held = async || crate::status::metric(&rig, "actorpool_call_memory_bytes", &[]).await;
    until(async || held().await > (MIB / 2) as f64).await;

    rig.step(echo(1)).await.fails("OVERLOADED", "ACTORPOOL_CALL_MEMORY");
    assert_eq!(crate::discovery::check(&rig, "").await, Ok(ServingStatus::Serving));
}

#[tokio::test]
async fn results_and_reservations_count_against_the_budget() {
    let rig = Rig::with(2, |settings| settings.call_memory = 8 * MIB).await;
    let results = batch("Step", (0..100).map(|value| padded(value, MIB / 4)));
    rig.fork_join(results).await.fails("TOO_LARGE", "ACTORPOOL_CALL_MEMORY");
    // A slice may still hold the batch, and until it ends this connection is refused.
    rig.another().await.settled().await;

    let reserving = |bytes: usize| Step { reserve_bytes: bytes as u64, ..echo(1) };
    rig.step(reserving(9 * MIB)).await.fails("TOO_LARGE", "ACTORPOOL_CALL_MEMORY");
    rig.settled().await;
    rig.fork_join(batch("Step", vec![reserving(MIB); 100])).await.unwrap();
    rig.settled().await;
}

#[tokio::test]
async fn a_cancelled_job_keeps_its_memory_until_its_thread_lets_go() {
    let rig = Rig::start(1).await;
    let gate = Gate::shut();
    let request = job("Step", gate.blocking(1));
    // An unknown field makes the request large.
    let ballast = ProbeRequest { payload: vec![0; MIB], ..Default::default() };
    let body = frame([request.encode_to_vec(), ballast.encode_to_vec()].concat());
    let raw = rig.raw().await;
    let call = raw.call("Dispatch", None, body).await;
    gate.reached_by(1).await;
    drop(call);

    assert!(rig.status_when(|status| status.stuck == 1).await.call_bytes as usize > MIB);
    gate.open();
    rig.settled().await;
}

#[tokio::test]
async fn a_reply_that_is_not_read_stays_counted() {
    let rig = Rig::start(1).await;
    let raw = rig.raw().await;
    let unread = raw.call("Dispatch", None, framed(&job("Step", padded(1, 4 * MIB)))).await;
    until(async || rig.figures("Step").await.outcomes.contains_key("OK")).await;
    assert!(rig.status().await.call_bytes as usize > 3 * MIB);

    assert!(unread.outcome().await.unwrap().len() > 4 * MIB);
    rig.settled().await;
}

#[tokio::test]
async fn status_is_answered_when_the_budget_is_full() {
    let rig = Rig::with(1, |settings| settings.call_memory = MIB).await;
    let mut slow = rig.raw().await.open("Dispatch", None).await;
    slow.send(prefix(MIB - 6 * KIB));
    rig.status_when(|status| status.call_bytes as usize > MIB - 4 * KIB).await;
}

#[tokio::test]
async fn a_stream_outlives_a_shortage_and_only_its_new_jobs_are_refused() {
    let rig = Rig::with(1, |settings| settings.call_memory = 4 * MIB).await;
    let (gate, mut stream) = (Gate::shut(), rig.stream().await);
    stream.start([stream_job(1, "Step", gate.polite(1))]);
    gate.reached_by(1).await;
    let mut slow = rig.raw().await.open("Dispatch", None).await;
    slow.send(prefix(4 * MIB - 300 * KIB));
    rig.status_when(|status| status.call_bytes as usize > 3 * MIB).await;

    stream.start([stream_job(2, "Step", echo(2))]);
    stream.reply_to(2).await.fails("OVERLOADED", "ACTORPOOL_CALL_MEMORY");
    gate.open();
    assert_eq!(stream.reply_to(1).await.unwrap().value, 1);
}

#[tokio::test]
async fn a_stream_answers_its_jobs_before_it_ends_on_an_oversized_request() {
    let rig = Rig::with(1, |settings| settings.max_message_size = 64 * KIB).await;
    let (gate, mut stream) = (Gate::shut(), rig.stream().await);
    stream.start([stream_job(1, "Step", gate.polite(1))]);
    stream.start([stream_job(2, "Step", failing(&"x".repeat(64 * KIB)))]);
    let labels = [r#"outcome="TOO_LARGE""#];
    until(async || rig.admin("/metrics").await.1.contains(labels[0])).await;

    gate.open();
    assert_eq!(stream.reply_to(1).await.unwrap().value, 1);
    stream.end().await.fails("TOO_LARGE", "ACTORPOOL_MAX_MESSAGE_SIZE");
}

#[tokio::test]
async fn a_message_pays_only_for_its_unfinished_jobs() {
    const JOBS: usize = 40_000;
    let rig = Rig::with(1, |settings| settings.call_memory = 256 * MIB).await;
    let (gate, mut stream) = (Gate::shut(), rig.stream().await);
    let quick = (1..=JOBS as u64).map(|id| stream_job(id, "Step", echo(id)));
    stream.start(quick.chain([stream_job(0, "Other", gate.polite(0))]));
    assert!(stream.replies(JOBS).await.values().all(Result::is_ok));
    rig.status_when(|status| (status.call_bytes as usize) < 4 * MIB).await;
}

#[tokio::test]
async fn jobs_that_fit_only_one_at_a_time_do_not_interrupt_each_other() {
    let rig = Rig::with(1, |settings| settings.call_memory = 8 * MIB).await;
    let gate = Gate::shut();
    let (one, two) = (rig.another().await.named("match"), rig.another().await.named("match"));
    let heavy = |client: &Client, value| {
        client.step(Step { reserve_bytes: 5 * MIB as u64, ..gate.polite(value) })
    };
    let first = tokio::spawn(heavy(&one, 1));
    gate.reached_by(1).await;
    let second = tokio::spawn(heavy(&two, 2));
    rig.queued(1).await;
    // The first job still lends its core, to other work.
    rig.dispatch(job("Other", echo(3))).await.unwrap();

    gate.open();
    assert_eq!((first.await.unwrap(), second.await.unwrap()), (Ok(1), Ok(2)));
}
