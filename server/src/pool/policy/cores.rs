//! Who holds the cores and the memory, and so what else may start.

use crate::pool::{Config, LaneId};

/// What a slice is expected to take, apart from its core.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Needs {
    pub memory: usize,
    /// It goes so long without a checkpoint that ticks would wait for it.
    pub cannot_pause: bool,
}

pub(super) struct Cores {
    pub count: usize,
    pub free: usize,
    /// How many more each lane may take, and how many in all.
    pub room: Vec<usize>,
    caps: Vec<usize>,
    /// What running and paused slices have reserved or are expected to.
    pub memory: usize,
    max_memory: usize,
    /// Those that are held by slices which cannot pause.
    cannot_pause: usize,
}

impl Cores {
    pub(super) fn new(config: &Config) -> Self {
        let caps = Vec::from_iter(config.lanes.iter().map(|lane| lane.max_cores));
        let (count, room, max_memory) = (config.cores, caps.clone(), config.memory);
        Self { count, free: count, room, caps, memory: 0, max_memory, cannot_pause: 0 }
    }

    /// How many slices like this can run at once, if `urgent` cores are kept for ticks.
    pub(super) fn usable(&self, lane: LaneId, needs: Needs, urgent: usize) -> usize {
        let cores = self.count.saturating_sub(if needs.cannot_pause { urgent } else { 0 });
        cores.min(self.caps[lane]).min(self.max_memory / needs.memory.max(1)).max(1)
    }

    /// Whether a slice may start beside the others. `queued` is the memory of waiting tasks, and
    /// `urgent` cores are kept from work that cannot pause. The first of a kind always may.
    pub(super) fn can_meet(&self, needs: Needs, queued: usize, urgent: usize) -> bool {
        let fits = self.memory + needs.memory + queued <= self.max_memory;
        (needs.memory == 0 || self.memory == 0 || fits)
            && (!needs.cannot_pause || self.cannot_pause < self.count.saturating_sub(urgent).max(1))
    }

    pub(super) fn occupy(&mut self, lane: LaneId, needs: Needs) {
        self.free -= 1;
        self.room[lane] -= 1;
        self.cannot_pause += usize::from(needs.cannot_pause);
    }

    pub(super) fn vacate(&mut self, lane: LaneId, needs: Needs) {
        self.free += 1;
        self.room[lane] += 1;
        self.cannot_pause -= usize::from(needs.cannot_pause);
    }
}
