use actorpool_worker::{Error, Job};

use super::bitmap::Bitmap;
use crate::geometry::Cell;

/// Which open cells can reach each other. No move cuts a corner, so diagonals join nothing that
/// straight moves do not, and it is enough to join the runs of open cells in adjacent rows.
pub(super) struct Regions {
    /// For each word of the rows, how many runs start before it.
    runs_before: Vec<u32>,
    /// For each run, the first run of its region. While building, any earlier run of it.
    first: Vec<u32>,
}

impl Regions {
    pub(super) fn new(rows: &Bitmap, job: &Job) -> Result<Self, Error> {
        let words = rows.line(rows.lines()).start;
        job.reserve(words * size_of::<u32>())?;
        let mut runs_before = vec![0; words];
        let mut runs = 0;
        for y in 0..rows.lines() {
            job.checkpoint()?;
            for word in rows.line(y) {
                runs_before[word] = runs;
                runs += run_starts(rows, word).count_ones();
            }
        }

        job.reserve(runs as usize * size_of::<u32>())?;
        let mut regions = Self { runs_before, first: Vec::with_capacity(runs as usize) };
        for y in 0..rows.lines() {
            job.checkpoint()?;
            for word in rows.line(y) {
                regions.add_word(rows, word);
            }
        }

        // Every run points to an earlier one, which this pass has already resolved.
        let first = &mut regions.first;
        for run in 0..first.len() {
            if run % 16_384 == 0 {
                job.checkpoint()?;
            }
            first[run] = first[first[run] as usize];
        }
        Ok(regions)
    }

    /// A number that two open cells share only if a path joins them.
    pub(super) fn of(&self, rows: &Bitmap, cell: Cell) -> u32 {
        let word = rows.line(cell.y as usize).start + cell.x as usize / 64;
        self.first[self.run_at(rows, word, cell.x as u32 % 64) as usize]
    }

    pub(super) fn size(&self) -> usize {
        (self.runs_before.capacity() + self.first.capacity()) * size_of::<u32>()
    }

    /// Adds the runs that start in a word, and joins its runs to those that touch them from above.
    fn add_word(&mut self, rows: &Bitmap, word: usize) {
        let next = self.runs_before[word];
        self.first.extend(next..next + run_starts(rows, word).count_ones());

        let above = word - rows.stride();
        let touching = rows.word(word) & rows.word(above);
        let mut contacts = touching & !(touching << 1);
        while contacts != 0 {
            let bit = contacts.trailing_zeros();
            contacts &= contacts - 1;
            let upper = self.root(self.run_at(rows, above, bit));
            let lower = self.root(self.run_at(rows, word, bit));
            self.first[upper.max(lower) as usize] = upper.min(lower);
        }
    }

    /// The number of the run that holds an open cell.
    fn run_at(&self, rows: &Bitmap, word: usize, bit: u32) -> u32 {
        self.runs_before[word] + (run_starts(rows, word) << (63 - bit)).count_ones() - 1
    }

    /// Follows a run to the first of its region so far, halving the way for next time.
    fn root(&mut self, mut run: u32) -> u32 {
        loop {
            let parent = self.first[run as usize];
            let grandparent = self.first[parent as usize];
            self.first[run as usize] = grandparent;
            if grandparent == parent {
                return parent;
            }
            run = grandparent;
        }
    }
}

/// The open cells of a word that have a wall on their left.
fn run_starts(rows: &Bitmap, word: usize) -> u64 {
    let open = rows.word(word);
    open & !(open << 1 | rows.word(word - 1) >> 63)
}
