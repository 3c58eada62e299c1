//! Every built-in worker and actor, on small and on large inputs.

use actorpool::{Error, Job, Worker, game::*};
use actorpool_diagnostics::{Counter, CounterMessage, CounterProps, ProbeReply, ProbeRequest};

use super::case::{Case, NO_CONTEXT, Shared};
use crate::land::{Land, MOVE_RULES, near, pacing, path};

const SIDE: u32 = 640;

pub(super) fn all() -> Vec<Case> {
    let land = Land::generate(2027, SIDE, 4000);
    let map = Shared::new(land.grid.clone());
    [
        on_a_map(&map, &land.places),
        rays(&land),
        loot(),
        without_context(),
        actors(&map, &land.places),
    ]
    .into_iter()
    .flatten()
    .collect()
}

fn on_a_map(map: &Shared<Map>, places: &[Point]) -> Vec<Case> {
    let first = |count| places[..count].iter().copied();
    let pairs = |count| first(count).zip(places.iter().rev().copied());
    let flow =
        |max_cost| move |goal| FlowQuery { goals: vec![goal], max_cost, ..Default::default() };
    let line = |(from, to)| SightQuery { from: Some(from), to: Some(to) };
    let look = |radius| move |from| ViewQuery { from: Some(from), radius, as_text: false };
    let hide = |threats| {
        move |cell| CoverQuery {
            cell: Some(cell),
            threats: places[..threats].to_vec(),
            radius: None,
        }
    };
    let walk = |ticks| {
        move |cell| MoveQuery { rules: MOVE_RULES, state: None, samples: pacing(cell, ticks) }
    };
    let wide = |(start, goal)| PathQuery { agent_size: 2, smooth: true, ..path(start, goal) };
    vec![
        Case::of_worker("FindPath, indexed", &FindPath, map, pairs(1000).map(|(a, b)| path(a, b))),
        Case::of_worker("FindPath, wide and smoothed", &FindPath, map, pairs(200).map(wide)),
        Case::of_worker(
            "FlowField, cost up to 12",
            &FlowField,
            map,
            first(200).map(flow(Some(12.0))),
        ),
        Case::of_worker("FlowField, whole map", &FlowField, map, first(4).map(flow(None))),
        Case::of_worker(
            "LineOfSight, near",
            &LineOfSight,
            map,
            first(4000).map(|from| line((from, near(from)))),
        ),
        Case::of_worker("LineOfSight, anywhere", &LineOfSight, map, pairs(4000).map(line)),
        Case::of_worker(
            "FieldOfView, radius 12",
            &FieldOfView,
            map,
            first(2000).map(look(Some(12))),
        ),
        Case::of_worker("FieldOfView, whole map", &FieldOfView, map, first(100).map(look(None))),
        Case::of_worker("ScoreCover, 3 threats", &ScoreCover, map, first(4000).map(hide(3))),
        Case::of_worker("ScoreCover, 500 threats", &ScoreCover, map, first(200).map(hide(500))),
        Case::of_worker("CheckMoves, 2 samples", &CheckMoves, map, first(2000).map(walk(2))),
        Case::of_worker("CheckMoves, 5,000 samples", &CheckMoves, map, first(16).map(walk(5000))),
    ]
}

fn rays(land: &Land) -> Vec<Case> {
    let case = |label, side: u32| {
        let vertex = |index: u32| {
            let (x, z) = (index % side, index / side);
            [x as f32, 50.0 * land.heights[(z * SIDE + x) as usize], z as f32]
        };
        let corners = (0..side * (side - 1)).filter(|corner| corner % side < side - 1);
        let square = |corner| [0, 1, side, 1, side + 1, side].map(|offset| corner + offset);
        let mesh = Shared::new(TriangleMesh {
            vertices: (0..side * side).flat_map(vertex).collect(),
            indices: corners.flat_map(square).collect(),
        });
        let mut random = fastrand::Rng::with_seed(1);
        let mut point =
            |y| Some(Vector3 { x: random.f32() * side as f32, y, z: random.f32() * side as f32 });
        let rays =
            (0..4000).map(|_| RayQuery { from: point(20.0), to: point(-20.0), any_hit: false });
        Case::of_worker(label, &Raycast, &mesh, rays)
    };
    vec![case("Raycast, 2,000 triangles", 33), case("Raycast, 500,000 triangles", 501)]
}

