use actorpool_worker::{Error, Job};

use super::bitmap::Bitmap;
use crate::{bits::runs, geometry::Cell, pace::checkpoint_every};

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
            checkpoint_every(16_384, run, job)?;
            first[run] = first[first[run] as usize];
        }
        Ok(regions)
    }

    /// A number that two open cells share only if a path joins them.
    pub(super) fn of(&self, rows: &Bitmap, cell: Cell) -> u32 {
        let word = rows.line(cell.y as usize).start + cell.x as usize / 64;
        self.first[self.run_at(rows, word, cell.x as u32 % 64) as usize]
    }

    /// The cell of `from`'s region that is nearest to `target`, then topmost, then leftmost. It
    /// reads rows outwards from the target, and only as far as a nearer cell could lie.
    pub(super) fn nearest(
        &self,
        rows: &Bitmap,
        from: Cell,
        target: Cell,
        job: &Job,
    ) -> Result<Cell, Error> {
        let region = self.of(rows, from);
        let square = |gap: i16| i32::from(gap).pow(2);
        let rank = |Cell { x, y }| (square(x - target.x) + square(y - target.y), y, x);
        let mut best = from;
        let mut words_read = 0;
        for dy in (0..rows.lines() as i16).flat_map(|gap| [-gap, gap + 1]) {
            let Some(reach) = (rank(best).0 - square(dy)).checked_isqrt() else { break };
            let y = target.y + dy;
            if !(0..rows.lines() as i16).contains(&y) {
                continue;
            }
            let [left, right] =
                [-reach, reach].map(|dx| (i32::from(target.x) + dx).max(0) as usize / 64);
            for (column, word) in rows.line(y as usize).enumerate().take(right + 1).skip(left) {
                words_read += 1;
                checkpoint_every(256, words_read, job)?;
                for run in runs(rows.word(word)) {
                    let [first, last] =
                        [run.start, run.end - 1].map(|bit| (column * 64 + bit) as i16);
                    let cell = Cell { x: target.x.clamp(first, last), y };
                    if rank(cell) < rank(best) && self.of(rows, cell) == region {
                        best = cell;
                    }
                }
            }
        }
        Ok(best)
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
