//! Movement among walls, by brute force in floating point.

use actorpool_game::{Map, Point};
use fastrand::Rng;

pub(crate) type Place = [f64; 2];

pub(crate) fn distance(a: Place, b: Place) -> f64 {
    (a[0] - b[0]).hypot(a[1] - b[1])
}

pub(crate) struct Floor {
    walls: Vec<Place>,
    /// Just inside each corner of each open cell.
    pub(crate) corners: Vec<Place>,
}

impl Floor {
    pub(crate) fn of(map: &Map) -> Self {
        const INSETS: [f64; 2] = [1e-7, 1.0 - 1e-7];
        let (mut walls, mut corners) = (Vec::new(), Vec::new());
        for (x, y) in (0..map.width()).flat_map(|x| (0..map.height()).map(move |y| (x, y))) {
            let [left, top] = [x, y].map(f64::from);
            match map.cost(Point { x, y }) {
                Some(_) => {
                    corners.extend(INSETS.iter().flat_map(|i| INSETS.map(|j| [left + i, top + j])))
                }
                None => walls.push([left, top]),
            }
        }
        Self { walls, corners }
    }

    pub(crate) fn anywhere(&self, rng: &mut Rng) -> Place {
        let corner = self.corners[rng.usize(..self.corners.len())];
        if rng.bool() { corner } else { corner.map(|at| at.floor() + rng.f64()) }
    }

    /// Clips the segment to every wall, which is grown by a trifle to seal the corners.
    pub(crate) fn is_clear(&self, from: Place, to: Place) -> bool {
        self.walls.iter().all(|wall| {
            let (mut enter, mut leave) = (0.0f64, 1.0f64);
            for axis in 0..2 {
                let [a, b] = [wall[axis] - 1e-9, wall[axis] + 1.0 + 1e-9]
                    .map(|edge| (edge - from[axis]) / (to[axis] - from[axis]));
                (enter, leave) = (enter.max(a.min(b)), leave.min(a.max(b)));
            }
            enter > leave
        })
    }

    /// Dijkstra's algorithm over all the corners.
    pub(crate) fn shortest(&self, from: Place, to: Place) -> f64 {
        let mut unvisited: Vec<_> =
            self.corners.iter().chain([&to]).map(|&place| (f64::INFINITY, place)).collect();
        let (mut behind, mut here) = (0.0, from);
        while here != to && behind < f64::INFINITY {
            for (best, next) in &mut unvisited {
                let length = behind + distance(here, *next);
                if length < *best && self.is_clear(here, *next) {
                    *best = length;
                }
            }
            unvisited.sort_by(|a, b| b.0.total_cmp(&a.0));
            (behind, here) = unvisited.pop().unwrap();
        }
        behind
    }
}
