//! What can be seen from where.
//!
//! One rule serves all three workers: two cells see each other unless the segment between their
//! centres touches a third cell that is opaque, even if only at a corner.

mod beam;
mod cover;
mod field;
mod line;
mod segment;
mod shadows;
mod stencil;
mod window;

pub use self::{cover::ScoreCover, field::FieldOfView, line::LineOfSight, shadows::Beams};
use crate::map::Lane;

/// How many cells one read of a [`Lane`] is sure to give.
const WORD: i32 = 56;

/// Counts the cells from `offset` on that are open, or that are not, until one differs. It stops
/// looking once it has `enough`, and may return more.
#[inline(always)]
fn run_length(lane: &Lane, offset: isize, open: bool, enough: i32) -> i32 {
    let mut passed = 0;
    loop {
        let cells = lane.cells_at(offset + passed as isize);
        let alike = if open { cells.trailing_ones() } else { cells.trailing_zeros() } as i32;
        if alike < WORD || passed + WORD >= enough {
            return passed + alike;
        }
        passed += WORD;
    }
}
