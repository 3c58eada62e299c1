//! Refuses tables whose rolls could be endless, too deep or too long, so that no roll has to fail.

use actorpool_worker::{Error, Job};

use super::{
    Treasury,
    table::{ENTRIES_PER_CHECKPOINT, Prize, Table},
};
use crate::refuse::refuse;

pub(super) fn check(tables: &[Table], job: &Job) -> Result<(), Error> {
    let mut survey = Survey { tables, known: vec![None; tables.len()], path: Vec::new(), job };
    (0..tables.len()).try_for_each(|number| survey.worst_case(number).map(drop))
}

/// The most that a roll of one table can take.
#[derive(Clone, Copy, Default)]
struct WorstCase {
    depth: usize,
    draws: u64,
}

struct Survey<'a> {
    tables: &'a [Table],
    known: Vec<Option<WorstCase>>,
    /// The tables that lead to the one in hand, outermost first.
    path: Vec<usize>,
    job: &'a Job<'a>,
}

impl Survey<'_> {
    fn worst_case(&mut self, number: usize) -> Result<WorstCase, Error> {
        let known = self.known[number];
        if self.path.len() + known.map_or(1, |known| known.depth) > Treasury::MAX_DEPTH {
            let name = &self.tables[self.path[0]].name;
            refuse!("table {name:?} nests tables more than {} deep", Treasury::MAX_DEPTH);
        }
        if let Some(known) = known {
            return Ok(known);
        }
        let table = &self.tables[number];
        if let Some(start) = self.path.iter().position(|&outer| outer == number) {
            let circle = self.path[start..].iter().chain([&number]);
            let names: Vec<_> = circle.map(|&number| self.tables[number].name.as_str()).collect();
            refuse!("table {:?} contains itself: {}", table.name, names.join(" > "));
        }

        self.path.push(number);
        let inner = self.worst_entry(table)?;
        self.path.pop();
        // A roll that draws nothing still takes time.
        let draws = u64::from(table.draws.max).saturating_mul(1 + inner.draws).max(1);
        if draws > Treasury::MAX_DRAWS {
            refuse!(
                "a roll of table {:?} could make {draws} draws, and the limit is {}; \
                 lower its draws or the quantity of the tables in it",
                table.name,
                Treasury::MAX_DRAWS
            );
        }
        Ok(*self.known[number].insert(WorstCase { depth: inner.depth + 1, draws }))
    }

    fn worst_entry(&mut self, table: &Table) -> Result<WorstCase, Error> {
        let mut worst = WorstCase::default();
        for entries in table.entries.chunks(ENTRIES_PER_CHECKPOINT) {
            self.job.checkpoint()?;
            for entry in entries {
                if let Prize::Table(number) = entry.prize {
                    let inner = self.worst_case(number)?;
                    worst.depth = worst.depth.max(inner.depth);
                    worst.draws = worst.draws.max(inner.draws * u64::from(entry.quantity.max));
                }
            }
        }
        Ok(worst)
    }
}
