use actorpool_worker::{Error, Job};

use super::{Costs, Ground, Map};
use crate::{index::Index, sweep::Landmarks};

/// What a map has prepared to speed up paths. A path costs the same with or without it.
pub(crate) enum PathIndex {
    None,
    /// For a uniform map, and an agent of one cell with eight moves.
    Corners(Box<Index>),
    /// For a weighted map, and any agent.
    Landmarks(Landmarks),
}

impl PathIndex {
    pub(super) fn build(map: &Map, job: &Job) -> Result<Self, Error> {
        let index = match map.costs {
            Costs::Uniform(_) => Index::build(&map.walls, map.width, map.height, job)?
                .map(|index| Self::Corners(Box::new(index))),
            Costs::Weighted { .. } => {
                Landmarks::build(&Ground::plain(map), job)?.map(Self::Landmarks)
            }
        };
        Ok(index.unwrap_or(Self::None))
    }

    pub(super) fn size(&self) -> usize {
        match self {
            Self::None => 0,
            Self::Corners(index) => index.size(),
            Self::Landmarks(landmarks) => landmarks.size(),
        }
    }
}
