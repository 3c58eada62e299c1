//! The cells between two others. Seen along its longer axis, a segment touches one run of cells in
//! each line that it crosses, and a run is tested a word at a time.

use std::hint::select_unpredictable;

use super::{
    WORD, run_length,
    stencil::{self, STENCILS},
};
use crate::{
    Map, Point,
    geometry::{Cell, Direction},
    map::{Lane, Walls},
};

/// The fractional bits of a position along a segment.
const FRACTION: u32 = 32;
/// More than the rounding error that the longest segment gathers, and less than the distance from
/// a corner to any crossing that misses it. So fixed point gives the exact cells.
const HAIR: u64 = 1 << 15;
const _: () = assert!(Map::MAX_SIDE <= 1 << 13);

/// How many lines are tested between two branches. Most segments end or are blocked early, so a
/// mispredicted branch costs more than the lines that are read in vain.
const BAND: usize = 8;
/// The fractional bits of a position in a band. The byte that is left needs no bounds check.
const BAND_FRACTION: u32 = 56;

/// For each count, a word with that many low bits set, or all of them.
static LOW_BITS: [u64; 257] = {
    let mut table = [u64::MAX; 257];
    let mut count = 0;
    while count < 64 {
        table[count] = (1 << count) - 1;
        count += 1;
    }
    table
};

/// Whether two cells of a map see each other.
#[inline(always)]
pub(super) fn sees(opacity: &Walls, from: Point, to: Point) -> bool {
    let segment = Segment::new(opacity, from, to);
    if segment.length < stencil::SIDE as isize {
        return segment.is_clear_by_stencil();
    }
    let half_run = segment.half_run();
    // A band may start anywhere in its first cell and end anywhere in its last.
    if 2 * BAND as u64 * half_run <= (WORD as u64 - 2) << FRACTION {
        segment.is_clear_by_bands(half_run)
    } else {
        segment.is_clear_by_runs(half_run)
    }
}

struct Segment<'a> {
    /// From the start, along the longer axis.
    lane: Lane<'a>,
    /// The offset of a step along the shorter one.
    next_line: isize,
    /// The steps along the longer axis.
    length: isize,
    /// The steps along the shorter one.
    lines: isize,
}

impl<'a> Segment<'a> {
    #[inline(always)]
    fn new(opacity: &'a Walls, from: Point, to: Point) -> Self {
        let (columns, rows) = (from.x.abs_diff(to.x), from.y.abs_diff(to.y));
        let horizontal = Direction::new(4 * usize::from(to.x < from.x));
        let vertical = Direction::new(2 + 4 * usize::from(to.y < from.y));
        let (ahead, aside) =
            select_unpredictable(columns < rows, (vertical, horizontal), (horizontal, vertical));
        let (length, lines) = (columns.max(rows), columns.min(rows));
        let lane = opacity.lane(Cell::new(from), ahead);
        Self { lane, next_line: lane.offset(aside), length: length as isize, lines: lines as isize }
    }

    /// How far it goes along while it crosses half a line, rounded up.
    fn half_run(&self) -> u64 {
        ((self.length as u64) << FRACTION) / (2 * self.lines as u64).max(1) + 1
    }

    #[inline(always)]
    fn is_clear_by_stencil(&self) -> bool {
        let stencil = &STENCILS[self.length as usize][self.lines as usize];
        let mut next_cells = self.lane.lines_at(0, self.next_line);
        let mut lines_to_go = self.lines;
        for band in stencil.as_chunks::<BAND>().0 {
            let blocked =
                band.iter().fold(0, |blocked, mask| blocked | mask & !next_cells() as u32);
            lines_to_go -= BAND as isize;
            if is_decided(blocked.into(), lines_to_go) {
                return blocked == 0;
            }
        }
        true
    }

    /// Works out the stencil of each band as it goes. The runs of a band must fit one word.
    #[inline(always)]
    fn is_clear_by_bands(&self, half_run: u64) -> bool {
        let [half_run, hair] = [half_run, HAIR].map(|n| n << (BAND_FRACTION - FRACTION));
        let column = |position: u64| (position >> BAND_FRACTION) as usize;
        // Where the segment leaves the next line, counted from the first column of the band.
        let mut exit = half_run + (1 << (BAND_FRACTION - 1));
        let (mut offset, mut first, mut to_go) = (0, 1, self.length);
        loop {
            let mut next_cells = self.lane.lines_at(offset, self.next_line);
            let mut blocked = 0;
            for _ in 0..BAND {
                blocked |= !next_cells() & (LOW_BITS[column(exit) + 1] ^ LOW_BITS[first]);
                // Where it leaves through a corner, it touches one more cell of the next line.
                first = column(exit - hair);
                exit += 2 * half_run;
            }
            blocked &= LOW_BITS[(to_go as usize).min(64)];
            to_go -= first as isize;
            if is_decided(blocked, to_go - 1) {
                return blocked == 0 && self.last_column_is_clear();
            }
            offset += BAND as isize * self.next_line + first as isize;
            exit -= (first as u64) << BAND_FRACTION;
            first = 0;
        }
    }

    /// Only a diagonal touches a cell there other than its end.
    fn last_column_is_clear(&self) -> bool {
        self.lines != self.length
            || self.lane.cells_at((self.lines - 1) * self.next_line + self.length) & 1 == 1
    }

    /// For a segment that stays close to its axis, and so has few runs.
    #[inline(always)]
    fn is_clear_by_runs(&self, half_run: u64) -> bool {
        let is_clear = |line: isize, first: u64, end: u64| {
            let count = (end - first) as i32;
            run_length(&self.lane, line * self.next_line + first as isize, true, count) >= count
        };
        let (mut first, mut exit) = (1, half_run + (1 << (FRACTION - 1)));
        for line in 0..self.lines {
            if !is_clear(line, first, (exit >> FRACTION) + 1) {
                return false;
            }
            first = (exit - HAIR) >> FRACTION;
            exit += 2 * half_run;
        }
        is_clear(self.lines, first, self.length as u64)
    }
}

/// `blocked != 0 || to_go < 0`, as one branch.
fn is_decided(blocked: u64, to_go: isize) -> bool {
    blocked | (to_go >> (isize::BITS - 1)) as u64 != 0
}
