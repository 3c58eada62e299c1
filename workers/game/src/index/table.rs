//! Crosses a small core by looking up the cost between each entry and each exit.

use actorpool_worker::{Error, Job};

use super::{
    budget::{Budget, Halt, MAX_MEMORY, MAX_WORK, bytes},
    graph::{Edge, Graph, Node},
    query::Meeting,
    routes::Route,
};
use crate::{geometry::Cost, pace::Pace};

/// For each pair of nodes in the core, the cost between them and the first hop.
pub(super) struct Table {
    first: Node,
    side: usize,
    /// A row for each destination.
    costs: Vec<Cost>,
    hops: Vec<(Node, Route)>,
}

impl Table {
    /// The size of core to aim for, at which the table grows as the graph does.
    pub(super) fn best_side(nodes: usize) -> usize {
        (8 * nodes.isqrt()).min(1280)
    }

    pub(super) fn is_affordable(graph: &Graph, budget: &Budget) -> bool {
        let side = graph.core().len();
        budget.held() + (side + 1) * side * size_of::<Edge>() <= MAX_MEMORY
            && budget.spent() + (side + 1) * graph.spanning_work() <= MAX_WORK
    }

    pub(super) fn new(graph: &Graph, budget: &mut Budget) -> Result<Self, Halt> {
        let (first, side) = (graph.core().start, graph.core().len());
        let (mut costs, mut hops) = (budget.list(side * side)?, budget.list(side * side)?);
        let mut tree = budget.filled(Edge::NONE, side)?;
        for destination in graph.core() {
            graph.span_core(destination, &mut tree, budget)?;
            costs.extend(tree.iter().map(|back| back.cost));
            hops.extend(tree.iter().map(|back| (back.to, back.route)));
        }
        Ok(Self { first, side, costs, hops })
    }

    /// Replaces `best` by any cheaper way from one of the `entries` to one of the `exits`.
    pub(super) fn cross(
        &self,
        entries: &[(Node, Cost)],
        exits: &[(Node, Cost)],
        best: &mut Meeting,
        pace: &mut Pace,
        job: &Job,
    ) -> Result<(), Error> {
        for &(exit, after) in exits {
            pace.spend(8 * entries.len() as u32, job)?;
            let row = &self.costs[self.row(exit)..][..self.side];
            for &(entry, before) in entries {
                let cost = before + row[(entry - self.first) as usize] + after;
                if cost < best.cost {
                    *best = Meeting { cost, entry, exit };
                }
            }
        }
        Ok(())
    }

    /// The next node on a shortest path between two different ones, and the route to it.
    pub(super) fn hop(&self, from: Node, destination: Node) -> (Node, Route) {
        self.hops[self.row(destination) + (from - self.first) as usize]
    }

    pub(super) fn size(&self) -> usize {
        bytes(&self.costs) + bytes(&self.hops)
    }

    fn row(&self, destination: Node) -> usize {
        (destination - self.first) as usize * self.side
    }
}
