use std::{cmp::Reverse, collections::BinaryHeap, mem, ops::Range};

use super::{
    budget::{Budget, Halt, bytes, merge_freed_blocks},
    routes::Route,
};
use crate::geometry::{Cell, Cost};

/// The number of a corner.
pub(super) type Node = u32;

/// More than any path costs, and small enough that a few can be added up.
pub(super) const FAR: Cost = Cost::MAX / 8;

const WORK_PER_NODE: usize = 80;
const WORK_PER_EDGE: usize = 2;
const LISTS_PER_MERGE: usize = 128;

#[derive(Clone, Copy)]
pub(super) struct Edge {
    pub(super) cost: Cost,
    pub(super) to: Node,
    pub(super) route: Route,
}

/// The contracted graph. Nodes are numbered in the order of their contraction, and have edges only
/// to later ones. The core comes last, and its edges go both ways.
pub(super) struct Graph {
    /// Where the edges with each first move start, node by node, and where the last ones end.
    starts: Vec<u32>,
    edges: Vec<Edge>,
    first_in_core: Node,
}

impl Graph {
    /// Packs `lists`, with their `total` of edges, in an `order` whose inverse is `numbers`.
    pub(super) fn pack(
        mut lists: Vec<Vec<Edge>>,
        total: usize,
        order: &[Node],
        numbers: &[Node],
        first_in_core: Node,
        budget: &mut Budget,
    ) -> Result<Self, Halt> {
        let mut starts = budget.list(8 * order.len() + 1)?;
        let mut edges = budget.list(total)?;
        starts.push(0);
        for (packed, &node) in order.iter().enumerate() {
            let mut list = mem::take(&mut lists[node as usize]);
            budget.spend(150 + 30 * list.len())?;
            let first_move = |edge: &Edge| edge.route.first_move().index();
            list.sort_by_key(first_move);
            let up_to = |way| list.partition_point(|edge| first_move(edge) <= way);
            starts.extend((0..8).map(|way| (edges.len() + up_to(way)) as u32));
            edges.extend(list.iter().map(|&edge| Edge { to: numbers[edge.to as usize], ..edge }));
            budget.free(list);
            if packed % LISTS_PER_MERGE == 0 {
                merge_freed_blocks();
            }
        }
        budget.free(lists);
        Ok(Self { starts, edges, first_in_core })
    }

    #[inline]
    pub(super) fn edges(&self, node: Node) -> &[Edge] {
        let starts = &self.starts[8 * node as usize..][..9];
        &self.edges[starts[0] as usize..starts[8] as usize]
    }

    /// The edges by which a shortest path can leave a node, given its way `back`. Such a path turns
    /// by at most an eighth of a circle, or a quarter from one straight move to another.
    #[inline(always)]
    pub(super) fn onward(&self, node: Node, back: Edge) -> impl ExactSizeIterator<Item = &Edge> {
        let (starts, edges) = (&self.starts[8 * node as usize..][..9], self.edges(node));
        let ahead = back.route.first_move().turned(4);
        let spread = 2 - i8::from(ahead.is_diagonal());
        let (left, right) = match back.cost {
            0 => (0, 7),
            _ => (ahead.turned(-spread).index(), ahead.turned(spread).index()),
        };
        // A fan that spans east goes on from the end of the edges to their start.
        let wrapped = edges.len() * usize::from(right < left);
        let fan =
            (starts[left] - starts[0]) as usize..(starts[right + 1] - starts[0]) as usize + wrapped;
        fan.map(move |at| &edges[at.min(at.wrapping_sub(edges.len()))])
    }

    pub(super) fn core(&self) -> Range<Node> {
        self.first_in_core..(self.starts.len() / 8) as Node
    }

    /// The node of the core that has most edges, which is seldom in a closed pocket.
    pub(super) fn hub(&self, budget: &mut Budget) -> Result<Option<Node>, Halt> {
        self.core().try_fold(None, |hub, node| {
            budget.spend(3)?;
            Ok(hub.filter(|&hub| self.edges(hub).len() >= self.edges(node).len()).or(Some(node)))
        })
    }

    pub(super) fn core_edges(&self) -> usize {
        self.edges.len() - self.starts[8 * self.first_in_core as usize] as usize
    }

    /// Dijkstra's algorithm within the core. Fills `tree` with the way back to `root` from each
    /// node of the core: its whole cost, and its first hop.
    pub(super) fn span_core(
        &self,
        root: Node,
        tree: &mut [Edge],
        budget: &mut Budget,
    ) -> Result<(), Halt> {
        let slot = |node: Node| (node - self.first_in_core) as usize;
        for chunk in tree.chunks_mut(4096) {
            budget.spend(chunk.len())?;
            chunk.fill(Edge::NONE);
        }
        tree[slot(root)].cost = 0;
        let mut queue = BinaryHeap::from([Reverse((0, root))]);
        while let Some(Reverse((cost, node))) = queue.pop() {
            if cost > tree[slot(node)].cost {
                continue;
            }
            budget.spend(WORK_PER_NODE + WORK_PER_EDGE * self.edges(node).len())?;
            for edge in self.onward(node, tree[slot(node)]) {
                let back = edge.back_to(node, cost);
                if back.cost < tree[slot(edge.to)].cost {
                    tree[slot(edge.to)] = back;
                    queue.push(Reverse((back.cost, edge.to)));
                }
            }
        }
        Ok(())
    }

    /// The most that [`Self::span_core`] spends.
    pub(super) fn spanning_work(&self) -> usize {
        (WORK_PER_NODE + 1) * self.core().len() + WORK_PER_EDGE * self.core_edges()
    }

    pub(super) fn size_for(nodes: usize, edges: usize) -> usize {
        8 * nodes * size_of::<u32>() + edges * size_of::<Edge>()
    }

    pub(super) fn size(&self) -> usize {
        bytes(&self.starts) + bytes(&self.edges)
    }
}

impl Edge {
    /// Stands for the way back from a node that has not been reached.
    pub(super) const NONE: Self = Self { cost: FAR, to: Node::MAX, route: Route::NONE };

    /// The edge from a cell to the node `to`, which is at `cell` and directly reachable.
    #[inline]
    pub(super) fn direct(from: Cell, cell: Cell, to: Node) -> Self {
        Self { cost: from.distance(cell), to, route: Route::direct(from, cell) }
    }

    /// The way back along this edge to its `owner`, from where `further` is left to pay.
    #[inline]
    pub(super) fn back_to(&self, owner: Node, further: Cost) -> Self {
        Self { cost: self.cost + further, to: owner, route: self.route.reversed() }
    }
}
