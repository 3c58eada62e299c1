use std::ops::Range;

use actorpool_worker::{Error, Job};

use crate::bits::{pack, unpack};

/// One bit per cell, set where it is open, line after line. Walls surround the lines, so that
/// looking past the edge of the map needs no special case.
pub(super) struct Bitmap {
    /// Words are kept as bytes so that one can be read from any byte.
    words: Vec<[u8; 8]>,
    /// Words per line, with at least one wall at the end.
    stride: usize,
    lines: usize,
}

impl Bitmap {
    fn blank(width: usize, lines: usize, job: &Job) -> Result<Self, Error> {
        let stride = width / 64 + 1;
        // A line and a word of walls come before the lines, and again after them.
        let len = (lines + 2) * stride + 2;
        job.reserve(len * 8)?;
        Ok(Self { words: vec![[0; 8]; len], stride, lines })
    }

    pub(super) fn of_cells(
        cells: &[u8],
        width: usize,
        is_open: impl Fn(u8) -> bool,
        job: &Job,
    ) -> Result<Self, Error> {
        let mut bitmap = Self::blank(width, cells.len() / width, job)?;
        for (y, row) in cells.chunks(width).enumerate() {
            job.checkpoint()?;
            let line = bitmap.line(y);
            for (word, cells) in bitmap.words[line].iter_mut().zip(row.chunks(64)) {
                *word = pack(cells, &is_open);
            }
        }
        Ok(bitmap)
    }

    /// One byte for each of the first `width` cells of every line.
    pub(super) fn to_cells(
        &self,
        width: usize,
        open: u8,
        wall: u8,
        job: &Job,
    ) -> Result<Vec<u8>, Error> {
        // Each line is written in whole bytes of the bitmap, and then cut to length.
        let capacity = width * self.lines + 7;
        job.reserve(capacity)?;
        let mut cells = Vec::with_capacity(capacity);
        for y in 0..self.lines {
            job.checkpoint()?;
            let bytes = &self.words[self.line(y)].as_flattened()[..width.div_ceil(8)];
            cells.extend(bytes.iter().flat_map(|&bits| {
                (unpack(bits) * u64::from(open) + unpack(!bits) * u64::from(wall)).to_le_bytes()
            }));
            cells.truncate((y + 1) * width);
        }
        Ok(cells)
    }

    /// Open at the top left cell of each open square whose side, at most 64, is `size`.
    pub(super) fn eroded(&self, size: usize, job: &Job) -> Result<Self, Error> {
        let mut eroded = Self::blank(self.stride * 64 - 1, self.lines, job)?;
        for y in 0..(self.lines + 1).saturating_sub(size) {
            job.checkpoint()?;
            let mut pair = 0;
            for index in self.line(y).rev() {
                let tall =
                    (0..size).fold(!0, |open, dy| open & self.word(index + dy * self.stride));
                pair = pair << 64 | u128::from(tall);
                let wide = (0..size).fold(!0, |open, dx| open & (pair >> dx) as u64);
                eroded.words[index] = wide.to_le_bytes();
            }
        }
        Ok(eroded)
    }

    /// The bitmap whose lines are the first `width` columns of this one.
    pub(super) fn transposed(&self, width: usize, job: &Job) -> Result<Self, Error> {
        let mut columns = Self::blank(self.lines, width, job)?;
        for left in (0..width).step_by(64) {
            job.checkpoint()?;
            for top in (0..self.lines).step_by(64) {
                let mut block = [0; 64];
                for (word, y) in block.iter_mut().zip(top..self.lines) {
                    *word = self.word(self.line(y).start + left / 64);
                }
                transpose(&mut block);
                for (word, x) in block.iter().zip(left..width) {
                    let index = columns.line(x).start + top / 64;
                    columns.words[index] = word.to_le_bytes();
                }
            }
        }
        Ok(columns)
    }

    /// The same bits from last to first.
    pub(super) fn reversed(&self, job: &Job) -> Result<Self, Error> {
        job.reserve(self.size())?;
        let mut words = Vec::with_capacity(self.words.len());
        for chunk in self.words.rchunks(8192) {
            job.checkpoint()?;
            let reverse = |&word| u64::from_le_bytes(word).reverse_bits().to_le_bytes();
            words.extend(chunk.iter().rev().map(reverse));
        }
        Ok(Self { words, ..*self })
    }

    pub(super) fn count_open(&self) -> usize {
        self.words.iter().map(|&word| u64::from_le_bytes(word).count_ones() as usize).sum()
    }

    pub(super) fn lines(&self) -> usize {
        self.lines
    }

    pub(super) fn stride(&self) -> usize {
        self.stride
    }

    /// The indices of a line's words.
    pub(super) fn line(&self, line: usize) -> Range<usize> {
        let start = (line + 1) * self.stride + 1;
        start..start + self.stride
    }

    pub(super) fn word(&self, index: usize) -> u64 {
        u64::from_le_bytes(self.words[index])
    }

    pub(super) fn close(&mut self, bit: usize) {
        self.words.as_flattened_mut()[bit / 8] &= !(1 << (bit % 8));
    }

    pub(super) fn bytes(&self) -> &[u8] {
        self.words.as_flattened()
    }

    pub(super) fn size(&self) -> usize {
        self.bytes().len()
    }
}

/// Swaps two opposite quarters of the block, then of each quarter, and so on down to bits.
fn transpose(block: &mut [u64; 64]) {
    for half in [32, 16, 8, 4, 2, 1] {
        let low_halves = u64::MAX / ((1 << half) + 1);
        for square in block.chunks_exact_mut(2 * half) {
            let (upper, lower) = square.split_at_mut(half);
            for (upper, lower) in upper.iter_mut().zip(lower) {
                let difference = (*upper >> half ^ *lower) & low_halves;
                *upper ^= difference << half;
                *lower ^= difference;
            }
        }
    }
}
