//! Judges a player's timed positions.

mod detour;
mod ground;
mod input;
mod spot;

use actorpool_worker::{Error, Job, Worker};

use self::{detour::Detours, ground::Ground, spot::Spot};
use crate::{
    Map, MoveFault, MoveQuery, MoveRules, MoveSample, MoveState, MoveVerdict, MoveViolation, Point,
    pace::Pacer, refuse::refuse,
};

/// Checks a player's timed positions on a [`Map`], with [`judge_moves`].
pub struct CheckMoves;

impl Worker for CheckMoves {
    type Input = MoveQuery;
    type Output = MoveVerdict;
    type Context = Map;
    type Scratch = ();

    fn run(
        &self,
        query: MoveQuery,
        map: &Map,
        _: &mut (),
        job: &Job,
    ) -> Result<MoveVerdict, Error> {
        let Some(rules) = query.rules else { refuse!("rules is missing") };
        judge_moves(map, &rules, query.state, &query.samples, job)
    }
}

/// Finds the first of `samples` that no honest player could have reached. Given the `state` of the
/// verdict before, it judges a trace in pieces just as it would the whole.
///
/// # Errors
/// Refuses rules, state or samples that are malformed, before it judges any.
pub fn judge_moves(
    map: &Map,
    rules: &MoveRules,
    state: Option<MoveState>,
    samples: &[MoveSample],
    job: &Job,
) -> Result<MoveVerdict, Error> {
    let mut pace = Pacer::new(job);
    input::check_rules(rules)?;
    let mut player = state.map(|state| input::player(state, map)).transpose()?;
    input::check_samples(samples, player.map(|player| player.last.time_millis), &mut pace)?;

    let mut judge = Judge {
        map,
        cells_per_milli: rules.max_speed / 1000.0,
        // Times are rounded to whole milliseconds.
        max_lead: f64::from(rules.lag_millis) + 1.0,
        detours: Detours::default(),
        pace,
    };
    let mut violation = None;
    for (index, &sample) in (0..).zip(samples) {
        match judge.step(player, sample)? {
            Ok(moved) => player = Some(moved),
            Err(found) => {
                violation = Some(MoveViolation { index, ..found });
                break;
            }
        }
    }
    let state = player.map(|Player { last, cell, lead_millis }| MoveState {
        last: Some(last),
        cell: Some(cell),
        lead_millis,
    });
    Ok(MoveVerdict { valid: Some(violation.is_none()), violation, state })
}

/// A [`MoveState`] that has been checked.
#[derive(Clone, Copy)]
struct Player {
    last: MoveSample,
    cell: Point,
    /// How much longer the moves so far take at full speed than the clock says. It never falls
    /// below 0, so standing still saves up nothing beyond the one allowance.
    lead_millis: f64,
}

struct Judge<'a> {
    map: &'a Map,
    cells_per_milli: f64,
    max_lead: f64,
    detours: Detours,
    pace: Pacer<'a>,
}

impl Judge<'_> {
    fn step(
        &mut self,
        player: Option<Player>,
        sample: MoveSample,
    ) -> Result<Result<Player, MoveViolation>, Error> {
        self.pace.spend(40)?;
        let Self { cells_per_milli, max_lead, .. } = *self;
        let (last, lead) = player.map_or((sample, 0.0), |player| (player.last, player.lead_millis));
        let elapsed = (sample.time_millis - last.time_millis) as f64;
        let (across, down) = (sample.x - last.x, sample.y - last.y);
        // `hypot` differs between platforms, and `sqrt` does not.
        let distance = (across * across + down * down).sqrt();
        let allowed = (elapsed + (max_lead - lead).max(0.0)) * cells_per_milli;

        let broken = |fault: MoveFault| {
            Ok(Err(MoveViolation { index: 0, fault: fault.into(), distance, allowed }))
        };
        let moved = |cell, length: f64| {
            let lead_millis = (lead + length / cells_per_milli - elapsed).max(0.0);
            Ok(Ok(Player { last: sample, cell, lead_millis }))
        };

        let mut cells = spot::cells_touched(sample, self.map).peekable();
        if cells.peek().is_none() {
            return broken(MoveFault::OffMap);
        }
        let ground = Ground { map: self.map, footing: player.map(|player| player.cell) };
        let mut cells = cells.filter(|&cell| ground.is_open(cell)).peekable();
        let Some(&any) = cells.peek() else { return broken(MoveFault::InWall) };
        let Some(player) = player.filter(|_| !sample.teleport_granted) else {
            let own = Point { x: sample.x as u32, y: sample.y as u32 };
            return moved(cells.find(|&cell| cell == own).unwrap_or(any), 0.0);
        };
        if distance > (elapsed + max_lead) * cells_per_milli {
            return broken(MoveFault::Teleport);
        }
        if distance > allowed {
            return broken(MoveFault::TooFast);
        }

        let (from, ends) =
            (Spot::within(player.cell, last), cells.map(|cell| Spot::within(cell, sample)));
        match self.nearest(&ground, from, ends, allowed)? {
            Some((cell, way)) => moved(cell, way.max(distance)),
            None => broken(MoveFault::ThroughWall),
        }
    }

    /// The cell of the nearest end within `limit`, and the length of the way round walls to it, or
    /// 0 if there are none. Ends can lie on both sides of two walls that meet at a corner.
    fn nearest(
        &mut self,
        ground: &Ground,
        from: Spot,
        ends: impl Iterator<Item = Spot>,
        mut limit: f64,
    ) -> Result<Option<(Point, f64)>, Error> {
        let mut nearest = None;
        for to in ends {
            if from.reaches(to, ground, &mut self.pace)? {
                return Ok(Some((to.cell(), 0.0)));
            }
            if let Some(way) = self.detours.shortest(ground, from, to, limit, &mut self.pace)? {
                (nearest, limit) = (Some((to.cell(), way)), way);
            }
        }
        Ok(nearest)
    }
}
