//! A worker with a context of its own.

use actorpool::{Context, Error, Job, Worker};

use crate::dungeon::v1::{Chest, Loot, LootTable};

/// Each item with the sum of the weights up to and including its own, so that a draw is a binary
/// search.
pub struct Odds {
    items: Vec<(u64, String)>,
    total: u64,
}

impl Context for Odds {
    const NAME: &str = "Odds";
    type Source = LootTable;
    type Patch = ();

    fn prepare(table: LootTable, job: &Job) -> Result<Self, Error> {
        let (mut items, mut total) = (Vec::with_capacity(table.entries.len()), 0);
        for entry in table.entries {
            job.checkpoint()?;
            total += u64::from(entry.weight);
            items.push((total, entry.item));
        }
        if total == 0 {
            return Err(Error::bad_input("entries needs at least one weight above 0"));
        }
        Ok(Self { items, total })
    }

    fn size(&self) -> usize {
        self.items.iter().map(|entry| size_of_val(entry) + entry.1.capacity()).sum()
    }
}

pub struct OpenChest;

impl Worker for OpenChest {
    type Input = Chest;
    type Output = Loot;
    type Context = Odds;
    type Scratch = ();

    fn run(&self, chest: Chest, odds: &Odds, _: &mut (), _: &Job) -> Result<Loot, Error> {
        // Workers are pure, so chance comes from the input. This spreads neighbouring seeds apart.
        let roll = (chest.seed.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 16) % odds.total;
        let index = odds.items.partition_point(|&(sum, _)| sum <= roll);
        Ok(Loot { item: odds.items[index].1.clone() })
    }
}
