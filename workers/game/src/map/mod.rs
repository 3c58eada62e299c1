//! The context that the grid workers share.

mod bitmap;
mod clearance;
mod costs;
mod ground;
mod patch;
mod path_index;
mod regions;
mod source;
mod walls;

use std::fmt::Display;

use actorpool_worker::{Context, Error, Job};

use self::{bitmap::Bitmap, clearance::Clearances, regions::Regions};
pub(crate) use self::{
    costs::Costs,
    ground::{Agent, Ground},
    path_index::PathIndex,
    walls::{Lane, Walls},
};
use crate::{Grid, GridEdits, Point, geometry::Cell};

/// A [`Grid`] that has been checked and prepared for searches.
pub struct Map {
    width: u32,
    height: u32,
    pub(crate) costs: Costs,
    pub(crate) walls: Walls,
    /// What blocks sight, if that is not the walls.
    opacity: Option<Walls>,
    regions: Regions,
    clearances: Clearances,
    pub(crate) path_index: PathIndex,
}

impl Map {
    /// The largest width or height that is accepted.
    pub const MAX_SIDE: u32 = 8192;

    /// The most cells. With a sight layer, that still fits the default message limit.
    pub const MAX_CELLS: usize = 32_000_000;
    /// The largest side of an agent's square that is accepted.
    pub const MAX_AGENT_SIZE: u32 = 32;
    /// The most edits that one patch may have.
    pub const MAX_EDITS: usize = 1_000_000;

    /// The number of columns.
    pub fn width(&self) -> u32 {
        self.width
    }

    /// The number of rows.
    pub fn height(&self) -> u32 {
        self.height
    }

    /// Checks a point of a worker's input. `field` is only formatted for a refusal, so
    /// `format_args!("exits[{i}]")` costs nothing otherwise.
    ///
    /// # Errors
    /// Refuses one that is missing or off the map, naming `field` and the map's size.
    pub fn locate(&self, field: impl Display, point: Option<Point>) -> Result<Point, Error> {
        point.filter(|&point| self.contains(point)).ok_or_else(|| self.refuse(field, point))
    }

    /// The cost to enter a cell, or `None` for a wall or a point off the map.
    pub fn cost(&self, point: Point) -> Option<u8> {
        self.is_open(point).then(|| match &self.costs {
            Costs::Uniform(cost) => *cost,
            Costs::Weighted { cells, .. } => cells[self.index(Cell::new(point))],
        })
    }

    pub(crate) fn open_cells(&self) -> usize {
        self.walls.rows().count_open()
    }

    /// Whether a path joins two points. It takes constant time.
    pub fn connected(&self, a: Point, b: Point) -> bool {
        let region = |point| self.regions.of(self.walls.rows(), Cell::new(point));
        self.is_open(a) && self.is_open(b) && region(a) == region(b)
    }

    /// Whether a cell blocks sight. A point off the map does.
    pub fn is_opaque(&self, point: Point) -> bool {
        !(self.contains(point) && self.opacity().is_open(Cell::new(point)))
    }

    /// What blocks sight. An open cell is one that can be seen through.
    pub(crate) fn opacity(&self) -> &Walls {
        self.opacity.as_ref().unwrap_or(&self.walls)
    }

    /// Where a cell is in [`Costs::Weighted`].
    pub(crate) fn index(&self, cell: Cell) -> usize {
        cell.y as usize * self.width as usize + cell.x as usize
    }

    pub(crate) fn contains(&self, point: Point) -> bool {
        point.x < self.width && point.y < self.height
    }

    fn is_open(&self, point: Point) -> bool {
        self.contains(point) && self.walls.is_open(Cell::new(point))
    }

    #[cold]
    fn refuse(&self, field: impl Display, point: Option<Point>) -> Error {
        let Self { width, height, .. } = self;
        let fault = match point {
            Some(Point { x, y }) => format!("({x}, {y}) is off the map"),
            None => "is missing".into(),
        };
        Error::bad_input(format_args!(
            "{field} {fault}; the map is {width} x {height}, \
             so give x from 0 to {} and y from 0 to {}",
            width - 1,
            height - 1
        ))
    }
}

impl Context for Map {
    const NAME: &'static str = "Map";
    type Source = Grid;
    type Patch = GridEdits;

    fn prepare(grid: Grid, job: &Job) -> Result<Self, Error> {
        let Grid { width, height, cells, opaque, skip_path_index, .. } =
            source::into_cells(grid, job)?;
        let across = width as usize;
        let walls =
            Walls::new(Bitmap::of_cells(&cells, across, |cost| cost != 0, job)?, across, job)?;
        let opacity = (!opaque.is_empty())
            .then(|| {
                Walls::new(Bitmap::of_cells(&opaque, across, |flag| flag == 0, job)?, across, job)
            })
            .transpose()?;
        let regions = Regions::new(walls.rows(), job)?;
        let (costs, clearances) = (Costs::new(cells, job)?, Clearances::new(&walls, job)?);
        let path_index = PathIndex::None;
        let mut map =
            Self { width, height, costs, walls, opacity, regions, clearances, path_index };
        if !skip_path_index {
            map.path_index = PathIndex::build(&map, job)?;
        }
        Ok(map)
    }

    fn patch(&self, edits: GridEdits, job: &Job) -> Result<Self, Error> {
        Self::prepare(patch::edited(self, edits, job)?, job)
    }

    fn size(&self) -> usize {
        size_of::<Self>()
            + self.costs.size()
            + self.walls.size()
            + self.opacity.as_ref().map_or(0, Walls::size)
            + self.regions.size()
            + self.clearances.allowance
            + self.path_index.size()
    }
}
