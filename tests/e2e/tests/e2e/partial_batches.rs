//! ForkJoin with `allow_partial`.

use std::time::{Duration, Instant};

use actorpool_e2e::*;

use crate::values;

fn partial(items: impl IntoIterator<Item = Step>) -> ForkJoinRequest {
    ForkJoinRequest { allow_partial: true, ..batch("Step", items) }
}

fn ranges(reply: &ForkJoinResponse) -> Vec<(u32, u32, &str)> {
    for range in &reply.failures {
        assert_eq!(code_of(&range.reason), range.code.into());
    }
    reply.failures.iter().map(|range| (range.first, range.count, &*range.reason)).collect()
}

/// Asserts that each item `i` of `count` either echoed `i + 1`, or is empty and in one range.
fn assert_accounted_for(reply: &ForkJoinResponse, count: u64) {
    let mut expected = Vec::from_iter(1..=count);
    for (first, count, _) in ranges(reply) {
        for index in first..first + count {
            assert_ne!(std::mem::take(&mut expected[index as usize]), 0, "ranges overlap");
            assert!(reply.results[index as usize].is_empty());
        }
    }
    assert_eq!(values(reply), expected);
}

#[tokio::test]
async fn neighbours_that_fail_for_one_reason_form_a_range() {
    let rig = Rig::start(2).await;
    let items = [echo(1), failing("a"), failing("b"), panicking("c"), echo(5), failing("d")];
    let reply = rig.fork_join(partial(items)).await.unwrap();

    assert_eq!(values(&reply), [1, 0, 0, 0, 5, 0]);
    let failed = "WORKER_FAILED";
    assert_eq!(ranges(&reply), [(1, 2, failed), (3, 1, "WORKER_PANICKED"), (5, 1, failed)]);
    assert_eq!([&reply.failures[0].message, &reply.failures[2].message], ["a", "d"]);
}

#[tokio::test]
async fn a_batch_in_which_everything_fails_has_one_range() {
    let rig = Rig::start(3).await;
    let reply = rig.fork_join(partial(vec![failing("no"); 5000])).await.unwrap();
    assert_eq!(ranges(&reply), [(0, 5000, "WORKER_FAILED")]);
    assert_accounted_for(&reply, 5000);
}

#[tokio::test]
async fn only_the_first_hundred_ranges_have_a_message() {
    let rig = Rig::start(3).await;
    let item = |value: u64| if value % 2 == 1 { failing(&value.to_string()) } else { echo(value) };
    let reply = rig.fork_join(partial((1..=4000).map(item))).await.unwrap();

    assert_accounted_for(&reply, 4000);
    assert_eq!(reply.failures.len(), 2000);
    for (index, range) in reply.failures.iter().enumerate() {
        let message = if index < 100 { (range.first + 1).to_string() } else { String::new() };
        assert_eq!((range.first as usize, &range.message), (2 * index, &message));
    }
}

#[tokio::test]
async fn work_stops_at_four_fifths_of_the_deadline_and_the_answer_arrives_before_it() {
    let rig = Rig::start(1).await;
    let (gate, deadline, start) = (Gate::shut(), Duration::from_millis(2500), Instant::now());
    let call = rig.within(deadline).fork_join(partial([echo(1), gate.polite(2)]));
    let reply = call.await.unwrap();

    assert!((deadline.mul_f64(0.8)..deadline).contains(&start.elapsed()), "{:?}", start.elapsed());
    assert_eq!((values(&reply), ranges(&reply)), (vec![1, 0], vec![(1, 1, "DEADLINE_PASSED")]));
}

#[tokio::test]
async fn work_percent_moves_the_stop_and_is_checked() {
    let rig = Rig::start(1).await;
    let (gate, start) = (Gate::shut(), Instant::now());
    let request = |work_percent| ForkJoinRequest { work_percent, ..partial([gate.polite(1)]) };
    let reply = rig.within(50 * DEADLINE).fork_join(request(2)).await.unwrap();
    assert_on_time(start);
    assert_eq!(ranges(&reply), [(0, 1, "DEADLINE_PASSED")]);

    rig.fork_join(request(101)).await.fails("BAD_INPUT", "work_percent");
}

#[tokio::test]
async fn finished_work_is_kept_beside_an_item_that_ignores_its_deadline() {
    let rig = Rig::start(1).await;
    let gate = Gate::shut();
    // By then slices hold many items, so the stuck one shares its slice with finished ones.
    let item = |value| if value == 501 { gate.blocking(value) } else { echo(value) };
    let reply = rig.within(2 * DEADLINE).fork_join(partial((1..=600).map(item))).await.unwrap();

    assert_eq!(ranges(&reply), [(500, 100, "DEADLINE_PASSED")]);
    assert_accounted_for(&reply, 600);
}

#[tokio::test]
async fn work_stops_at_the_size_limit_and_the_reply_fits() {
    let rig = Rig::with(2, |settings| settings.max_message_size = MIB).await;
    let reply = rig.fork_join(partial((1..=1000).map(|value| padded(value, 4 * KIB)))).await;
    let reply = reply.unwrap();

    assert!((MIB / 2..=MIB).contains(&reply.encoded_len()), "{} bytes", reply.encoded_len());
    assert_accounted_for(&reply, 1000);
    assert!(ranges(&reply).iter().all(|&(.., reason)| reason == "TOO_LARGE"));
    assert!(reply.failures[0].message.contains("ACTORPOOL_MAX_MESSAGE_SIZE"));
}

#[tokio::test]
async fn a_batch_known_to_be_too_long_still_gets_its_part_done() {
    let rig = Rig::start(1).await;
    let slow = |value| Step { sleep_micros: 5000, ..echo(value) };
    rig.fork_join(partial((1..=10).map(slow))).await.unwrap();
    let gate = Gate::shut();
    let _rival = rig.named("rival").step(gate.polite(0));
    gate.reached_by(1).await;

    let reply = rig.within(2 * DEADLINE).fork_join(partial((1..=2000).map(slow))).await.unwrap();
    assert_accounted_for(&reply, 2000);
    assert_eq!((values(&reply)[0], values(&reply)[1999]), (1, 0));
}

#[tokio::test]
async fn a_batch_that_never_gets_a_core_succeeds_with_no_results() {
    let rig = Rig::start(1).await;
    let _held = rig.occupy(1).await;
    let reply = rig.within(DEADLINE).fork_join(partial((1..=3).map(echo))).await.unwrap();
    assert_eq!(ranges(&reply), [(0, 3, "DEADLINE_PASSED")]);
    assert_accounted_for(&reply, 3);
}
