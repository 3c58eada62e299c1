//! The built-in game workers of actorpool: [`FindPath`] and [`CountPrimes`].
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
mod map;
mod pace;
mod path;
mod primes;
mod refuse;
mod sweep;

pub use actorpool_proto::game::v1::{
    CellRun, Flow, FlowQuery, Grid, GridEdit, GridEdits, Path, PathQuery, Point, PrimeCount,
    PrimeQuery,
};
use actorpool_worker::Registry;
pub use flow::{Flood, FlowField};
pub use map::Map;
pub use path::{FindPath, Search};
pub use primes::CountPrimes;

/// A registry of the built-in game workers, to which more can be added.
pub fn registry() -> Registry {
    Registry::new()
        .worker("CountPrimes", CountPrimes)
        .worker("FindPath", FindPath)
        .worker("FlowField", FlowField)
}
