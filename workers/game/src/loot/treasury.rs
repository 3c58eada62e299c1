//! The context of RollLoot.

use std::{collections::HashMap, fmt::Display};

use actorpool_worker::{Context, Error, Job};

use super::{
    nesting,
    table::{Entry, Table},
};
use crate::{
    LootTables,
    refuse::{refuse, within},
};

/// [`LootTables`] that have been checked and prepared for rolls.
pub struct Treasury {
    pub(super) tables: Vec<Table>,
    numbers: HashMap<String, usize>,
    size: usize,
}

impl Treasury {
    /// The most tables.
    pub const MAX_TABLES: usize = 100_000;
    /// The most entries of all tables together.
    pub const MAX_ENTRIES: usize = 1_000_000;
    /// The most bytes in the name of a table or an item.
    pub const MAX_NAME: usize = 256;
    /// The longest chain of tables that roll each other.
    pub const MAX_DEPTH: usize = 32;
    /// The most draws that one roll could make, nested ones included.
    pub const MAX_DRAWS: u64 = 100_000;

    pub(super) fn find(&self, name: &str) -> Result<&Table, Error> {
        match self.numbers.get(name) {
            Some(&number) => Ok(&self.tables[number]),
            None => refuse!("table is \"{name:.256}\", but no table has that name"),
        }
    }
}

impl Context for Treasury {
    const NAME: &str = "Treasury";
    type Source = LootTables;
    type Patch = ();

    fn prepare(source: LootTables, job: &Job) -> Result<Self, Error> {
        let count = within("the number of tables", source.tables.len(), 1..=Self::MAX_TABLES)?;
        let entries = source.tables.iter().map(|table| table.entries.len()).sum();
        within("the number of entries", entries, 0..=Self::MAX_ENTRIES)?;
        let mut size = count * (size_of::<Table>() + 2 * size_of::<(String, usize)>())
            + entries * (size_of::<Entry>() + 2 * size_of::<u32>());
        job.reserve(size)?;

        let mut numbers = HashMap::with_capacity(count);
        for (number, table) in source.tables.iter().enumerate() {
            job.checkpoint()?;
            check_name(format_args!("tables[{number}].name"), &table.name)?;
            if let Some(first) = numbers.insert(table.name.clone(), number) {
                refuse!("tables[{first}] and tables[{number}] are both named {:?}", table.name);
            }
        }
        let mut tables = Vec::with_capacity(count);
        for table in source.tables {
            let table = Table::new(table, &numbers, job)?;
            size += 2 * table.name.len() + table.item_bytes;
            tables.push(table);
        }
        nesting::check(&tables, job)?;
        Ok(Self { tables, numbers, size })
    }

    fn size(&self) -> usize {
        self.size
    }
}

pub(super) fn check_name(field: impl Display, name: &str) -> Result<(), Error> {
    within(format_args!("{field}'s length"), name.len(), 1..=Treasury::MAX_NAME).map(drop)
}
