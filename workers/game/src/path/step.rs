//! Successors on a weighted map: the neighbouring cells.

use super::frontier::{Frontier, Node};
use crate::{
    Map,
    geometry::{Cost, DIAGONAL, Directions},
};

/// The most that one step can cost.
pub(super) const DEAREST: Cost = u8::MAX as Cost * DIAGONAL;

#[inline(always)]
pub(super) fn expand(map: &Map, costs: &[u8], frontier: &mut Frontier, node: Node) {
    // The cells behind are the parent and those that it enters with one straight step.
    let onward = node.arrival.map_or(Directions::ALL, |arrival| Directions::around(arrival, 2));
    for direction in map.walls.open_neighbours(node.cell).without_corner_cuts().and(onward) {
        let cell = node.cell.moved(direction, 1);
        let cost = node.cost + Cost::from(costs[map.index(cell)]) * direction.cost();
        frontier.offer(node.cell, Node { cell, cost, arrival: Some(direction) });
    }
}
