//! The DeadLetters stream.

use actorpool_e2e::*;
use futures_util::future::join_all;

use super::summary;

#[tokio::test]
async fn a_letter_says_who_sent_what_to_whom_and_why_it_died() {
    let rig = Rig::start(1).await;
    let (sender, receiver) = (rig.puppet("sender").await, rig.puppet("receiver").await);
    let (to, mut letters) = (receiver.reference().await, rig.dead_letters("").await.unwrap());
    sender.run(move |scope| scope.tell(&to, &failing("no ammo"))).await.unwrap();
    receiver.step(echo(1)).await.unwrap();
    rig.remote("nobody", "").tell(heavy(2, 4 * KIB)).await.fails("ACTOR_NOT_FOUND", "nobody");

    let [failed, large] = letters.so_far().await.try_into().unwrap();
    assert!(failed.cause.contains("no ammo"), "{failed:?}");
    let expected = DeadLetter {
        name: receiver.name,
        actor_id: receiver.id,
        sender: sender.name,
        message: Some(failing("no ammo").encode_to_vec().into()),
        message_size: failing("no ammo").encoded_len() as u32,
        reason: "WORKER_FAILED".into(),
        cause: failed.cause.clone(),
        delivered: true,
    };
    assert_eq!(failed, expected);
    assert_eq!((&*large.name, &*large.sender, large.message), ("nobody", "", None));
    assert_eq!(large.message_size as usize, heavy(2, 4 * KIB).encoded_len());
}

#[tokio::test]
async fn each_stream_gets_the_letters_for_its_prefix_from_its_start_on() {
    let rig = Rig::start(1).await;
    let lose = async |name, value| rig.remote(name, "").tell(echo(value)).await.unwrap_err();
    lose("red-1", 1).await;
    let mut red = rig.dead_letters("red-").await.unwrap();
    let mut blue = rig.dead_letters("blue-").await.unwrap();
    lose("red-1", 2).await;
    lose("blue-1", 3).await;

    assert_eq!(summary(&red.so_far().await), [(2, "ACTOR_NOT_FOUND", false)]);
    assert_eq!(summary(&blue.so_far().await), [(3, "ACTOR_NOT_FOUND", false)]);
}

#[tokio::test]
async fn a_stream_that_is_not_read_keeps_a_bounded_part_and_counts_the_rest() {
    const SENT: u64 = 20_000;
    let rig = Rig::start(1).await;
    let (sender, gone) = (rig.puppet("sender").await, rig.puppet("gone").await);
    let to = gone.reference().await;
    gone.stop().await.unwrap();
    let mut letters = rig.another().await.dead_letters("").await.unwrap();
    let refusals = sender.run(move |scope| {
        (0..SENT).filter(|&value| scope.tell(&to, &heavy(value, 4000)).is_err()).count()
    });
    assert_eq!(refusals.await as u64, SENT);

    let (mut next, mut kept) = (0, 0);
    while next < SENT {
        let response = letters.next().await.unwrap();
        for (value, ..) in summary(&response.letters) {
            assert_eq!(value, next, "the count of missed letters explains every gap");
            (next, kept) = (next + 1, kept + 4000);
        }
        next += response.missed;
    }
    assert_eq!(next, SENT);
    // The stream's own 8 MiB, and as much again for each batch that the transport has taken.
    assert!((4 * MIB..32 * MIB).contains(&kept), "{kept} bytes were kept");
    assert_eq!(letters.so_far().await, []);
}

#[tokio::test]
async fn the_65th_stream_is_refused_until_another_closes() {
    let rig = Rig::start(1).await;
    let streams = join_all((0..64).map(|_| rig.dead_letters(""))).await;
    let mut streams = Vec::from_iter(streams.into_iter().map(Result::unwrap));
    rig.dead_letters("").await.fails("OVERLOADED", "64");
    streams.pop();
    until(async || rig.dead_letters("").await.is_ok()).await;
}
