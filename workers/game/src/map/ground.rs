//! A map as one kind of agent sees it.

use actorpool_worker::{Error, Job};

use super::{Costs, Map, Walls, clearance::Clearance, regions::Regions};
use crate::{
    geometry::{Cell, Cost, Directions},
    refuse::{refuse, within},
};

/// The size and the moves of what walks.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Agent {
    size: usize,
    pub(crate) moves: Directions,
}

impl Agent {
    /// One cell, with eight moves.
    pub(crate) const DEFAULT: Self = Self { size: 1, moves: Directions::ALL };

    /// Checks the `agent_size` and `moves` of a worker's input.
    pub(crate) fn new(size: u32, moves: u32) -> Result<Self, Error> {
        let size = within("agent_size", size.max(1), 1..=Map::MAX_AGENT_SIZE)? as usize;
        let moves = match moves {
            0 | 8 => Directions::ALL,
            4 => Directions::STRAIGHT,
            _ => refuse!("moves is {moves}; it must be 4 or 8"),
        };
        Ok(Self { size, moves })
    }
}

/// Where an agent can stand and what it pays. A cell stands for the square below and right of it.
#[derive(Clone, Copy)]
pub(crate) struct Ground<'a> {
    pub(crate) map: &'a Map,
    pub(crate) agent: Agent,
    /// Open where the whole square is.
    pub(crate) walls: &'a Walls,
    /// The cost of the cheapest cell.
    pub(crate) least: Cost,
    regions: &'a Regions,
}

impl<'a> Ground<'a> {
    /// The map as [`Agent::DEFAULT`] sees it.
    pub(super) fn plain(map: &'a Map) -> Self {
        let (Costs::Uniform(least) | Costs::Weighted { least, .. }) = map.costs;
        let Map { walls, regions, .. } = map;
        Self { map, agent: Agent::DEFAULT, walls, least: least.into(), regions }
    }

    /// The cost to enter an open cell.
    pub(crate) fn cost(&self, cell: Cell) -> Cost {
        match &self.map.costs {
            Costs::Uniform(_) => self.least,
            Costs::Weighted { cells, .. } => cells[self.map.index(cell)].into(),
        }
    }

    /// Fills `costs` with those of the open cells from `first` on, as far as the row goes.
    pub(crate) fn copy_costs<const N: usize>(&self, first: Cell, costs: &mut [u8; N]) {
        match &self.map.costs {
            Costs::Uniform(cost) => costs.fill(*cost),
            Costs::Weighted { cells, .. } => {
                let rest = &cells[self.map.index(first)..];
                match rest.first_chunk() {
                    Some(chunk) => *costs = *chunk,
                    None => costs[..rest.len()].copy_from_slice(rest),
                }
            }
        }
    }

    /// The least cost on the edge of the square that reaches `radius` cells from `centre`. Some
    /// cell there must be open.
    pub(crate) fn least_on_ring(&self, centre: Cell, radius: i16) -> Cost {
        let Costs::Weighted { cells, .. } = &self.map.costs else { return self.least };
        let [width, height] = [self.map.width, self.map.height].map(|side| side as i16);
        let edges = |middle: i16, side: i16| {
            [middle - radius, middle + radius].into_iter().filter(move |at| (0..side).contains(at))
        };
        let span = |middle: i16, side: i16| (middle - radius).max(0)..side.min(middle + radius + 1);
        let rows =
            edges(centre.y, height).flat_map(|y| span(centre.x, width).map(move |x| Cell { x, y }));
        let columns =
            edges(centre.x, width).flat_map(|x| span(centre.y, height).map(move |y| Cell { x, y }));
        // Subtracting 1 wraps a wall round to the top, where it cannot be the minimum.
        let below = rows.chain(columns).map(|cell| cells[self.map.index(cell)].wrapping_sub(1));
        Cost::from(below.fold(u8::MAX, u8::min)) + 1
    }

    pub(crate) fn has_diagonals(&self) -> bool {
        self.agent.moves == Directions::ALL
    }

    /// A number that two cells share only if a path joins them, or `None` for a wall.
    pub(crate) fn region(&self, cell: Cell) -> Option<u32> {
        self.walls.is_open(cell).then(|| self.regions.of(self.walls.rows(), cell))
    }

    /// Of the cells joined to the open cell `from`, the nearest to `target` in a straight line,
    /// then the topmost, then the leftmost.
    pub(crate) fn nearest(&self, from: Cell, target: Cell, job: &Job) -> Result<Cell, Error> {
        self.regions.nearest(self.walls.rows(), from, target, job)
    }
}

impl Map {
    /// Runs `work` on the map as `agent` sees it.
    pub(crate) fn with_ground<T>(
        &self,
        agent: Agent,
        job: &Job,
        work: impl FnOnce(&Ground) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let ground = Ground { agent, ..Ground::plain(self) };
        if agent.size == 1 {
            return work(&ground);
        }
        let Clearance { walls, regions, .. } = &*self.clearances.get(self, agent.size, job)?;
        work(&Ground { walls, regions, ..ground })
    }
}
