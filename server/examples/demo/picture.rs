//! Draws the demo's results.

use actorpool::game::{Grid, Path, Point, View};
use tiny_skia::{Color, FillRule, LineJoin, Paint, PathBuilder, Pixmap, Rect, Stroke, Transform};

use crate::{HEIGHT, Result, WATER_LEVEL, WIDTH};

const PIXELS_PER_CELL: u32 = 2;

type Rgb = [u8; 3];

const WHITE: Rgb = [255, 255, 255];
const INK: Rgb = [20, 24, 32];
const PATH_COLOURS: [Rgb; 4] = [WHITE, [255, 140, 40], [255, 110, 200], [190, 150, 255]];

pub(crate) struct Picture(Pixmap);

impl Picture {
    pub(crate) fn of_terrain(heights: &[f32], grid: &Grid) -> Result<Self> {
        let pixmap = Pixmap::new(WIDTH * PIXELS_PER_CELL, HEIGHT * PIXELS_PER_CELL);
        let mut picture = Self(pixmap.ok_or("the picture is too large")?);
        for (index, &height) in heights.iter().enumerate() {
            let (low, high, blend): (Rgb, Rgb, _) = match (grid.cells[index], grid.opaque[index]) {
                (0, 0) => ([58, 118, 178], [22, 56, 112], (WATER_LEVEL - height) / 0.2),
                (0, _) => ([52, 48, 46], [92, 84, 78], (height - WATER_LEVEL) / 0.4),
                _ => ([66, 122, 70], [156, 168, 112], (height - WATER_LEVEL) / 0.4),
            };
            // A few steps of shade read as contours, and keep the file small.
            let blend = (blend.clamp(0.0, 1.0) * 8.0).round() / 8.0;
            let mix = |channel: usize| {
                f32::from(low[channel]) * (1.0 - blend) + f32::from(high[channel]) * blend
            };
            picture.fill_cell(
                index as u32 % WIDTH,
                index as u32 / WIDTH,
                [0, 1, 2].map(|channel| mix(channel) as u8),
                255,
            );
        }
        Ok(picture)
    }

    pub(crate) fn light(&mut self, view: &View) {
        for index in 0..view.width * view.height {
            if view.bits[index as usize / 8] >> (index % 8) & 1 == 1 {
                let (x, y) = (view.left + index % view.width, view.top + index / view.width);
                self.fill_cell(x, y, [255, 236, 110], 150);
            }
        }
    }

    pub(crate) fn path(&mut self, path: &Path, number: usize) {
        let colour = PATH_COLOURS[number % PATH_COLOURS.len()];
        let (Some(&start), Some(&goal)) = (path.waypoints.first(), path.waypoints.last()) else {
            return;
        };
        let mut line = PathBuilder::new();
        line.move_to(start.x as f32, start.y as f32);
        path.waypoints.iter().for_each(|turn| line.line_to(turn.x as f32, turn.y as f32));
        let Some(line) = line.finish() else { return };
        let stroke = Stroke { width: 1.0, line_join: LineJoin::Round, ..Stroke::default() };
        self.0.stroke_path(&line, &paint(colour, 255), &stroke, to_pixels(), None);
        self.dot(start, 1.5, colour);
        self.dot(goal, 1.5, colour);
    }

    pub(crate) fn cover(&mut self, cell: Point) {
        self.dot(cell, 2.0, [70, 240, 240]);
    }

    pub(crate) fn guard(&mut self, cell: Point) {
        self.dot(cell, 3.0, [235, 40, 40]);
    }

    pub(crate) fn save(&self, file: &str) -> Result<()> {
        self.0.save_png(file).map_err(|error| format!("cannot write {file}: {error}").into())
    }

    fn fill_cell(&mut self, x: u32, y: u32, colour: Rgb, alpha: u8) {
        if let Some(square) = Rect::from_xywh(x as f32 - 0.5, y as f32 - 0.5, 1.0, 1.0) {
            self.0.fill_rect(square, &paint(colour, alpha), to_pixels(), None);
        }
    }

    fn dot(&mut self, cell: Point, radius: f32, colour: Rgb) {
        for (radius, colour) in [(radius + 0.7, INK), (radius, colour)] {
            if let Some(circle) = PathBuilder::from_circle(cell.x as f32, cell.y as f32, radius) {
                self.0.fill_path(
                    &circle,
                    &paint(colour, 255),
                    FillRule::Winding,
                    to_pixels(),
                    None,
                );
            }
        }
    }
}

/// Puts whole coordinates at the centres of cells.
fn to_pixels() -> Transform {
    Transform::from_translate(0.5, 0.5).post_scale(PIXELS_PER_CELL as f32, PIXELS_PER_CELL as f32)
}

fn paint([red, green, blue]: Rgb, alpha: u8) -> Paint<'static> {
    let mut paint = Paint::default();
    paint.set_color(Color::from_rgba8(red, green, blue, alpha));
    paint
}
