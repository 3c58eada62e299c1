use std::mem;

use crate::geometry::{Cell, Cost, Direction, Directions, UNREACHED};

pub(crate) const SIDE: usize = 32;

/// The cheapest known way to each cell, in square tiles that are taken as a sweep touches them.
#[derive(Default)]
pub(super) struct Tiles {
    /// Row by row.
    places: Vec<Option<Box<Tile>>>,
    across: usize,
    /// The places that hold a tile.
    taken: Vec<usize>,
    #[expect(clippy::vec_box, reason = "tiles move between here and `places`")]
    spare: Vec<Box<Tile>>,
}

struct Tile {
    costs: [Cost; SIDE * SIDE],
    /// The [`Lead`] of each cell that has a cost.
    leads: [Lead; SIDE * SIDE],
    /// Whether the cell's cost has fallen since it was last expanded.
    pending: [bool; SIDE * SIDE],
}

/// The index of the [`Direction`] that leads back towards a source, or [`SOURCE`].
pub(crate) type Lead = u8;
pub(super) const SOURCE: Lead = 8;

/// The part of a row that lies in one tile.
pub(crate) struct Strip<'a> {
    pub(crate) first: Cell,
    pub(crate) costs: &'a [Cost],
    pub(crate) leads: &'a [Lead],
}

impl Tiles {
    /// Forgets every cost, and makes room for a map of this size.
    pub(super) fn clear(&mut self, width: u32, height: u32) {
        self.spare.extend(self.taken.drain(..).filter_map(|place| self.places[place].take()));
        self.across = (width as usize).div_ceil(SIDE);
        let places = self.across * (height as usize).div_ceil(SIDE);
        if self.places.len() < places {
            self.places.resize_with(places, || None);
        }
    }

    /// Stores a way to a cell if it is the cheapest so far, and says whether it was.
    #[inline(always)]
    pub(super) fn improve(&mut self, cell: Cell, cost: Cost, lead: Lead) -> bool {
        let (tile, slot) = self.find(cell);
        let is_cheaper = cost < tile.costs[slot];
        if is_cheaper {
            (tile.costs[slot], tile.leads[slot], tile.pending[slot]) = (cost, lead, true);
        }
        is_cheaper
    }

    /// Marks a cell as expanded, unless it already was. Returns its cost, and the directions in
    /// which a step that costs `weight` per unit of length may be an improvement.
    #[inline(always)]
    pub(super) fn expand(&mut self, cell: Cell, weight: Cost) -> Option<(Cost, Directions)> {
        let (tile, slot) = self.find(cell);
        if !mem::take(&mut tile.pending[slot]) {
            return None;
        }
        let cost = tile.costs[slot];
        let inside = 1..SIDE - 1;
        if !(inside.contains(&(slot % SIDE)) & inside.contains(&(slot / SIDE))) {
            return Some((cost, onward(tile.leads[slot])));
        }
        // Few neighbours improve, and no predictor can tell which, so they are sifted unbranched.
        let around = &tile.costs[slot - SIDE - 1..][..2 * SIDE + 3];
        let mut cheaper = 0;
        for direction in (0..8).rev().map(Direction::new) {
            let (dx, dy) = direction.step();
            let known = around[(dy + 1) as usize * SIDE + (dx + 1) as usize];
            cheaper = 2 * cheaper + u8::from(cost + weight * direction.cost() < known);
        }
        Some((cost, Directions(cheaper)))
    }

    pub(super) fn get(&mut self, cell: Cell) -> (Cost, Lead) {
        let (tile, slot) = self.find(cell);
        (tile.costs[slot], tile.leads[slot])
    }

    /// The rows of every touched tile, in the order of the map's cells.
    pub(super) fn strips(&mut self) -> impl Iterator<Item = Strip<'_>> {
        self.taken.sort_unstable();
        let (places, across) = (&self.places, self.across);
        let strip = move |place: usize, row: usize| {
            let tile = places[place].as_ref()?;
            let (x, y) = (place % across * SIDE, place / across * SIDE + row);
            Some(Strip {
                first: Cell { x: x as i16, y: y as i16 },
                costs: &tile.costs[row * SIDE..][..SIDE],
                leads: &tile.leads[row * SIDE..][..SIDE],
            })
        };
        self.taken.chunk_by(move |a, b| a / across == b / across).flat_map(move |band| {
            (0..SIDE).flat_map(move |row| band.iter().filter_map(move |&place| strip(place, row)))
        })
    }

    /// How many tiles this sweep has touched.
    pub(super) fn touched(&self) -> usize {
        self.taken.len()
    }

    pub(super) fn size(&self) -> usize {
        let tiles = self.taken.len() + self.spare.len();
        self.places.capacity() * size_of::<Box<Tile>>() + tiles * size_of::<Tile>()
    }

    #[inline(always)]
    fn find(&mut self, cell: Cell) -> (&mut Tile, usize) {
        let (x, y) = (cell.x as u16 as usize, cell.y as u16 as usize);
        let place = y / SIDE * self.across + x / SIDE;
        let tile = self.places[place]
            .get_or_insert_with(|| take_tile(&mut self.spare, &mut self.taken, place));
        (tile, y % SIDE * SIDE + x % SIDE)
    }
}

#[cold]
#[inline(never)]
#[expect(clippy::vec_box, reason = "see `Tiles::spare`")]
fn take_tile(spare: &mut Vec<Box<Tile>>, taken: &mut Vec<usize>, place: usize) -> Box<Tile> {
    taken.push(place);
    let blank = || Box::new(Tile { costs: [0; _], leads: [0; _], pending: [false; _] });
    let mut tile = spare.pop().unwrap_or_else(blank);
    tile.costs.fill(UNREACHED);
    tile
}

/// Leaves out the cell that `lead` points to, and the two that it enters with one straight step.
#[inline(always)]
fn onward(lead: Lead) -> Directions {
    let away = Direction::new(lead.into()).turned(4);
    if lead == SOURCE { Directions::ALL } else { Directions::around(away, 2) }
}
