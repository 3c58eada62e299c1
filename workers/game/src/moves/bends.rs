//! The shortest way between two spots at any angle. It bends only at the corners of walls, so it
//! is found by A* over those that are in reach.

use actorpool_worker::Error;

use super::{
    detour::Way,
    ground::Ground,
    spot::{CELL, SKIN, Spot},
};
use crate::{Point, pace::Pacer};

/// The longest way that is measured exactly, in cells.
const MAX_WAY: f64 = 64.0;
/// The most corners that one search compares, and cells that it crosses, in all.
const MAX_WORK: usize = 100_000;
/// More than a way gains from moving its ends out of walls and its bends off them.
const MARGIN: f64 = 8.0 * SKIN;

/// Memory for searches.
#[derive(Default)]
pub(super) struct Bends {
    unvisited: Vec<Bend>,
}

/// A spot just off the corner of a wall, or an end of the way.
#[derive(Clone, Copy)]
struct Bend {
    spot: Spot,
    /// The sign of x times y on the diagonal from the corner into its wall, or 0 for an end.
    diagonal: i64,
    /// The length of the best way here so far.
    behind: f64,
    /// The straight distance to the goal.
    ahead: f64,
}

impl Bend {
    fn estimate(&self) -> f64 {
        self.behind + self.ahead
    }

    /// Whether the line to `other` passes by the wall, as both legs of a taut bend do.
    fn is_tangent_to(&self, other: &Self) -> bool {
        (other.spot.x - self.spot.x) * (other.spot.y - self.spot.y) * self.diagonal <= 0
    }
}

impl Bends {
    /// A way that this measures is within [`MARGIN`] of the shortest.
    pub(super) fn measure(
        &mut self,
        ground: &Ground,
        from: Spot,
        to: Spot,
        limit: f64,
        pace: &mut Pacer,
    ) -> Result<Way, Error> {
        let out_of_reach = if limit > MAX_WAY { Way::Beyond(MAX_WAY) } else { Way::TooLong };
        let limit = limit.min(MAX_WAY) + MARGIN;
        let mut here = Bend { spot: from, diagonal: 0, behind: 0.0, ahead: from.distance(to) };
        if here.ahead > limit {
            return Ok(out_of_reach);
        }
        self.gather(ground, from, to, limit, pace)?;
        let mut work = 0;
        while here.ahead > 0.0 {
            if work > MAX_WORK {
                return Ok(Way::Beyond(here.estimate() - MARGIN));
            }
            work += self.unvisited.len();
            pace.spend(4 * self.unvisited.len())?;
            let (mut best, mut least) = (None, limit);
            for (index, next) in self.unvisited.iter_mut().enumerate() {
                if here.is_tangent_to(next) && next.is_tangent_to(&here) {
                    let leg = here.spot.distance(next.spot);
                    let behind = here.behind + leg;
                    if behind < next.behind && behind + next.ahead <= limit {
                        work += leg as usize;
                        if here.spot.reaches(next.spot, ground, pace)? {
                            next.behind = behind;
                        }
                    }
                }
                if next.estimate() <= least {
                    (best, least) = (Some(index), next.estimate());
                }
            }
            let Some(best) = best else { return Ok(out_of_reach) };
            here = self.unvisited.swap_remove(best);
        }
        Ok(Way::Measured(here.behind - MARGIN))
    }

    /// Lists the goal, and the corners that a way no longer than `limit` could pass.
    fn gather(
        &mut self,
        ground: &Ground,
        from: Spot,
        to: Spot,
        limit: f64,
        pace: &mut Pacer,
    ) -> Result<(), Error> {
        let bend = |spot: Spot, diagonal| Bend {
            spot,
            diagonal,
            behind: f64::INFINITY,
            ahead: spot.distance(to),
        };
        self.unvisited.clear();
        self.unvisited.push(bend(to, 0));

        let grid_lines = |a: i64, b: i64, side: u32| {
            let middle = (a + b) as f64 / (2 * CELL) as f64;
            ((middle - limit / 2.0) as u32).max(1)..((middle + limit / 2.0) as u32 + 2).min(side)
        };
        let columns = grid_lines(from.x, to.x, ground.map.width());
        for y in grid_lines(from.y, to.y, ground.map.height()) {
            pace.spend(15 * columns.len())?;
            for (spot, diagonal) in columns.clone().filter_map(|x| corner(ground, x, y)) {
                if from.distance(spot) + spot.distance(to) <= limit {
                    self.unvisited.push(bend(spot, diagonal));
                }
            }
        }
        Ok(())
    }
}

/// If just one wall meets the top left corner of a cell, the spot opposite it and its diagonal.
fn corner(ground: &Ground, x: u32, y: u32) -> Option<(Spot, i64)> {
    let mut walls = [(-1, -1), (1, -1), (-1, 1), (1, 1)].into_iter().filter(|&(across, down)| {
        !ground.is_open(Point { x: x - u32::from(across < 0), y: y - u32::from(down < 0) })
    });
    let (across, down) = walls.next().filter(|_| walls.next().is_none())?;
    Some((Spot { x: i64::from(x) * CELL - across, y: i64::from(y) * CELL - down }, across * down))
}
