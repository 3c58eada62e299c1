//! The limits on actors, mailboxes and memory, and the switch that turns actors off.

use actorpool::ErrorKind;
use actorpool_e2e::*;
use tonic::Code;

use super::{assert_error, summary};
use crate::discovery::services;

/// What a message counts beyond its bytes.
const OVERHEAD: usize = 128;

#[tokio::test]
async fn children_count_towards_the_limit_on_actors_and_an_end_makes_room() {
    let rig = Rig::with(1, |settings| settings.max_actors = 2).await;
    let parent = rig.puppet("a").await;
    let child = parent.child("b", Role::default()).await;

    rig.cast("c", Role::default()).await.fails("OVERLOADED", "ACTORPOOL_MAX_ACTORS");
    let refused = parent.run(|scope| scope.spawn("Puppet", "c", &Role::default())).await;
    assert_error(refused, ErrorKind::Overloaded, "ACTORPOOL_MAX_ACTORS");
    child.stop().await.unwrap();
    rig.puppet("c").await;
}

#[tokio::test]
async fn a_full_mailbox_refuses_messages_but_not_a_stop_and_affects_no_other() {
    let size = echo(1).encoded_len() + OVERHEAD;
    let rig = Rig::with(1, |settings| settings.max_mailbox_size = 10 * size).await;
    let (puppet, other) = (rig.puppet("a").await, rig.puppet("b").await);
    let (detained, mut letters) = (puppet.detain().await, rig.dead_letters("").await.unwrap());
    let mut accepted = 0;
    while puppet.tell(echo(1)).await.is_ok() {
        accepted += 1;
        assert!(accepted <= 10);
    }
    assert!(accepted >= 8, "only the message in hand takes room too, but {accepted} fit");

    let refusal = puppet.step(echo(2)).await.fails("OVERLOADED", "ACTORPOOL_MAX_MAILBOX_SIZE");
    assert!(refusal.retry_after_millis > 0);
    assert_eq!(other.step(echo(3)).await, Ok(3));
    let stop = puppet.stop();
    puppet.listed(|it| it.stopping).await;
    detained.open();
    stop.await.unwrap();
    assert_eq!(summary(&letters.so_far().await), [(1, "OVERLOADED", false)]);
}

#[tokio::test]
async fn a_message_that_can_never_fit_is_too_large_and_handled_ones_give_their_room_back() {
    let largest = heavy(1, 2 * KIB);
    let size = largest.encoded_len() + OVERHEAD;
    let rig = Rig::with(1, |settings| settings.max_mailbox_size = size).await;
    let (puppet, too_large) = (rig.puppet("a").await, heavy(1, 2 * KIB + 1));
    puppet.tell(too_large.clone()).await.fails("TOO_LARGE", "ACTORPOOL_MAX_MAILBOX_SIZE");
    puppet.step(too_large).await.fails("TOO_LARGE", "ACTORPOOL_MAX_MAILBOX_SIZE");
    for _ in 0..10 {
        assert_eq!(puppet.step(largest.clone()).await, Ok(1));
    }
}

#[tokio::test]
async fn open_requests_and_watches_count_against_their_senders_mailbox() {
    let rig = Rig::with(1, |settings| settings.max_mailbox_size = 10 * OVERHEAD).await;
    let mut others = Vec::new();
    for index in 0..20 {
        others.push(rig.puppet(&index.to_string()).await.reference().await);
    }
    let (asker, watcher, watched) = (rig.puppet("a").await, rig.puppet("b").await, others.clone());
    let asked = asker.run(move |scope| {
        others.iter().try_for_each(|other| scope.request(other, &echo(1), PATIENCE).map(drop))
    });
    assert_error(asked.await, ErrorKind::Overloaded, "ACTORPOOL_MAX_MAILBOX_SIZE");

    let (refused, after_unwatch) = watcher
        .run(move |scope| {
            let refused = watched.iter().try_for_each(|other| scope.watch(other));
            watched.iter().for_each(|other| scope.unwatch(other));
            (refused, scope.watch(&watched[19]))
        })
        .await;
    assert_error(refused, ErrorKind::Overloaded, "ACTORPOOL_MAX_MAILBOX_SIZE");
    assert_eq!(after_unwatch, Ok(()));
}

#[tokio::test]
async fn actors_their_mailboxes_and_what_they_hold_share_one_budget() {
    let rig = Rig::with(1, |settings| settings.actor_memory = 100 * KIB).await;
    let holding = async |kib: usize| {
        until(async || rig.actors_status().await.bytes >> 10 == kib as u64).await
    };
    let (hoarder, other) = (rig.puppet("a").await, rig.puppet("b").await);
    let hold = |bytes| hoarder.run(move |scope| scope.hold(bytes));
    holding(2).await;
    assert_eq!(rig.actors_status().await.budget_bytes, 100 << 10);

    hold(90 * KIB).await.unwrap();
    hold(97 * KIB + 512).await.unwrap();
    holding(99).await;
    for excess in [99 * KIB, usize::MAX] {
        assert!(hold(excess).await.unwrap_err().to_string().contains("ACTORPOOL_ACTOR_MEMORY"));
    }
    other.tell(heavy(1, KIB)).await.fails("OVERLOADED", "ACTORPOOL_ACTOR_MEMORY");
    rig.cast("c", Role::default()).await.fails("OVERLOADED", "ACTORPOOL_ACTOR_MEMORY");

    hold(10 * KIB).await.unwrap();
    holding(12).await;
    assert_eq!(other.step(heavy(1, KIB)).await, Ok(1));
    hoarder.step(panicking("oops")).await.unwrap_err();
    holding(1).await;
}

#[tokio::test]
async fn with_actors_off_their_services_are_gone_and_the_pool_works() {
    let rig = Rig::with(1, |settings| settings.actors = false).await;
    for service in ["actorpool.v1.Actors", "actorpool.actors.Puppet"] {
        let spawn =
            rig.unary::<SpawnResponse>(&format!("/{service}/Spawn"), actor("Puppet", "a", ()));
        assert_eq!(Code::from(spawn.await.unwrap_err().code), Code::Unimplemented);
        assert!(!services(&rig, "v1").await.contains(&service.into()), "{service}");
    }
    assert_eq!(rig.step(echo(1)).await, Ok(1));
}

#[tokio::test]
async fn spawns_are_refused_while_live_actors_can_still_grow() {
    let rig = Rig::with(1, |settings| settings.actor_memory = 100 * KIB).await;
    let (first, mut count) = (rig.puppet("first").await, 1);
    while rig.cast(&count.to_string(), Role::default()).await.is_ok() {
        count += 1;
    }
    assert!((70..80).contains(&count), "{count}");
    first.run(|scope| scope.hold(10 * KIB)).await.unwrap();
}

#[tokio::test]
async fn asks_whose_callers_have_left_give_their_room_up_wherever_they_lie() {
    let rig = Rig::with(1, |settings| settings.max_mailbox_size = 10 * KIB).await;
    let puppet = rig.puppet("a").await;
    let detained = puppet.detain().await;
    puppet.tell(echo(1)).await.unwrap();
    let ask = puppet.step(heavy(2, 8 * KIB));
    puppet.waiting(2).await;
    drop(ask);
    until(async || puppet.tell(heavy(3, 8 * KIB)).await.is_ok()).await;
    detained.open();
}
