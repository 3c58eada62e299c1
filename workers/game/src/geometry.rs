//! Cells, the eight moves between them, and what they cost.

use std::hint::select_unpredictable;

use crate::Point;

/// A cost in fixed point, so that sums are exact and every CPU compares them alike.
pub(crate) type Cost = u64;

/// A straight step into a cell of cost 1.
pub(crate) const STRAIGHT: Cost = 543_339_720;
/// A diagonal one. The ratio is a convergent of √2, and within one part in 10^18 of it.
pub(crate) const DIAGONAL: Cost = 768_398_401;
/// More than any path costs.
pub(crate) const UNREACHED: Cost = Cost::MAX;

/// A cost as callers see it, in straight steps.
pub(crate) fn length(cost: Cost) -> f64 {
    cost as f64 / STRAIGHT as f64
}

/// A compact [`Point`] that is known to be on the map.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[repr(align(4))]
pub(crate) struct Cell {
    pub(crate) x: i16,
    pub(crate) y: i16,
}

impl Cell {
    pub(crate) fn new(point: Point) -> Self {
        Self { x: point.x as i16, y: point.y as i16 }
    }

    pub(crate) fn point(self) -> Point {
        Point { x: self.x as u32, y: self.y as u32 }
    }

    pub(crate) fn moved(self, direction: Direction, steps: i16) -> Self {
        let (dx, dy) = direction.step();
        Self { x: self.x + dx * steps, y: self.y + dy * steps }
    }

    /// How many columns and how many rows apart two cells are.
    pub(crate) fn gaps(self, other: Self) -> (i16, i16) {
        ((self.x - other.x).abs(), (self.y - other.y).abs())
    }

    /// The step along each axis that leads towards another cell.
    pub(crate) fn signs_towards(self, other: Self) -> (i16, i16) {
        ((other.x - self.x).signum(), (other.y - self.y).signum())
    }

    /// Where the way to another cell that goes diagonally first starts to go straight.
    pub(crate) fn bend_towards(self, other: Self) -> Self {
        let ((across, down), (dx, dy)) = (self.gaps(other), self.signs_towards(other));
        let steps = across.min(down);
        Self { x: self.x + dx * steps, y: self.y + dy * steps }
    }

    /// The cost of a shortest path if there were no walls and every cell cost 1.
    pub(crate) fn distance(self, other: Self) -> Cost {
        let (across, down) = self.gaps(other);
        across.max(down) as Cost * STRAIGHT + across.min(down) as Cost * (DIAGONAL - STRAIGHT)
    }
}

/// One of the eight moves, numbered clockwise from east. The odd ones are diagonal.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Direction(u8);

impl Direction {
    pub(crate) const EAST: Self = Self(0);

    pub(crate) const fn new(index: usize) -> Self {
        Self(index as u8 % 8)
    }

    pub(crate) const fn index(self) -> usize {
        self.0 as usize % 8
    }

    pub(crate) const fn is_diagonal(self) -> bool {
        self.0 % 2 == 1
    }

    /// Turned clockwise by so many eighths of a circle.
    pub(crate) const fn turned(self, eighths: i8) -> Self {
        Self(self.0.wrapping_add_signed(eighths) % 8)
    }

    pub(crate) const fn step(self) -> (i16, i16) {
        const STEPS: [(i16, i16); 8] =
            [(1, 0), (1, 1), (0, 1), (-1, 1), (-1, 0), (-1, -1), (0, -1), (1, -1)];
        STEPS[self.index()]
    }

    pub(crate) fn cost(self) -> Cost {
        select_unpredictable(self.is_diagonal(), DIAGONAL, STRAIGHT)
    }
}

/// A set of directions, with one bit for each.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Directions(pub(crate) u8);

impl Directions {
    pub(crate) const NONE: Self = Self(0);
    pub(crate) const ALL: Self = Self(0xff);
    pub(crate) const STRAIGHT: Self = Self(0x55);
    pub(crate) const DIAGONAL: Self = Self(0xaa);

    pub(crate) const fn and(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }

    pub(crate) const fn without(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }

    /// `direction` and those up to so many eighths of a circle to either side of it.
    pub(crate) const fn around(direction: Direction, eighths: u32) -> Self {
        let fan: u8 = (2 << (2 * eighths)) - 1;
        Self(fan.rotate_right(eighths).rotate_left(direction.index() as u32))
    }

    /// The legal moves from a cell whose open neighbours these are. A diagonal needs both cells
    /// beside it.
    pub(crate) const fn without_corner_cuts(self) -> Self {
        Self(self.0 & (Self::STRAIGHT.0 | self.0.rotate_left(1) & self.0.rotate_right(1)))
    }
}

impl Iterator for Directions {
    type Item = Direction;

    fn next(&mut self) -> Option<Direction> {
        let first = (self.0 != 0).then(|| Direction(self.0.trailing_zeros() as u8))?;
        self.0 &= self.0 - 1;
        Some(first)
    }
}
