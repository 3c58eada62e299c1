//! Straightens a path into lines at any angle.

use actorpool_worker::{Error, Job};

use crate::{Path, Point, geometry::Cell, map::Ground, pace::Pace};

/// A line that costs the same as the turns it replaces is not lost to rounding.
const TOLERANCE: f64 = 1.0 + 1e-12;
const WORK_PER_STEP: u32 = 16;

/// Drops the waypoints that a clear line can skip at no extra cost, and sets the new length.
pub(super) fn straighten(
    path: &mut Path,
    ground: &Ground,
    pace: &mut Pace,
    job: &Job,
) -> Result<(), Error> {
    let points = &mut path.waypoints;
    let mut line_cost = |from: Point, to: Point| {
        let line = Line::new(Cell::new(from), Cell::new(to));
        pace.spend(line.steps as u32 * WORK_PER_STEP, job).map(|()| line.cost(ground))
    };
    job.reserve(points.len() * size_of::<f64>())?;
    let mut legs = Vec::with_capacity(points.len());
    for leg in points.windows(2) {
        legs.push(line_cost(leg[0], leg[1])?);
    }

    let (mut from, mut kept, mut length) = (0, 1, 0.0);
    while from < legs.len() {
        // Doubling the stride until a line fails, then halving it, tries only a few long lines.
        let (mut to, mut cost) = (from + 1, legs[from]);
        let (mut stride, mut is_growing) = (1, true);
        while stride > 0 {
            let further = legs.len().min(to + stride);
            let direct =
                if further > to { line_cost(points[from], points[further])? } else { BLOCKED };
            if direct <= (cost + legs[to..further].iter().sum::<f64>()) * TOLERANCE {
                (to, cost) = (further, direct);
            } else {
                is_growing = false;
            }
            stride = if is_growing { stride * 2 } else { stride / 2 };
        }
        points[kept] = points[to];
        (from, kept, length) = (to, kept + 1, length + cost);
    }
    points.truncate(kept);
    path.length = path.length.min(length);
    Ok(())
}

const BLOCKED: f64 = f64::INFINITY;

/// A line that takes `steps` along its longer axis while it drifts `drift` along the other.
struct Line {
    from: Cell,
    along: (i16, i16),
    aside: (i16, i16),
    steps: i32,
    drift: i32,
}

impl Line {
    fn new(from: Cell, to: Cell) -> Self {
        let ((across, down), (dx, dy)) = (from.gaps(to), from.signs_towards(to));
        let (along, aside) = if across >= down { ((dx, 0), (0, dy)) } else { ((0, dy), (dx, 0)) };
        Self { from, along, aside, steps: across.max(down).into(), drift: across.min(down).into() }
    }

    /// The length times the mean cost of the nearest cell at each step, or [`BLOCKED`]. For a line
    /// in one of the eight directions, both follow the same rules as steps do.
    fn cost(&self, ground: &Ground) -> f64 {
        let Self { steps, drift, .. } = *self;
        let mut entered = 0;
        for step in 0..=steps {
            // The agent overlaps this column or row from the step before until the step after.
            let first = (step - 1).max(0) * drift / steps;
            let last = ((step + 1).min(steps) * drift + steps - 1) / steps;
            if !(first..=last).all(|aside| ground.walls.is_open(self.cell(step, aside))) {
                return BLOCKED;
            }
            if step > 0 {
                entered += ground.cost(self.cell(step, (2 * step * drift + steps) / (2 * steps)));
            }
        }
        f64::from(steps * steps + drift * drift).sqrt() * entered as f64 / f64::from(steps)
    }

    fn cell(&self, along: i32, aside: i32) -> Cell {
        let (along, aside) = (along as i16, aside as i16);
        Cell {
            x: self.from.x + self.along.0 * along + self.aside.0 * aside,
            y: self.from.y + self.along.1 * along + self.aside.1 * aside,
        }
    }
}
