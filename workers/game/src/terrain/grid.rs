//! Turns heights into a [`Grid`].

use actorpool_worker::{Error, Job};

use super::landscape::Area;
use crate::{Grid, Terrain, TerrainRules, refuse::within};

/// [`TerrainRules`], checked and with their defaults.
#[derive(Clone, Copy)]
pub(super) struct Rules {
    water_level: f32,
    max_slope: f32,
    /// What the steepest open cell costs more than a flat one.
    surcharge: f32,
}

impl Rules {
    pub(super) fn new(rules: TerrainRules, scale: u32) -> Result<Self, Error> {
        let max_slope = rules.max_slope.unwrap_or(1.25 / scale as f32);
        Ok(Self {
            water_level: within("grid.water_level", rules.water_level.unwrap_or(-0.1), -1.0..=1.0)?,
            max_slope: within("grid.max_slope", max_slope, 1e-9..=2.0)?,
            surcharge: (within("grid.max_cost", rules.max_cost.unwrap_or(1), 1..=255)? - 1) as f32,
        })
    }

    /// Takes the heights of `area` with its border, and trims that off in place.
    pub(super) fn apply(
        self,
        mut heights: Vec<f32>,
        area: Area,
        job: &Job,
    ) -> Result<Terrain, Error> {
        let Area { width, height, .. } = area;
        let stride = area.with_border().width;
        job.reserve(2 * width * height)?;
        let [mut cells, mut opaque] = [(); 2].map(|()| Vec::with_capacity(width * height));
        let mut slopes = Vec::with_capacity(width);
        for y in 0..height {
            if y % 8 == 0 {
                job.checkpoint()?;
            }
            let start = (y + 1) * stride + 1;
            let [here, up, down, left, right] =
                [start, start - stride, start + stride, start - 1, start + 1]
                    .map(|start| &heights[start..start + width]);
            slopes.clear();
            slopes.extend((0..width).map(|x| slope(here[x], [up[x], down[x], left[x], right[x]])));
            let row = || here.iter().zip(&slopes);
            cells.extend(row().map(|(&height, &slope)| self.cost(height, slope)));
            opaque.extend(row().map(|(&height, &slope)| u8::from(self.is_cliff(height, slope))));
            // This lands before `start`, where no later row looks.
            heights.copy_within(start..start + width, y * width);
        }
        heights.truncate(width * height);
        let (width, height) = (width as u32, height as u32);
        Ok(Terrain {
            heights,
            grid: Some(Grid { width, height, cells, opaque, ..Grid::default() }),
        })
    }

    fn is_cliff(self, height: f32, slope: f32) -> bool {
        height >= self.water_level && slope > self.max_slope
    }

    fn cost(self, height: f32, slope: f32) -> u8 {
        let open = u8::from(height >= self.water_level && slope <= self.max_slope);
        // The loop for a uniform grid is vectorized only without the conversion.
        if self.surcharge == 0.0 {
            open
        } else {
            open + open * (slope / self.max_slope * self.surcharge) as u8
        }
    }
}

fn slope(height: f32, beside: [f32; 4]) -> f32 {
    let drops = beside.map(|other| (height - other).abs());
    drops.into_iter().fold(0.0, |most, drop| if drop > most { drop } else { most })
}
