use actorpool_worker::{Error, Job, Scratch};

use super::{frontier::Frontier, jump, smooth, waypoints};
use crate::{
    Map, Path, PathQuery, Point,
    geometry::{Cell, length},
    index::Lookup,
    map::{Agent, Costs, Ground, PathIndex},
    pace::Pace,
    sweep::{Landmarks, Sweep},
};

/// The memory for path searches. It serves any number of them, on any maps, and no search affects
/// the result of a later one, even if it was stopped.
///
/// It grows with the area searched, and keeps at most 18 MiB between searches.
#[derive(Default)]
pub struct Search {
    lookup: Lookup,
    frontier: Frontier,
    sweep: Sweep,
    pace: Pace,
}

impl Search {
    /// Finds a cheapest path for an agent of one cell with eight moves.
    ///
    /// # Errors
    /// If a point is off the map, or the job is stopped or out of memory.
    pub fn find_path(
        &mut self,
        map: &Map,
        start: Point,
        goal: Point,
        job: &Job,
    ) -> Result<Path, Error> {
        self.answer(
            map,
            PathQuery { start: Some(start), goal: Some(goal), ..PathQuery::default() },
            job,
        )
    }

    /// Answers any query as [`FindPath`](crate::FindPath) does, with checkpoints.
    ///
    /// # Errors
    /// If the query is refused, or the job is stopped or out of memory.
    pub fn answer(&mut self, map: &Map, query: PathQuery, job: &Job) -> Result<Path, Error> {
        self.pace.spend(Pace::NODE, job)?;
        let start = Cell::new(map.locate("start", query.start)?);
        let goal = Cell::new(map.locate("goal", query.goal)?);
        let path = map.with_ground(Agent::new(query.agent_size, query.moves)?, job, |ground| {
            let end = match ground.region(start) {
                region @ Some(_) if region == ground.region(goal) => goal,
                Some(_) if query.nearest_approach => ground.nearest(start, goal, job)?,
                _ => return Ok(Path { reached: Some(false), ..Path::default() }),
            };
            let mut path =
                Path { reached: Some(end == goal), ..self.join(ground, start, end, job)? };
            if query.smooth {
                smooth::straighten(&mut path, ground, &mut self.pace, job)?;
            }
            Ok(path)
        });
        if self.size() > Pace::KEPT {
            (self.lookup, self.frontier, self.sweep) = Default::default();
        }
        path
    }

    /// Picks the fastest way to find a path between two cells that are joined.
    fn join(&mut self, ground: &Ground, start: Cell, goal: Cell, job: &Job) -> Result<Path, Error> {
        match (&ground.map.path_index, &ground.map.costs) {
            (PathIndex::Corners(index), _) if ground.agent == Agent::DEFAULT => {
                let (cost, waypoints) =
                    self.lookup.find(index, ground.walls, [start, goal], &mut self.pace, job)?;
                let length = length(cost) * ground.least as f64;
                Ok(Path { reached: Some(true), length, waypoints })
            }
            (PathIndex::Landmarks(landmarks), _) => {
                self.step(ground, [start, goal], Some(landmarks), job)
            }
            (_, Costs::Uniform(_)) if ground.has_diagonals() => {
                self.jump(ground, [start, goal], job)
            }
            _ => self.step(ground, [start, goal], None, job),
        }
    }

    fn jump(
        &mut self,
        ground: &Ground,
        [start, goal]: [Cell; 2],
        job: &Job,
    ) -> Result<Path, Error> {
        let Self { lookup, frontier, sweep, pace } = self;
        let Ground { map, walls, .. } = *ground;
        frontier.begin(map, start, goal, jump::dearest(map));
        let work = Pace::NODE + map.width() + map.height();
        while let Some(node) = frontier.pop() {
            jump::expand(walls, frontier, node);
            pace.count(work, || lookup.size() + frontier.size() + sweep.size(), job)?;
        }
        let mut waypoints = waypoints::trace(goal, start, |cell| frontier.parent(cell), job)?;
        waypoints.reverse();
        let length = length(frontier.goal_cost()) * ground.least as f64;
        Ok(Path { reached: Some(true), length, waypoints })
    }

    fn step(
        &mut self,
        ground: &Ground,
        [start, goal]: [Cell; 2],
        landmarks: Option<&Landmarks>,
        job: &Job,
    ) -> Result<Path, Error> {
        let cost = self.sweep.join(ground, [start, goal], landmarks, &mut self.pace, job)?;
        let waypoints = waypoints::trace(start, goal, |cell| self.sweep.next(ground, cell), job)?;
        Ok(Path { reached: Some(true), length: length(cost), waypoints })
    }

    fn size(&self) -> usize {
        self.lookup.size() + self.frontier.size() + self.sweep.size()
    }
}

impl Scratch for Search {
    // Each search clears its memory for itself, so only the job's accounts remain.
    fn reset(&mut self) {
        self.pace = Pace::holding(self.size());
    }
}
