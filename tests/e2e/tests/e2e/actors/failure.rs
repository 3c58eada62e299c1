//! Errors, panics and stuck turns.

use std::time::Instant;

use actorpool_e2e::{TerminationReason::*, *};

use super::{CORES, summary};

#[tokio::test]
async fn an_error_answers_its_message_and_the_actor_keeps_its_state() {
    for cores in CORES {
        let rig = Rig::start(cores).await;
        let counter = rig.spawn(actor("Counter", "a", CounterProps { start: 7 })).await.unwrap();
        let add = |add, fail| counter.ask(CounterMessage { add, fail, ..Default::default() });
        add(1, true).await.fails("WORKER_FAILED", "asked to fail");
        add(i64::MAX, false).await.fails("BAD_INPUT", "`add`");
        assert_eq!(add(1, false).await, Ok(CounterReply { total: 8 }));
        assert_eq!(rig.actors_status().await.dead_letters, 0);
    }
}

#[tokio::test]
async fn when_the_tenth_of_100_messages_panics_each_has_exactly_one_outcome() {
    // The even messages are asks in one run, and the odd ones in the other.
    for (cores, parity) in CORES.into_iter().flat_map(|it| [(it, 0), (it, 1)]) {
        let (rig, handled) = (Rig::start(cores).await, Gate::counter());
        let (puppet, mut letters) = (rig.puppet("a").await, rig.dead_letters("").await.unwrap());
        let (detained, watch) = (puppet.detain().await, puppet.watch().await.unwrap());
        let (mut asks, mut dead) = (Vec::new(), Vec::new());
        for value in 1..=100 {
            let panic = if value == 10 { "the tenth" } else { "" }.into();
            let step = Step { panic, ..handled.blocking(value) };
            if value % 2 == parity {
                asks.push((value, puppet.step(step)));
                puppet.waiting(value as u32).await;
                continue;
            }
            puppet.tell(step).await.unwrap();
            match value {
                ..10 => {}
                10 => dead.push((value, "WORKER_PANICKED", true)),
                _ => dead.push((value, "ACTOR_NOT_FOUND", false)),
            }
        }

        detained.open();
        for (value, ask) in asks {
            match value {
                ..10 => assert_eq!(ask.await, Ok(value)),
                10 => _ = ask.await.fails("WORKER_PANICKED", "the tenth"),
                _ => _ = ask.await.fails("ACTOR_NOT_FOUND", ""),
            }
        }
        let ended = watch.await.unwrap();
        assert!(ended.reason() == Panicked && ended.message.contains("the tenth"), "{ended:?}");
        assert_eq!(handled.arrivals(), Vec::from_iter(1..=10));
        assert_eq!(summary(&letters.so_far().await), dead);
        assert_eq!(puppet.heard(), [], "the stop hook must not see a half-changed state");
        rig.deserted().await;
    }
}

#[tokio::test]
async fn a_stop_reports_a_panic_in_a_last_message_or_in_the_stop_hook() {
    let rig = Rig::start(1).await;
    let puppet = rig.puppet("a").await;
    let detained = puppet.detain().await;
    puppet.tell(panicking("last words")).await.unwrap();
    let stop = puppet.stop();
    puppet.listed(|it| it.stopping).await;
    detained.open();
    let in_message = stop.await.unwrap();

    let puppet = rig.cast("a", Role::stopping(panicking("last words"))).await.unwrap();
    for ended in [in_message, puppet.stop().await.unwrap()] {
        assert!(ended.reason() == Panicked && ended.message.contains("last words"), "{ended:?}");
    }
    rig.deserted().await;
}

#[tokio::test]
async fn a_turn_past_its_limit_stops_the_actor_with_or_without_checkpoints() {
    for cores in CORES {
        for endless in [Gate::polite, Gate::blocking] {
            let rig = Rig::with(cores, |settings| settings.turn_timeout = 2 * DEADLINE).await;
            let (puppet, mut letters) =
                (rig.puppet("a").await, rig.dead_letters("").await.unwrap());
            let (gate, start) = (Gate::shut(), Instant::now());
            let stuck = puppet.step(endless(&gate, 1));
            gate.reached_by(1).await;
            let behind = puppet.step(echo(2));
            puppet.tell(echo(3)).await.unwrap();

            stuck.await.fails("TOO_LARGE", "ACTORPOOL_TURN_TIMEOUT");
            assert!(start.elapsed() >= 2 * DEADLINE);
            behind.await.fails("ACTOR_NOT_FOUND", "");
            assert_eq!(puppet.fate().await, Stuck);
            assert_eq!(summary(&letters.so_far().await), [(3, "ACTOR_NOT_FOUND", false)]);
            assert_eq!(rig.puppet("b").await.stop().await.unwrap().reason(), Stopped);

            gate.open();
            rig.deserted().await;
            assert_eq!(puppet.heard(), []);
        }
    }
}

#[tokio::test]
async fn a_stuck_construction_tell_or_stop_hook_holds_nobody_up() {
    let rig = Rig::with(1, |settings| settings.turn_timeout = DEADLINE).await;
    let (gate, mut letters) = (Gate::shut(), rig.dead_letters("").await.unwrap());
    let spawn = rig.cast("a", Role::starting(gate.blocking(1)));
    spawn.await.fails("TOO_LARGE", "ACTORPOOL_TURN_TIMEOUT");
    gate.open();
    rig.deserted().await;

    gate.shut_again();
    let told = rig.puppet("b").await;
    told.tell(gate.blocking(2)).await.unwrap();
    assert_eq!(told.fate().await, Stuck);
    gate.open();
    rig.deserted().await;
    assert_eq!(summary(&letters.so_far().await), [(2, "TOO_LARGE", true)]);

    gate.shut_again();
    let stopped = rig.cast("c", Role::stopping(gate.blocking(3))).await.unwrap();
    assert_eq!(stopped.stop().await.unwrap().reason(), Stuck);
}

#[tokio::test]
async fn the_limit_is_for_each_message_and_not_for_a_run_of_them() {
    let rig = Rig::with(1, |settings| settings.turn_timeout = DEADLINE).await;
    let (puppet, step) = (rig.puppet("a").await, Step { sleep_micros: 10_000, ..echo(1) });
    for _ in 0..100 {
        puppet.tell(step.clone()).await.unwrap();
    }
    assert_eq!(puppet.stop().await.unwrap().reason(), Stopped);
}
