use actorpool_worker::{Error, Job};

use super::bitmap::Bitmap;
use crate::geometry::{Cell, Direction, Directions};

/// The walls of a map, laid out once for each straight direction so that the cells ahead are
/// always the next bits. One scan then serves all four, with no branch on the direction.
pub(crate) struct Walls {
    /// East, south, west and north.
    views: [View; 4],
}

/// A bitmap in which the cell (x, y) is the bit `origin + x * per_x + y * per_y`.
struct View {
    bitmap: Bitmap,
    origin: isize,
    per_x: isize,
    per_y: isize,
}

impl Walls {
    pub(super) fn new(rows: Bitmap, width: usize, job: &Job) -> Result<Self, Error> {
        let columns = rows.transposed(width, job)?;
        let (east, south) = (View::along_x(rows), View::along_x(columns).with_axes_swapped());
        let (west, north) = (east.reversed(job)?, south.reversed(job)?);
        Ok(Self { views: [east, south, west, north] })
    }

    /// Each view is the opposite one reversed, which reserves memory and reaches checkpoints.
    pub(crate) fn copy(&self, job: &Job) -> Result<Self, Error> {
        let view = |index: usize| self.views[(index + 2) % 4].reversed(job);
        Ok(Self { views: [view(0)?, view(1)?, view(2)?, view(3)?] })
    }

    pub(super) fn rows(&self) -> &Bitmap {
        &self.views[0].bitmap
    }

    pub(crate) fn size(&self) -> usize {
        self.views.iter().map(|view| view.bitmap.size()).sum()
    }

    pub(crate) fn close(&mut self, cell: Cell) {
        for view in &mut self.views {
            view.bitmap.close((view.origin + view.offset((cell.x, cell.y))) as usize);
        }
    }

    pub(crate) fn is_open(&self, cell: Cell) -> bool {
        self.lane(cell, Direction::EAST).is_open()
    }

    /// The directions in which the next cell is open.
    #[inline(always)]
    pub(crate) fn open_neighbours(&self, cell: Cell) -> Directions {
        let lane = self.lane(cell, Direction::EAST);
        let west = lane.bit - 1;
        CLOCKWISE[square(lane.words(west).map(|word| word >> (west % 8)))]
    }

    /// The legal moves from the middle of the 3 x 3 square in the low bits of three rows.
    #[inline(always)]
    pub(crate) fn moves_within(rows: [u64; 3]) -> Directions {
        MOVES[square(rows)]
    }

    /// One bit for each of at least 57 cells, from one that may be just off the map. Those past
    /// the wall at the end of the row mean nothing.
    pub(crate) fn eastward(&self, cell: Cell) -> u64 {
        let lane = self.lane(cell, Direction::EAST);
        lane.word(lane.bit) >> (lane.bit % 8)
    }

    /// What lies ahead of `cell` in a straight `direction`.
    pub(crate) fn lane(&self, cell: Cell, direction: Direction) -> Lane<'_> {
        let view = &self.views[direction.index() / 2];
        let bit = view.origin + view.offset((cell.x, cell.y));
        Lane { view, bytes: view.bitmap.bytes(), bit: bit as usize }
    }
}

/// The low three bits of three rows, side by side.
#[inline(always)]
fn square(rows: [u64; 3]) -> usize {
    let [above, level, below] = rows.map(|row| row & 0b111);
    (above | level << 3 | below << 6) as usize
}

/// Turns the nine bits of a 3 x 3 square, row by row, into directions from its centre.
static CLOCKWISE: [Directions; 512] = {
    let mut table = [Directions(0); 512];
    let mut i = 0;
    while i < 512 * 8 {
        let (square, direction) = (i / 8, Direction::new(i));
        let (dx, dy) = direction.step();
        table[square].0 |= ((square >> (4 + dx + 3 * dy) & 1) << direction.index()) as u8;
        i += 1;
    }
    table
};

/// The same without the moves that would cut a corner.
static MOVES: [Directions; 512] = {
    let mut table = CLOCKWISE;
    let mut square = 0;
    while square < 512 {
        table[square] = table[square].without_corner_cuts();
        square += 1;
    }
    table
};

impl View {
    fn along_x(bitmap: Bitmap) -> Self {
        let (origin, per_y) = (bitmap.line(0).start as isize * 64, bitmap.stride() as isize * 64);
        Self { bitmap, origin, per_x: 1, per_y }
    }

    fn with_axes_swapped(self) -> Self {
        Self { per_x: self.per_y, per_y: self.per_x, ..self }
    }

    fn reversed(&self, job: &Job) -> Result<Self, Error> {
        let last_bit = self.bitmap.size() as isize * 8 - 1;
        let (origin, per_x, per_y) = (last_bit - self.origin, -self.per_x, -self.per_y);
        Ok(Self { bitmap: self.bitmap.reversed(job)?, origin, per_x, per_y })
    }

