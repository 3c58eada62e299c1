use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use actorpool_worker::{Error, Job};

use super::{Map, Walls, regions::Regions};

/// The walls and regions of larger agents, built when a job first asks for a size. They depend on
/// the map alone, so it makes no difference to an answer whether they were kept.
pub(super) struct Clearances {
    /// The most recently used comes last.
    kept: Mutex<Vec<Arc<Clearance>>>,
    /// The bytes set aside for them, which count in the map's size from the start.
    pub(super) allowance: usize,
}

pub(super) struct Clearance {
    agent_size: usize,
    pub(super) walls: Walls,
    pub(super) regions: Regions,
}

impl Clearances {
    /// Sets aside enough for four or five sizes on most maps.
    pub(super) fn new(walls: &Walls, job: &Job) -> Result<Self, Error> {
        let allowance = 6 * walls.size();
        job.reserve(allowance)?;
        Ok(Self { kept: Mutex::default(), allowance })
    }

    /// Jobs that ask for a new size at once each build their own, because one that waited for
    /// another could wait on a paused thread.
    pub(super) fn get(
        &self,
        map: &Map,
        agent_size: usize,
        job: &Job,
    ) -> Result<Arc<Clearance>, Error> {
        if let Some(kept) = touch(&mut self.lock(), agent_size) {
            return Ok(kept);
        }
        let walls = Walls::new(map.walls.rows().eroded(agent_size, job)?, map.width as usize, job)?;
        let built =
            Arc::new(Clearance { agent_size, regions: Regions::new(walls.rows(), job)?, walls });

        let mut kept = self.lock();
        if touch(&mut kept, agent_size).is_none() {
            kept.push(built.clone());
        }
        while kept.iter().map(|it| it.walls.size() + it.regions.size()).sum::<usize>()
            > self.allowance
        {
            kept.remove(0);
        }
        Ok(built)
    }

    fn lock(&self) -> MutexGuard<'_, Vec<Arc<Clearance>>> {
        self.kept.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Finds a size, and makes it the most recently used.
fn touch(kept: &mut [Arc<Clearance>], agent_size: usize) -> Option<Arc<Clearance>> {
    let index = kept.iter().position(|clearance| clearance.agent_size == agent_size)?;
    kept[index..].rotate_left(1);
    kept.last().cloned()
}
