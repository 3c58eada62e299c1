//! Refuses input that is malformed, as opposed to a trace that breaks the rules.

use actorpool_worker::Error;

use super::{CheckMoves, Player, spot};
use crate::{
    Map, MoveRules, MoveSample, MoveState,
    pace::Pacer,
    refuse::{refuse, within},
};

impl CheckMoves {
    /// The most samples that are judged at once.
    pub const MAX_SAMPLES: usize = 1_000_000;
    /// The highest speed that the rules may allow, in cells per second.
    pub const MAX_SPEED: f64 = 1e6;
    /// The most lag that they may allow.
    pub const MAX_LAG_MILLIS: u32 = 60_000;
}

pub(crate) fn check_rules(rules: &MoveRules) -> Result<(), Error> {
    check_speed("rules.max_speed", rules.max_speed)?;
    within("rules.lag_millis", rules.lag_millis, 0..=CheckMoves::MAX_LAG_MILLIS).map(drop)
}

pub(crate) fn check_speed(field: &str, speed: f64) -> Result<(), Error> {
    let most = CheckMoves::MAX_SPEED;
    if !(speed.is_normal() && (0.0..=most).contains(&speed)) {
        refuse!("{field} is {speed:?}; it must be more than 0 and at most {most}");
    }
    Ok(())
}

pub(super) fn player(state: MoveState, map: &Map) -> Result<Player, Error> {
    const REMEDY: &str = "send the state as the previous verdict gave it";
    let Some(last) = state.last else { refuse!("state.last is missing; {REMEDY}") };
    let (cell, lead_millis) = (map.locate("state.cell", state.cell)?, state.lead_millis);
    if !spot::cells_touched(last, map).any(|touched| touched == cell) {
        refuse!("state.last ({:?}, {:?}) is not in state.cell; {REMEDY}", last.x, last.y);
    }
    if !(0.0..f64::INFINITY).contains(&lead_millis) {
        refuse!("state.lead_millis is {lead_millis:?}; {REMEDY}");
    }
    Ok(Player { last, cell, lead_millis })
}

pub(crate) fn check_samples(
    samples: &[MoveSample],
    player: Option<Player>,
    pace: &mut Pacer,
) -> Result<(), Error> {
    if samples.len() > CheckMoves::MAX_SAMPLES {
        let (count, most) = (samples.len(), CheckMoves::MAX_SAMPLES);
        refuse!("samples has {count}; give at most {most}, and carry the state to the rest");
    }
    let mut before = player.map_or(0, |player| player.last.time_millis);
    for (index, &MoveSample { x, y, time_millis, .. }) in samples.iter().enumerate() {
        pace.spend(3)?;
        for (name, value) in [("x", x), ("y", y)] {
            if !value.is_finite() {
                refuse!("samples[{index}].{name} is {value}; it must be finite");
            }
        }
        if time_millis < before {
            refuse!(
                "samples[{index}].time_millis is {time_millis}, but the sample before has \
                 {before}; time must not run backwards"
            );
        }
        before = time_millis;
    }
    Ok(())
}
