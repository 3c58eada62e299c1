//! Spawn, Stop, Watch and the idle timeout.

use std::time::{Duration, Instant};

use actorpool_e2e::{TerminationReason::*, *};
use futures_util::{FutureExt, future::join_all};

use super::{CORES, summary};

fn idling(name: &str, timeout: Duration) -> SpawnRequest {
    SpawnRequest { idle_timeout_millis: timeout.as_millis() as u32, ..actor("Puppet", name, ()) }
}

#[tokio::test]
async fn of_many_callers_that_spawn_one_name_together_one_wins() {
    for cores in CORES {
        let (rig, built) = (Rig::start(cores).await, Gate::counter());
        let callers = join_all((0..20).map(|_| rig.another())).await;
        let spawns = callers.iter().map(|it| it.cast("a", Role::starting(built.blocking(1))));
        let (won, lost): (Vec<_>, _) = join_all(spawns).await.into_iter().partition(Result::is_ok);

        assert_eq!((won.len(), built.arrivals().len()), (1, 1));
        lost.into_iter().for_each(|spawn| _ = spawn.fails("ACTOR_EXISTS", "a"));
        assert_eq!(won[0].as_ref().unwrap().step(echo(1)).await, Ok(1));
    }
}

#[tokio::test]
async fn a_construction_that_fails_frees_the_name_at_once() {
    for cores in CORES {
        let rig = Rig::start(cores).await;
        rig.cast("a", Role::starting(failing("no map"))).await.fails("WORKER_FAILED", "no map");
        rig.cast("a", Role::starting(panicking("oops"))).await.fails("WORKER_PANICKED", "oops");
        rig.remote("a", "").lookup().await.fails("ACTOR_NOT_FOUND", "");
        rig.puppet("a").await.stop().await.unwrap();
        rig.deserted().await;
    }
}

#[tokio::test]
async fn a_spawn_whose_caller_leaves_or_whose_deadline_passes_leaves_no_actor() {
    for cores in CORES {
        for construction in [Gate::polite, Gate::blocking] {
            let (rig, gate) = (Rig::start(cores).await, Gate::shut());
            let spawn = rig.cast("a", Role::starting(construction(&gate, 1)));
            gate.reached_by(1).await;
            drop(spawn);
            let cancelled = |kind: &WorkerStatus| kind.outcomes.contains_key("CANCELLED");
            until(async || rig.actors_status().await.kinds.iter().any(cancelled)).await;
            gate.open();
            rig.deserted().await;

            gate.shut_again();
            let spawn = rig.within(DEADLINE).cast("a", Role::starting(construction(&gate, 2)));
            spawn.await.fails("DEADLINE_PASSED", "");
            gate.open();
            assert_eq!(rig.deserted().await.terminations["START_FAILED"], 2);
            assert_eq!(rig.puppet("a").await.step(echo(3)).await, Ok(3));
        }
    }
}

#[tokio::test]
async fn a_spawn_that_expires_in_the_queue_builds_nothing() {
    let (rig, built) = (Rig::start(1).await, Gate::counter());
    let held = rig.occupy(1).await;
    let spawn = rig.within(DEADLINE).cast("a", Role::starting(built.blocking(1)));
    spawn.await.fails("DEADLINE_PASSED", "");
    held.open();
    rig.deserted().await;
    assert_eq!(built.arrivals().len(), 0);
}

#[tokio::test]
async fn a_stop_comes_after_the_accepted_messages_and_refuses_later_ones() {
    for cores in CORES {
        let (rig, order) = (Rig::start(cores).await, Gate::counter());
        let mut letters = rig.dead_letters("").await.unwrap();
        let puppet = rig.cast("a", Role::stopping(order.blocking(9))).await.unwrap();
        let detained = puppet.detain().await;
        puppet.tell(order.blocking(1)).await.unwrap();
        let accepted = puppet.step(order.blocking(2));
        puppet.waiting(2).await;
        let stop = puppet.stop();
        puppet.listed(|it| it.stopping).await;
        puppet.tell(order.blocking(3)).await.fails("ACTOR_NOT_FOUND", "");
        puppet.step(order.blocking(4)).await.fails("ACTOR_NOT_FOUND", "");

        detained.open();
        let ended = stop.await.unwrap();
        assert_eq!(
            (ended.reason(), &ended.name, &ended.actor_id),
            (Stopped, &puppet.name, &puppet.id)
        );
        assert_eq!((accepted.await, order.arrivals()), (Ok(2), vec![1, 2, 9]));
        assert_eq!(puppet.heard(), [Heard::Stop(Stopped)]);
        assert_eq!(summary(&letters.so_far().await), [(3, "ACTOR_NOT_FOUND", false)]);
    }
}

