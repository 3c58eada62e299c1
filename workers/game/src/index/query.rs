//! Finds a path in an [`Index`].

use actorpool_worker::{Error, Job};

use super::{
    Crossing, Index,
    graph::{Edge, FAR, Node},
    labels::Labels,
    landmarks::{Guided, Queue},
    survey::{Survey, is_unobstructed},
};
use crate::{
    geometry::{Cell, Cost},
    map::Walls,
    pace::Pace,
    trail::Trail,
};

/// The memory for queries, on any indexes. No query affects a later one, even if it was stopped.
#[derive(Default)]
pub(crate) struct Lookup {
    forward: Labels,
    backward: Labels,
    queue: Queue,
    survey: Survey,
}

/// A way from the start to `entry`, across the table to `exit` if that differs, and to the goal.
pub(super) struct Meeting {
    pub(super) cost: Cost,
    pub(super) entry: Node,
    pub(super) exit: Node,
}

impl Meeting {
    /// Takes a way through one node if it is cheaper.
    #[inline]
    pub(super) fn consider(&mut self, node: Node, cost: Cost) {
        if cost < self.cost {
            *self = Self { cost, entry: node, exit: node };
        }
    }
}

impl Lookup {
    /// Makes `trail` a shortest path between two connected cells, and returns its cost.
    pub(crate) fn find(
        &mut self,
        index: &Index,
        walls: &Walls,
        [start, goal]: [Cell; 2],
        trail: &mut Trail,
        pace: &mut Pace,
        job: &Job,
    ) -> Result<Cost, Error> {
        let (across, down) = start.gaps(goal);
        pace.spend(4 * across.min(down) as u32, job)?;
        if is_unobstructed(walls, start, goal) {
            trail.begin(start);
            trail.go_to(goal);
            return Ok(start.distance(goal));
        }
        // Labels that a stopped job left half done would mislead the next one.
        let meeting = self.meet(index, walls, [start, goal], pace, job).inspect_err(|_| {
            (self.forward, self.backward) = Default::default();
        })?;
        self.trace(index, &meeting, [start, goal], trail);
        Ok(meeting.cost)
    }

    pub(crate) fn size(&self) -> usize {
        let queue = self.queue.capacity() * size_of::<(Cost, Cost, Node)>();
        self.forward.size() + self.backward.size() + queue + self.survey.size()
    }

    fn meet(
        &mut self,
        index: &Index,
        walls: &Walls,
        [start, goal]: [Cell; 2],
        pace: &mut Pace,
        job: &Job,
    ) -> Result<Meeting, Error> {
        let Self { forward, backward, queue, survey } = self;
        for (labels, end) in [(&mut *forward, start), (&mut *backward, goal)] {
            labels.clear(index.corners.len(), job)?;
            let first = if index.corners.contains(end) {
                &[end]
            } else {
                survey.direct_corners(&index.corners, walls, end, |work| {
                    pace.spend(work as u32, job)
                })?
            };
            for &cell in first {
                labels.offer(index.corners.node(cell), Edge::direct(cell, end, Edge::NONE.to));
            }
            labels.climb(&index.graph, pace, job)?;
        }

        let mut best = Meeting { cost: FAR, entry: 0, exit: 0 };
        for &node in forward.reached() {
            best.consider(node, forward.back(node).cost + backward.back(node).cost);
        }
        match &index.crossing {
            Crossing::Table(table) => {
                table.cross(forward.entries(), backward.entries(), &mut best, pace, job)?;
            }
            Crossing::Landmarks(landmarks) => {
                let search = Guided { index, landmarks, forward, backward, queue, goal };
                search.cross(&mut best, pace, job)?;
            }
        }
        Ok(best)
    }

    fn trace(&self, index: &Index, meeting: &Meeting, [start, goal]: [Cell; 2], trail: &mut Trail) {
        let Index { corners, routes, crossing, .. } = index;
        let descend = |labels: &Labels, from: Node, end: Cell, trail: &mut Trail| {
            let mut back = labels.back(from);
            while back.to != Edge::NONE.to {
                routes.follow(back.route, corners.cell(back.to), trail);
                back = labels.back(back.to);
            }
            trail.go_to(end);
        };

        trail.begin(corners.cell(meeting.entry));
        descend(&self.forward, meeting.entry, start, trail);
        trail.reverse();
        let mut here = meeting.entry;
        while here != meeting.exit
            && let Crossing::Table(table) = crossing
        {
            let (next, route) = table.hop(here, meeting.exit);
            routes.follow(route, corners.cell(next), trail);
            here = next;
        }
        descend(&self.backward, meeting.exit, goal, trail);
    }
}
