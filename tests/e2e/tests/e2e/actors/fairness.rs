//! Actors share the pool with each other and with jobs.

use std::sync::{
    Arc,
    atomic::{AtomicU64, Ordering::Relaxed},
};

use actorpool_e2e::*;

use super::CORES;

/// A step that counts itself and sends itself again, for as long as its actor takes messages.
fn perpetual(turns: Arc<AtomicU64>) -> Step {
    Step { sleep_micros: 200, ..echo(0) }.then::<Puppet>(|scope| {
        turns.fetch_add(1, Relaxed);
        _ = scope.tell(&scope.me(), &perpetual(turns));
    })
}

#[tokio::test]
async fn actors_whose_mailboxes_never_empty_starve_neither_other_actors_nor_jobs() {
    for cores in CORES {
        let (rig, mut busy) = (Rig::start(cores).await, Vec::new());
        for index in 0..=cores {
            let (puppet, turns) = (rig.puppet(&index.to_string()).await, Arc::default());
            puppet.tell(perpetual(Arc::clone(&turns))).await.unwrap();
            busy.push((puppet, turns));
        }
        let quiet = rig.puppet("quiet").await;
        for value in 0..20 {
            assert_eq!(quiet.step(echo(value)).await, Ok(value));
            assert_eq!(rig.step(echo(value)).await, Ok(value));
        }
        for (puppet, turns) in busy {
            let before = turns.load(Relaxed);
            until(async || turns.load(Relaxed) > before + 20).await;
            puppet.stop().await.unwrap();
        }
        quiet.stop().await.unwrap();
        rig.deserted().await;
    }
}

#[tokio::test]
async fn a_long_turn_lends_the_only_core_at_its_checkpoints() {
    let rig = Rig::start(1).await;
    let _detained = rig.puppet("slow").await.detain().await;
    assert_eq!(rig.puppet("quick").await.step(echo(1)).await, Ok(1));
    assert_eq!(rig.step(echo(2)).await, Ok(2));
}

#[tokio::test]
async fn two_actors_run_at_once_on_two_cores_but_one_never_does() {
    let (rig, gate) = (Rig::start(2).await, Gate::shut());
    let (first, second) = (rig.puppet("a").await, rig.puppet("b").await);
    for (puppet, value) in [(&first, 1), (&first, 2), (&second, 3)] {
        puppet.tell(gate.blocking(value)).await.unwrap();
    }
    gate.reached_by(2).await;
    assert!(!gate.arrivals().contains(&2), "{:?}", gate.arrivals());
    assert_eq!(rig.status().await.running, 2);
}

#[tokio::test]
async fn turns_are_charged_to_whoever_spawned_the_family() {
    let rig = Rig::start(1).await;
    let child = rig.named("zone-7").puppet("a").await.child("b", Role::default()).await;
    child.via(rig.named("guest")).step(Step { sleep_micros: 50_000, ..echo(1) }).await.unwrap();
    let charged = |it: &CallerStatus| it.name == "zone-7" && it.recent_run_micros > 25_000;
    rig.status_when(|status| status.busiest_callers.iter().any(charged)).await;
}

#[tokio::test]
async fn a_crowd_of_slow_actors_does_not_hold_up_a_quick_one_of_the_same_spawner() {
    let (rig, gate) = (Rig::start(1).await, Gate::shut());
    let (quick, mut crowd) = (rig.puppet("quick").await, Vec::new());
    for index in 0..20 {
        let slow = rig.puppet(&index.to_string()).await;
        slow.step(Step { sleep_micros: 5000, ..echo(0) }).await.unwrap();
        crowd.push(slow);
    }
    for slow in &crowd {
        slow.tell(gate.polite(1)).await.unwrap();
    }
    gate.reached_by(2).await;
    assert_eq!(quick.step(echo(1)).await, Ok(1));
}
