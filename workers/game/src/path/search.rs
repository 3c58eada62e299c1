use actorpool_worker::{Error, Job, Scratch};

use super::{
    frontier::{Frontier, Node},
    jump, step, waypoints,
};
use crate::{
    Map, Path, Point,
    geometry::{Cell, STRAIGHT},
    map::Costs,
};

/// The memory for path searches. It serves any number of them, on any maps, and no search affects
/// the result of a later one, even if it was stopped.
///
/// It grows with the area searched, and keeps at most 18 MiB between searches.
#[derive(Default)]
pub struct Search {
    frontier: Frontier,
    /// Work since the last checkpoint. It carries over, so many short searches check in too.
    work: u32,
    /// How large the frontier may grow before this job has to reserve more.
    reserved: usize,
}

const WORK_PER_CHECKPOINT: u32 = 1 << 17;
/// The work of expanding a node, apart from its scans, which count one per cell of their length.
const WORK_PER_NODE: u32 = 256;
const RESERVE_AHEAD: usize = 1 << 20;

impl Search {
    /// Finds a cheapest path as [`FindPath`](crate::FindPath) does, with checkpoints.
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
        self.count(WORK_PER_NODE, job)?;
        if !map.connected(map.locate("start", Some(start))?, map.locate("goal", Some(goal))?) {
            return Ok(Path { reached: Some(false), ..Path::default() });
        }
        let path = self.join(map, Cell::new(start), Cell::new(goal), job);
        self.frontier.trim();
        path
    }

    fn join(&mut self, map: &Map, start: Cell, goal: Cell, job: &Job) -> Result<Path, Error> {
        let scale = match &map.costs {
            Costs::Uniform(cost) => {
                self.frontier.begin(map, start, goal, 1, jump::dearest(map));
                let work = WORK_PER_NODE + map.width() + map.height();
                self.run(work, job, |frontier, node| jump::expand(&map.walls, frontier, node))?;
                f64::from(*cost)
            }
            Costs::Weighted { cells, least } => {
                self.frontier.begin(map, start, goal, *least, step::DEAREST);
                self.run(WORK_PER_NODE, job, |frontier, node| {
                    step::expand(map, cells, frontier, node);
                })?;
                1.0
            }
        };
        Ok(Path {
            reached: Some(true),
            length: self.frontier.goal_cost() as f64 / STRAIGHT as f64 * scale,
            waypoints: waypoints::trace(self.frontier.labels(), start, goal, job)?,
        })
    }

    fn run(
        &mut self,
        work_per_node: u32,
        job: &Job,
        expand: impl Fn(&mut Frontier, Node),
    ) -> Result<(), Error> {
        while let Some(node) = self.frontier.pop() {
            expand(&mut self.frontier, node);
            self.count(work_per_node, job)?;
        }
        Ok(())
    }

    fn count(&mut self, work: u32, job: &Job) -> Result<(), Error> {
        self.work += work;
        if self.work < WORK_PER_CHECKPOINT { Ok(()) } else { self.check_in(job) }
    }

    #[cold]
    fn check_in(&mut self, job: &Job) -> Result<(), Error> {
        self.work = 0;
        let size = self.frontier.size();
        if size > self.reserved {
            job.reserve(size + RESERVE_AHEAD - self.reserved)?;
            self.reserved = size + RESERVE_AHEAD;
        }
        job.checkpoint()
    }
}

impl Scratch for Search {
    // Each search clears the frontier for itself, so only the job's accounts remain.
    fn reset(&mut self) {
        self.work = 0;
        self.reserved = self.frontier.size();
    }
}
