//! Follows beams away from a viewer row by row, and splits them at opaque cells. The work grows
//! with the outline of what is visible, and not with its area.

use std::{mem, ops::Range};

use actorpool_worker::{Error, Job, Scratch};

use super::{
    WORD,
    beam::{Beam, far_edge, near_edge},
    run_length,
    window::{Window, overlap},
};
use crate::{
    Point,
    geometry::{Cell, Direction},
    map::{Lane, Walls},
    pace::Pacer,
};

/// The memory that [`FieldOfView`](super::FieldOfView) reuses from job to job.
#[derive(Default)]
pub struct Beams(Vec<Beam>, Vec<Beam>);

impl Scratch for Beams {
    /// Each list is cleared just before it is filled.
    fn reset(&mut self) {}
}

/// Columns and rows are counted from the viewer.
pub(super) struct Shadowcaster<'a> {
    east: Lane<'a>,
    west: Lane<'a>,
    radius: i32,
    window: Window,
    /// One for each cell of the window, and a spare word so that one can be written anywhere.
    bits: Vec<u8>,
    pace: Pacer<'a>,
}

/// A row of the window.
struct Row {
    y: i32,
    /// Where column 0 is in the eastward lane.
    offset: isize,
    /// The columns within the radius. A ray to a cell within it crosses no others.
    in_range: Range<i32>,
}

impl<'a> Shadowcaster<'a> {
    pub(super) fn new(
        opacity: &'a Walls,
        viewer: Point,
        radius: u32,
        window: Window,
        job: &Job<'a>,
    ) -> Result<Self, Error> {
        let bytes = window.area().div_ceil(8) + 8;
        job.reserve(bytes)?;
        let [east, west] =
            [0, 4].map(|eighths| opacity.lane(Cell::new(viewer), Direction::EAST.turned(eighths)));
        let (bits, pace) = (vec![0; bytes], Pacer::new(job));
        Ok(Self { east, west, radius: radius as i32, window, bits, pace })
    }

    /// Returns a bit for each cell of the window, set if it is visible.
    pub(super) fn cast(mut self, beams: &mut Beams) -> Result<Vec<u8>, Error> {
        let (mut arriving, mut onward) = (&mut beams.0, &mut beams.1);
        let clear = -run_length(&self.west, 1, true, self.radius)
            ..run_length(&self.east, 1, true, self.radius) + 1;
        let own_row = self.row(0);
        self.reveal(&own_row, with_ends(&clear));

        for (sign, rows) in [(-1, -self.window.rows.start), (1, self.window.rows.end - 1)] {
            onward.clear();
            onward.push(Beam::through(&overlap(&clear, &self.window.columns), far_edge(0)));
            for distance in 1..=rows {
                let row = self.row(sign * distance);
                mem::swap(&mut arriving, &mut onward);
                onward.clear();
                for &beam in &*arriving {
                    self.cross(&row, beam, onward)?;
                }
                if onward.is_empty() {
                    break;
                }
            }
        }
        self.bits.truncate(self.window.area().div_ceil(8));
        Ok(self.bits)
    }

    fn row(&self, y: i32) -> Row {
        // The root of an integer this small rounds down to its integer root.
        let reach = f64::from(self.radius * self.radius - y * y).sqrt() as i32;
        let offset = y as isize * self.east.offset(Direction::EAST.turned(2));
        Row { y, offset, in_range: overlap(&(-reach..reach + 1), &self.window.columns) }
    }

    /// Reveals what `beam` shows of `row`, and adds the parts of it that get through to `onward`.
    fn cross(&mut self, row: &Row, beam: Beam, onward: &mut Vec<Beam>) -> Result<(), Error> {
        let distance = row.y.abs();
        let crossed = overlap(&beam.crossed(distance), &row.in_range);
        let centres = beam.centres(distance);
        self.pace.spend(25 + crossed.len() / 32)?;
        if crossed.is_empty() {
            return Ok(());
        }
        let width = crossed.end - crossed.start;
        if run_length(&self.east, row.offset + crossed.start as isize, true, width) >= width {
            onward.push(beam);
            self.reveal(row, centres);
            return Ok(());
        }

        self.reveal(row, overlap(&centres, &self.facing(row)));
        let mut run = self.open_run(row, crossed.clone());
        while !run.is_empty() {
            self.pace.spend(25)?;
            if let Some(entered) = beam.and(Beam::through(&run, near_edge(distance))) {
                self.reveal(row, overlap(&entered.centres(distance), &with_ends(&run)));
                onward.extend(entered.and(Beam::through(&run, far_edge(distance))));
            }
            run = self.open_run(row, run.end..crossed.end);
        }
        Ok(())
    }

    /// The first run of clear cells among `columns`, which is empty if there is none.
    #[inline(always)]
    fn open_run(&self, row: &Row, columns: Range<i32>) -> Range<i32> {
        let skip = |start: i32, open| {
            let length =
                run_length(&self.east, row.offset + start as isize, open, columns.end - start);
            (start + length).min(columns.end)
        };
        let start = skip(columns.start, false);
        start..skip(start, true)
    }

    /// The columns that nothing in their own row can hide. A ray steeper than 45° enters the row
    /// in the cell that it ends in, and one of just 45° also touches the cell beside that.
    fn facing(&self, row: &Row) -> Range<i32> {
        let steep = overlap(&(1 - row.y.abs()..row.y.abs()), &self.window.columns);
        let open = |column: i32| (self.east.cells_at(row.offset + column as isize) & 1) as i32;
        steep.start - open(steep.start)..steep.end + open(steep.end - 1)
    }

    #[inline(always)]
    fn reveal(&mut self, row: &Row, columns: Range<i32>) {
        let columns = overlap(&columns, &row.in_range);
        let (mut bit, mut count) =
            (self.window.index(columns.start, row.y), columns.end - columns.start);
        while count > 0 {
            let word = self.bits[bit / 8..].first_chunk_mut().expect("a spare word");
            let ones = (1 << count.min(WORD)) - 1;
            *word = (u64::from_le_bytes(*word) | ones << (bit % 8)).to_le_bytes();
            (bit, count) = (bit + WORD as usize, count - WORD);
        }
    }
}

/// A run of clear cells and the opaque ones that end it.
fn with_ends(run: &Range<i32>) -> Range<i32> {
    run.start - 1..run.end + 1
}
