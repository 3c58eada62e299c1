//! Words that hold one bit per cell.

use std::{array, iter, ops::Range};

/// One bit for each of up to 64 cells.
#[inline(always)]
pub(crate) fn pack(cells: &[u8], is_open: impl Fn(u8) -> bool) -> [u8; 8] {
    let mut open = [[0; 8]; 8];
    for (open, &cell) in open.as_flattened_mut().iter_mut().zip(cells) {
        *open = u8::from(is_open(cell));
    }
    // The product gathers the low bits of eight bytes in its top byte.
    array::from_fn(|i| {
        (u64::from_le_bytes(open[i]).wrapping_mul(0x0102_0408_1020_4080) >> 56) as u8
    })
}

/// A byte of 0 or 1 for each of eight bits.
pub(crate) fn unpack(bits: u8) -> u64 {
    const ONES: u64 = 0x0101_0101_0101_0101;
    // Each byte keeps its own bit of a copy, which the sum then carries to the byte's top.
    ((((u64::from(bits) * ONES) & 0x8040_2010_0804_0201) + 0x7f * ONES) >> 7) & ONES
}

/// The runs of set bits, from the lowest.
pub(crate) fn runs(mut cells: u64) -> impl Iterator<Item = Range<usize>> {
    iter::from_fn(move || {
        let start = (cells != 0).then(|| cells.trailing_zeros())?;
        // The carry runs through the lowest run, and stops just after it.
        let carried = cells.wrapping_add(1 << start);
        cells &= carried;
        Some(start as usize..carried.trailing_zeros() as usize)
    })
}
