//! Cheapest paths: by jumps on uniform maps, and by a sweep where jumps do not apply.

mod frontier;
mod jump;
mod labels;
mod queue;
mod search;
mod smooth;

use actorpool_worker::{Error, Job, Worker};

pub use self::search::Search;
use crate::{Map, Path, PathQuery};

/// Finds a cheapest path between two cells of a [`Map`].
pub struct FindPath;

impl Worker for FindPath {
    type Input = PathQuery;
    type Output = Path;
    type Context = Map;
    type Scratch = Search;

    fn run(
        &self,
        query: PathQuery,
        map: &Map,
        search: &mut Search,
        job: &Job,
    ) -> Result<Path, Error> {
        search.answer(map, query, job)
    }
}
