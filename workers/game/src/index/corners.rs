//! The corners of walls: the nodes of a simple subgoal graph (Uras, Koenig and Hernández, 2013).
//!
//! A corner is an open cell that has a wall on a diagonal, and open cells on both sides of that
//! diagonal.

use super::{
    budget::{Budget, Halt, bytes},
    graph::Node,
};
use crate::{
    geometry::{Cell, Direction},
    map::Walls,
};

/// Keeps the memory that each thread needs for queries within 16 MiB.
const MAX_CORNERS: usize = 480_000;

/// The corners of a map, each with a number.
pub(super) struct Corners {
    cells: Vec<Cell>,
    /// The walls and the corners together, so that one scan finds whichever comes first.
    obstacles: Walls,
    /// The rows of the map, in stretches of 32 cells.
    stretches: Vec<Stretch>,
    stretches_per_row: usize,
    /// The number of each corner, in reading order.
    nodes: Vec<Node>,
}

#[derive(Clone, Copy, Default)]
struct Stretch {
    corners: u32,
    corners_before: u32,
}

impl Corners {
    /// Numbers the corners in reading order.
    pub(super) fn find(
        walls: &Walls,
        width: i16,
        height: i16,
        budget: &mut Budget,
    ) -> Result<Self, Halt> {
        let stretches_per_row = (width as usize).div_ceil(32);
        let mut stretches = budget.list(stretches_per_row * height as usize)?;
        let mut cells = Vec::new();
        for y in 0..height {
            for left in (0..width).step_by(32) {
                let mut corners = walls.lane(Cell { x: left, y }, Direction::EAST).corners();
                stretches.push(Stretch { corners, corners_before: cells.len() as u32 });
                budget.spend(8 + 4 * corners.count_ones() as usize)?;
                budget.grow(&mut cells, corners.count_ones() as usize)?;
                while corners != 0 {
                    cells.push(Cell { x: left + corners.trailing_zeros() as i16, y });
                    corners &= corners - 1;
                }
            }
            if cells.len() > MAX_CORNERS {
                return Err(Halt::NotWorthIt);
            }
        }
        let mut nodes = budget.list(cells.len())?;
        nodes.extend(0..cells.len() as Node);
        let mut obstacles = budget.copy_of(walls)?;
        for &cell in &cells {
            budget.spend(20)?;
            obstacles.close(cell);
        }
        Ok(Self { cells, obstacles, stretches, stretches_per_row, nodes })
    }

    /// Numbers the corners by their place in `order`, and returns the new number of each.
    pub(super) fn renumber(
        &mut self,
        order: &[Node],
        budget: &mut Budget,
    ) -> Result<&[Node], Halt> {
        let mut cells = budget.list(order.len())?;
        for (new, &old) in (0..).zip(order) {
            budget.spend(8)?;
            cells.push(self.cell(old));
            self.nodes[old as usize] = new;
        }
        budget.free(std::mem::replace(&mut self.cells, cells));
        Ok(&self.nodes)
    }

    pub(super) fn len(&self) -> usize {
        self.cells.len()
    }

    pub(super) fn cell(&self, node: Node) -> Cell {
        self.cells[node as usize]
    }

    pub(super) fn contains(&self, open: Cell) -> bool {
        !self.obstacles.is_open(open)
    }

    /// The number of a corner.
    #[inline]
    pub(super) fn node(&self, corner: Cell) -> Node {
        let (x, y) = (corner.x as usize, corner.y as usize);
        let stretch = self.stretches[y * self.stretches_per_row + x / 32];
        let in_stretch = (stretch.corners & ((1 << (x % 32)) - 1)).count_ones();
        self.nodes[(stretch.corners_before + in_stretch) as usize]
    }

    pub(super) fn obstacles(&self) -> &Walls {
        &self.obstacles
    }

    pub(super) fn size(&self) -> usize {
        bytes(&self.cells) + self.obstacles.size() + bytes(&self.stretches) + bytes(&self.nodes)
    }
}
