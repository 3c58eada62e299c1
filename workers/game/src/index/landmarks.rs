//! Crosses a large core with A*, guided by the costs to a few landmarks (Goldberg and Harrelson,
//! 2005). No way between two nodes is cheaper than the difference of their costs to a third.

use std::{array, cmp::Reverse, collections::BinaryHeap};

use actorpool_worker::{Error, Job};

use super::{
    Index,
    budget::{Budget, Halt, bytes},
    corners::Corners,
    graph::{Edge, FAR, Graph, Node},
    labels::Labels,
    query::Meeting,
};
use crate::{
    geometry::{Cell, Cost},
    pace::Pace,
};

/// Landmarks guide best from behind the ends of a path, so they go near these places round the
/// edge of the map, in thirds of its width and height.
const PLACES: [(i16, i16); 12] = [
    (0, 0),
    (1, 0),
    (2, 0),
    (3, 0),
    (3, 1),
    (3, 2),
    (3, 3),
    (2, 3),
    (1, 3),
    (0, 3),
    (0, 2),
    (0, 1),
];

type Bearings = [Cost; PLACES.len()];

pub(super) struct Landmarks {
    first: Node,
    /// For each node of the core, its cost to each landmark.
    bearings: Vec<Bearings>,
}

/// Nodes by their estimate, and then by the part of it that is still to go.
pub(super) type Queue = BinaryHeap<Reverse<(Cost, Cost, Node)>>;

impl Landmarks {
    pub(super) fn new(
        graph: &Graph,
        corners: &Corners,
        width: i16,
        height: i16,
        budget: &mut Budget,
    ) -> Result<Self, Halt> {
        let core = graph.core();
        let mut bearings = budget.filled([FAR; _], core.len())?;
        let mut tree = budget.filled(Edge::NONE, core.len())?;
        let mut landmark = graph.hub(budget)?.ok_or(Halt::NotWorthIt)?;
        graph.span_core(landmark, &mut tree, budget)?;

        for (column, (across, down)) in PLACES.into_iter().enumerate() {
            let place = Cell { x: width / 3 * across, y: height / 3 * down };
            let mut nearest = FAR;
            for (node, back) in core.clone().zip(&tree) {
                budget.spend(3)?;
                let distance = corners.cell(node).distance(place);
                if back.cost < FAR && distance < nearest {
                    (landmark, nearest) = (node, distance);
                }
            }
            graph.span_core(landmark, &mut tree, budget)?;
            for (bearings, back) in bearings.iter_mut().zip(&tree) {
                budget.spend(4)?;
                bearings[column] = back.cost;
            }
        }
        Ok(Self { first: core.start, bearings })
    }

    pub(super) fn size(&self) -> usize {
        bytes(&self.bearings)
    }

    fn of(&self, node: Node) -> &Bearings {
        &self.bearings[(node - self.first) as usize]
    }
}

/// A search from where one climb entered the core to where the other did.
pub(super) struct Guided<'a> {
    pub(super) index: &'a Index,
    pub(super) landmarks: &'a Landmarks,
    pub(super) forward: &'a mut Labels,
    pub(super) backward: &'a Labels,
    pub(super) queue: &'a mut Queue,
    pub(super) goal: Cell,
}

impl Guided<'_> {
    /// Replaces `best` by any cheaper way across the core, to which it extends the forward labels.
    pub(super) fn cross(self, best: &mut Meeting, pace: &mut Pace, job: &Job) -> Result<(), Error> {
        let Self { index, landmarks, forward, backward, queue, goal } = self;
        let mut at_goal = [FAR; PLACES.len()];
        for &(exit, after) in backward.entries() {
            at_goal = array::from_fn(|i| at_goal[i].min(landmarks.of(exit)[i] + after));
        }
        let queued = |node: Node, cost: Cost| {
            let gaps =
                landmarks.of(node).iter().zip(at_goal).map(|(here, goal)| here.abs_diff(goal));
            let to_go = gaps.fold(index.corners.cell(node).distance(goal), Cost::max);
            Reverse((cost + to_go, to_go, node))
        };

        queue.clear();
        queue.extend(forward.entries().iter().map(|&(entry, cost)| queued(entry, cost)));
        while let Some(Reverse((estimate, to_go, node))) = queue.pop()
            && estimate < best.cost
        {
            let cost = estimate - to_go;
            if cost > forward.back(node).cost {
                continue;
            }
            best.consider(node, cost + backward.back(node).cost);
            let edges = index.graph.onward(node, forward.back(node));
            pace.spend(200 + 10 * edges.len() as u32, job)?;
            for edge in edges {
                if forward.improve(edge.to, edge.back_to(node, cost)) {
                    queue.push(queued(edge.to, cost + edge.cost));
                }
            }
        }
        Ok(())
    }
}
