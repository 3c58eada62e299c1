//! Runs the real binary and calls it.

use actorpool::game::Point;
use actorpool_e2e::{Fails, Process, Program, WithContext, batch, decode, grid, job};
use dungeon::v1::*;

actorpool::include_protos!();

async fn start() -> Process {
    Program::at(env!("CARGO_BIN_EXE_example-custom")).start().await
}

#[tokio::test]
async fn the_plain_function_answers_and_refuses() {
    let server = start().await;
    let attack = |armor_percent| server.output(job("Damage", Attack { power: 80, armor_percent }));

    assert_eq!(attack(25).await, Ok(Damage { points: 60 }));
    attack(101).await.fails("BAD_INPUT", "armor_percent is 101");
}

#[tokio::test]
async fn chests_follow_the_weights_of_a_shared_table() {
    let server = start().await;
    let entries = [("gold", 9), ("nothing", 0), ("sword", 1)]
        .map(|(item, weight)| LootEntry { item: item.into(), weight });
    let table = server.share("OpenChest", &LootTable { entries: entries.into() }).await.unwrap();

    let chests = batch("OpenChest", (0..1000).map(|seed| Chest { seed })).on(&table);
    let loot = server.fork_join(chests).await.unwrap().results;
    let count = |item| loot.iter().filter(|bytes| decode::<Loot>(bytes).item == item).count();
    assert_eq!(count("gold") + count("sword"), 1000);
    assert!((70..130).contains(&count("sword")), "{} swords", count("sword"));

    server.share("OpenChest", &LootTable::default()).await.fails("BAD_INPUT", "entries");
}

#[tokio::test]
async fn a_map_shared_for_find_path_gives_the_nearest_exit_on_foot() {
    let server = start().await;
    let map = server.share("FindPath", &grid(&[".#.#.", ".#.#.", "...#."])).await.unwrap();
    let escape = |exits: &[(u32, u32)]| {
        let exits = exits.iter().map(|&(x, y)| Point { x, y }).collect();
        server.output(job("NearestExit", Escape { start: Some(Point::default()), exits }).on(&map))
    };

    assert_eq!(escape(&[(4, 0), (2, 0), (2, 2)]).await, Ok(Exit { index: Some(2), length: 4.0 }));
    assert_eq!(escape(&[(4, 0)]).await, Ok(Exit::default()));
    escape(&[(2, 0), (9, 9)]).await.fails("BAD_INPUT", "exits[1]");
}
