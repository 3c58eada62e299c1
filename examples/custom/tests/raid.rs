//! Plays a raid on the real binary.

use actorpool_e2e::{Fails, Process, Program, Remote, TerminationReason, actor, until};
use dungeon::v1::*;

actorpool::include_protos!();

async fn start(monsters: &[(&str, u32)]) -> (Process, Remote) {
    let server = Program::at(env!("CARGO_BIN_EXE_example-custom")).start().await;
    let monsters = monsters.iter().map(|&(name, health)| (name.into(), health)).collect();
    let raid = server.spawn(actor("Raid", "raid-1", RaidProps { monsters })).await.unwrap();
    (server, raid)
}

fn strike(monster: &str, points: u32) -> Strike {
    Strike { monster: monster.into(), points }
}

async fn until_score(raid: &Remote, alive: &[&str], dealt: u64) {
    let expected = Score { alive: alive.iter().map(|&name| name.into()).collect(), dealt };
    until(async || raid.ask::<Score>(Strike::default()).await.unwrap() == expected).await;
}

#[tokio::test]
async fn a_raid_counts_the_health_that_was_taken_and_ends_with_its_last_monster() {
    let (server, raid) = start(&[("ogre", 50), ("rat", 5)]).await;
    raid.tell(strike("ogre", 20)).await.unwrap();
    raid.tell(strike("rat", 20)).await.unwrap();
    until_score(&raid, &["ogre"], 25).await;
    raid.ask::<Score>(strike("rat", 1)).await.fails("BAD_INPUT", "`monster`");

    raid.tell(strike("ogre", 30)).await.unwrap();
    assert_eq!(raid.fate().await, TerminationReason::Stopped);
    assert_eq!(server.deserted().await.dead_letters, 0);
}

#[tokio::test]
async fn a_monster_that_cannot_be_built_drops_out_and_the_rest_stop_with_the_raid() {
    let (server, raid) = start(&[("ghost", 0), ("ogre", 50)]).await;
    until_score(&raid, &["ogre"], 0).await;
    let ogre = server.remote("raid-1/ogre", "").lookup().await.unwrap();

    raid.stop().await.unwrap();
    let fate = server.remote(&ogre.name, &ogre.actor_id).fate().await;
    assert_eq!(fate, TerminationReason::ParentStopped);
}
