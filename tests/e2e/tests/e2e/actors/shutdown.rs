//! Actors when the server drains.

use std::time::{Duration, Instant};

use actorpool_e2e::{TerminationReason::*, *};
use rustix::process::Signal;

use super::{CORES, summary};
use crate::server;

async fn until_unready(rig: &Rig) {
    until(async || rig.admin("/readyz").await.0 == 503).await;
}

#[tokio::test]
async fn spawn_is_refused_while_actors_are_served_until_the_last_has_gone() {
    let mut rig = Rig::with(1, |settings| settings.actor_drain_time = 2 * PATIENCE).await;
    let puppet = rig.puppet("a").await;
    let drained = rig.drain();
    until_unready(&rig).await;

    rig.cast("b", Role::default()).await.fails("SHUTTING_DOWN", "");
    assert_eq!(puppet.step(echo(1)).await, Ok(1));
    assert_eq!(puppet.via(rig.another().await).step(echo(2)).await, Ok(2));
    assert_eq!(puppet.stop().await.unwrap().reason(), Stopped);
    drained.await;
}

#[tokio::test]
async fn after_the_drain_time_the_actors_that_are_left_are_stopped() {
    let mut rig = Rig::with(1, |settings| settings.actor_drain_time = DEADLINE).await;
    let puppet = rig.puppet("a").await;
    let (watch, start) = (puppet.watch().await.unwrap(), Instant::now());
    let drained = rig.drain();

    assert_eq!(watch.await.unwrap().reason(), Shutdown);
    assert_on_time(start);
    assert_eq!(puppet.heard(), [Heard::Stop(Shutdown)]);
    drained.await;
}

#[tokio::test]
async fn mailboxes_drain_and_hooks_run_and_the_streams_hear_of_it_before_they_end() {
    for cores in CORES {
        let (mut rig, order) = (Rig::start(cores).await, Gate::counter());
        let parent = rig.cast("a", Role::stopping(order.blocking(3))).await.unwrap();
        let child = parent.child("b", Role::stopping(order.blocking(4))).await;
        let witness = rig.puppet("witness").await.watch().await.unwrap();
        let watches = [parent.watch().await.unwrap(), child.watch().await.unwrap()];
        let (detained, mut letters) = (parent.detain().await, rig.dead_letters("").await.unwrap());
        parent.tell(Step { fail: "no ammo".into(), ..order.blocking(1) }).await.unwrap();
        let ask = parent.step(order.blocking(2));
        parent.waiting(2).await;

        let drained = rig.drain();
        assert_eq!(witness.await.unwrap().reason(), Shutdown);
        detained.open();
        assert_eq!(ask.await, Ok(2));
        for watch in watches {
            assert_eq!(watch.await.unwrap().reason(), Shutdown);
        }
        assert_eq!(order.arrivals(), [1, 2, 3, 4]);
        assert_eq!(summary(&letters.next().await.unwrap().letters), [(1, "WORKER_FAILED", true)]);
        assert_eq!(letters.next().await, None);
        drained.await;
    }
}

#[tokio::test]
async fn an_actor_that_outlasts_the_drain_timeout_is_reported_with_its_mailbox() {
    let mut rig = Rig::with(1, |settings| settings.drain_timeout = DEADLINE).await;
    let (puppet, gate) = (rig.puppet("a").await, Gate::shut());
    let (watch, mut letters) = (puppet.watch().await.unwrap(), rig.dead_letters("").await.unwrap());
    let ask = puppet.step(gate.blocking(1));
    gate.reached_by(1).await;
    puppet.tell(echo(2)).await.unwrap();

    let (start, drained) = (Instant::now(), rig.drain());
    ask.await.fails("SHUTTING_DOWN", "");
    assert_eq!(watch.await.unwrap().reason(), Shutdown);
    let left = letters.next().await.unwrap().letters;
    assert!(matches!(summary(&left)[..], [(2, _, false)]), "{left:?}");
    drained.await;
    assert_on_time(start);
}

#[tokio::test]
async fn on_sigterm_a_real_process_tells_its_watchers_and_exits_cleanly() {
    let mut server = server().set("ACTOR_DRAIN_TIME", "10ms").start().await;
    let counter = server.spawn(actor("Counter", "a", ())).await.unwrap();
    let (watch, start) = (counter.watch().await.unwrap(), Instant::now());
    let _unread = server.dead_letters("").await.unwrap();
    server.signal(Signal::TERM);

    assert_eq!(watch.await.unwrap().reason(), Shutdown);
    assert!(server.exit().await.success());
    assert!(start.elapsed() < Duration::from_secs(4), "{:?}", start.elapsed());
}
