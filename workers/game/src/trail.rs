//! A path as it is put together.

use actorpool_worker::{Error, Job};

use crate::{Point, geometry::Cell, pace::Pace};

const CELLS_PER_COUNT: usize = 4096;

/// The start of a path, each turn and its end.
#[derive(Default)]
pub(crate) struct Trail {
    cells: Vec<Cell>,
}

impl Trail {
    pub(crate) fn begin(&mut self, start: Cell) {
        self.cells.clear();
        self.cells.push(start);
    }

    /// Becomes the path along a chain of parents from `first` to `last`. The way from a parent to
    /// its successor goes diagonally first.
    pub(crate) fn trace(
        &mut self,
        [first, last]: [Cell; 2],
        mut parent_of: impl FnMut(Cell) -> Cell,
        pace: &mut Pace,
        job: &Job,
    ) -> Result<(), Error> {
        self.begin(first);
        while self.end() != last {
            pace.spend(Pace::NODE / 4, job)?;
            let parent = parent_of(self.end());
            self.go_by(parent.bend_towards(self.end()), parent);
        }
        Ok(())
    }

    /// Goes diagonally first, and then straight.
    pub(crate) fn go_to(&mut self, to: Cell) {
        self.go_by(self.end().bend_towards(to), to);
    }

    /// Goes straight to `first`, and on through cells that are known to be the turns after it.
    #[inline]
    pub(crate) fn go_through<'a>(
        &mut self,
        first: Cell,
        turns: impl Iterator<Item = &'a Cell>,
        to: Cell,
    ) {
        self.go_straight_to(first);
        self.cells.extend(turns);
        self.cells.push(to);
    }

    pub(crate) fn reverse(&mut self) {
        self.cells.reverse();
    }

    pub(crate) fn cells(&self) -> &[Cell] {
        &self.cells
    }

    /// The cells as callers see them. Only a long path has its memory reserved.
    pub(crate) fn waypoints(&self, pace: &mut Pace, job: &Job) -> Result<Vec<Point>, Error> {
        if self.cells.len() > CELLS_PER_COUNT {
            job.reserve(self.size() + self.cells.len() * size_of::<Point>())?;
        }
        let mut points = Vec::with_capacity(self.cells.len());
        for cells in self.cells.chunks(CELLS_PER_COUNT) {
            pace.spend(4 * cells.len() as u32, job)?;
            points.extend(cells.iter().map(|cell| cell.point()));
        }
        Ok(points)
    }

    pub(crate) fn size(&self) -> usize {
        self.cells.capacity() * size_of::<Cell>()
    }

    fn end(&self) -> Cell {
        self.cells[self.cells.len() - 1]
    }

    #[inline]
    fn go_by(&mut self, bend: Cell, to: Cell) {
        if bend != self.end() {
            self.go_straight_to(bend);
        }
        if bend != to {
            self.go_straight_to(to);
        }
    }

    #[inline]
    fn go_straight_to(&mut self, to: Cell) {
        match &mut self.cells[..] {
            [.., before, end] if before.signs_towards(*end) == end.signs_towards(to) => *end = to,
            _ => self.cells.push(to),
        }
    }
}
