//! Cheapest paths: one A* loop, fed by jumps on uniform maps and by single steps on weighted ones.

mod frontier;
mod jump;
mod labels;
mod queue;
mod search;
mod step;
mod waypoints;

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
        let (start, goal) = (map.locate("start", query.start)?, map.locate("goal", query.goal)?);
        search.find_path(map, start, goal, job)
    }
}
