//! The turns that edges stand for. Each shortcut has all of its own, so a query only copies them.

use super::budget::{Budget, Halt, bytes};
use crate::{
    geometry::{Cell, Direction},
    trail::Trail,
};

/// The turns between the two ends of an edge, and a move with which it can leave each end.
#[derive(Clone, Copy)]
pub(super) struct Route(u32);

// From the lowest bit up: whether the route is reversed, the move from each end, and the number of
// its list of turns. The list numbered 0 is empty.
const MOVE_SHIFTS: [u32; 2] = [1, 4];
const NUMBER_SHIFT: u32 = 7;

impl Route {
    pub(super) const NONE: Self = Self(0);

    /// For ends between which every way of the least conceivable length is free.
    #[inline]
    pub(super) fn direct(from: Cell, to: Cell) -> Self {
        let way = heading(from, to);
        Self::new(0, [way, way.turned(4)])
    }

    #[inline]
    fn new(number: usize, [out, back]: [Direction; 2]) -> Self {
        let moves = out.index() << MOVE_SHIFTS[0] | back.index() << MOVE_SHIFTS[1];
        Self((number << NUMBER_SHIFT | moves) as u32)
    }

    pub(super) fn reversed(self) -> Self {
        Self(self.0 ^ 1)
    }

    pub(super) fn first_move(self) -> Direction {
        Direction::new((self.0 >> MOVE_SHIFTS[self.0 as usize % 2]) as usize)
    }
}

pub(super) struct Routes {
    /// Where the turns of each route start, and where the last ones end.
    starts: Vec<u32>,
    turns: Vec<Cell>,
}

impl Routes {
    pub(super) fn new(budget: &mut Budget) -> Result<Self, Halt> {
        Ok(Self { starts: budget.filled(0, 2)?, turns: Vec::new() })
    }

    /// Stores the route that leaves a cell by `out` and passes another, to leave it by `onward`.
    pub(super) fn join(
        &mut self,
        [from, past, to]: [Cell; 3],
        out: Route,
        onward: Route,
        trail: &mut Trail,
        budget: &mut Budget,
    ) -> Result<Route, Halt> {
        trail.begin(from);
        self.follow(out, past, trail);
        self.follow(onward, to, trail);
        let turns = &trail.cells()[1..trail.cells().len() - 1];
        budget.spend(150 + 2 * turns.len())?;
        budget.grow(&mut self.turns, turns.len())?;
        budget.grow(&mut self.starts, 1)?;
        self.turns.extend_from_slice(turns);
        self.starts.push(self.turns.len() as u32);
        Ok(Route::new(self.starts.len() - 2, [out.first_move(), onward.reversed().first_move()]))
    }

    /// Extends a trail along a route that leads from its end `to` another cell.
    #[inline]
    pub(super) fn follow(&self, Route(route): Route, to: Cell, trail: &mut Trail) {
        let number = (route >> NUMBER_SHIFT) as usize;
        let turns = &self.turns[self.starts[number] as usize..self.starts[number + 1] as usize];
        match (turns, route % 2 == 1) {
            ([], _) => trail.go_to(to),
            ([first, rest @ ..], false) => trail.go_through(*first, rest.iter(), to),
            ([rest @ .., last], true) => trail.go_through(*last, rest.iter().rev(), to),
        }
    }

    pub(super) fn size(&self) -> usize {
        bytes(&self.starts) + bytes(&self.turns)
    }
}

/// The first move of the way to another cell that goes diagonally first.
#[inline]
pub(super) fn heading(from: Cell, to: Cell) -> Direction {
    const BY_SIGNS: [[u8; 3]; 3] = [[5, 6, 7], [4, 0, 0], [3, 2, 1]];
    let (dx, dy) = from.signs_towards(to);
    Direction::new(BY_SIGNS[(dy + 1) as usize][(dx + 1) as usize].into())
}
