//! The workers' inputs, most of them valid.

use actorpool_diagnostics::ProbeRequest;
use actorpool_fuzz::Choices;
use actorpool_game::*;
use prost::Message;

use crate::{contexts::coordinate, encoded};

pub(crate) fn point(choices: &mut Choices, map: &Map) -> Point {
    let [x, y] = [map.width(), map.height()].map(|side| match choices.below(8) {
        6 => 0,
        7 => side - 1,
        _ => choices.number(side),
    });
    Point { x, y }
}

/// `agent_size` and `moves`.
fn agent(choices: &mut Choices) -> (u32, u32) {
    let bound = choices.pick(&[1, 2, 2, 2, 4, 34]);
    (choices.number(bound), choices.pick(&[0, 8, 0, 4, 8, 4, 0, 8, 0, 4, 8, 5]))
}

pub(crate) fn path(choices: &mut Choices, map: &Map) -> Vec<u8> {
    let [start, goal] = [(); 2].map(|()| Some(point(choices, map)));
    let (agent_size, moves) = agent(choices);
    let (nearest_approach, smooth) = (choices.one_in(2), choices.one_in(2));
    encoded(PathQuery { start, goal, agent_size, moves, nearest_approach, smooth }, choices)
}

pub(crate) fn flow(choices: &mut Choices, map: &Map) -> Vec<u8> {
    let goals = choices.list(9, |it| point(it, map));
    let (max_cost, outward) = (choices.maybe(|it| it.float(600)), choices.one_in(2));
    let (agent_size, moves) = agent(choices);
    encoded(FlowQuery { goals, max_cost, agent_size, moves, outward }, choices)
}

pub(crate) fn sight(choices: &mut Choices, map: &Map) -> Vec<u8> {
    let [from, to] = [(); 2].map(|()| Some(point(choices, map)));
    encoded(SightQuery { from, to }, choices)
}

pub(crate) fn view(choices: &mut Choices, map: &Map) -> Vec<u8> {
    let (from, radius) = (Some(point(choices, map)), choices.maybe(|it| it.number(200)));
    encoded(ViewQuery { from, radius, as_text: choices.one_in(4) }, choices)
}

pub(crate) fn cover(choices: &mut Choices, map: &Map) -> Vec<u8> {
    let (cell, threats) = (Some(point(choices, map)), choices.list(9, |it| point(it, map)));
    encoded(CoverQuery { cell, threats, radius: choices.maybe(|it| it.number(66)) }, choices)
}

pub(crate) fn speed(choices: &mut Choices) -> f64 {
    choices.float(40) * choices.pick(&[1.0, 1.0, 1.0, 1e-300, 25_000.0])
}

pub(crate) fn rules(choices: &mut Choices) -> MoveRules {
    let bound = choices.pick(&[1, 300, 60_002]);
    MoveRules { max_speed: speed(choices), lag_millis: choices.number(bound) }
}

/// Moves `clock` on, sometimes by a long silence.
pub(crate) fn later(choices: &mut Choices, clock: &mut u64) -> u64 {
    *clock = match choices.below(100) {
        99 => choices.extreme(),
        60.. => clock.saturating_add(choices.below(1 << 20).into()),
        _ => clock.saturating_add(choices.below(2000).into()),
    };
    *clock
}

/// Prefers open cells, since a sample in a wall ends the trace.
pub(crate) fn sample(choices: &mut Choices, map: &Map, clock: &mut u64) -> MoveSample {
    let mut spot = || [map.width(), map.height()].map(|side| choices.float(side));
    let is_open = |&[x, y]: &[f64; 2]| map.cost(Point { x: x as u32, y: y as u32 }).is_some();
    let [x, y] = Some(spot()).filter(is_open).unwrap_or_else(spot);
    MoveSample { x, y, time_millis: later(choices, clock), teleport_granted: choices.one_in(12) }
}

pub(crate) fn moves(choices: &mut Choices, map: &Map) -> Vec<u8> {
    let (rules, clock) = (Some(rules(choices)), &mut 0);
    let state = choices.maybe(|choices| {
        let last = sample(choices, map, clock);
        let cell = Point { x: last.x as u32, y: last.y as u32 };
        MoveState { last: Some(last), cell: Some(cell), lead_millis: choices.float(400) }
    });
    let samples = choices.list(6, |it| sample(it, map, clock));
    encoded(MoveQuery { rules, state, samples }, choices)
}

pub(crate) fn ray(choices: &mut Choices) -> Vec<u8> {
    let [from, to] = [(); 2].map(|()| {
        let [x, y, z] = [(); 3].map(|()| coordinate(choices));
        Some(Vector3 { x, y, z })
    });
    encoded(RayQuery { from, to, any_hit: choices.one_in(3) }, choices)
}

pub(crate) fn roll(choices: &mut Choices) -> Vec<u8> {
    let table = choices.pick(&["0", "0", "1", "3"]).into();
    encoded(LootRoll { table, seed: choices.byte().into(), roll_id: choices.extreme() }, choices)
}

pub(crate) fn terrain(choices: &mut Choices) -> Vec<u8> {
    let [x, y] = [(); 2].map(|()| choices.extreme().wrapping_sub(choices.below(99).into()) as i64);
    let [width, height] = [(); 2].map(|()| choices.number(100));
    let unit = |choices: &mut Choices| choices.maybe(|it| it.float(1) as f32);
    let query = TerrainQuery {
        seed: choices.word(),
        x,
        y,
        width,
        height,
        scale: choices.maybe(|it| it.number(1 << 20) >> it.below(20)),
        octaves: choices.maybe(|it| it.number(18)),
        persistence: unit(choices),
        ridged: choices.one_in(2),
        grid: choices.maybe(|choices| TerrainRules {
            water_level: unit(choices).map(|level| 2.0 * level - 1.0),
            max_slope: unit(choices),
            max_cost: choices.maybe(|it| it.number(257)),
        }),
    };
    encoded(query, choices)
}

pub(crate) fn primes(choices: &mut Choices) -> Vec<u8> {
    let up_to = choices.word() >> choices.below(64);
    encoded(PrimeQuery { up_to }, choices)
}

/// Never one that asks for a panic or to be stuck.
pub(crate) fn probe(choices: &mut Choices) -> Vec<u8> {
    let request = ProbeRequest {
        spin_micros: if choices.one_in(8) { choices.extreme() } else { 0 },
        fail: choices.one_in(8),
        value: choices.extreme(),
        payload: choices.list(200, Choices::byte),
        ..ProbeRequest::default()
    };
    let bytes = choices.damage(request.encode_to_vec(), 3);
    match ProbeRequest::decode(&*bytes) {
        Ok(request) if request.panic || request.ignore_cancel => Vec::new(),
        _ => bytes,
    }
}
