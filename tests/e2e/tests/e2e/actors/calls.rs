//! Ask and Tell.

use std::time::{Duration, Instant};

use actorpool_e2e::*;
use futures_util::future::join_all;

use super::CORES;
use crate::status::metric;

fn add(add: i64) -> CounterMessage {
    CounterMessage { add, ..Default::default() }
}

#[tokio::test]
async fn an_actor_handles_one_message_at_a_time_and_keeps_its_state() {
    for cores in CORES {
        let rig = Rig::start(cores).await;
        let counter = rig.spawn(actor("Counter", "a", CounterProps { start: 100 })).await.unwrap();
        let callers = join_all((0..4).map(async |_| counter.via(rig.another().await))).await;
        let asks = (0..400).map(|index| callers[index % 4].ask::<CounterReply>(add(1)));
        let mut totals =
            Vec::from_iter(join_all(asks).await.into_iter().map(|it| it.unwrap().total));
        totals.sort_unstable();
        assert_eq!(totals, Vec::from_iter(101..=500));
    }
}

#[tokio::test]
async fn a_tell_returns_once_the_mailbox_has_it_and_keeps_its_place_there() {
    for cores in CORES {
        let (rig, order) = (Rig::start(cores).await, Gate::counter());
        let puppet = rig.puppet("a").await;
        let detained = puppet.detain().await;
        for value in 0..50 {
            puppet.tell(order.blocking(value)).await.unwrap();
        }
        assert_eq!((puppet.lookup().await.unwrap().waiting, order.arrivals().len()), (50, 0));

        detained.open();
        assert_eq!(puppet.step(order.blocking(50)).await, Ok(50));
        assert_eq!(order.arrivals(), Vec::from_iter(0..=50));
    }
}

#[tokio::test]
async fn an_ask_reports_its_times_and_an_empty_reply_is_present() {
    let rig = Rig::start(1).await;
    let puppet = rig.puppet("a").await;
    let detained = puppet.detain().await;
    let ask = puppet.ask_reply(Step { sleep_micros: 5000, ..echo(0) });
    puppet.waiting(1).await;
    tokio::time::sleep(Duration::from_millis(20)).await;
    detained.open();

    let reply = ask.await.unwrap();
    assert!(reply.queue_micros >= 20_000 && reply.run_micros >= 5000, "{reply:?}");
    assert_eq!(reply.reply, Some(Default::default()));
}

#[tokio::test]
async fn a_slow_turn_finishes_though_its_ask_times_out_or_its_caller_hangs_up() {
    for (cores, hang_up) in CORES.into_iter().flat_map(|it| [(it, false), (it, true)]) {
        let (rig, gate, finished) = (Rig::start(cores).await, Gate::shut(), Gate::counter());
        let (puppet, caller) = (rig.puppet("a").await, rig.another().await);
        let last = finished.blocking(1);
        let slow = gate.polite(1).then::<Puppet>(|scope| drop(last.perform(&scope.job())));
        if hang_up {
            let _ask = puppet.via(caller.clone()).step(slow);
            gate.reached_by(1).await;
            caller.hang_up();
            rig.status_when(|status| status.connections == 1).await;
            // Longer than a job whose caller has left may run on.
            tokio::time::sleep(DEADLINE).await;
        } else {
            let start = Instant::now();
            let ask = puppet.via(caller.within(DEADLINE)).step(slow);
            let failure = ask.await.fails("DEADLINE_PASSED", "");
            assert!(!failure.message.contains("not"), "{failure:?}");
            assert_on_time(start);
        }

        gate.open();
        assert_eq!(puppet.step(echo(2)).await, Ok(2));
        assert_eq!(finished.arrivals(), [1]);
    }
}

#[tokio::test]
async fn in_the_mailbox_an_ask_expires_or_is_cancelled_but_a_tell_stays() {
    for cores in CORES {
        let (rig, handled) = (Rig::start(cores).await, Gate::counter());
        let puppet = rig.puppet("a").await;
        let (detained, hurried) = (puppet.detain().await, puppet.via(rig.within(DEADLINE)));
        hurried.tell(handled.blocking(1)).await.unwrap();
        let cancelled = puppet.step(handled.blocking(2));
        puppet.waiting(2).await;
        drop(cancelled);
        hurried.step(handled.blocking(3)).await.fails("DEADLINE_PASSED", "not");

        detained.open();
        puppet.step(handled.blocking(4)).await.unwrap();
        assert_eq!(handled.arrivals(), [1, 4]);
    }
}

#[tokio::test]
async fn an_ask_that_the_backlog_would_make_late_is_refused() {
    let rig = Rig::start(1).await;
    let (puppet, slow) = (rig.puppet("a").await, Step { sleep_micros: 10_000, ..echo(1) });
    // The estimate is the least recent cost, which rises by a quarter with each message.
    for _ in 0..50 {
        puppet.step(slow.clone()).await.unwrap();
    }
    let _detained = puppet.detain().await;
    for _ in 0..100 {
        puppet.tell(slow.clone()).await.unwrap();
    }
    let refusal = puppet.via(rig.within(DEADLINE)).step(echo(2)).await.fails("OVERLOADED", "");
    assert!(refusal.retry_after_millis > 0);
}

#[tokio::test]
async fn each_kinds_calls_are_counted_in_the_status_and_the_metrics() {
    let rig = Rig::start(1).await;
    let (puppet, other) = (rig.puppet("xyzzy").await, rig.puppet("other").await);
    puppet.tell(echo(1)).await.unwrap();
    puppet.step(Step { sleep_micros: 5000, ..echo(2) }).await.unwrap();
    puppet.step(failing("xyzzy")).await.unwrap_err();
    puppet.tell(panicking("xyzzy")).await.unwrap();
    puppet.fate().await;
    other.stop().await.unwrap();

    let status = rig.deserted().await;
    let kind = status.kinds.iter().find(|kind| kind.name == "Puppet").unwrap();
    assert_eq!((kind.accepted, kind.outcomes["OK"], kind.outcomes["WORKER_FAILED"]), (6, 5, 1));
    assert!(kind.run_micros >= 5000, "{kind:?}");
    let ended = &status.terminations;
    assert_eq!((status.dead_letters, ended["PANICKED"], ended["STOPPED"]), (1, 1, 1));
    let labels = [r#"worker="Puppet""#, r#""WORKER_FAILED""#];
    assert_eq!(metric(&rig, "actorpool_calls_total", &labels).await, 1.0);
    assert!(!rig.admin("/metrics").await.1.contains("xyzzy"));
}
