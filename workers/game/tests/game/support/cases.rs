//! Random maps with random agents, and Dijkstra's algorithm on them.

use std::collections::BTreeMap;

use actorpool_game::{Grid, Map, PathQuery, Point};
use fastrand::Rng;
use pathfinding::prelude::dijkstra_all;

use super::{
    maps, prepared,
    reference::{self, Place},
};

pub(crate) struct Case {
    pub(crate) grid: Grid,
    pub(crate) map: Map,
    pub(crate) agent_size: u32,
    pub(crate) moves: u32,
    /// Open where the agent fits.
    pub(crate) eroded: Grid,
}

impl Case {
    pub(crate) fn random(rng: &mut Rng) -> Self {
        let agent_size = rng.choice([1, 1, 1, 2, 2, 3, 5, 32]).unwrap();
        let walls = rng.f64().powi(2) * 0.45 / f64::from(agent_size * agent_size);
        let grid = match rng.u8(..6) {
            0 => maps::caves(70, rng.u32(8..30), rng),
            1 => maps::maze(66, agent_size + rng.u32(..3), rng),
            _ => maps::random(rng.u32(1..140), rng.u32(1..50), walls, rng),
        };
        let mut grid = if rng.u8(..3) == 0 { maps::with_hills(&grid, 9, rng) } else { grid };
        match rng.u8(..5) {
            0 => grid.cells.iter_mut().for_each(|cost| *cost *= rng.u8(1..=25)),
            1 => grid.cells.iter_mut().for_each(|cost| *cost *= 7),
            _ => {}
        }
        grid.skip_path_index = rng.bool();
        let (map, eroded) = (prepared(&grid), reference::eroded(&grid, agent_size));
        Self { grid, map, agent_size, moves: rng.choice([4, 8, 8]).unwrap(), eroded }
    }

    pub(crate) fn query(&self, start: Point, goal: Point) -> PathQuery {
        let Self { agent_size, moves, .. } = *self;
        PathQuery {
            start: Some(start),
            goal: Some(goal),
            agent_size,
            moves,
            ..PathQuery::default()
        }
    }

    /// The length of a cheapest path from any of `ends` to each cell, or else the other way.
    pub(crate) fn lengths(&self, ends: &[Point], outward: bool) -> BTreeMap<Place, f64> {
        const ROOT: Place = (-9, -9);
        let steps = |&at: &Place| -> Vec<_> {
            if at == ROOT {
                let ends = ends.iter().map(|&end| (reference::place(end), 0));
                return ends.filter(|&(end, _)| reference::cost(&self.eroded, end) > 0).collect();
            }
            let is_allowed =
                |&((x, y), _): &(Place, u64)| self.moves == 8 || x == at.0 || y == at.1;
            if outward {
                reference::successors(&self.eroded, at).filter(is_allowed).collect()
            } else {
                reference::predecessors(&self.eroded, at).filter(is_allowed).collect()
            }
        };
        let length = |cost| cost as f64 / reference::STRAIGHT as f64;
        dijkstra_all(&ROOT, steps).into_iter().map(|(at, (_, cost))| (at, length(cost))).collect()
    }
}

#[track_caller]
pub(crate) fn assert_close(found: f64, expected: f64, tolerance: f64) {
    assert!((found - expected).abs() <= tolerance * expected, "{found} instead of {expected}");
}
