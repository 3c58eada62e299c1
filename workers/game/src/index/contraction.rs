//! Takes the least important corners out of the graph until a small core is left: a contraction
//! hierarchy (Geisberger, Sanders, Schultes and Delling, 2008) that stops short of the top.

use std::{cmp::Reverse, collections::BinaryHeap};

use super::{
    budget::{Budget, Halt, MAX_MEMORY, MAX_WORK},
    corners::Corners,
    graph::{Edge, Graph, Node},
    routes::Routes,
    survey::Survey,
    table::Table,
    witness::Witnesses,
};
use crate::{map::Walls, trail::Trail};

/// Contraction stops here, and leaves the rest of the work for the core.
const WORK_SHARE: usize = MAX_WORK / 2;
/// It also stops while this much memory is left over what packing takes: one list's growth.
const MEMORY_MARGIN: usize = 6 << 20;
/// A node with more edges stays in the core, since the work grows with their cube.
const MAX_DEGREE: usize = 128;
const WORK_PER_POP: usize = 200;
/// The longest witnesses tried when a node is ranked, and when it is taken out.
const RANKING_HOPS: usize = 2;
const REMOVAL_HOPS: usize = 4;
/// The depth of a node that has been contracted.
const GONE: u32 = u32::MAX;

struct Contraction<'a> {
    corners: &'a Corners,
    /// The edges of each node. Those of a contracted node stay as they were when it left.
    lists: Vec<Vec<Edge>>,
    /// How many the lists hold together.
    edges: usize,
    /// The longest chain of contracted nodes that leads up to each node.
    depths: Vec<u32>,
    routes: Routes,
    witnesses: Witnesses,
    trail: Trail,
}

/// Builds the graph, and renumbers the corners to match it.
pub(super) fn contract(
    walls: &Walls,
    corners: &mut Corners,
    budget: &mut Budget,
) -> Result<(Graph, Routes), Halt> {
    let (lists, edges) = direct_edges(walls, corners, budget)?;
    let mut contraction = Contraction {
        corners,
        lists,
        edges,
        depths: budget.filled(0, corners.len())?,
        routes: Routes::new(budget)?,
        witnesses: Witnesses::new(corners.len(), budget)?,
        trail: Trail::default(),
    };
    let mut order = contraction.run(budget)?;
    let Contraction { lists, edges, depths, routes, witnesses, .. } = contraction;

    // The core keeps its reading order, in which nodes that a query uses together lie together.
    let first_in_core = order.len() as Node;
    for (node, &depth) in (0..).zip(&depths) {
        budget.spend(4)?;
        order.extend((depth != GONE).then_some(node));
    }
    witnesses.free(budget);
    budget.free(depths);

    let numbers = corners.renumber(&order, budget)?;
    let graph = Graph::pack(lists, edges, &order, numbers, first_in_core, budget)?;
    budget.free(order);
    Ok((graph, routes))
}

/// The edges of each corner, and their total number.
fn direct_edges(
    walls: &Walls,
    corners: &Corners,
    budget: &mut Budget,
) -> Result<(Vec<Vec<Edge>>, usize), Halt> {
    let mut lists = budget.list(corners.len())?;
    let (mut survey, mut edges) = (Survey::default(), 0);
    for node in 0..corners.len() as Node {
        let from = corners.cell(node);
        let found = survey.direct_corners(corners, walls, from, |work| budget.spend(work))?;
        budget.spend(100 + 10 * found.len())?;
        let mut list = budget.list(found.len())?;
        list.extend(found.iter().map(|&cell| Edge::direct(from, cell, corners.node(cell))));
        edges += list.len();
        lists.push(list);
    }
    Ok((lists, edges))
}

impl Contraction<'_> {
    /// Returns the nodes that were contracted, in order.
    fn run(&mut self, budget: &mut Budget) -> Result<Vec<Node>, Halt> {
        let nodes = self.corners.len();
        let to_contract = nodes.saturating_sub(Table::best_side(nodes));
        let mut order = budget.list(nodes)?;
        let mut queue = BinaryHeap::from(budget.list(nodes)?);
        for node in 0..nodes as Node {
            if !self.may_go_on(budget) {
                break;
            }
            queue.extend(self.importance(node, budget)?.map(|key| Reverse((key, node))));
        }
        while order.len() < to_contract
            && self.may_go_on(budget)
            && let Some(Reverse((_, node))) = queue.pop()
        {
            budget.spend(WORK_PER_POP)?;
            // A key is brought up to date only when its node is about to go.
            let Some(key) = self.importance(node, budget)? else { continue };
            if queue.peek().is_some_and(|&Reverse((next, _))| next < key) {
                queue.push(Reverse((key, node)));
            } else {
                self.remove(node, budget)?;
                order.push(node);
            }
        }
        budget.free(queue.into_vec());
        Ok(order)
    }

    fn may_go_on(&self, budget: &Budget) -> bool {
        let packed = Graph::size_for(self.corners.len(), self.edges);
        budget.spent() < WORK_SHARE && budget.held() + packed + MEMORY_MARGIN < MAX_MEMORY
    }

    /// Low for a node whose few edges give way to few shortcuts, with a shallow hierarchy below it.
    /// `None` for one that must stay.
    fn importance(&mut self, node: Node, budget: &mut Budget) -> Result<Option<u32>, Halt> {
        let degree = self.lists[node as usize].len();
        if degree > MAX_DEGREE {
            return Ok(None);
        }
        let added =
            self.witnesses.lacking(node, RANKING_HOPS, &self.lists, self.corners, budget)?.len();
        let depth = self.depths[node as usize] as usize;
        Ok(Some((256 * added / degree.max(1) + 16 * degree + 64 * depth) as u32))
    }

    fn remove(&mut self, node: Node, budget: &mut Budget) -> Result<(), Halt> {
        let Self { corners, lists, edges, depths, routes, witnesses, trail } = self;
        let pairs = witnesses.lacking(node, REMOVAL_HOPS, lists, corners, budget)?;
        for index in 0..lists[node as usize].len() {
            let neighbour = lists[node as usize][index].to as usize;
            budget.spend(20 + lists[neighbour].len())?;
            lists[neighbour].retain(|edge| edge.to != node);
            depths[neighbour] = depths[neighbour].max(depths[node as usize] + 1);
        }
        *edges -= lists[node as usize].len();
        depths[node as usize] = GONE;
        budget.shrink(&mut lists[node as usize]);

        for (first, second) in pairs {
            let cells = [first.to, node, second.to].map(|node| corners.cell(node));
            let route = routes.join(cells, first.route.reversed(), second.route, trail, budget)?;
            let shortcut = Edge { cost: first.cost + second.cost, to: second.to, route };
            *edges += link(&mut lists[first.to as usize], shortcut, budget)?;
            *edges += link(&mut lists[second.to as usize], shortcut.back_to(first.to, 0), budget)?;
        }
        Ok(())
    }
}

/// Adds a shortcut, in place of any dearer edge to the same node. Returns how many edges more
/// the list has.
fn link(list: &mut Vec<Edge>, shortcut: Edge, budget: &mut Budget) -> Result<usize, Halt> {
    budget.spend(list.len())?;
    if let Some(dearer) = list.iter_mut().find(|edge| edge.to == shortcut.to) {
        *dearer = shortcut;
        return Ok(0);
    }
    budget.grow(list, 1)?;
    list.push(shortcut);
    Ok(1)
}
