//! Successors on a uniform map: jump point search (Harabor and Grastien, 2011 and 2014).
//!
//! Among equally short paths it follows only those that take their diagonal steps first. Such a
//! path leaves a straight line only at the corner of a wall, so only corners need to be queued.

use std::ops::ControlFlow::{self, Break, Continue};

use super::frontier::{Frontier, Node};
use crate::{
    Map,
    geometry::{Cell, Cost, DIAGONAL, Direction, Directions, STRAIGHT},
    map::{Lane, Walls},
};

/// A diagonal is queued again after this many steps. One that leads away from the goal is then
/// seldom followed to its end, and the time between checkpoints stays short.
const MAX_DIAGONAL: i16 = 24;

/// The most that one jump can cost.
pub(super) fn dearest(map: &Map) -> Cost {
    Cost::from(map.width().max(map.height())) * STRAIGHT + MAX_DIAGONAL as Cost * DIAGONAL
}

#[inline(always)]
pub(super) fn expand(walls: &Walls, frontier: &mut Frontier, node: Node) {
    let open = walls.open_neighbours(node.cell);
    let moves = open.without_corner_cuts().and(worth_trying(node.arrival, open));
    for direction in moves.and(Directions::DIAGONAL) {
        jump_diagonally(walls, frontier, node, direction);
    }
    for direction in moves.and(Directions::STRAIGHT) {
        jump_straight(walls, frontier, node, direction);
    }
}

/// The moves to cells that the previous cell cannot reach as cheaply by another way.
#[inline(always)]
fn worth_trying(arrival: Option<Direction>, open: Directions) -> Directions {
    let Some(arrival) = arrival else { return Directions::ALL };
    // Seen from the traveller, bit 0 is ahead and bits 3 and 5 are behind on the right and left.
    let walls = !open.0.rotate_right(arrival.index() as u32);
    let round_corners = (walls >> 3 & 1) * 0b0000_0110 + (walls >> 5 & 1) * 0b1100_0000;
    let turns = if arrival.is_diagonal() { 0b1000_0010 } else { round_corners };
    Directions((1 | turns).rotate_left(arrival.index() as u32))
}

#[inline(always)]
fn jump_straight(walls: &Walls, frontier: &mut Frontier, from: Node, direction: Direction) {
    let stop = walls.lane(from.cell, direction).scan();
    let (dx, dy) = direction.step();
    let goal = frontier.goal();
    let (across, down) = (goal.x - from.cell.x, goal.y - from.cell.y);
    let to_goal = across * dx + down * dy;
    let meets_goal = (across * dy == down * dx) && (0 < to_goal) & (to_goal < stop.steps);
    if meets_goal | stop.is_corner {
        let steps = if meets_goal { to_goal } else { stop.steps };
        frontier.offer(from.cell, advance(from, direction, steps));
    }
}

/// Walks a diagonal, and offers the corners that its two straight parts lead to from each cell.
#[inline(always)]
fn jump_diagonally(walls: &Walls, frontier: &mut Frontier, from: Node, direction: Direction) {
    let (left, right) = (direction.turned(-1), direction.turned(1));
    let (mut left_lane, mut right_lane) =
        (walls.lane(from.cell, left), walls.lane(from.cell, right));
    let mut here = from;
    for _ in 1..diagonal_limit(from.cell, direction, frontier.goal()) {
        here = advance(here, direction, 1);
        left_lane.shift(direction);
        right_lane.shift(direction);
        let Continue(left_is_open) = branch(frontier, from.cell, here, left_lane, left) else {
            return;
        };
        let Continue(right_is_open) = branch(frontier, from.cell, here, right_lane, right) else {
            return;
        };
        let mut next = left_lane;
        next.shift(direction);
        if !(left_is_open & right_is_open & next.is_open()) {
            return;
        }
    }
    frontier.offer(from.cell, advance(here, direction, 1));
}

/// Offers the corner that `lane` leads to, if any, and says whether its first step is open. Breaks
/// if the way back from that corner is a cheaper way to `from`, which is then on no shortest path.
#[inline(always)]
fn branch(
    frontier: &mut Frontier,
    parent: Cell,
    from: Node,
    lane: Lane,
    way: Direction,
) -> ControlFlow<(), bool> {
    let stop = lane.scan();
    if stop.is_corner {
        let known = frontier.offer(parent, advance(from, way, stop.steps));
        if known < from.cost.saturating_sub(stop.steps as Cost * STRAIGHT) {
            return Break(());
        }
    }
    Continue(stop.is_corner | (stop.steps > 1))
}

/// A diagonal also stops in line with the goal, so that its branches need not look for the goal.
fn diagonal_limit(from: Cell, direction: Direction, goal: Cell) -> i16 {
    let (dx, dy) = direction.step();
    let in_line = ((goal.x - from.x) * dx).min((goal.y - from.y) * dy);
    if in_line > 0 { in_line.min(MAX_DIAGONAL) } else { MAX_DIAGONAL }
}

fn advance(from: Node, direction: Direction, steps: i16) -> Node {
    let cost = from.cost + steps as Cost * direction.cost();
    Node { cell: from.cell.moved(direction, steps), cost, arrival: Some(direction) }
}
