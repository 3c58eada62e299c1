//! A bound on a long way, by A* over the corners of cells with eight moves.
//!
//! The shortest way is straight between corners. The cells that such a leg crosses hold a walk
//! along their edges and diagonals with no step back, which is at most [`STRETCH`] times as long.

use std::{cmp::Reverse, collections::BinaryHeap, f64::consts::SQRT_2};

use actorpool_worker::Error;
use foldhash::HashMap;

use super::{detour::Way, ground::Ground};
use crate::{Point, pace::Pacer};

/// The most corners that one search visits.
const MAX_VISITS: usize = 12_000;
/// The most that the search's memory grows to.
const MAX_BYTES: usize = 2 << 20;
/// 1 / cos 22.5°, rounded up.
const STRETCH: f64 = 1.0824;
/// The lengths of an edge and, rounded down, of a diagonal.
const EDGE: u32 = 10_000;
const DIAGONAL: u32 = 14_142;
const QUADRANTS: [(u32, u32); 4] = [(0, 0), (1, 0), (0, 1), (1, 1)];

/// Memory for searches.
#[derive(Default)]
pub(super) struct Lattice {
    behind: HashMap<Corner, u32>,
    /// By the least estimate, and then the most progress.
    queue: BinaryHeap<(Reverse<u32>, u32, Corner)>,
}

/// The top left corner of the cell (x, y). One where two walls meet diagonally counts as two, so
/// that no walk passes between them.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
struct Corner {
    x: u16,
    y: u16,
    /// The open cells that it belongs to, as bits of the top left square of a [`Window`].
    cells: u16,
}

/// Which of 4 x 4 cells are open, as the bits `x + 4 * y`.
struct Window {
    left: u32,
    top: u32,
    open: u16,
}

impl Window {
    /// The cells that meet at the top left corner of (x, y) are its middle four.
    fn around(x: u32, y: u32, ground: &Ground) -> Self {
        let (left, top) = (x.wrapping_sub(2), y.wrapping_sub(2));
        let cell = |bit: u32| Point { x: left.wrapping_add(bit % 4), y: top.wrapping_add(bit / 4) };
        let open = (0..16).map(|bit| u16::from(ground.is_open(cell(bit))) << bit).sum();
        Self { left, top, open }
    }

    /// The corner of a middle cell, which is open, that is `across` and `down` from its top left.
    fn corner(&self, (x, y): (u32, u32), (across, down): (u32, u32)) -> Corner {
        let (x, y) = (x + across, y + down);
        let cells = match self.open >> (x - 1 + 4 * (y - 1)) & 0b11_0011 {
            0b10_0001 | 0b01_0010 => 1 << (1 - across + 4 * (1 - down)),
            open => open,
        };
        Corner { x: self.left.wrapping_add(x) as u16, y: self.top.wrapping_add(y) as u16, cells }
    }
}

impl Corner {
    /// The [`QUADRANTS`] in which its cells lie.
    fn quadrants(self) -> impl Iterator<Item = (u32, u32)> {
        QUADRANTS.into_iter().filter(move |(x, y)| self.cells >> (x + 4 * y) & 1 == 1)
    }

    fn belongs_to(self, cell: Point) -> bool {
        let (x, y) = (u32::from(self.x), u32::from(self.y));
        self.quadrants().any(|(across, down)| (x + across, y + down) == (cell.x + 1, cell.y + 1))
    }

    /// The walk to the nearest corner of `cell`, if there were no walls.
    fn ahead(self, cell: Point) -> u32 {
        let gap = |at: u16, side: u32| u32::from(at).abs_diff(u32::from(at).clamp(side, side + 1));
        let (across, down) = (gap(self.x, cell.x), gap(self.y, cell.y));
        across.abs_diff(down) * EDGE + across.min(down) * DIAGONAL
    }
}

impl Lattice {
    /// Bounds the way from anywhere in one open cell to anywhere in another.
    pub(super) fn measure(
        &mut self,
        ground: &Ground,
        start: Point,
        goal: Point,
        limit: f64,
        pace: &mut Pacer,
    ) -> Result<Way, Error> {
        if self.behind.capacity() == 0 {
            pace.job().reserve(MAX_BYTES)?;
        }
        self.behind.clear();
        self.queue.clear();
        let window = Window::around(start.x, start.y, ground);
        for quadrant in QUADRANTS {
            self.offer(window.corner((2, 2), quadrant), 0, goal);
        }
        let mut visits = 0;
        while let Some((Reverse(estimate), behind, here)) = self.queue.pop() {
            if behind > self.behind[&here] {
                continue;
            }
            pace.spend(200)?;
            visits += 1;
            // Each end of the way is within half a diagonal of a corner.
            let least = f64::from(estimate) / f64::from(EDGE) / STRETCH - SQRT_2;
            if least > limit {
                break;
            } else if here.belongs_to(goal) {
                return Ok(Way::Measured(least));
            } else if visits == MAX_VISITS {
                return Ok(Way::Beyond(least));
            }
            let window = Window::around(here.x.into(), here.y.into(), ground);
            for (x, y) in here.quadrants() {
                // Its far corner, and the ends of its two edges that meet here.
                for (to, step) in [((x, y), DIAGONAL), ((x, 1 - y), EDGE), ((1 - x, y), EDGE)] {
                    self.offer(window.corner((1 + x, 1 + y), to), behind + step, goal);
                }
            }
        }
        Ok(Way::TooLong)
    }

    fn offer(&mut self, corner: Corner, behind: u32, goal: Point) {
        let best = self.behind.entry(corner).or_insert(u32::MAX);
        if behind < *best {
            *best = behind;
            self.queue.push((Reverse(behind + corner.ahead(goal)), behind, corner));
        }
    }
}
