//! Sums octaves of noise over an area, one tile at a time.

use actorpool_worker::{Error, Job};
use fearless_simd::{Level, dispatch};

use super::noise::{Octave, TILE, Tile};
use crate::{TerrainQuery, refuse::within, seed::Words};

/// A rectangle of cells.
#[derive(Clone, Copy)]
pub(super) struct Area {
    pub(super) x: i64,
    pub(super) y: i64,
    pub(super) width: usize,
    pub(super) height: usize,
}

impl Area {
    /// One cell larger on every side.
    pub(super) fn with_border(self) -> Self {
        let (x, y) = (self.x.wrapping_sub(1), self.y.wrapping_sub(1));
        Self { x, y, width: self.width + 2, height: self.height + 2 }
    }

    /// The part of the area in the tile that starts so many cells from its corner.
    fn tile(self, left: usize, top: usize) -> Self {
        Self {
            x: self.x.wrapping_add(left as i64),
            y: self.y.wrapping_add(top as i64),
            width: TILE.min(self.width - left),
            height: TILE.min(self.height - top),
        }
    }
}

/// A height for every cell of the plane.
pub(super) struct Landscape {
    pub(super) scale: u32,
    octaves: Vec<Octave>,
}

impl Landscape {
    pub(super) fn new(query: &TerrainQuery) -> Result<Self, Error> {
        let scale = within("scale", query.scale.unwrap_or(48), 2..=1_000_000)?;
        let count = within("octaves", query.octaves.unwrap_or(5), 1..=16)?;
        let persistence = within("persistence", query.persistence.unwrap_or(0.5), 0.01..=1.0)?;

        let strengths = std::iter::successors(Some(1.0), |last| Some(last * persistence));
        let total: f32 = strengths.clone().take(count as usize).sum();
        let mut words = Words::new(query.seed, 0, "terrain");
        let octaves = (0..count).zip(strengths).map(|(number, strength)| Octave {
            origin: [words.word(), words.word()],
            step: ((1 << 32) / u64::from(scale)) << number,
            amplitude: strength / total,
            ridged: query.ridged,
        });
        Ok(Self { scale, octaves: octaves.collect() })
    }

    /// The heights row by row, which are the same at every `level`.
    pub(super) fn heights(&self, area: Area, level: Level, job: &Job) -> Result<Vec<f32>, Error> {
        job.reserve(area.width * area.height * size_of::<f32>())?;
        let mut heights = Vec::with_capacity(area.width * area.height);
        for top in (0..area.height).step_by(TILE) {
            let end = area.height.min(top + TILE) * area.width;
            // Fresh memory is slower to touch than noise is to make.
            while heights.len() < end {
                job.checkpoint()?;
                heights.resize(end.min(heights.len() + 4 * TILE * TILE), 0.0);
            }
            for left in (0..area.width).step_by(TILE) {
                job.checkpoint()?;
                let part = area.tile(left, top);
                let mut tile = Tile([[0.0; TILE]; TILE]);
                for octave in &self.octaves {
                    dispatch!(level, simd => octave.add_to(simd, &mut tile, part));
                }
                let rows = heights[top * area.width..].chunks_exact_mut(area.width);
                for (row, sums) in rows.zip(&tile.0) {
                    row[left..][..part.width].copy_from_slice(&sums[..part.width]);
                }
            }
        }
        Ok(heights)
    }
}
