//! The cells that each short segment touches, worked out when the crate is compiled.

/// The segments that have a stencil are shorter than this.
pub(super) const SIDE: usize = u32::BITS as usize;

/// For each line, a bit for each cell, set if it cannot block: it is missed, or is an end.
pub(super) type Stencil = [u32; SIDE];

/// By the steps along the longer axis, and then along the shorter one.
pub(super) static STENCILS: [[Stencil; SIDE]; SIDE] = {
    let mut stencils = [[[0; SIDE]; SIDE]; SIDE];
    let mut i = 0;
    while i < SIDE * SIDE {
        let (length, lines) = (i / SIDE, i % SIDE);
        if lines <= length {
            stencils[length][lines] = stencil(length, lines);
        }
        i += 1;
    }
    stencils
};

const fn stencil(length: usize, lines: usize) -> Stencil {
    let mut stencil = [u32::MAX; SIDE];
    // Between the first cell and the last.
    let mut i = 1;
    while i + 1 < (length + 1) * (lines + 1) {
        let (column, line) = (i % (length + 1), i / (length + 1));
        let touches = 2 * (column * lines).abs_diff(line * length) <= length + lines;
        stencil[line] ^= (touches as u32) << column;
        i += 1;
    }
    stencil
}
