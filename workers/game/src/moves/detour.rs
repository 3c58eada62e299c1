//! How long the way round walls is. Three measures are tried in turn, each coarser and longer in
//! reach than the last. None overestimates, so none flags an honest player.

use actorpool_worker::Error;

use super::{bends::Bends, ground::Ground, lattice::Lattice, spot::Spot};
use crate::{Search, pace::Pacer};

/// A line of length L, however it winds, meets at most 3 L / √2 + 7 cells, and those hold a path.
/// So the length of the shortest path gives a bound on any way.
const CELLS_PER_LENGTH: f64 = 2.125;
const SPARE_CELLS: f64 = 8.0;

/// What a search with limited work has learnt of the shortest way.
pub(super) enum Way {
    /// It has this length or more, and the search can tell no better.
    Measured(f64),
    /// It has this length or more, which is as far as the search came.
    Beyond(f64),
    /// It is longer than the limit, or there is none.
    TooLong,
}

/// Memory for searches.
#[derive(Default)]
pub(super) struct Detours {
    bends: Bends,
    lattice: Lattice,
    paths: Option<Box<Search>>,
}

impl Detours {
    /// A length of at most `limit` that every way from `from` to `to` has, or `None` if they are
    /// all longer.
    pub(super) fn shortest(
        &mut self,
        ground: &Ground,
        from: Spot,
        to: Spot,
        limit: f64,
        pace: &mut Pacer,
    ) -> Result<Option<f64>, Error> {
        let (start, goal) = (from.cell(), to.cell());
        // Several maps may have a way between them that none has alone, as through an airlock.
        if ground.earlier.is_empty() && ground.routes(start, goal).next().is_none() {
            return Ok(None);
        }
        let least = match self.bends.measure(ground, from, to, limit, pace)? {
            Way::Measured(length) => return Ok(Some(length)),
            Way::TooLong => return Ok(None),
            Way::Beyond(least) => least,
        };
        let length = match self.lattice.measure(ground, start, goal, limit, pace)? {
            Way::Measured(length) => length,
            Way::TooLong => return Ok(None),
            Way::Beyond(least) => {
                let mut path = f64::INFINITY;
                for (map, exit) in ground.routes(start, goal) {
                    let paths = self.paths.get_or_insert_default();
                    path = path.min(paths.distance(map, [exit, goal], pace.job())?);
                }
                least.max((path - SPARE_CELLS) / CELLS_PER_LENGTH)
            }
        };
        Ok(Some(length.max(least)).filter(|&length| length <= limit))
    }
}
