use actorpool_worker::{Error, Job, Worker};

use super::segment::sees;
use crate::{Map, Sight, SightQuery};

/// Tells whether two cells of a [`Map`] see each other.
pub struct LineOfSight;

impl Worker for LineOfSight {
    type Input = SightQuery;
    type Output = Sight;
    type Context = Map;
    type Scratch = ();

    #[inline(always)]
    fn run(&self, query: SightQuery, map: &Map, _: &mut (), _: &Job) -> Result<Sight, Error> {
        let (from, to) = (map.locate("from", query.from)?, map.locate("to", query.to)?);
        Ok(Sight { visible: Some(sees(map.opacity(), from, to)) })
    }
}
