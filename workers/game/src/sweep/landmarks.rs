//! Lower bounds from landmarks (Goldberg and Harrelson, 2005). A path from A to B costs at least
//! as much as A is farther than B from any third cell.
//!
//! Larger agents and those with four moves have fewer paths at the same costs, so the bounds hold
//! for them too.

use actorpool_worker::{Error, Job};

use super::{Reach, Sweep};
use crate::{
    Map, bits,
    geometry::{Cell, Cost, UNREACHED},
    map::Ground,
    pace::Pace,
};

/// Where the landmarks go, in halves of the map's sides: at its corners and between them.
const PLACES: [(u32, u32); 8] = [(0, 0), (1, 0), (2, 0), (2, 1), (2, 2), (1, 2), (0, 2), (0, 1)];
/// A larger map would take more than 64 MiB and a second or so.
const MAX_CELLS: usize = 1 << 21;
/// Costs are stored in these units, about a thousandth of a step, and rounded down.
const UNIT: Cost = 1 << 19;

/// For each cell of the largest region, the cost of a path to each landmark.
pub(crate) struct Landmarks(Vec<Costs>);

#[derive(Clone, Copy)]
#[repr(align(32))]
struct Costs([i32; PLACES.len()]);

impl Landmarks {
    /// Gives `None` for a map that is too large or nearly all walls.
    pub(crate) fn build(ground: &Ground, job: &Job) -> Result<Option<Self>, Error> {
        let map = ground.map;
        let cells = map.width() as usize * map.height() as usize;
        let Some(inland) = in_largest_region(ground).filter(|_| cells <= MAX_CELLS) else {
            return Ok(None);
        };
        job.reserve(cells * size_of::<Costs>())?;
        let mut table = Vec::with_capacity(cells);
        while table.len() < cells {
            job.checkpoint()?;
            table.resize(cells.min(table.len() + 2048), Costs([0; _]));
        }

        let (mut sweep, mut pace) = (Sweep::default(), Pace::default());
        for (landmark, (across, down)) in PLACES.into_iter().enumerate() {
            let (x, y) = (across * (map.width() - 1) / 2, down * (map.height() - 1) / 2);
            let source = ground.nearest(inland, Cell { x: x as i16, y: y as i16 }, job)?;
            let reach = Reach { outward: false, limit: UNREACHED };
            sweep.flood(ground, &[source], reach, &mut pace, job)?;
            sweep.read(&mut pace, job, |strip| {
                let first = map.index(strip.first);
                for i in bits::runs(strip.reached).flatten() {
                    // Capping both ends of a difference can only make it smaller.
                    let cost = (strip.costs[i] / UNIT).try_into().unwrap_or(i32::MAX);
                    table[first + i].0[landmark] = cost;
                }
            })?;
        }
        Ok(Some(Self(table)))
    }

    /// A lower bound on the cost from `start` to any cell that is joined to it.
    pub(super) fn bound_from(&self, map: &Map, start: Cell) -> impl Fn(Cell) -> Cost {
        // Rounding may add almost one unit to a difference.
        let from = self.0[map.index(start)].0.map(|cost| cost - 1);
        move |cell| {
            let to = &self.0[map.index(cell)].0;
            from.iter().zip(to).fold(0, |bound, (from, to)| bound.max(from - to)) as Cost * UNIT
        }
    }

    pub(crate) fn size(&self) -> usize {
        size_of_val(&*self.0)
    }
}

/// A cell of the region that holds most of an even sample of the map.
fn in_largest_region(ground: &Ground) -> Option<Cell> {
    // An odd step does not fall in with walls that repeat every 2, 4 or 8 cells.
    let spaced = |side: u32| (0..side as i16).step_by((side as usize / 24) | 1);
    let mut sample: Vec<_> = spaced(ground.map.height())
        .flat_map(|y| spaced(ground.map.width()).map(move |x| Cell { x, y }))
        .filter_map(|cell| Some((ground.region(cell)?, cell)))
        .collect();
    sample.sort_by_key(|&(region, _)| region);
    Some(sample.chunk_by(|a, b| a.0 == b.0).max_by_key(|region| region.len())?[0].1)
}