#[tokio::test]
async fn an_ask_of_an_actor_that_has_stopped_fails_without_waiting_for_a_core() {
    let rig = Rig::start(1).await;
    let puppet = rig.puppet("gone").await;
    puppet.stop().await.unwrap();
    let _held = rig.occupy(1).await;
    puppet.step(echo(1)).await.fails("ACTOR_NOT_FOUND", "gone");
}

#[tokio::test]
async fn a_successor_is_built_only_after_the_last_turn_and_the_stop_hook() {
    for cores in CORES {
        let (rig, hook) = (Rig::start(cores).await, Gate::shut());
        let first = rig.cast("a", Role::stopping(hook.polite(1))).await.unwrap();
        let (turn, built) = (first.detain().await, Gate::counter());
        let successor = || Role::starting(built.blocking(2));
        let stop = first.stop();
        first.listed(|it| it.stopping).await;
        rig.within(DEADLINE).cast("a", successor()).await.fails("DEADLINE_PASSED", "");

        let second = rig.cast("a", successor());
        turn.open();
        hook.reached_by(1).await;
        rig.step(echo(3)).await.unwrap();
        assert_eq!(built.arrivals().len(), 0);

        hook.open();
        assert_eq!(stop.await.unwrap().reason(), Stopped);
        assert_ne!(second.await.unwrap().id, first.id);
        assert_eq!(built.arrivals(), [2]);
    }
}

#[tokio::test]
async fn a_watch_before_during_or_after_a_stop_gets_exactly_one_termination() {
    for cores in CORES {
        let (rig, hook) = (Rig::start(cores).await, Gate::shut());
        let puppet = rig.cast("a", Role::stopping(hook.polite(1))).await.unwrap();
        let mut before = puppet.watch().await.unwrap();
        let stop = puppet.stop();
        hook.reached_by(1).await;
        let during = puppet.watch().await.unwrap();
        assert!((&mut before).now_or_never().is_none(), "the hook is still running");
        hook.open();

        let ended = stop.await;
        assert_eq!(ended.as_ref().map(Termination::reason), Ok(Stopped));
        assert_eq!(rig.remote("a", "").ended().await, ended);
        let _successor = rig.puppet("a").await;
        for heard in [before.await, during.await, puppet.ended().await] {
            assert_eq!(heard, ended);
        }
    }
}

#[tokio::test]
async fn watch_remembers_4096_terminations_and_knows_a_forgotten_actor_from_a_stranger() {
    let (rig, elsewhere) = (Rig::start(2).await, Rig::start(1).await);
    let (first, stranger) = (rig.puppet("a").await, elsewhere.puppet("a").await);
    first.stop().await.unwrap();
    let live_and_die = async |name: String| rig.puppet(&name).await.stop().await.unwrap();
    for round in 0..63 {
        join_all((0..65).map(|index| live_and_die(format!("{round}-{index}")))).await;
    }
    assert_eq!(first.fate().await, Stopped);
    live_and_die("last".into()).await;
    assert_eq!(first.fate().await, Forgotten);

    for (name, id) in [("never", ""), ("a", &stranger.id)] {
        rig.remote(name, id).ended().await.fails("ACTOR_NOT_FOUND", "");
    }
}

#[tokio::test]
async fn the_idle_timeout_comes_from_the_spawn_or_else_from_the_settings() {
    let rig = Rig::with(1, |settings| settings.actor_idle_timeout = Some(DEADLINE)).await;
    let (patient, start) = (rig.spawn(idling("patient", 2 * PATIENCE)).await, Instant::now());
    let forsaken = rig.puppet("forsaken").await;
    assert_eq!(forsaken.fate().await, Idle);
    assert_on_time(start);
    assert_eq!(forsaken.heard(), [Heard::Stop(Idle)]);
    assert_eq!(patient.unwrap().step(echo(1)).await, Ok(1));
}

#[tokio::test]
async fn an_actor_is_not_idle_while_it_or_a_child_has_work() {
    const TIMEOUT: Duration = Duration::from_secs(1);
    let rig = Rig::start(2).await;
    let busy = rig.spawn(idling("busy", TIMEOUT)).await.unwrap();
    let detained = busy.detain().await;
    let parent = rig.spawn(idling("parent", TIMEOUT)).await.unwrap();
    let (child, unlimited) = (parent.child("child", Role::default()).await, rig.puppet("a").await);

    let start = Instant::now();
    while start.elapsed() < 5 * TIMEOUT / 2 {
        child.step(echo(1)).await.unwrap();
        tokio::time::sleep(TIMEOUT / 50).await;
    }
    assert!(!busy.lookup().await.unwrap().stopping && !parent.lookup().await.unwrap().stopping);
    detained.open();
    assert_eq!(
        [busy.fate().await, parent.fate().await, child.fate().await],
        [Idle, Idle, ParentStopped]
    );
    assert_eq!(unlimited.step(echo(2)).await, Ok(2));
}
