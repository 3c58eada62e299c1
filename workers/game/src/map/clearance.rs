use std::sync::{
    OnceLock,
    atomic::{AtomicUsize, Ordering::Relaxed},
};

use actorpool_worker::{Error, Job};

use super::{Map, Walls, regions::Regions};

/// The walls and regions of larger agents, built when a job first asks for a size. They depend on
/// the map alone, so it makes no difference to an answer whether they were kept.
pub(super) struct Clearances {
    /// From size 2 up.
    by_size: [OnceLock<Box<Clearance>>; Map::MAX_AGENT_SIZE as usize - 1],
    /// The bytes set aside for them, which count in the map's size from the start.
    pub(super) allowance: usize,
    used: AtomicUsize,
}

pub(super) struct Clearance {
    pub(super) walls: Walls,
    pub(super) regions: Regions,
}

impl Clearances {
    /// Sets aside enough for four or five sizes on most maps, and three on the largest.
    pub(super) fn new(walls: &Walls, job: &Job) -> Result<Self, Error> {
        let allowance = (6 * walls.size()).min(128 << 20);
        job.reserve(allowance)?;
        Ok(Self { by_size: Default::default(), allowance, used: AtomicUsize::new(0) })
    }

    /// Runs `work` with the clearance of a size. Jobs that ask at once each build their own,
    /// because one that waited for another could wait on a paused thread.
    pub(super) fn with<T>(
        &self,
        map: &Map,
        size: usize,
        job: &Job,
        work: impl FnOnce(&Clearance) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let slot = &self.by_size[size - 2];
        if let Some(kept) = slot.get() {
            return work(kept);
        }
        let walls = Walls::new(map.walls.rows().eroded(size, job)?, map.width as usize, job)?;
        let built = Clearance { regions: Regions::new(walls.rows(), job)?, walls };
        let result = work(&built);

        let bytes = built.walls.size() + built.regions.size();
        let take = |used| Some(used + bytes).filter(|&used| used <= self.allowance);
        if self.used.try_update(Relaxed, Relaxed, take).is_ok() && slot.set(built.into()).is_err() {
            self.used.fetch_sub(bytes, Relaxed);
        }
        result
    }
}
