//! Decides which shortcuts must take a node's place.
//!
//! Two of its neighbours need none if a witness joins them: a way that avoids the node and costs
//! no more. Only ways of a few edges are tried. To miss a witness costs an edge, never the answer.

use super::{
    budget::{Budget, Halt},
    corners::Corners,
    graph::{Edge, FAR, Node},
};
use crate::geometry::{Cell, Cost};

pub(super) struct Witnesses {
    /// The cost of the edge from the neighbour in hand to each node, or [`FAR`].
    near: Vec<Cost>,
    /// The pairs of edges that the last search found no witness for.
    unmatched: Vec<(Edge, Edge)>,
}

/// A search for ways to one neighbour of the node that they must avoid.
struct Probe<'a> {
    lists: &'a [Vec<Edge>],
    corners: &'a Corners,
    near: &'a [Cost],
    avoided: Node,
    target: Cell,
    work: usize,
}

/// A search for one witness gives up after this much.
const MAX_PROBE_WORK: usize = 4096;

impl Witnesses {
    pub(super) fn new(nodes: usize, budget: &mut Budget) -> Result<Self, Halt> {
        Ok(Self { near: budget.filled(FAR, nodes)?, unmatched: Vec::new() })
    }

    /// The pairs of a node's edges that have no witness of up to `hops` edges, two at least.
    pub(super) fn lacking(
        &mut self,
        node: Node,
        hops: usize,
        lists: &[Vec<Edge>],
        corners: &Corners,
        budget: &mut Budget,
    ) -> Result<&[(Edge, Edge)], Halt> {
        self.unmatched.clear();
        let edges = &lists[node as usize];
        for (earlier, first) in edges.iter().enumerate().skip(1) {
            let around = &lists[first.to as usize];
            budget.spend(20 + 2 * around.len())?;
            budget.grow(&mut self.unmatched, earlier)?;
            around.iter().for_each(|edge| self.near[edge.to as usize] = edge.cost);
            self.near[node as usize] = FAR;

            let (near, target) = (&self.near[..], corners.cell(first.to));
            for second in &edges[..earlier] {
                let limit = first.cost + second.cost;
                let mut probe = Probe { lists, corners, near, avoided: node, target, work: 3 };
                if near[second.to as usize] > limit && !probe.arrives(second.to, limit, hops) {
                    self.unmatched.push((*first, *second));
                }
                budget.spend(probe.work)?;
            }
            around.iter().for_each(|edge| self.near[edge.to as usize] = FAR);
        }
        Ok(&self.unmatched)
    }

    pub(super) fn free(self, budget: &mut Budget) {
        budget.free(self.near);
        budget.free(self.unmatched);
    }
}

impl Probe<'_> {
    /// Whether a way of two to `hops` edges leads from a node to the target within `limit`.
    fn arrives(&mut self, from: Node, limit: Cost, hops: usize) -> bool {
        let edges = &self.lists[from as usize];
        let hit = edges.iter().position(|edge| edge.cost + self.near[edge.to as usize] <= limit);
        self.work += 12 + hit.unwrap_or(edges.len());
        if hit.is_some() || hops == 2 {
            return hit.is_some();
        }
        self.work += 3 * edges.len();
        edges.iter().any(|edge| {
            edge.cost + self.corners.cell(edge.to).distance(self.target) <= limit
                && edge.to != self.avoided
                && self.work < MAX_PROBE_WORK
                && self.arrives(edge.to, limit - edge.cost, hops - 1)
        })
    }
}
