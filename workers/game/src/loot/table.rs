//! One table, as a raffle: each entry holds a run of tickets as long as its weight.

use std::{collections::HashMap, fmt::Display, ops::Range};

use actorpool_worker::{Error, Job};
use compact_str::CompactString;

use super::treasury::check_name;
use crate::{
    LootEntry, LootRange, LootTable, loot_entry::Gives, pace::checkpoint_every, refuse::refuse,
    seed::Words,
};

pub(super) const ENTRIES_PER_CHECKPOINT: usize = 512;

pub(super) struct Table {
    pub(super) name: String,
    pub(super) draws: Count,
    pub(super) no_repeats: bool,
    pub(super) entries: Vec<Entry>,
    /// The length of the names of all its items.
    pub(super) item_bytes: usize,
    /// The holder of the first ticket of each block, and then the last entry. There are about as
    /// many blocks as entries, so a search within one takes a step or two in a table of any size.
    guide: Vec<u32>,
    block_bits: u32,
}

pub(super) struct Entry {
    /// The ticket after its last.
    end: u64,
    weight: u32,
    pub(super) quantity: Count,
    pub(super) prize: Prize,
}

pub(super) enum Prize {
    Nothing,
    /// A short name is kept in the entry, which spares a draw from a large table a cache miss.
    Item(CompactString),
    Table(usize),
}

/// A checked [`LootRange`].
#[derive(Clone, Copy)]
pub(super) struct Count {
    min: u32,
    pub(super) max: u32,
}

impl Table {
    /// `numbers` gives each table's place by its name.
    pub(super) fn new(
        source: LootTable,
        numbers: &HashMap<String, usize>,
        job: &Job,
    ) -> Result<Self, Error> {
        let LootTable { name, no_repeats, .. } = source;
        let draws = Count::new(format_args!("table {name:?}: draws"), source.draws)?;
        let mut entries = Vec::with_capacity(source.entries.len());
        let (mut tickets, mut drawable, mut item_bytes) = (0, 0, 0);
        for (index, entry) in source.entries.into_iter().enumerate() {
            checkpoint_every(ENTRIES_PER_CHECKPOINT, index, job)?;
            let field = format_args!("table {name:?}: entries[{index}]");
            let entry = Entry::new(field, entry, tickets, numbers)?;
            tickets = entry.end;
            drawable += u32::from(entry.weight > 0);
            if let Prize::Item(item) = &entry.prize {
                item_bytes += item.len();
            }
            entries.push(entry);
        }
        if tickets == 0 {
            refuse!("table {name:?} has a total weight of 0; give it an entry with a weight");
        }
        if no_repeats && draws.max > drawable {
            refuse!(
                "table {name:?}: draws may be {}, but no_repeats is set \
                 and only {drawable} entries have a weight",
                draws.max
            );
        }
        let block_bits = tickets.div_ceil(entries.len() as u64).ilog2();
        let guide = guide(&entries, block_bits, job)?;
        Ok(Self { name, draws, no_repeats, entries, item_bytes, guide, block_bits })
    }

    /// The total weight.
    pub(super) fn tickets(&self) -> u64 {
        self.entries.last().map_or(0, |last| last.end)
    }

    pub(super) fn holder(&self, ticket: u64) -> &Entry {
        let block = (ticket >> self.block_bits) as usize;
        let (first, last) = (self.guide[block] as usize, self.guide[block + 1] as usize);
        &self.entries
            [first + self.entries[first..last].partition_point(|entry| entry.end <= ticket)]
    }
}

/// Has at most two blocks for each entry.
fn guide(entries: &[Entry], block_bits: u32, job: &Job) -> Result<Vec<u32>, Error> {
    let mut guide = Vec::with_capacity(2 * entries.len() + 1);
    let mut index = 0;
    for step in 0.. {
        checkpoint_every(ENTRIES_PER_CHECKPOINT, step, job)?;
        match entries.get(index) {
            Some(entry) if (guide.len() as u64) << block_bits < entry.end => {
                guide.push(index as u32)
            }
            Some(_) => index += 1,
            None => break,
        }
    }
    guide.push(entries.len() as u32 - 1);
    Ok(guide)
}

impl Entry {
    fn new(
        field: impl Display,
        source: LootEntry,
        first_ticket: u64,
        numbers: &HashMap<String, usize>,
    ) -> Result<Self, Error> {
        let prize = match source.gives {
            None => Prize::Nothing,
            Some(Gives::Item(item)) => {
                check_name(format_args!("{field}.item"), &item)?;
                Prize::Item(item.into())
            }
            Some(Gives::Table(name)) => match numbers.get(&name) {
                Some(&number) => Prize::Table(number),
                None => refuse!("{field}.table is \"{name:.256}\", but no table has that name"),
            },
        };
        let weight = source.weight.unwrap_or(1);
        let quantity = Count::new(format_args!("{field}.quantity"), source.quantity)?;
        Ok(Self { end: first_ticket + u64::from(weight), weight, quantity, prize })
    }

    pub(super) fn tickets(&self) -> Range<u64> {
        self.end - u64::from(self.weight)..self.end
    }
}

impl Count {
    fn new(field: impl Display, range: Option<LootRange>) -> Result<Self, Error> {
        let (min, max) = range.map_or((1, 1), |range| (range.min, range.max.unwrap_or(range.min)));
        if max < min {
            refuse!("{field}.max is {max}, which is less than its min of {min}");
        }
        Ok(Self { min, max })
    }

    /// Takes a word only if there is a choice.
    pub(super) fn pick(self, words: &mut Words) -> u32 {
        match self.max - self.min {
            0 => self.min,
            spread => self.min + words.below(u64::from(spread) + 1) as u32,
        }
    }
}
