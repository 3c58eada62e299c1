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

/// For each column, the bits of a word on either side of it. One table takes one register.
struct Sides {
    before: [u64; 256],
    after: [u64; 256],
}

static SIDES: Sides = {
    let mut sides = Sides { before: [u64::MAX; 256], after: [0; 256] };
    let mut column = 0;
    while column < 64 {
        sides.before[column] = (1 << column) - 1;
        sides.after[column] = !1 << column;
        column += 1;
    }
    sides
};

/// Whether two cells of a map see each other.
#[inline(always)]
pub(super) fn sees(opacity: &Walls, from: Point, to: Point) -> bool {
    let segment = Segment::new(opacity, from, to);
    if segment.length < stencil::SIDE as isize {
        return segment.is_clear_by_stencil();
    }
    // A band may start anywhere in its first cell and end anywhere in its last.
    if BAND as isize * segment.length < (WORD as isize - 2) * segment.lines {
        segment.is_clear_by_bands()
    } else {
        segment.is_clear_by_runs()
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
        // Setting up a loop costs as much as the first band, which decides most segments.
        self.stencil_band(0).unwrap_or_else(|| {
            (1..stencil::SIDE / BAND).find_map(|band| self.stencil_band(band)).unwrap_or(true)
        })
    }

    /// Whether the segment is clear, if this band of its stencil decides that.
    #[inline(always)]
    fn stencil_band(&self, band: usize) -> Option<bool> {
        let masks = STENCILS[self.length as usize][self.lines as usize].as_chunks::<BAND>().0[band];
        let line = (band * BAND) as isize;
        let mut next_cells = self.lane.lines_at(line * self.next_line, self.next_line);
        let passed =
            masks.iter().fold(u32::MAX, |passed, mask| passed & (mask | next_cells() as u32));
        is_decided((!passed).into(), self.lines - line - BAND as isize)
            .then_some(passed == u32::MAX)
    }

    /// Works out the stencil of each band as it goes. The runs of a band must fit one word.
    #[inline(always)]
    fn is_clear_by_bands(&self) -> bool {
        let [half_run, hair] = [self.half_run(), HAIR].map(|n| n << (BAND_FRACTION - FRACTION));
        let column = |position: u64| (position >> BAND_FRACTION) as usize;
        // Where the segment leaves the next line, counted from the first column of the band.
        let mut exit = half_run + (1 << (BAND_FRACTION - 1));
        let (mut offset, mut first, mut to_go) = (0, 1, self.length);
        loop {
            let mut next_cells = self.lane.lines_at(offset, self.next_line);
            let mut passed = u64::MAX;
            for _ in 0..BAND {
                passed &= SIDES.before[first] | next_cells() | SIDES.after[column(exit)];
                // Where it leaves through a corner, it touches one more cell of the next line.
                first = column(exit - hair);
                exit += 2 * half_run;
            }
            let blocked = !passed & SIDES.before[(to_go as usize).min(64)];
            to_go -= first as isize;
            if is_decided(blocked, to_go - 1) {
                return self.last_column_is_clear() & (blocked == 0);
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
    fn is_clear_by_runs(&self) -> bool {
        let half_run = self.half_run();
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
