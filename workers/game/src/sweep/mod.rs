//! A search that steps from cell to cell, for the work that jumps cannot do: flow fields, and
//! paths with weights or with four moves.
//!
//! It spreads from where paths end. A step costs what the cell it enters does, so all the ways into
//! a cell then share one weight, and its neighbours can be compared without looking up theirs.

mod aim;
mod buckets;
mod front;
mod landmarks;
mod tile;
mod tiles;
mod tolls;

use actorpool_worker::{Error, Job};

use self::{
    aim::{Aim, Inward, Outward, Start},
    buckets::Buckets,
    front::{BATCH, Front},
    tile::SOURCE,
    tiles::{Spot, Tiles},
};
pub(crate) use self::{landmarks::Landmarks, tile::Strip};
use crate::{
    geometry::{Cell, Cost, Direction, UNREACHED},
    map::Ground,
    pace::Pace,
};

/// The memory of a sweep, and the result of the last one.
///
/// The queue is only nearly in order. Costs are exact all the same, because a cell is expanded
/// again whenever its cost falls.
#[derive(Default)]
pub(crate) struct Sweep {
    tiles: Tiles,
    queue: Buckets,
}

/// Which way paths run, and how much they may cost.
#[derive(Clone, Copy)]
pub(crate) struct Reach {
    pub(crate) outward: bool,
    pub(crate) limit: Cost,
}

impl Sweep {
    /// Finds the cost of every cell within reach of an open cell among `sources`.
    pub(crate) fn flood(
        &mut self,
        ground: &Ground,
        sources: &[Cell],
        Reach { outward, limit }: Reach,
        pace: &mut Pace,
        job: &Job,
    ) -> Result<(), Error> {
        if outward {
            self.run(ground, sources, Outward, limit, pace, job)
        } else {
            self.run(ground, sources, Inward, limit, pace, job)
        }
    }

    /// Finds the cost of a cheapest path between two cells that are joined.
    pub(crate) fn join(
        &mut self,
        ground: &Ground,
        ends @ [start, goal]: [Cell; 2],
        landmarks: Option<&Landmarks>,
        pace: &mut Pace,
        job: &Job,
    ) -> Result<Cost, Error> {
        if let Some(landmarks) = landmarks {
            let aim = Start::new(ground, ends, landmarks.bound_from(ground.map, start));
            self.run(ground, &[goal], aim, UNREACHED, pace, job)?;
        } else {
            self.run(ground, &[goal], Start::new(ground, ends, |_| 0), UNREACHED, pace, job)?;
        }
        let start = self.tiles.spot(ground, start);
        Ok(self.tiles[start].cost(start.slot()))
    }

    /// The cell after a reached one, on the way to its source.
    pub(crate) fn next(&mut self, ground: &Ground, cell: Cell) -> Cell {
        let spot = self.tiles.spot(ground, cell);
        cell.moved(Direction::new(self.tiles[spot].lead(spot.slot()).into()), 1)
    }

    /// Visits pieces of rows that hold every reached cell, in the order of the map's cells.
    pub(crate) fn read(
        &mut self,
        pace: &mut Pace,
        job: &Job,
        mut visit: impl FnMut(&Strip),
    ) -> Result<(), Error> {
        self.tiles.try_for_each_strip(|strip| {
            visit(&strip);
            pace.spend(Pace::NODE / 2, job)
        })
    }

    /// How many cells the strips hold.
    pub(crate) fn area(&self) -> usize {
        self.tiles.area()
    }

    pub(crate) fn size(&self) -> usize {
        self.tiles.size() + self.queue.size()
    }

    fn run<A: Aim>(
        &mut self,
        ground: &Ground,
        sources: &[Cell],
        aim: A,
        limit: Cost,
        pace: &mut Pace,
        job: &Job,
    ) -> Result<(), Error> {
        let Self { tiles, queue } = self;
        tiles.clear(ground.map);
        let first = |_| aim.remainder(sources[0], ground.cost(sources[0]));
        queue.clear(aim.target().map_or(0, first));
        let target = aim.target().map_or(Spot::NOWHERE, |cell| tiles.spot(ground, cell));
        let mut front = Front { ground: *ground, aim, target, limit, queue };

        for &source in sources {
            let area = tiles.area();
            if ground.walls.is_open(source) {
                let spot = tiles.spot(ground, source);
                front.offer(&mut tiles[spot], spot, 0, SOURCE);
            }
            // Scattered sources each load a tile, which is far more work than a node.
            let work = Pace::NODE + 4 * (tiles.area() - area) as u32;
            pace.count(work, || tiles.size() + front.queue.size(), job)?;
        }
        while front.spread(tiles) {
            pace.count(BATCH * Pace::NODE / 2, || tiles.size() + front.queue.size(), job)?;
        }
        Ok(())
    }
}
