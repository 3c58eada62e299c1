//! Flow fields: the cost and the first step from every cell to the nearest goal.

use std::ops::Range;

use actorpool_worker::{Error, Job, Scratch, Worker};

use crate::{
    CellRun, Flow, FlowQuery, Map, Point, bits,
    geometry::{Cell, Cost, STRAIGHT, UNREACHED},
    map::Agent,
    pace::Pace,
    refuse::refuse,
    sweep::{Reach, Strip, Sweep},
};

/// Enough for a movement range, which then needs no reallocation.
const USUAL_RUNS: usize = 64;

/// Finds the cost and the first step of a cheapest path from every cell of a [`Map`] to any goal.
pub struct FlowField;

impl FlowField {
    /// The most goals that are accepted.
    pub const MAX_GOALS: usize = 1_000_000;

    /// A map with more open cells needs a `max_cost`: its field would not fit the default message limit.
    pub const MAX_UNLIMITED_CELLS: usize = 13_000_000;
}

/// The memory for [`FlowField`]. It grows with the field, and keeps at most 18 MiB between jobs.
#[derive(Default)]
pub struct Flood {
    sweep: Sweep,
    goals: Vec<Cell>,
    pace: Pace,
}

impl Worker for FlowField {
    type Input = FlowQuery;
    type Output = Flow;
    type Context = Map;
    type Scratch = Flood;

    fn run(
        &self,
        query: FlowQuery,
        map: &Map,
        flood: &mut Flood,
        job: &Job,
    ) -> Result<Flow, Error> {
        let flow = flood.answer(map, &query, job);
        if flood.size() > Pace::KEPT {
            *flood = Flood::default();
        }
        flow
    }
}

impl Flood {
    fn answer(&mut self, map: &Map, query: &FlowQuery, job: &Job) -> Result<Flow, Error> {
        let agent = Agent::new(query.agent_size, query.moves)?;
        let reach = Reach { outward: query.outward, limit: limit(query.max_cost)? };
        let most = FlowField::MAX_UNLIMITED_CELLS;
        if query.max_cost.is_none()
            && (map.width() * map.height()) as usize > most
            && map.open_cells() > most
        {
            refuse!("max_cost is missing; a map of more than {most} open cells needs one");
        }
        self.set_goals(map, &query.goals, job)?;
        map.with_ground(agent, job, |ground| {
            self.sweep.flood(ground, &self.goals, reach, &mut self.pace, job)
        })?;

        // A cell takes five bytes, and at worst every other one starts a run.
        let area = self.sweep.area();
        job.reserve(area * (5 + size_of::<CellRun>() / 2))?;
        let (costs, directions) = (Vec::with_capacity(area), Vec::with_capacity(area));
        let mut flow = Flow { runs: Vec::with_capacity(USUAL_RUNS), costs, directions };
        self.sweep.read(&mut self.pace, job, |strip| {
            bits::runs(strip.reached).for_each(|run| append(&mut flow, strip, run));
        })?;
        Ok(flow)
    }

    fn set_goals(&mut self, map: &Map, goals: &[Point], job: &Job) -> Result<(), Error> {
        if !(1..=FlowField::MAX_GOALS).contains(&goals.len()) {
            refuse!("goals has {} points; give from 1 to {}", goals.len(), FlowField::MAX_GOALS);
        }
        self.goals.clear();
        for (i, &goal) in goals.iter().enumerate() {
            self.pace.spend(8, job)?;
            self.goals.push(Cell::new(map.locate(format_args!("goals[{i}]"), Some(goal))?));
        }
        Ok(())
    }

    fn size(&self) -> usize {
        self.sweep.size() + self.goals.capacity() * size_of::<Cell>()
    }
}

impl Scratch for Flood {
    // Each sweep clears its memory for itself, so only the job's accounts remain.
    fn reset(&mut self) {
        self.pace = Pace::holding(self.size());
    }
}

fn limit(max_cost: Option<f64>) -> Result<Cost, Error> {
    match max_cost {
        None => Ok(UNREACHED),
        // Rounding undoes that of `length`, so a path's length is a limit that just admits it.
        Some(cost @ 0.0..=f64::MAX) => Ok((cost * STRAIGHT as f64).round() as Cost),
        Some(cost) => {
            refuse!("max_cost is {cost}; give a finite number from 0 up, or leave it out")
        }
    }
}

fn append(flow: &mut Flow, strip: &Strip, cells: Range<usize>) {
    const PER_COST: f64 = 1.0 / STRAIGHT as f64;
    let Point { x, y } = strip.first.point();
    let run = CellRun { x: x + cells.start as u32, y, length: cells.len() as u32 };
    match flow.runs.last_mut() {
        Some(last) if (last.x + last.length, last.y) == (run.x, run.y) => last.length += run.length,
        _ => flow.runs.push(run),
    }
    // Processors convert signed numbers faster.
    flow.costs.extend(
        strip.costs[cells.clone()].iter().map(|&cost| (cost as i64 as f64 * PER_COST) as f32),
    );
    flow.directions.extend_from_slice(&strip.leads[cells]);
}
