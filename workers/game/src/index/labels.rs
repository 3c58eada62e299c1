use std::hint::select_unpredictable;

use actorpool_worker::{Error, Job};

use super::{
    budget::bytes,
    graph::{Edge, FAR, Graph, Node},
};
use crate::{geometry::Cost, pace::Pace};

/// What a query knows of the nodes as seen from one of its ends.
#[derive(Default)]
pub(super) struct Labels {
    /// The way back to the end from each node: its whole cost, and its first hop.
    backs: Vec<Edge>,
    /// One bit for each node that has been reached but not yet climbed from.
    pending: Vec<u64>,
    /// All other nodes that have been reached.
    reached: Vec<Node>,
    /// The nodes at which the climb entered the core, and their costs.
    entries: Vec<(Node, Cost)>,
}

impl Labels {
    /// Forgets the last query, even one that was stopped, and makes room for so many nodes.
    pub(super) fn clear(&mut self, nodes: usize, job: &Job) -> Result<(), Error> {
        self.reached.drain(..).for_each(|node| self.backs[node as usize].cost = FAR);
        self.entries.clear();
        if self.backs.len() < nodes {
            job.reserve((nodes - self.backs.len()) * size_of::<Edge>())?;
            self.backs.reserve_exact(nodes - self.backs.len());
            while self.backs.len() < nodes {
                job.checkpoint()?;
                self.backs.resize(nodes.min(self.backs.len() + 8192), Edge::NONE);
                self.pending.resize(self.backs.len().div_ceil(64), 0);
            }
        }
        Ok(())
    }

    #[inline]
    pub(super) fn back(&self, node: Node) -> Edge {
        self.backs[node as usize]
    }

    pub(super) fn reached(&self) -> &[Node] {
        &self.reached
    }

    pub(super) fn entries(&self) -> &[(Node, Cost)] {
        &self.entries
    }

    /// Keeps a way back from a node if it is the cheapest so far. The climb will visit the node.
    #[inline]
    pub(super) fn offer(&mut self, node: Node, back: Edge) {
        let known = &mut self.backs[node as usize];
        *known = select_unpredictable(back.cost < known.cost, back, *known);
        self.pending[node as usize / 64] |= 1 << (node % 64);
    }

    /// Like [`Self::offer`], for after the climb. Says whether the way was kept.
    #[inline]
    pub(super) fn improve(&mut self, node: Node, back: Edge) -> bool {
        let known = &mut self.backs[node as usize];
        let is_cheaper = back.cost < known.cost;
        if is_cheaper {
            if known.cost == FAR {
                self.reached.push(node);
            }
            *known = back;
        }
        is_cheaper
    }

    /// Follows edges from the nodes that were offered, up to the core. Edges lead only to later
    /// nodes, so going by number needs no queue.
    pub(super) fn climb(&mut self, graph: &Graph, pace: &mut Pace, job: &Job) -> Result<(), Error> {
        let core = graph.core();
        let words = (core.end as usize).div_ceil(64);
        let mut word = 0;
        while let Some(empty) = self.pending[word..words].iter().position(|&bits| bits != 0) {
            word += empty;
            let bits = self.pending[word];
            self.pending[word] = bits & (bits - 1);
            let node = word as Node * 64 + bits.trailing_zeros();
            self.reached.push(node);

            let back = self.back(node);
            let onward = graph.onward(node, back);
            pace.spend(40 + 4 * graph.edges(node).len() as u32, job)?;
            if (node < core.start && onward.len() == 0) || self.is_stalled(graph, node) {
                continue;
            }
            if node >= core.start {
                self.entries.push((node, back.cost));
            } else {
                onward.for_each(|edge| self.offer(edge.to, edge.back_to(node, back.cost)));
            }
        }
        Ok(())
    }

    /// No shortest path climbs through a node that is cheaper to come down to.
    fn is_stalled(&self, graph: &Graph, node: Node) -> bool {
        let back = self.back(node);
        let is_direct = back.to == Edge::NONE.to;
        !is_direct
            && graph.edges(node).iter().any(|edge| self.back(edge.to).cost + edge.cost < back.cost)
    }

    pub(super) fn size(&self) -> usize {
        bytes(&self.backs) + bytes(&self.pending) + bytes(&self.reached) + bytes(&self.entries)
    }
}
