//! Reads a path out of a finished search.

use actorpool_worker::{Error, Job};

use crate::{Point, geometry::Cell};

const PARENTS_PER_CHECKPOINT: usize = 2048;

/// The first cell, each turn and the last, along the chain of parents from one to the other.
pub(super) fn trace(
    first: Cell,
    last: Cell,
    mut parent_of: impl FnMut(Cell) -> Cell,
    job: &Job,
) -> Result<Vec<Point>, Error> {
    let mut trail = Trail { turns: Vec::with_capacity(32), end: first, heading: (0, 0) };
    let (mut parents, mut reserved) = (0, 0);
    while trail.end != last {
        let parent = parent_of(trail.end);
        trail.extend(bend(parent, trail.end));
        trail.extend(parent);

        parents += 1;
        if parents % PARENTS_PER_CHECKPOINT == 0 {
            let size = trail.turns.capacity() * size_of::<Point>();
            job.reserve(size - reserved)?;
            reserved = size;
            job.checkpoint()?;
        }
    }
    trail.turns.push(last.point());
    Ok(trail.turns)
}

/// Where the way from a parent to its successor changes from diagonal to straight.
fn bend(from: Cell, to: Cell) -> Cell {
    let (across, down) = from.gaps(to);
    let steps = across.min(down);
    Cell {
        x: from.x + (to.x - from.x).signum() * steps,
        y: from.y + (to.y - from.y).signum() * steps,
    }
}

/// A path that keeps only the cells where it sets off in a new direction.
struct Trail {
    turns: Vec<Point>,
    end: Cell,
    heading: (i16, i16),
}

impl Trail {
    fn extend(&mut self, to: Cell) {
        let heading = ((to.x - self.end.x).signum(), (to.y - self.end.y).signum());
        if heading != (0, 0) && heading != self.heading {
            self.turns.push(self.end.point());
            self.heading = heading;
        }
        self.end = to;
    }
}
