//! A search that steps from cell to cell, for the work that jumps cannot do: flow fields, and
//! paths with weights or with four moves.
//!
//! It spreads from where paths end. A step costs what the cell it enters does, so all the ways into
//! a cell then share one weight, and its neighbours can be compared without looking up theirs.

mod landmarks;
mod tiles;

use actorpool_worker::{Error, Job};

use self::tiles::{Lead, SOURCE, Tiles};
pub(crate) use self::{landmarks::Landmarks, tiles::Strip};
use crate::{
    geometry::{Cell, Cost, DIAGONAL, Direction, STRAIGHT, UNREACHED},
    map::Ground,
    pace::Pace,
    queue::Queue,
};

/// The memory of a sweep, and the result of the last one.
///
/// The queue is only nearly in order. Costs are exact all the same, because a cell is expanded
/// again whenever its cost falls.
#[derive(Default)]
pub(crate) struct Sweep {
    tiles: Tiles,
    queue: Queue,
}

/// Where a sweep spreads to.
trait Aim {
    /// Whether paths begin at the sources, instead of ending there.
    const OUTWARD: bool = false;

    /// The cell whose cost is all that matters, if there is one.
    fn target(&self) -> Option<Cell> {
        None
    }

    /// A lower bound on what a path through `cell` costs beyond that cell's own cost.
    fn remainder(&self, ground: &Ground, cell: Cell) -> Cost;
}

struct Inward;
struct Outward;

/// Back to the start of a path, with a lower bound on the cost from there to any cell.
struct Start<B>(Cell, B);

impl Aim for Inward {
    // With the way in counted, the first straight offer that a cell gets is also the best.
    #[inline(always)]
    fn remainder(&self, ground: &Ground, cell: Cell) -> Cost {
        ground.cost(cell) * STRAIGHT
    }
}

impl Aim for Outward {
    const OUTWARD: bool = true;

    fn remainder(&self, _: &Ground, _: Cell) -> Cost {
        0
    }
}

impl<B: Fn(Cell) -> Cost> Aim for Start<B> {
    fn target(&self) -> Option<Cell> {
        Some(self.0)
    }

    #[inline(always)]
    fn remainder(&self, ground: &Ground, cell: Cell) -> Cost {
        let surcharge = (ground.cost(cell) - ground.least) * STRAIGHT;
        (ground.distance(self.0, cell) + surcharge).max(self.1(cell))
    }
}

/// A step raises an estimate by its cost, and by at most as much again if it leads away.
const SPREAD: Cost = 2 * 256 * DIAGONAL;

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
        [start, goal]: [Cell; 2],
        landmarks: Option<&Landmarks>,
        pace: &mut Pace,
        job: &Job,
    ) -> Result<Cost, Error> {
        if let Some(landmarks) = landmarks {
            let aim = Start(start, landmarks.bound_from(ground.map, start));
            self.run(ground, &[goal], aim, UNREACHED, pace, job)?;
        } else {
            self.run(ground, &[goal], Start(start, |_| 0), UNREACHED, pace, job)?;
        }
        Ok(self.tiles.get(start).0)
    }

    /// The cell after a reached one, on the way to its source.
    pub(crate) fn next(&mut self, cell: Cell) -> Cell {
        cell.moved(Direction::new(self.tiles.get(cell).1.into()), 1)
    }

    /// Pieces of rows that hold every reached cell, in the order of the map's cells.
    pub(crate) fn strips(&mut self) -> impl Iterator<Item = Strip<'_>> {
        self.tiles.strips()
    }

    /// How many cells the strips hold.
    pub(crate) fn area(&self) -> usize {
        self.tiles.touched() * tiles::SIDE * tiles::SIDE
    }

    pub(crate) fn size(&self) -> usize {
        self.tiles.size() + self.queue.size()
    }

    fn run<A: Aim>(
        &mut self,
        ground: &Ground,
        sources: &[Cell],
        aim: A,
        mut limit: Cost,
        pace: &mut Pace,
        job: &Job,
    ) -> Result<(), Error> {
        let ground = &{ *ground };
        self.tiles.clear(ground.map.width(), ground.map.height());
        self.queue.clear(aim.target().map_or(0, |_| aim.remainder(ground, sources[0])), SPREAD);
        for &source in sources {
            let area = self.area();
            if ground.walls.is_open(source) {
                self.offer(ground, &aim, source, 0, SOURCE, &mut limit);
            }
            // Scattered sources each take a tile, which is far more work than a node.
            let work = Pace::NODE + 4 * (self.area() - area) as u32;
            pace.count(work, || self.size(), job)?;
        }

        while let Some(cell) = self.queue.pop(limit) {
            pace.count(Pace::NODE / 2, || self.size(), job)?;
            let weight = if A::OUTWARD { ground.least } else { ground.cost(cell) };
            let Some((cost, promising)) = self.tiles.expand(cell, weight) else { continue };
            for direction in ground.moves(cell).and(promising) {
                let next = cell.moved(direction, 1);
                let weight = if A::OUTWARD { ground.cost(next) } else { weight };
                let (cost, lead) = (cost + weight * direction.cost(), direction.turned(4).index());
                self.offer(ground, &aim, next, cost, lead as Lead, &mut limit);
            }
        }
        Ok(())
    }

    /// Queues a cell if this is the cheapest way to it so far. Reaching the target lowers the
    /// limit, so that only cheaper ways are followed from then on.
    #[inline(always)]
    fn offer(
        &mut self,
        ground: &Ground,
        aim: &impl Aim,
        cell: Cell,
        cost: Cost,
        lead: Lead,
        limit: &mut Cost,
    ) {
        if cost > *limit || !self.tiles.improve(cell, cost, lead) {
            return;
        }
        if Some(cell) == aim.target() {
            *limit = cost.saturating_sub(1);
            return;
        }
        let estimate = cost + aim.remainder(ground, cell);
        if estimate <= *limit {
            self.queue.push(estimate, cell);
        }
    }
}
