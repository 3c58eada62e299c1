use std::{hint::select_unpredictable, mem};

use crate::geometry::{Cell, Cost, Direction, UNREACHED};

/// The cheapest known way to a cell.
#[derive(Clone, Copy, Default)]
pub(super) struct Label {
    pub(super) cost: Cost,
    pub(super) parent: Cell,
    pub(super) arrival: Option<Direction>,
    /// The search that wrote it, plus [`CLOSED`] once it has been expanded.
    stamp: u16,
}

const CLOSED: u16 = 1;

impl Label {
    pub(super) fn new(cost: Cost, parent: Cell, arrival: Option<Direction>) -> Self {
        Self { cost, parent, arrival, stamp: 0 }
    }
}

/// A label for each cell, in square tiles that are allocated when a search first touches them.
#[derive(Default)]
pub(super) struct Labels {
    tiles: Vec<Option<Box<Tile>>>,
    tiles_across: usize,
    allocated: usize,
    /// Even, and rising with each search, so a lower stamp marks a label as void.
    search: u16,
}

const SIDE: usize = 16;
type Tile = [Label; SIDE * SIDE];

impl Labels {
    /// Voids every label, without touching any, and makes room for a map of this size.
    pub(super) fn clear(&mut self, width: u32, height: u32) {
        if self.search == u16::MAX - CLOSED {
            *self = Self::default();
        }
        self.search += 2;
        self.tiles_across = (width as usize).div_ceil(SIDE);
        let tiles = self.tiles_across * (height as usize).div_ceil(SIDE);
        if self.tiles.len() < tiles {
            self.tiles.resize(tiles, None);
        }
    }

    /// Stores `label` if the cell has none or a dearer one, and returns the cost it had before.
    #[inline(always)]
    pub(super) fn improve(&mut self, cell: Cell, label: Label) -> Cost {
        let stamp = self.search;
        let known = self.slot(cell);
        let before = select_unpredictable(known.stamp < stamp, UNREACHED, known.cost);
        if label.cost < before {
            *known = Label { stamp, ..label };
        }
        before
    }

    /// Marks a labelled cell as expanded, and returns its label unless it already was.
    #[inline(always)]
    pub(super) fn close(&mut self, cell: Cell) -> Option<Label> {
        let closed = self.search + CLOSED;
        let label = self.slot(cell);
        (mem::replace(&mut label.stamp, closed) != closed).then_some(*label)
    }

    /// The cell that a labelled cell was reached from.
    pub(super) fn parent(&mut self, cell: Cell) -> Cell {
        self.slot(cell).parent
    }

    pub(super) fn size(&self) -> usize {
        self.tiles.capacity() * size_of::<Box<Tile>>() + self.allocated * size_of::<Tile>()
    }

    #[inline(always)]
    fn slot(&mut self, cell: Cell) -> &mut Label {
        let (x, y) = (cell.x as u16 as usize, cell.y as u16 as usize);
        let tile = &mut self.tiles[y / SIDE * self.tiles_across + x / SIDE];
        &mut tile.get_or_insert_with(|| new_tile(&mut self.allocated))[y % SIDE * SIDE + x % SIDE]
    }
}

#[cold]
#[inline(never)]
fn new_tile(allocated: &mut usize) -> Box<Tile> {
    *allocated += 1;
    Box::new([Label::default(); _])
}
