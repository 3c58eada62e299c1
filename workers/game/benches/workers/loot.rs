//! Times RollLoot on tables of growing size, on one thread.

use actorpool_game::{
    LootEntry, LootRange, LootRoll, LootTable, LootTables, RollLoot, Treasury, loot_entry::Gives,
};
use actorpool_worker::{Context, Worker};
use fastrand::Rng;

use crate::timing::{best, job, watched};

const ROLLS: u64 = 50_000;

pub(crate) fn table() {
    println!("Times are in ns for each draw, and should barely grow with the table.");
    for (draws, no_repeats) in [(1, false), (10, false), (10, true)] {
        println!("Rolls of {draws} draws{}:", if no_repeats { " without repeats" } else { "" });
        let mut smallest = None;
        for entries in [10, 1000, 100_000, 1_000_000] {
            let tables = vec![chest(entries, draws, no_repeats)];
            let (treasury, preparation) =
                watched(|job| Treasury::prepare(LootTables { tables }, job).unwrap());
            let roll = |roll_id| {
                let roll = LootRoll { table: "chest".into(), seed: 1, roll_id };
                let loot = RollLoot.run(roll, &treasury, &mut (), &job()).unwrap();
                assert_eq!(loot.drops.len(), draws as usize);
            };
            let time = best(|| (0..ROLLS).for_each(roll)) * 1e9 / ROLLS as f64 / f64::from(draws);
            let growth = time / *smallest.get_or_insert(time);
            println!("{entries:>9} entries{time:>7.0}{growth:>6.1}x   prepared in {preparation}");
        }
    }
}

fn chest(entries: usize, draws: u32, no_repeats: bool) -> LootTable {
    let mut rng = Rng::with_seed(1);
    let entry = |index| LootEntry {
        gives: Some(Gives::Item(format!("item {index}"))),
        weight: Some(1 << rng.u32(..10)),
        quantity: None,
    };
    let (entries, draws) =
        ((0..entries).map(entry).collect(), Some(LootRange { min: draws, max: None }));
    LootTable { name: "chest".into(), entries, draws, no_repeats }
}
