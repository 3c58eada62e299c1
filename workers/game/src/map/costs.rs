use actorpool_worker::{Error, Job};

use super::Map;

const CELLS_PER_CHECKPOINT: usize = 1 << 16;

/// What it costs to enter the open cells.
pub(crate) enum Costs {
    Uniform(u8),
    Weighted { cells: Vec<u8>, least: u8 },
}

impl Costs {
    pub(super) fn new(cells: Vec<u8>, job: &Job) -> Result<Self, Error> {
        // Subtracting 1 wraps a wall round to the top, where it cannot be the minimum.
        let (mut below_least, mut most) = (u8::MAX, 0);
        for chunk in cells.chunks(CELLS_PER_CHECKPOINT) {
            job.checkpoint()?;
            below_least = chunk.iter().fold(below_least, |min, cost| min.min(cost.wrapping_sub(1)));
            most = chunk.iter().fold(most, |max, &cost| max.max(cost));
        }
        let least = below_least.wrapping_add(1);
        Ok(if least == most { Self::Uniform(least) } else { Self::Weighted { cells, least } })
    }

    /// The cells that [`Self::new`] was given for `map`.
    pub(super) fn to_cells(&self, map: &Map, job: &Job) -> Result<Vec<u8>, Error> {
        match self {
            Self::Uniform(cost) => map.walls.rows().to_cells(map.width as usize, *cost, 0, job),
            Self::Weighted { cells, .. } => {
                job.reserve(cells.len())?;
                let mut copy = Vec::with_capacity(cells.len());
                for chunk in cells.chunks(CELLS_PER_CHECKPOINT) {
                    job.checkpoint()?;
                    copy.extend_from_slice(chunk);
                }
                Ok(copy)
            }
        }
    }

    pub(super) fn size(&self) -> usize {
        match self {
            Self::Uniform(_) => 0,
            Self::Weighted { cells, .. } => cells.capacity(),
        }
    }
}
