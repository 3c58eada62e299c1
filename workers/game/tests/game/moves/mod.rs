//! CheckMoves.

mod cheats;
mod detours;
mod honest;
mod input;
mod reference;

use actorpool_game::{
    CheckMoves, Map, MoveFault, MoveQuery, MoveRules, MoveSample, MoveState, MoveVerdict, Point,
    judge_moves,
};
use actorpool_worker::{ErrorKind, Job, Worker};
use fastrand::Rng;

use crate::support::{assert_refused, drawn, host::Meter, maps, prepared};

/// One cell in 100 ms.
const RULES: MoveRules = MoveRules { max_speed: 10.0, lag_millis: 200 };

fn sample(x: f64, y: f64, time_millis: u64) -> MoveSample {
    MoveSample { x, y, time_millis, teleport_granted: false }
}

fn judge(
    map: &Map,
    rules: MoveRules,
    state: Option<MoveState>,
    samples: &[MoveSample],
) -> MoveVerdict {
    judge_moves(map, &rules, state, samples, &Job::unlimited()).unwrap()
}

fn first_fault(map: &Map, samples: &[MoveSample]) -> Option<(u32, MoveFault)> {
    let verdict = judge(map, RULES, None, samples);
    assert_eq!(verdict.valid, Some(verdict.violation.is_none()));
    verdict.violation.map(|violation| (violation.index, violation.fault()))
}
