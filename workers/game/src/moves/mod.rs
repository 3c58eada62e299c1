//! Judges a player's timed positions.

mod bends;
mod detour;
mod ground;
pub(crate) mod input;
mod judge;
mod lattice;
mod spot;

use actorpool_worker::{Error, Job, Worker};

pub(crate) use self::judge::{Judge, Player};
use crate::{
    Map, MoveQuery, MoveRules, MoveSample, MoveState, MoveVerdict, pace::Pacer, refuse::refuse,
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
    input::check_samples(samples, player, &mut pace)?;
    let violation = Judge::new(pace).follow(rules, &mut player, samples, |_, _| (map, &[]))?;
    Ok(MoveVerdict { valid: Some(violation.is_none()), violation, state: player.map(Into::into) })
}
