//! Tests of CheckMoves, through the crate's public API.

mod cheats;
mod honest;
#[path = "../game/host.rs"]
#[allow(dead_code, reason = "CheckMoves reserves no memory")]
mod host;
mod input;
#[path = "../game/maps.rs"]
#[allow(dead_code, reason = "other tests use the other maps")]
mod maps;
mod reference;

use actorpool_game::{
    CheckMoves, Grid, Map, MoveFault, MoveQuery, MoveRules, MoveSample, MoveState, MoveVerdict,
    Point, judge_moves,
};
use actorpool_worker::{Context, ErrorKind, Job, Worker};
use fastrand::Rng;

/// One cell in 100 ms.
const RULES: MoveRules = MoveRules { max_speed: 10.0, lag_millis: 200 };

fn prepared(grid: Grid) -> Map {
    Map::prepare(grid, &Job::unlimited()).unwrap()
}

fn drawn(rows: &[&str]) -> Map {
    prepared(Grid { rows: rows.iter().map(|&row| row.into()).collect(), ..Grid::default() })
}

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
