use actorpool_worker::{Error, Job, Scratch};

use super::{frontier::Frontier, jump, smooth};
use crate::{
    Map, Path, PathQuery, Point,
    geometry::{Cell, length},
    index::Lookup,
    map::{Agent, Costs, Ground, PathIndex},
    pace::Pace,
    sweep::{Landmarks, Sweep},
    trail::Trail,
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
    trail: Trail,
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
            let length = self.join(ground, [start, end], job)?;
            let waypoints = self.trail.waypoints(&mut self.pace, job)?;
            let mut path = Path { reached: Some(end == goal), length, waypoints };
            if query.smooth {
                smooth::straighten(&mut path, ground, &mut self.pace, job)?;
            }
            Ok(path)
        });
        if self.size() > Pace::KEPT {
            (self.lookup, self.frontier, self.sweep, self.trail) = Default::default();
        }
        path
    }

    /// The length of a shortest path between two cells that are joined, whatever its cells cost.
    pub(crate) fn distance(
        &mut self,
        map: &Map,
        ends: [Point; 2],
        job: &Job,
    ) -> Result<f64, Error> {
        map.with_ground(Agent::DEFAULT, job, |ground| {
            let length = match map.costs {
                Costs::Uniform(_) => self.join(ground, ends.map(Cell::new), job)?,
                Costs::Weighted { .. } => self.jump(ground, ends.map(Cell::new), job)?,
            };
            Ok(length / ground.least as f64)
        })
    }

    /// Lays the trail between two cells that are joined, by the fastest method. Returns its length.
    fn join(&mut self, ground: &Ground, ends: [Cell; 2], job: &Job) -> Result<f64, Error> {
        match (&ground.map.path_index, &ground.map.costs) {
            (PathIndex::Corners(index), _) if ground.agent == Agent::DEFAULT => {
                let Self { lookup, trail, pace, .. } = self;
                let cost = lookup.find(index, ground.walls, ends, trail, pace, job)?;
                Ok(length(cost) * ground.least as f64)
            }
            (PathIndex::Landmarks(landmarks), _) => self.step(ground, ends, Some(landmarks), job),
            (_, Costs::Uniform(_)) if ground.has_diagonals() => self.jump(ground, ends, job),
            _ => self.step(ground, ends, None, job),
        }
    }

    fn jump(&mut self, ground: &Ground, [start, goal]: [Cell; 2], job: &Job) -> Result<f64, Error> {
        let Self { lookup, frontier, sweep, trail, pace } = self;
        let Ground { map, walls, .. } = *ground;
        frontier.begin(map, start, goal, jump::dearest(map));
        let work = Pace::NODE + map.width() + map.height();
        while let Some(node) = frontier.pop() {
            jump::expand(walls, frontier, node);
            pace.count(work, || lookup.size() + frontier.size() + sweep.size(), job)?;
        }
        trail.trace([goal, start], |cell| frontier.parent(cell), pace, job)?;
        trail.reverse();
        Ok(length(frontier.goal_cost()) * ground.least as f64)
    }

    fn step(
        &mut self,
        ground: &Ground,
        ends: [Cell; 2],
        landmarks: Option<&Landmarks>,
        job: &Job,
    ) -> Result<f64, Error> {
        let Self { sweep, trail, pace, .. } = self;
        let cost = sweep.join(ground, ends, landmarks, pace, job)?;
        trail.trace(ends, |cell| sweep.next(ground, cell), pace, job)?;
        Ok(length(cost))
    }

    fn size(&self) -> usize {
        self.lookup.size() + self.frontier.size() + self.sweep.size() + self.trail.size()
    }
}

impl Scratch for Search {
    // Each search clears its memory for itself, so only the job's accounts remain.
    fn reset(&mut self) {
        self.pace = Pace::holding(self.size());
    }
}
