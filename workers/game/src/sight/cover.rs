use actorpool_worker::{Error, Job, Worker};

use super::{WORD, segment::sees, window::Window};
use crate::{
    Cover, CoverQuery, Map, Point,
    geometry::{Cell, Direction},
    map::Walls,
    pace::Pacer,
    refuse::{refuse, within},
};

/// Scores a cell of a [`Map`] by the walls around it and the threats that see it.
pub struct ScoreCover;

impl ScoreCover {
    /// The radius of a query that gives none.
    pub const DEFAULT_RADIUS: u32 = 2;
    /// The largest radius that is accepted.
    pub const MAX_RADIUS: u32 = 64;
    /// The most threats that a query may name.
    pub const MAX_THREATS: usize = 10_000;
}

impl Worker for ScoreCover {
    type Input = CoverQuery;
    type Output = Cover;
    type Context = Map;
    type Scratch = ();

    fn run(&self, query: CoverQuery, map: &Map, _: &mut (), job: &Job) -> Result<Cover, Error> {
        let cell = map.locate("cell", query.cell)?;
        let radius = query.radius.unwrap_or(Self::DEFAULT_RADIUS);
        let radius = within("radius", radius, 1..=Self::MAX_RADIUS)?;
        let threats = query.threats.len();
        if threats > Self::MAX_THREATS {
            refuse!("threats has {threats}; give at most {}", Self::MAX_THREATS);
        }

        let seen_by = seen_by(map, cell, &query.threats, job)?;
        let window = Window::around(cell, radius, map);
        let neighbours = window.area() as u32 - 1;
        let walls = count_opaque(map.opacity(), cell, &window) - u32::from(map.is_opaque(cell));
        let shelter = f64::from(walls) / f64::from(neighbours.max(1));
        let score = match map.cost(cell) {
            Some(_) => ((threats - seen_by.len()) as f64 + shelter) / (threats + 1) as f64,
            None => 0.0,
        };
        Ok(Cover { score, walls, neighbours, seen_by })
    }
}

fn seen_by(map: &Map, cell: Point, threats: &[Point], job: &Job) -> Result<Vec<u32>, Error> {
    let (mut seen_by, mut pace) = (Vec::new(), Pacer::new(job));
    for (index, &threat) in (0..).zip(threats) {
        map.locate(format_args!("threats[{index}]"), Some(threat))?;
        pace.spend(20 + (cell.x.abs_diff(threat.x) + cell.y.abs_diff(threat.y)) as usize)?;
        if sees(map.opacity(), cell, threat) {
            seen_by.push(index);
        }
    }
    Ok(seen_by)
}

fn count_opaque(opacity: &Walls, centre: Point, window: &Window) -> u32 {
    let lane = opacity.lane(Cell::new(centre), Direction::EAST);
    let next_row = lane.offset(Direction::EAST.turned(2));
    let mut count = 0;
    for column in window.columns.clone().step_by(WORD as usize) {
        let inside = (1 << (window.columns.end - column).min(WORD)) - 1;
        for row in window.rows.clone() {
            let open = lane.cells_at(row as isize * next_row + column as isize);
            count += (!open & inside).count_ones();
        }
    }
    count
}