    fn offset(&self, (x, y): (i16, i16)) -> isize {
        isize::from(x) * self.per_x + isize::from(y) * self.per_y
    }
}

/// A place on the map and a straight direction to look in.
#[derive(Clone, Copy)]
pub(crate) struct Lane<'a> {
    view: &'a View,
    bytes: &'a [u8],
    bit: usize,
}

/// Where a straight run ends.
#[derive(Clone, Copy)]
pub(crate) struct Stop {
    pub(crate) steps: i16,
    /// The cell there is open and has just passed the end of a wall on one side. Otherwise it is
    /// a wall.
    pub(crate) is_corner: bool,
}

impl Lane<'_> {
    /// Moves one step, and goes on looking the same way.
    pub(crate) fn shift(&mut self, direction: Direction) {
        self.bit = self.bit.wrapping_add_signed(self.view.offset(direction.step()));
    }

    pub(crate) fn is_open(&self) -> bool {
        self.bytes[self.bit / 8] >> (self.bit % 8) & 1 == 1
    }

    /// What a step adds to an offset given to [`Self::cells_at`]. A step ahead adds 1.
    pub(crate) fn offset(&self, direction: Direction) -> isize {
        self.view.offset(direction.step())
    }

    /// A bit for each of the 56 cells from `offset` on, set where it is open. The top byte may
    /// show walls that are not there.
    pub(crate) fn cells_at(&self, offset: isize) -> u64 {
        let bit = self.bit.wrapping_add_signed(offset);
        let word = self.bytes[bit / 8..bit / 8 + 8].try_into().expect("eight bytes");
        u64::from_le_bytes(word) >> (bit % 8)
    }

    /// [`Self::cells_at`] for `offset`, and for each further step of `next_line` to the side.
    /// Past the edge of the map it gives nonsense.
    pub(crate) fn lines_at(&self, offset: isize, next_line: isize) -> impl FnMut() -> u64 {
        let (bytes, bit) = (self.bytes, self.bit.wrapping_add_signed(offset));
        // Clamping takes the place of a bounds check, and so of a branch for each line.
        let last = bytes.len().checked_sub(8).expect("a word of walls");
        let mut byte = bit / 8;
        move || {
            let word = &bytes[byte.min(last)..][..8];
            byte = byte.wrapping_add_signed(next_line >> 3);
            u64::from_le_bytes(word.try_into().expect("eight bytes")) >> (bit % 8)
        }
    }

    /// Finds the first wall or corner ahead, 56 cells at a time.
    #[inline(always)]
    pub(crate) fn scan(&self) -> Stop {
        let skip = self.bit % 8 + 1;
        let mut passed = 0;
        loop {
            let [left, ahead, right] = self.words(self.bit + passed);
            let corners = left & !(left << 1) | right & !(right << 1);
            // The shift drops the cells up to this one, and the first bit, which lacks a neighbour.
            let stops = (corners | !ahead) >> skip;
            if stops != 0 {
                let free = stops.trailing_zeros();
                let is_corner = ahead >> skip >> free & 1 == 1;
                return Stop { steps: passed as i16 + free as i16 + 1, is_corner };
            }
            passed += 56;
        }
    }

    /// How many open cells lie ahead before the first wall, up to `most`.
    #[inline(always)]
    pub(crate) fn clearance(&self, most: i16) -> i16 {
        let mut passed = 0;
        loop {
            let next = self.bit + 1 + passed as usize;
            let open = (self.word(next) >> (next % 8)).trailing_ones() as i16;
            if open < 56 || passed + 56 >= most {
                return most.min(passed + open);
            }
            passed += 56;
        }
    }

    /// A bit for each of the 32 cells from here on, set if it is open, has a wall on a diagonal,
    /// and has open cells on both sides of that diagonal.
    pub(crate) fn corners(&self) -> u32 {
        let behind = self.bit - 1;
        let [left, ahead, right] = self.words(behind).map(|word| word >> (behind % 8));
        let at_ends = |side: u64| side & ((ahead & !side) << 1 | (ahead & !side) >> 1);
        ((ahead & (at_ends(left) | at_ends(right))) >> 1) as u32
    }

    /// The word from the byte that holds `bit`, between those of the lines on either side.
    #[inline(always)]
    fn words(&self, bit: usize) -> [u64; 3] {
        let line = self.view.bitmap.stride() * 64;
        [self.word(bit - line), self.word(bit), self.word(bit + line)]
    }

    #[inline(always)]
    fn word(&self, bit: usize) -> u64 {
        u64::from_le_bytes(self.bytes[bit / 8..bit / 8 + 8].try_into().expect("eight bytes"))
    }
}
