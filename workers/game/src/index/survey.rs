//! Looks across the map from a cell, for the corners or the goal that it leads to directly.

use super::{budget::bytes, corners::Corners, routes::heading};
use crate::{
    geometry::{Cell, Direction, Directions},
    map::{Lane, Walls},
};

const WORK_PER_SCAN: usize = 8;
const STEPS_PER_COUNT: usize = 8;

/// The memory for surveys.
#[derive(Default)]
pub(super) struct Survey {
    /// The first `len` are the cells at which scans have stopped. Whether one stops, and at what,
    /// is too hard to predict for a branch, so each cell is written and only `len` says if it stays.
    stops: Vec<Cell>,
    len: usize,
}

impl Survey {
    /// The corners to which every way of the least conceivable length is free of walls and of other
    /// corners. `count` is told of the work.
    pub(super) fn direct_corners<E>(
        &mut self,
        corners: &Corners,
        walls: &Walls,
        from: Cell,
        mut count: impl FnMut(usize) -> Result<(), E>,
    ) -> Result<&[Cell], E> {
        self.len = 0;
        let mut clear = [0; 4];
        for (way, stop) in Directions::STRAIGHT.zip(self.room(4)) {
            let reach = corners.obstacles().lane(from, way).clearance(i16::MAX);
            (clear[way.index() / 2], *stop) = (reach, from.moved(way, reach + 1));
            count(scan_work(reach))?;
        }
        self.len = 4;
        let moves = walls.open_neighbours(from).without_corner_cuts();
        for diagonal in moves.and(Directions::DIAGONAL) {
            // With its direction known, the compiler makes a much shorter loop of each.
            let quadrant = [
                Self::quadrant::<1, E>,
                Self::quadrant::<3, E>,
                Self::quadrant::<5, E>,
                Self::quadrant::<7, E>,
            ];
            let reaches = sides(diagonal).map(|way| clear[way.index() / 2]);
            quadrant[diagonal.index() / 2](
                self,
                corners.obstacles(),
                walls,
                from,
                reaches,
                &mut count,
            )?;
        }

        let mut found = 0;
        for at in 0..self.len {
            let stop = self.stops[at];
            self.stops[found] = stop;
            found += usize::from(walls.is_open(stop));
        }
        Ok(&self.stops[..found])
    }

    pub(super) fn size(&self) -> usize {
        bytes(&self.stops)
    }

    /// Walks a diagonal, and scans along its two straight parts from each cell. What stops one scan
    /// hides all that lies farther along from the later ones, so their `reaches` only shrink.
    fn quadrant<const DIAGONAL: usize, E>(
        &mut self,
        obstacles: &Walls,
        walls: &Walls,
        mut here: Cell,
        mut reaches: [i16; 2],
        count: &mut impl FnMut(usize) -> Result<(), E>,
    ) -> Result<(), E> {
        let diagonal = Direction::new(DIAGONAL);
        let ways = sides(diagonal);
        let mut lanes = [obstacles.lane(here, ways[0]), obstacles.lane(here, ways[1])];
        loop {
            count(STEPS_PER_COUNT * scan_work(reaches[0] + reaches[1]))?;
            let (stops, mut kept) = (self.room(2 * STEPS_PER_COUNT), 0);
            for _ in 0..STEPS_PER_COUNT {
                let is_open =
                    |side: usize| reaches[side] > 0 || walls.is_open(here.moved(ways[side], 1));
                let may_step = is_open(0) && is_open(1);
                here = here.moved(diagonal, 1);
                lanes[0].shift(diagonal);
                lanes[1].shift(diagonal);
                if !(may_step && lanes[0].is_open()) {
                    stops[kept] = here;
                    self.len += kept + usize::from(may_step);
                    return Ok(());
                }
                for side in 0..2 {
                    let reach = lanes[side].clearance(reaches[side]);
                    stops[kept] = here.moved(ways[side], reach + 1);
                    kept += usize::from(reach < reaches[side]);
                    reaches[side] = reach;
                }
            }
            self.len += kept;
        }
    }

    /// Places for so many more stops.
    #[inline]
    fn room(&mut self, more: usize) -> &mut [Cell] {
        if self.stops.len() < self.len + more {
            self.stops.resize(self.len + more, Cell::default());
        }
        &mut self.stops[self.len..][..more]
    }
}

/// Whether no wall is in the way that goes diagonally first and then straight.
pub(super) fn is_unobstructed(walls: &Walls, from: Cell, to: Cell) -> bool {
    let (across, down) = from.gaps(to);
    let (diagonal, steps, rest) = (heading(from, to), across.min(down), (across - down).abs());
    let bend = from.moved(diagonal, steps);
    let [left, right] = sides(diagonal);
    let mut cells =
        [left, right, diagonal].map(|way| walls.lane(from.moved(way, 1), Direction::EAST));
    walls.lane(bend, heading(bend, to)).clearance(rest) == rest
        && (0..steps).all(|_| {
            let may_step = cells.iter().all(Lane::is_open);
            cells.iter_mut().for_each(|cell| cell.shift(diagonal));
            may_step
        })
}

fn sides(diagonal: Direction) -> [Direction; 2] {
    [diagonal.turned(-1), diagonal.turned(1)]
}

fn scan_work(reach: i16) -> usize {
    WORK_PER_SCAN + reach as usize / 16
}
