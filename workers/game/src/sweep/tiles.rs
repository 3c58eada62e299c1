use std::ops::{Index, IndexMut};

use super::tile::{self, AREA, SIDE, Strip, Tile};
use crate::{
    Map, bits,
    geometry::{Cell, Direction},
    map::Ground,
};

/// The tiles that a sweep has touched.
#[derive(Default)]
pub(super) struct Tiles {
    /// The first are in use, one for each of `places`.
    tiles: Vec<Box<Tile>>,
    /// The entries of `numbers` that are set.
    places: Vec<usize>,
    /// For each square of the map, row by row, the number of its tile or else [`ABSENT`].
    numbers: Vec<u32>,
    across: usize,
}

const ABSENT: u32 = u32::MAX;

/// A cell, as the number of its tile and its slot there.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Spot(u32);

impl Spot {
    /// No cell at all.
    pub(super) const NOWHERE: Self = Self(u32::MAX);

    pub(super) fn slot(self) -> usize {
        self.0 as usize % AREA
    }

    /// The neighbour in a direction that stays in the tile.
    pub(super) fn beside(self, direction: Direction) -> Self {
        Self(self.0.wrapping_add_signed(tile::offset(direction).into()))
    }
}

impl Tiles {
    /// Forgets every cost, and makes room for `map`.
    pub(super) fn clear(&mut self, map: &Map) {
        self.places.drain(..).for_each(|place| self.numbers[place] = ABSENT);
        self.across = (map.width() as usize).div_ceil(SIDE);
        let squares = self.across * (map.height() as usize).div_ceil(SIDE);
        self.numbers.resize(squares.max(self.numbers.len()), ABSENT);
    }

    /// Loads the cell's tile if it is the first to be touched there.
    #[inline(always)]
    pub(super) fn spot(&mut self, ground: &Ground, cell: Cell) -> Spot {
        let (x, y) = (cell.x as u16 as usize, cell.y as u16 as usize);
        let place = y / SIDE * self.across + x / SIDE;
        let number = match self.numbers[place] {
            ABSENT => self.load(ground, place),
            number => number,
        };
        Spot(number * AREA as u32 + (y % SIDE * SIDE + x % SIDE) as u32)
    }

    /// Visits the reached rows of the tiles in use, in the order of the map's cells.
    pub(super) fn try_for_each_strip<E>(
        &mut self,
        mut visit: impl FnMut(Strip) -> Result<(), E>,
    ) -> Result<(), E> {
        self.places.sort_unstable();
        for band in self.places.chunk_by(|a, b| a / self.across == b / self.across) {
            let tile = |place: usize| &self.tiles[self.numbers[place] as usize];
            let rows = band.iter().fold(0, |rows, &place| rows | tile(place).rows_reached());
            for row in bits::runs(rows).flatten() {
                for &place in band {
                    visit(tile(place).strip(row))?;
                }
            }
        }
        Ok(())
    }

    /// How many cells the tiles in use hold.
    pub(super) fn area(&self) -> usize {
        self.places.len() * AREA
    }

    pub(super) fn size(&self) -> usize {
        self.numbers.capacity() * size_of::<u32>() + self.tiles.len() * size_of::<Tile>()
    }

    #[cold]
    #[inline(never)]
    fn load(&mut self, ground: &Ground, place: usize) -> u32 {
        let number = self.places.len();
        if number == self.tiles.len() {
            self.tiles.push(Tile::blank());
        }
        let (x, y) = (place % self.across * SIDE, place / self.across * SIDE);
        self.tiles[number].load(ground, Cell { x: x as i16, y: y as i16 });
        self.places.push(place);
        self.numbers[place] = number as u32;
        number as u32
    }
}

impl Index<Spot> for Tiles {
    type Output = Tile;

    fn index(&self, spot: Spot) -> &Tile {
        &self.tiles[spot.0 as usize / AREA]
    }
}

impl IndexMut<Spot> for Tiles {
    fn index_mut(&mut self, spot: Spot) -> &mut Tile {
        &mut self.tiles[spot.0 as usize / AREA]
    }
}
