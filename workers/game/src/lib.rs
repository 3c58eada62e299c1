//! The built-in game workers of actorpool: paths, sight, cover, rays, terrain, loot and movement
//! checks. [`registry`] has them all, and the actor [`Referee`].
//!
//! A worker of your own can take [`Map`] as its context, which it then shares with the built-in
//! ones, and run any number of searches on a [`Search`].
//!
//! ```
//! use actorpool_game::{Grid, Map, Path, PathQuery, Search};
//! use actorpool_worker::{Context, Error, Job, Worker};
//!
//! /// Finds the cheaper of the way there and the way back.
//! struct EitherWay;
//!
//! impl Worker for EitherWay {
//!     type Input = PathQuery;
//!     type Output = Path;
//!     type Context = Map;
//!     type Scratch = Search;
//!
//!     fn run(
//!         &self,
//!         ends: PathQuery,
//!         map: &Map,
//!         search: &mut Search,
//!         job: &Job,
//!     ) -> Result<Path, Error> {
//!         let (start, goal) = (map.locate("start", ends.start)?, map.locate("goal", ends.goal)?);
//!         let there = search.find_path(map, start, goal, job)?;
//!         let back = search.find_path(map, goal, start, job)?;
//!         Ok(if there.length <= back.length { there } else { back })
//!     }
//! }
//!
//! let registry = actorpool_game::registry().worker("EitherWay", EitherWay);
//!
//! # use actorpool_game::Point;
//! let job = Job::unlimited();
//! let map = Map::prepare(Grid { rows: vec!["..9".into()], ..Grid::default() }, &job)?;
//! let [start, goal] = [0, 2].map(|x| Some(Point { x, y: 0 }));
//! let ends = PathQuery { start, goal, ..PathQuery::default() };
//! assert_eq!(EitherWay.run(ends, &map, &mut Search::default(), &job)?.length, 2.0);
//! # Ok::<(), Error>(())
//! ```

mod bits;
mod flow;
mod geometry;
mod index;
mod loot;
mod map;
mod moves;
mod pace;
mod path;
mod primes;
mod raycast;
mod referee;
mod refuse;
mod seed;
mod sight;
mod sweep;
mod terrain;
mod trail;

pub use actorpool_proto::game::v1::*;
use actorpool_worker::Registry;
pub use flow::{Flood, FlowField};
pub use loot::{RollLoot, Treasury};
pub use map::Map;
pub use moves::{CheckMoves, judge_moves};
pub use path::{FindPath, Search};
pub use primes::CountPrimes;
pub use raycast::{Mesh, Raycast};
pub use referee::Referee;
pub use sight::{Beams, FieldOfView, LineOfSight, ScoreCover};
pub use terrain::GenerateTerrain;

/// A registry of the built-in game workers and actors, to which more can be added.
pub fn registry() -> Registry {
    Registry::new()
        .worker("CheckMoves", CheckMoves)
        .worker("CountPrimes", CountPrimes)
        .worker("FieldOfView", FieldOfView)
        .worker("FindPath", FindPath)
        .worker("FlowField", FlowField)
        .worker("GenerateTerrain", GenerateTerrain)
        .worker("LineOfSight", LineOfSight)
        .worker("Raycast", Raycast)
        .worker("RollLoot", RollLoot)
        .worker("ScoreCover", ScoreCover)
        .actor::<Referee>("Referee")
}
