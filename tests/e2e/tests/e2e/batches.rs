//! ForkJoin, all or nothing.

use actorpool_e2e::*;

use crate::values;

#[tokio::test]
async fn results_come_in_the_order_of_the_items_whatever_the_chunk_size() {
    let rig = Rig::start(3).await;
    let uneven =
        |value| Step { sleep_micros: if value % 97 == 0 { 300 } else { 0 }, ..echo(value) };
    for chunk_size in [0, 1, 7, u32::MAX] {
        let request = ForkJoinRequest { chunk_size, ..batch("Step", (0..5000).map(uneven)) };
        let reply = rig.fork_join(request).await.unwrap();
        assert_eq!(values(&reply), Vec::from_iter(0..5000));
        assert_eq!(reply.failures, []);
    }
}

#[tokio::test]
async fn with_a_chunk_size_of_one_no_item_waits_behind_a_slow_one() {
    let rig = Rig::start(2).await;
    let (slow, runs) = (Gate::shut(), Gate::counter());
    let item = |value| if value == 1000 { &slow } else { &runs }.blocking(value);
    let call =
        rig.fork_join(ForkJoinRequest { chunk_size: 1, ..batch("Step", (0..2000).map(item)) });
    runs.reached_by(1999).await;
    slow.open();
    assert_eq!(values(&call.await.unwrap()), Vec::from_iter(0..2000));
}

#[tokio::test]
async fn a_slice_that_overruns_hands_back_its_remainder() {
    let rig = Rig::start(2).await;
    let (slow, runs) = (Gate::shut(), Gate::counter());
    let item = |value| if value == 1000 { slow.polite(value) } else { runs.blocking(value) };
    let request = ForkJoinRequest { chunk_size: 500, ..batch("Step", (0..2000).map(item)) };
    let call = rig.fork_join(request);
    runs.reached_by(1999).await;
    slow.open();
    assert_eq!(values(&call.await.unwrap()), Vec::from_iter(0..2000));
}

#[tokio::test]
async fn an_empty_batch_succeeds_without_a_core() {
    let rig = Rig::start(1).await;
    let _held = rig.occupy(1).await;
    let reply = rig.fork_join(batch("Step", [(); 0])).await.unwrap();
    assert_eq!((reply.results.len(), reply.failures.len()), (0, 0));
}

#[tokio::test]
async fn the_lowest_failing_item_decides_even_if_it_fails_last() {
    let rig = Rig::start(2).await;
    let (first, second) = (Gate::shut(), Gate::counter());
    let low = Step { fail: "the low one".into(), ..first.polite(0) };
    let high = Step { panic: "the high one".into(), ..second.blocking(0) };
    let call = rig.fork_join(batch("Step", [echo(0), low, echo(2), high]));
    second.reached_by(1).await;
    rig.status_when(|status| status.running == 1).await;

    first.open();
    assert_eq!(call.await.fails("WORKER_FAILED", "").message, "item 1: the low one");
}

#[tokio::test]
async fn a_failing_item_keeps_those_above_it_from_starting() {
    let rig = Rig::start(1).await;
    let runs = Gate::counter();
    let item = |value| if value == 5 { failing("no") } else { runs.blocking(value) };
    rig.fork_join(batch("Step", (0..1000).map(item))).await.fails("WORKER_FAILED", "item 5: no");
    rig.settled().await;
    assert_eq!(runs.arrivals(), [0, 1, 2, 3, 4]);
}

#[tokio::test]
async fn a_failing_item_stops_a_running_one_above_it() {
    let rig = Rig::start(2).await;
    let (low, high) = (Gate::shut(), Gate::shut());
    let items = [Step { fail: "no".into(), ..low.blocking(0) }, high.polite(1)];
    let call = rig.fork_join(batch("Step", items));
    high.reached_by(1).await;
    low.open();
    call.await.fails("WORKER_FAILED", "item 0: no");
    high.stopped(1).await;
}

#[tokio::test]
async fn the_deadline_wins_while_an_item_below_the_failure_is_unfinished() {
    let rig = Rig::start(2).await;
    let gate = Gate::shut();
    let call = rig.within(DEADLINE).fork_join(batch("Step", [gate.polite(0), failing("no")]));
    call.await.fails("DEADLINE_PASSED", "running");
}

#[tokio::test]
async fn an_undecodable_item_is_named_by_its_index() {
    let rig = Rig::start(2).await;
    let mut request = batch("Step", (0..10).map(echo));
    request.items[7] = b"\xff"[..].into();
    rig.fork_join(request).await.fails("BAD_INPUT", "item 7: input is not a valid e2e.v1.Step");
}

#[tokio::test]
async fn large_replies_arrive_whole() {
    let rig = Rig::start(2).await;
    let expected = |value, bytes| Echo { value, padding: vec![value as u8; bytes], table: 9 };
    let table = table(echo(9), 1);
    // The server sends replies above 128 KiB by another way.
    for bytes in [127 * KIB, 128 * KIB, 129 * KIB, 5 * MIB] {
        let reply = rig.dispatch(job("Read", padded(3, bytes)).inline(&table)).await.unwrap();
        assert!(decode::<Echo>(reply.output.unwrap()) == expected(3, bytes));
        assert!(!reply.context_id.is_empty());

        let items = batch("Read", (0..64).map(|value| padded(value, bytes / 64)));
        let reply = rig.fork_join(items.inline(&table)).await.unwrap();
        let echoes = reply.results.iter().map(decode::<Echo>);
        assert!(echoes.eq((0..64).map(|value| expected(value, bytes / 64))));
        assert!(!reply.context_id.is_empty());
    }
    rig.settled().await;
}

#[tokio::test]
async fn a_batch_may_have_as_many_items_as_the_limit_and_no_more() {
    let rig = Rig::with(2, |settings| settings.max_batch_items = 100).await;
    assert_eq!(rig.fork_join(batch("Step", [(); 100])).await.unwrap().results.len(), 100);
    let call = rig.fork_join(batch("Step", [(); 101]));
    call.await.fails("TOO_LARGE", "100 items (ACTORPOOL_MAX_BATCH_ITEMS)");
}

#[tokio::test]
async fn results_over_the_size_limit_fail_the_batch_early() {
    let rig = Rig::with(2, |settings| settings.max_message_size = MIB).await;
    let runs = Gate::counter();
    let item = |value| Step { reply_bytes: 64 << 10, ..runs.blocking(value) };
    let call = rig.fork_join(batch("Step", (0..1000).map(item)));
    call.await.fails("TOO_LARGE", "ACTORPOOL_MAX_MESSAGE_SIZE");
    rig.settled().await;
    assert!(runs.arrivals().len() < 100, "{} items ran", runs.arrivals().len());
}

#[tokio::test]
async fn the_times_tell_waiting_from_running() {
    let rig = Rig::start(1).await;
    let held = rig.occupy(1).await;
    let slow = Step { sleep_micros: 10_000, ..Step::default() };
    let single = rig.dispatch(job("Step", slow.clone()));
    let several = rig.fork_join(batch("Step", vec![slow; 3]));
    rig.queued(2).await;
    tokio::time::sleep(DEADLINE).await;
    held.open();

    let (single, several) = (single.await.unwrap(), several.await.unwrap());
    let waited = DEADLINE.as_micros() as u64;
    assert!(single.queue_micros >= waited && several.queue_micros >= waited);
    assert!((10_000..waited).contains(&single.run_micros), "{single:?}");
    assert!((30_000..waited).contains(&several.run_micros), "{several:?}");
}