fn loot() -> Vec<Case> {
    let entry = |item| LootEntry {
        gives: Some(loot_entry::Gives::Item(format!("item {item}"))),
        weight: Some(item),
        quantity: None,
    };
    let table = |name: &str, entries, draws| LootTable {
        name: name.into(),
        entries: (1..=entries).map(entry).collect(),
        draws: Some(LootRange { min: draws, max: None }),
        no_repeats: false,
    };
    let tables = vec![table("chest", 40, 1), table("hoard", 20_000, 300)];
    let treasury = Shared::new(LootTables { tables });
    let roll =
        |table: &'static str| move |roll_id| LootRoll { table: table.into(), seed: 1, roll_id };
    vec![
        Case::of_worker("RollLoot, 1 draw", &RollLoot, &treasury, (0..4000).map(roll("chest"))),
        Case::of_worker("RollLoot, 300 draws", &RollLoot, &treasury, (0..100).map(roll("hoard"))),
    ]
}

fn without_context() -> Vec<Case> {
    let chunks = |label, side: u32, count| {
        let at = |x| TerrainQuery { seed: 5, x, width: side, height: side, ..Default::default() };
        let queries = (0..count).map(|number| at(number * i64::from(side)));
        Case::of_worker(label, &GenerateTerrain, NO_CONTEXT, queries)
    };
    let primes = |label, least: u64, count| {
        let queries = (least..least + count).map(|up_to| PrimeQuery { up_to });
        Case::of_worker(label, &CountPrimes, NO_CONTEXT, queries)
    };
    let echoes = |label, bytes, count| {
        let payload = std::iter::repeat_with(|| fastrand::u8(..)).take(bytes).collect();
        let request = ProbeRequest { payload, ..Default::default() };
        Case::of_worker(label, &Probe, NO_CONTEXT, vec![request; count])
    };
    vec![
        chunks("GenerateTerrain, 24 × 24", 24, 1000),
        chunks("GenerateTerrain, 600 × 600", 600, 4),
        primes("CountPrimes, to 1,000", 1000, 2000),
        primes("CountPrimes, to 10^10", 10_000_000_000, 8),
        echoes("Probe, 1 KiB each way", 1 << 10, 1000),
        echoes("Probe, 64 KiB each way", 64 << 10, 64),
        echoes("Probe, 1 MiB each way", 1 << 20, 4),
        echoes("Probe, 16 MiB each way", 16 << 20, 1),
    ]
}

fn actors(map: &Shared<Map>, places: &[Point]) -> Vec<Case> {
    let referee = |label, players: usize, ticks, count| {
        let names = (0..players).map(|number| format!("player {number}"));
        let moves = |(player, &cell): (_, &Point)| PlayerMoves {
            player,
            samples: pacing(cell, ticks),
            max_speed: None,
        };
        let tick = |places: &[Point]| RefereeTick {
            change: None,
            players: names.clone().zip(places).map(moves).collect(),
            leave: names.clone().collect(),
        };
        let props = RefereeProps { rules: MOVE_RULES, max_gap_millis: 0 };
        Case::of_actor::<Referee>(label, props, map, places.windows(players).take(count).map(tick))
    };
    let looks = vec![CounterMessage::default(); 1000];
    vec![
        Case::of_actor::<Counter>(
            "Counter, one look",
            CounterProps { start: 7 },
            NO_CONTEXT,
            looks,
        ),
        referee("Referee, 4 players", 4, 2, 500),
        referee("Referee, 1,000 players", 1000, 4, 8),
    ]
}

struct Probe;

impl Worker for Probe {
    type Input = ProbeRequest;
    type Output = ProbeReply;
    type Context = ();
    type Scratch = ();

    fn run(&self, input: ProbeRequest, _: &(), _: &mut (), job: &Job) -> Result<ProbeReply, Error> {
        actorpool_diagnostics::probe(input, job)
    }
}
