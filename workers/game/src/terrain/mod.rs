//! GenerateTerrain. Every operation that shapes a height, and their order, is a stored format that
//! the manual specifies.

mod grid;
mod landscape;
mod noise;
#[cfg(test)]
mod reference;

use actorpool_worker::{Error, Job, Worker};
use fearless_simd::Level;

use self::{
    grid::Rules,
    landscape::{Area, Landscape},
};
use crate::{Terrain, TerrainQuery, refuse::within};

/// Generates a chunk of an endless landscape from a seed.
pub struct GenerateTerrain;

impl GenerateTerrain {
    /// The largest width or height of a chunk.
    pub const MAX_SIDE: u32 = 2048;
}

impl Worker for GenerateTerrain {
    type Input = TerrainQuery;
    type Output = Terrain;
    type Context = ();
    type Scratch = ();

    fn run(&self, query: TerrainQuery, _: &(), _: &mut (), job: &Job) -> Result<Terrain, Error> {
        let area = Area {
            x: query.x,
            y: query.y,
            width: within("width", query.width, 1..=Self::MAX_SIDE)? as usize,
            height: within("height", query.height, 1..=Self::MAX_SIDE)? as usize,
        };
        let landscape = Landscape::new(&query)?;
        let Some(rules) = query.grid else {
            return Ok(Terrain {
                heights: landscape.heights(area, Level::new(), job)?,
                grid: None,
            });
        };
        let rules = Rules::new(rules, landscape.scale)?;
        // Slopes at the edge need the cells beyond it, or the grids of two chunks would not join.
        let bordered = landscape.heights(area.with_border(), Level::new(), job)?;
        rules.apply(bordered, area, job)
    }
}
