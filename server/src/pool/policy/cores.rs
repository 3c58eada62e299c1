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
    /// How many more each lane may take.
    pub room: Vec<usize>,
    /// What running and paused slices have reserved or are expected to.
    pub memory: usize,
    max_memory: usize,
    /// Those that are held by slices which cannot pause.
    cannot_pause: usize,
}

impl Cores {
    pub(super) fn new(config: &Config) -> Self {
        let (count, room) =
            (config.cores, config.lanes.iter().map(|lane| lane.max_cores).collect());
        Self { count, free: count, room, memory: 0, max_memory: config.memory, cannot_pause: 0 }
    }

    /// Whether a slice may start beside the others. `queued` is the memory of waiting tasks, and
    /// `urgent` gives the cores to keep from work that cannot pause. The first of a kind always may.
    pub(super) fn can_meet(&self, needs: Needs, queued: usize, urgent: impl Fn() -> usize) -> bool {
        let fits = self.memory + needs.memory + queued <= self.max_memory;
        (needs.memory == 0 || self.memory == 0 || fits)
            && (!needs.cannot_pause
                || self.cannot_pause < self.count.saturating_sub(urgent()).max(1))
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
