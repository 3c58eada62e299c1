use super::{
    labels::{Label, Labels},
    queue::Queue,
};
use crate::{
    Map,
    geometry::{Cell, Cost, Direction, UNREACHED},
};

/// The state of an A* search, apart from how a cell's successors are found.
///
/// The queue is only nearly in order. Paths are optimal all the same: a cell is expanded again
/// whenever its cost falls, and the search ends only when nothing queued can beat the goal's cost.
#[derive(Default)]
pub(super) struct Frontier {
    labels: Labels,
    queue: Queue,
    goal: Cell,
    goal_cost: Cost,
}

/// A cell to expand.
#[derive(Clone, Copy)]
pub(super) struct Node {
    pub(super) cell: Cell,
    pub(super) cost: Cost,
    /// The last move on the way here, or `None` at the start.
    pub(super) arrival: Option<Direction>,
}

impl Frontier {
    /// Forgets the last search. No successor may cost more than `dearest` over its parent.
    pub(super) fn begin(&mut self, map: &Map, start: Cell, goal: Cell, dearest: Cost) {
        (self.goal, self.goal_cost) = (goal, UNREACHED);
        self.labels.clear(map.width(), map.height());
        // A move raises the estimate by its cost, and by as much again if it leads away.
        self.queue.clear(self.estimate(start, 0), 2 * dearest);
        self.offer(start, Node { cell: start, cost: 0, arrival: None });
    }

    pub(super) fn goal(&self) -> Cell {
        self.goal
    }

    pub(super) fn goal_cost(&self) -> Cost {
        self.goal_cost
    }

    /// The cell that a labelled cell was reached from.
    pub(super) fn parent(&mut self, cell: Cell) -> Cell {
        self.labels.parent(cell)
    }

    /// Queues `node` if this is the cheapest way to it so far. Of equal ways, the first stays.
    /// Returns the least cost that was known for its cell before.
    #[inline(always)]
    pub(super) fn offer(&mut self, parent: Cell, node: Node) -> Cost {
        let Node { cell, cost, arrival } = node;
        let before = self.labels.improve(cell, Label::new(cost, parent, arrival));
        if cost < before {
            if cell == self.goal {
                self.goal_cost = cost;
            } else {
                self.queue.push(self.estimate(cell, cost), cell);
            }
        }
        before
    }

    /// The next node to expand, or `None` once the goal's cost is final.
    #[inline(always)]
    pub(super) fn pop(&mut self) -> Option<Node> {
        loop {
            let cell = self.queue.pop(self.goal_cost)?;
            let Some(Label { cost, arrival, .. }) = self.labels.close(cell) else { continue };
            if self.goal_cost == UNREACHED || self.estimate(cell, cost) < self.goal_cost {
                return Some(Node { cell, cost, arrival });
            }
        }
    }

    pub(super) fn size(&self) -> usize {
        self.labels.size() + self.queue.size()
    }

    /// A lower bound on the cost of a path that reaches `cell` at `cost`.
    fn estimate(&self, cell: Cell, cost: Cost) -> Cost {
        cost + cell.distance(self.goal)
    }
}
