use actorpool_worker::{Error, Job, Worker};

use super::{
    shadows::{Beams, Shadowcaster},
    window::Window,
};
use crate::{Map, Point, View, ViewQuery, refuse::refuse};

/// Finds every cell of a [`Map`] that has a line of sight to a given one.
pub struct FieldOfView;

impl FieldOfView {
    /// The most cells that a window may have when it is asked for as text.
    pub const MAX_TEXT_CELLS: usize = 1 << 16;
}

impl Worker for FieldOfView {
    type Input = ViewQuery;
    type Output = View;
    type Context = Map;
    type Scratch = Beams;

    fn run(
        &self,
        query: ViewQuery,
        map: &Map,
        beams: &mut Beams,
        job: &Job,
    ) -> Result<View, Error> {
        let from = map.locate("from", query.from)?;
        // Twice the longest side reaches every cell.
        let radius = query.radius.unwrap_or(u32::MAX).min(2 * Map::MAX_SIDE);
        let window = Window::around(from, radius, map);
        let (width, height) = (window.columns.len() as u32, window.rows.len() as u32);
        if query.as_text && window.area() > Self::MAX_TEXT_CELLS {
            refuse!(
                "as_text allows {} cells, but the window is {width} x {height}; \
                 give a smaller radius or read the bits",
                Self::MAX_TEXT_CELLS
            );
        }

        let left = from.x.wrapping_add_signed(window.columns.start);
        let top = from.y.wrapping_add_signed(window.rows.start);
        let bits = Shadowcaster::new(map.opacity(), from, radius, window, job)?.cast(beams)?;
        let view = View { left, top, width, height, bits, rows: Vec::new() };
        Ok(if query.as_text {
            View { rows: draw(&view, map, job)?, bits: Vec::new(), ..view }
        } else {
            view
        })
    }
}

fn draw(view: &View, map: &Map, job: &Job) -> Result<Vec<String>, Error> {
    let symbol = |x: u32, y: u32| {
        let index = (y * view.width + x) as usize;
        if view.bits[index / 8] >> (index % 8) & 1 == 0 {
            '?'
        } else if map.is_opaque(Point { x: view.left + x, y: view.top + y }) {
            '#'
        } else {
            '.'
        }
    };
    let row = |y| job.checkpoint().map(|()| (0..view.width).map(|x| symbol(x, y)).collect());
    (0..view.height).map(row).collect()
}
