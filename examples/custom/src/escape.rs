//! A worker on the built-in map and its search. A Grid shared for FindPath serves it too.

use actorpool::{
    Error, Job, Worker,
    game::{Map, Search},
};

use crate::dungeon::v1::{Escape, Exit};

const MAX_EXITS: usize = 1000;

pub struct NearestExit;

impl Worker for NearestExit {
    type Input = Escape;
    type Output = Exit;
    type Context = Map;
    type Scratch = Search;

    fn run(
        &self,
        escape: Escape,
        map: &Map,
        search: &mut Search,
        job: &Job,
    ) -> Result<Exit, Error> {
        if escape.exits.len() > MAX_EXITS {
            return Err(Error::bad_input(format!("exits has more than {MAX_EXITS} points")));
        }
        let start = map.locate("start", escape.start)?;
        let mut best = Exit::default();
        for (index, exit) in (0..).zip(escape.exits) {
            job.checkpoint()?;
            let exit = map.locate(format_args!("exits[{index}]"), Some(exit))?;
            let path = search.find_path(map, start, exit, job)?;
            if path.reached() && (best.index.is_none() || path.length < best.length) {
                best = Exit { index: Some(index), length: path.length };
            }
        }
        Ok(best)
    }
}
