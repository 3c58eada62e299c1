use std::mem;

use crate::{
    bits,
    geometry::{Cell, Cost, Direction, Directions, UNREACHED},
    map::{Ground, Walls},
};

pub(super) const SIDE: usize = 32;
pub(super) const AREA: usize = SIDE * SIDE;
/// How far in memory the farthest neighbour of a cell is.
const MARGIN: usize = SIDE + 1;

/// The index of the [`Direction`] that leads back towards a source, or [`SOURCE`].
pub(super) type Lead = u8;
pub(super) const SOURCE: Lead = 8;

/// A square of the map with all that a sweep reads and writes there, so that most steps need
/// neither coordinates nor bounds checks. Its cells are known by their slots, row by row.
pub(super) struct Tile {
    origin: Cell,
    /// The open cells, with one more on every side.
    open: [u64; SIDE + 2],
    weights: [u8; AREA],
    /// With a margin at each end, so that any slot has eight others around it.
    costs: [Cost; MARGIN + AREA + MARGIN],
    leads: [Lead; AREA],
    /// For each row, one bit for each cell that has a cost and a lead.
    reached: [u32; SIDE],
    /// Whether the cell's cost has fallen since it was last expanded.
    pending: [bool; AREA],
}

/// The part of a row that lies in one tile.
pub(crate) struct Strip<'a> {
    pub(crate) first: Cell,
    /// One bit for each cell that has a cost and a lead.
    pub(crate) reached: u64,
    pub(crate) costs: &'a [Cost],
    pub(crate) leads: &'a [Lead],
}

impl Tile {
    pub(super) fn blank() -> Box<Self> {
        Box::new(Self {
            origin: Cell::default(),
            open: [0; _],
            weights: [0; _],
            costs: [UNREACHED; _],
            leads: [0; _],
            reached: [0; _],
            pending: [false; _],
        })
    }

    /// Becomes the unreached square whose top left cell is `origin`.
    pub(super) fn load(&mut self, ground: &Ground, origin: Cell) {
        self.origin = origin;
        for rows in bits::runs(self.rows_reached()) {
            self.costs[MARGIN + rows.start * SIDE..MARGIN + rows.end * SIDE].fill(UNREACHED);
        }
        self.reached.fill(0);
        // What is left of an earlier square lies beyond the walls round the map.
        let height = ground.map.height() as i16;
        for (open, y) in self.open.iter_mut().zip(origin.y - 1..=height) {
            *open = ground.walls.eastward(Cell { x: origin.x - 1, y });
        }
        for (weights, y) in self.weights.as_chunks_mut::<SIDE>().0.iter_mut().zip(origin.y..height)
        {
            ground.copy_costs(Cell { y, ..origin }, weights);
        }
    }

    #[inline(always)]
    pub(super) fn cell(&self, slot: usize) -> Cell {
        Cell { x: self.origin.x + (slot % SIDE) as i16, y: self.origin.y + (slot / SIDE) as i16 }
    }

    /// The cost to enter a cell.
    #[inline(always)]
    pub(super) fn weight(&self, slot: usize) -> Cost {
        self.weights[slot].into()
    }

    #[inline(always)]
    pub(super) fn cost(&self, slot: usize) -> Cost {
        self.costs[MARGIN + slot]
    }

    pub(super) fn lead(&self, slot: usize) -> Lead {
        self.leads[slot]
    }

    #[inline(always)]
    pub(super) fn set(&mut self, slot: usize, cost: Cost, lead: Lead) {
        (self.costs[MARGIN + slot], self.leads[slot], self.pending[slot]) = (cost, lead, true);
        self.reached[slot / SIDE] |= 1 << (slot % SIDE);
    }

    /// Marks a cell as expanded, and says whether it had to be.
    #[inline(always)]
    pub(super) fn close(&mut self, slot: usize) -> bool {
        mem::take(&mut self.pending[slot])
    }

    /// The legal moves from a cell, which are also the ways into it.
    #[inline(always)]
    pub(super) fn moves(&self, slot: usize) -> Directions {
        let rows = [0, 1, 2].map(|row| self.open[slot / SIDE + row] >> (slot % SIDE));
        Walls::moves_within(rows)
    }

    /// The neighbours that a step of `weight` per unit of length would improve, if they are in
    /// this tile. Few are, and no predictor can tell which, so they are sifted without a branch.
    #[inline(always)]
    pub(super) fn dearer_neighbours(&self, slot: usize, weight: Cost) -> Directions {
        let cost = self.cost(slot);
        Directions((0..8).rev().map(Direction::new).fold(0, |dearer, direction| {
            let known = self.costs[(MARGIN + slot).wrapping_add_signed(offset(direction).into())];
            2 * dearer + u8::from(cost + weight * direction.cost() < known)
        }))
    }

    /// One bit for each row in which a cell has been reached.
    pub(super) fn rows_reached(&self) -> u64 {
        self.reached.iter().rfold(0, |rows, &cells| 2 * rows + u64::from(cells != 0))
    }

    #[inline(always)]
    pub(super) fn strip(&self, row: usize) -> Strip<'_> {
        let leads = &self.leads[row * SIDE..][..SIDE];
        let reached = self.reached[row].into();
        let costs = &self.costs[MARGIN + row * SIDE..][..SIDE];
        Strip { first: self.cell(row * SIDE), reached, costs, leads }
    }
}

/// How many slots away a neighbour in the same tile is.
#[inline(always)]
pub(super) fn offset(direction: Direction) -> i16 {
    const ROW: i16 = SIDE as i16;
    const OFFSETS: [i16; 8] = [1, ROW + 1, ROW, ROW - 1, -1, -ROW - 1, -ROW, -ROW + 1];
    OFFSETS[direction.index()]
}

/// For each slot, the directions that leave the tile.
pub(super) static EXITS: [Directions; AREA] = {
    let mut exits = [Directions(0); AREA];
    let mut i = 0;
    while i < SIDE {
        // The east, south, west and north sides.
        let sides = [i * SIDE + SIDE - 1, AREA - SIDE + i, i * SIDE, i];
        let mut side = 0;
        while side < 4 {
            exits[sides[side]].0 |= Directions::around(Direction::new(2 * side), 1).0;
            side += 1;
        }
        i += 1;
    }
    exits
};
