//! What it costs to get out of dear ground round the start of a path.
//!
//! A path enters a cell of each square ring round its start, and pays at least what the cheapest
//! cell of that ring costs. Knowing this spares a search many detours that could not avoid it.

use crate::{
    geometry::{Cell, Cost, STRAIGHT},
    map::Ground,
};

const RINGS: usize = 32;

/// For each ring, what crossing those inside it costs beyond steps on the cheapest ground.
pub(super) struct Tolls([Cost; RINGS]);

impl Tolls {
    /// Looks no farther than the goal, or than the first ring that has a cell of the least cost.
    pub(super) fn new(ground: &Ground, [start, goal]: [Cell; 2]) -> Self {
        let (across, down) = start.gaps(goal);
        let mut surcharges = (1..across.max(down))
            .map(|radius| ground.least_on_ring(start, radius) - ground.least)
            .take_while(|&surcharge| surcharge > 0)
            .fuse();
        let mut tolls = [0; RINGS];
        for ring in 2..RINGS {
            tolls[ring] = tolls[ring - 1] + surcharges.next().unwrap_or(0) * STRAIGHT;
        }
        Self(tolls)
    }

    #[inline(always)]
    pub(super) fn inside(&self, ring: usize) -> Cost {
        self.0[ring.min(RINGS - 1)]
    }
}
