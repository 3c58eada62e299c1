//! Tells and requests between actors.

use std::time::{Duration, Instant};

use actorpool::ErrorKind;
use actorpool_e2e::*;

use super::{CORES, assert_error, summary};

async fn pair(rig: &Rig) -> (Remote, Remote, actorpool::ActorRef) {
    let (sender, receiver) = (rig.puppet("sender").await, rig.puppet("receiver").await);
    let to = receiver.reference().await;
    (sender, receiver, to)
}

#[track_caller]
fn outcome(heard: &Heard) -> Result<u64, actorpool::Error> {
    let Heard::Reply(_, outcome) = heard else { panic!("{heard:?} is no reply") };
    outcome.clone()
}

#[tokio::test]
async fn tells_to_another_actor_or_to_oneself_arrive_in_order() {
    for (cores, name) in CORES.into_iter().flat_map(|it| [(it, "receiver"), (it, "sender")]) {
        let (rig, order) = (Rig::start(cores).await, Gate::counter());
        let (sender, ..) = pair(&rig).await;
        let steps = Vec::from_iter((0..1000).map(|value| order.blocking(value)));
        let told = sender.run(move |scope| {
            let to = scope.lookup(name)?;
            steps.iter().try_for_each(|step| scope.tell(&to, step))
        });
        told.await.unwrap();
        order.reached_by(1000).await;
        assert_eq!(order.arrivals(), Vec::from_iter(0..1000));
    }
}

#[tokio::test]
async fn a_request_blocks_nobody_and_its_reply_comes_in_a_later_turn() {
    for cores in CORES {
        let rig = Rig::start(cores).await;
        let (sender, receiver, to) = pair(&rig).await;
        let detained = receiver.detain().await;
        let requests = sender.run(move |scope| {
            [(&to, 1), (&scope.me(), 2)]
                .map(|(to, n)| scope.request(to, &echo(n), PATIENCE).unwrap())
        });
        let [slow, own] = requests.await;
        assert_eq!(sender.hears(1).await, [Heard::Reply(own, Ok(2))]);
        assert_eq!(sender.step(echo(3)).await, Ok(3));

        detained.open();
        assert_eq!(sender.hears(2).await[1..], [Heard::Reply(slow, Ok(1))]);
        assert_ne!(slow, own);
    }
}

#[tokio::test]
async fn a_request_that_times_out_has_that_one_outcome_whether_it_was_taken_or_not() {
    for cores in CORES {
        let (rig, gate, start) = (Rig::start(cores).await, Gate::shut(), Instant::now());
        let (sender, receiver, to) = pair(&rig).await;
        let steps = [gate.polite(1), gate.polite(2)];
        sender.run(move |scope| steps.map(|it| scope.request(&to, &it, DEADLINE).unwrap())).await;
        for heard in sender.hears(2).await {
            assert_error(outcome(&heard), ErrorKind::TimedOut, "");
        }
        assert_on_time(start);

        gate.open();
        receiver.step(echo(3)).await.unwrap();
        sender.step(echo(4)).await.unwrap();
        assert_eq!((sender.heard().len(), gate.arrivals()), (2, vec![1]));
    }
}

#[tokio::test]
async fn a_request_hears_of_an_error_a_panic_and_a_mailbox_that_was_left_behind() {
    let rig = Rig::start(1).await;
    let (sender, _, to) = pair(&rig).await;
    let steps = [failing("no ammo"), panicking("oops"), echo(1)];
    // With one core the receiver starts only after all three are sent.
    sender.run(move |scope| steps.map(|it| scope.request(&to, &it, Duration::MAX).unwrap())).await;

    let heard = sender.hears(3).await;
    assert_error(outcome(&heard[0]), ErrorKind::Failed, "no ammo");
    assert_error(outcome(&heard[1]), ErrorKind::Failed, "oops");
    assert_error(outcome(&heard[2]), ErrorKind::ActorNotFound, "");
}

#[tokio::test]
async fn a_sender_may_end_before_its_reply() {
    let rig = Rig::start(1).await;
    let (sender, receiver, to) = pair(&rig).await;
    let detained = receiver.detain().await;
    sender.run(move |scope| scope.request(&to, &echo(1), 2 * PATIENCE)).await.unwrap();
    sender.stop().await.unwrap();
    detained.open();

    assert_eq!(receiver.stop().await.unwrap().reason(), TerminationReason::Stopped);
    assert_eq!(sender.heard(), [Heard::Stop(TerminationReason::Stopped)]);
    rig.deserted().await;
}

