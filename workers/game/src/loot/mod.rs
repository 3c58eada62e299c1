//! RollLoot. Which words a roll takes, and what it makes of them, is a stored format that the
//! manual specifies.

mod nesting;
mod table;
mod taken;
mod treasury;

use actorpool_worker::{Error, Job, Worker};

pub use self::treasury::Treasury;
use self::{
    table::{Prize, Table},
    taken::Taken,
};
use crate::{Loot, LootDrop, LootRoll, seed::Words};

/// Rolls one table of a [`Treasury`].
pub struct RollLoot;

impl Worker for RollLoot {
    type Input = LootRoll;
    type Output = Loot;
    type Context = Treasury;
    type Scratch = ();

    fn run(
        &self,
        roll: LootRoll,
        treasury: &Treasury,
        _: &mut (),
        job: &Job,
    ) -> Result<Loot, Error> {
        let table = treasury.find(&roll.table)?;
        let words = Words::new(roll.seed, roll.roll_id, "loot");
        let mut roller =
            Roller { tables: &treasury.tables, words, drops: Vec::new(), steps: 0, job };
        roller.roll(table)?;
        Ok(Loot { drops: roller.drops })
    }
}

/// A roll under way.
struct Roller<'a> {
    tables: &'a [Table],
    words: Words,
    drops: Vec<LootDrop>,
    steps: usize,
    job: &'a Job<'a>,
}

impl Roller<'_> {
    const STEPS_PER_CHECKPOINT: usize = 256;

    fn roll(&mut self, table: &Table) -> Result<(), Error> {
        self.step()?;
        let mut taken = Taken::default();
        for draws_left in (0..table.draws.pick(&mut self.words)).rev() {
            self.step()?;
            let ticket = taken.skip(self.words.below(table.tickets() - taken.count()));
            let entry = table.holder(ticket);
            if table.no_repeats && draws_left > 0 {
                taken.insert(entry.tickets());
            }
            let quantity = entry.quantity.pick(&mut self.words);
            match &entry.prize {
                Prize::Item(item) if quantity > 0 => {
                    self.drops.push(LootDrop { item: item.as_str().into(), quantity });
                }
                Prize::Table(inner) => {
                    (0..quantity).try_for_each(|_| self.roll(&self.tables[*inner]))?;
                }
                Prize::Item(_) | Prize::Nothing => {}
            }
        }
        Ok(())
    }

    /// A step adds at most one drop, so memory is reserved at the same pace.
    fn step(&mut self) -> Result<(), Error> {
        self.steps += 1;
        if self.steps.is_multiple_of(Self::STEPS_PER_CHECKPOINT) {
            self.job.checkpoint()?;
            let largest_drop = size_of::<LootDrop>() + Treasury::MAX_NAME;
            self.job.reserve(Self::STEPS_PER_CHECKPOINT * largest_drop)?;
        }
        Ok(())
    }
}