#[tokio::test]
async fn an_actor_that_answers_each_reply_with_a_request_can_still_be_stopped() {
    for cores in CORES {
        let rig = Rig::start(cores).await;
        let to = rig.puppet("receiver").await.reference().await;
        let request = Step { sleep_micros: 2000, ..echo(0) }.each_time::<Puppet>(move |scope| {
            scope.request(&to, &echo(1), PATIENCE).unwrap();
        });
        let role = Role { hear: Some(request.clone()), ..Role::default() };
        let sender = rig.cast("sender", role).await.unwrap();
        for _ in 0..50 {
            sender.tell(request.clone()).await.unwrap();
        }
        sender.hears(50).await;
        assert_eq!(sender.stop().await.unwrap().reason(), TerminationReason::Stopped);
    }
}

#[tokio::test]
async fn an_error_in_a_hook_becomes_a_dead_letter_and_the_actor_lives() {
    let rig = Rig::start(1).await;
    let role = Role { hear: Some(failing("deaf")), ..Role::default() };
    let (puppet, other) = (rig.cast("a", role).await.unwrap(), rig.puppet("b").await);
    let (to, mut letters) = (other.reference().await, rig.dead_letters("").await.unwrap());
    let sent = puppet.run(move |scope| {
        scope.request(&to, &echo(1), PATIENCE)?;
        scope.watch(&to)
    });
    sent.await.unwrap();
    other.stop().await.unwrap();
    puppet.hears(2).await;

    assert_eq!(puppet.step(echo(2)).await, Ok(2));
    let letters = letters.so_far().await;
    assert_eq!(letters.len(), 2);
    assert!(letters.iter().all(|it| it.name == "a" && it.cause.contains("deaf")), "{letters:?}");
}

#[tokio::test]
async fn a_message_of_the_wrong_type_fails_at_the_sender() {
    let rig = Rig::start(1).await;
    let (sender, receiver, to) = pair(&rig).await;
    let (_detained, wrong) = (receiver.detain().await, Echo::default());
    let attempts = sender.run(move |scope| {
        let request = scope.request(&to, &wrong, PATIENCE).map(drop);
        [scope.tell(&to, &wrong), request, scope.spawn("Puppet", "child", &wrong).map(drop)]
    });
    for attempt in attempts.await {
        assert_error(attempt, ErrorKind::Failed, "e2e.v1.Echo");
    }
    assert_eq!(receiver.lookup().await.unwrap().waiting, 0);
    assert_eq!(rig.actors_status().await.count, 2);
}

#[tokio::test]
async fn a_reply_is_not_decoded_as_another_type() {
    let rig = Rig::start(1).await;
    rig.spawn(actor("Counter", "counter", ())).await.unwrap();
    let sender = rig.puppet("sender").await;
    let message = CounterMessage::default();
    let sent =
        sender.run(move |scope| scope.request(&scope.lookup("counter")?, &message, PATIENCE));
    sent.await.unwrap();
    assert_error(outcome(&sender.hears(1).await[0]), ErrorKind::Failed, "CounterReply");
}

#[tokio::test]
async fn a_tell_for_a_full_mailbox_fails_at_the_sender_and_is_a_dead_letter() {
    let rig = Rig::with(1, |settings| settings.max_mailbox_size = 10 * KIB).await;
    let (sender, receiver, to) = pair(&rig).await;
    let (_detained, mut letters) = (receiver.detain().await, rig.dead_letters("").await.unwrap());
    let told = sender.run(move |scope| [1, 2, 3, 4].map(|n| scope.tell(&to, &heavy(n, 3 * KIB))));
    let [accepted @ .., refused] = told.await;

    assert_eq!(accepted, [Ok(()), Ok(()), Ok(())]);
    assert_error(refused, ErrorKind::Overloaded, "ACTORPOOL_MAX_MAILBOX_SIZE");
    assert_eq!(summary(&letters.so_far().await), [(4, "OVERLOADED", false)]);
}

#[tokio::test]
async fn a_reference_never_reaches_a_later_actor_of_its_name() {
    let rig = Rig::start(1).await;
    let (sender, receiver, old) = pair(&rig).await;
    let mut letters = rig.dead_letters("").await.unwrap();
    receiver.stop().await.unwrap();
    let found = sender.run(|scope| scope.lookup("receiver")).await;
    assert_error(found, ErrorKind::ActorNotFound, "receiver");

    let new = rig.puppet("receiver").await.reference().await;
    assert_ne!(old, new);
    let to = old.clone();
    assert_error(sender.run(move |it| it.tell(&to, &echo(1))).await, ErrorKind::ActorNotFound, "");
    assert_eq!(summary(&letters.so_far().await), [(1, "ACTOR_NOT_FOUND", false)]);
    let request = sender.run(move |scope| scope.request(&old, &echo(2), PATIENCE)).await;
    assert_error(request, ErrorKind::ActorNotFound, "");
    assert_eq!(sender.run(|scope| scope.lookup("receiver")).await, Ok(new));
}
