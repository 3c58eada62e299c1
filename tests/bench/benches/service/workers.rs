//! What the built-in workers cost through ForkJoin, beside calling them directly.

use std::time::{Duration, Instant};

use actorpool::{Context, Job, Scratch, Worker, game::*};
use actorpool_proto::v1::{
    ForkJoinRequest, ForkJoinResponse, ShareContextRequest, ShareContextResponse,
};
use prost::Message;

use crate::{
    client::{Client, frame},
    process::{Contender, Server},
    report::Bench,
};

const ROUND: Duration = Duration::from_millis(100);
const SIDE: u32 = 512;

/// A context, here and on the server.
struct Shared<C> {
    value: C,
    id: String,
}

struct Rig<'a> {
    bench: &'a Bench,
    server: Server,
    client: Client,
}

impl Rig<'_> {
    async fn share<C: Context>(&self, worker: &str, source: C::Source) -> Shared<C> {
        let request = ShareContextRequest {
            worker: worker.into(),
            context: source.encode_to_vec().into(),
            ..Default::default()
        };
        let reply: ShareContextResponse =
            self.client.call("Pool/ShareContext", frame(&request)).await;
        Shared { value: C::prepare(source, &Job::unlimited()).unwrap(), id: reply.context_id }
    }

    /// Prints a row, and returns how many times as much an item costs through ForkJoin.
    async fn row<W: Worker<Input: Clone>>(
        &self,
        label: &str,
        worker: W,
        context: &Shared<W::Context>,
        inputs: impl IntoIterator<Item = W::Input>,
    ) -> f64 {
        let inputs: Vec<_> = inputs.into_iter().collect();
        let run = |input, scratch: &mut W::Scratch| {
            scratch.reset();
            worker.run(input, &context.value, scratch, &Job::unlimited()).unwrap()
        };
        let mut scratch = W::Scratch::default();
        let expected: Vec<_> =
            inputs.iter().map(|input| run(input.clone(), &mut scratch).encode_to_vec()).collect();
        let request = frame(&ForkJoinRequest {
            worker: label.split(',').next().unwrap().into(),
            items: inputs.iter().map(|input| input.encode_to_vec().into()).collect(),
            context_id: context.id.clone(),
            ..Default::default()
        });

        let scratch = std::cell::RefCell::new(scratch);
        let per_item =
            |time: Duration, batches| time.as_secs_f64() * 1e6 / (batches * inputs.len()) as f64;
        let [direct, served] = (self.bench)
            .medians(async || {
                let (mut time, mut batches) = (Duration::ZERO, 0);
                while time < ROUND {
                    let (inputs, scratch, start) =
                        (inputs.clone(), &mut *scratch.borrow_mut(), Instant::now());
                    inputs
                        .into_iter()
                        .for_each(|input| drop(std::hint::black_box(run(input, scratch))));
                    (time, batches) = (time + start.elapsed(), batches + 1);
                }
                let direct = per_item(time, batches);

                let (before, mut batches) = (self.server.cpu_time(), 0);
                while self.server.cpu_time() - before < ROUND {
                    let reply: ForkJoinResponse =
                        self.client.call("Pool/ForkJoin", request.clone()).await;
                    assert!(reply.results == expected, "{label} gave other bytes on the server");
                    batches += 1;
                }
                [direct, per_item(self.server.cpu_time() - before, batches)]
            })
            .await;
        println!("{label:<66}{direct:>10.3}{served:>10.3}{:>8.2}×", served / direct);
        served / direct
    }
}

pub(crate) async fn through_fork_join(bench: &mut Bench) {
    println!("\n{:<66}{:>10}{:>10}", "CPU µs per item, on one core", "direct", "ForkJoin");
    let server = Server::start(Contender::Actorpool, Some(1));
    let rig = Rig { bench, client: Client::connect(&server).await, server };
    let random = &mut fastrand::Rng::with_seed(1);
    let none = Shared { value: (), id: String::new() };

    let chunk =
        |side, x| TerrainQuery { seed: 3, x, width: side, height: side, ..Default::default() };
    rig.row(
        "GenerateTerrain, 16 × 16",
        GenerateTerrain,
        &none,
        (0..1000).map(|x| chunk(16, 16 * x)),
    )
    .await;
    rig.row(
        "GenerateTerrain, 256 × 256",
        GenerateTerrain,
        &none,
        (0..16).map(|x| chunk(256, 256 * x)),
    )
    .await;
    let landscape = TerrainQuery { grid: Some(TerrainRules::default()), ..chunk(SIDE, 0) };
    let terrain =
        GenerateTerrain.run(landscape, &(), &mut Default::default(), &Job::unlimited()).unwrap();
    on_a_grid(&rig, terrain.grid.unwrap(), random).await;
    rays(&rig, &terrain.heights, random).await;

    let entry = |item| LootEntry {
        gives: Some(loot_entry::Gives::Item(format!("item {item}"))),
        weight: Some(item),
        quantity: None,
    };
    let table = LootTable {
        name: "chest".into(),
        entries: (1..=1000).map(entry).collect(),
        ..Default::default()
    };
    let treasury = rig.share("RollLoot", LootTables { tables: vec![table] }).await;
    let rolls = (0..10_000).map(|roll_id| LootRoll { table: "chest".into(), seed: 1, roll_id });
    rig.row("RollLoot, 1,000 entries", RollLoot, &treasury, rolls).await;

    if std::env::var_os(movingai::DIR_VARIABLE).is_none() {
        return println!("Set {} for FindPath on the Moving AI maps.", movingai::DIR_VARIABLE);
    }
    let mut logarithms = Vec::new();
    for movingai::Benchmark { name, grid, scenarios } in movingai::load() {
        let (map, queries) =
            (rig.share("FindPath", grid).await, scenarios.iter().map(|it| it.query));
        logarithms.push(rig.row(&format!("FindPath, {name}"), FindPath, &map, queries).await.ln());
    }
    let mean = (logarithms.iter().sum::<f64>() / logarithms.len() as f64).exp();
    println!("{:<86}{mean:>8.2}×", "FindPath, geometric mean over those maps");
}

async fn on_a_grid(rig: &Rig<'_>, grid: Grid, random: &mut fastrand::Rng) {
    let map: Shared<Map> = rig.share("FindPath", grid).await;
    let open = |point| map.value.cost(point).is_some();
    let points =
        std::iter::repeat_with(|| Point { x: random.u32(..SIDE - 32), y: random.u32(..SIDE - 32) });
    let points: Vec<_> = points.filter(|&point| open(point)).take(10_000).collect();
    let near = |from: &Point| Point { x: from.x + from.y % 32, y: from.y + from.x % 32 };

    let ends = points.windows(2).filter(|ends| map.value.connected(ends[0], ends[1])).take(1000);
    let paths = ends.map(|ends| PathQuery {
        start: Some(ends[0]),
        goal: Some(ends[1]),
        ..Default::default()
    });
    rig.row("FindPath, terrain", FindPath, &map, paths).await;
    let range = |&goal| FlowQuery { goals: vec![goal], max_cost: Some(30.0), ..Default::default() };
    rig.row("FlowField, cost up to 30", FlowField, &map, points[..100].iter().map(range)).await;
    let line = |from: &Point| SightQuery { from: Some(*from), to: Some(near(from)) };
    rig.row("LineOfSight, within 32 cells", LineOfSight, &map, points.iter().map(line)).await;
    let look = |&from| ViewQuery { from: Some(from), radius: Some(32), as_text: false };
    rig.row("FieldOfView, radius 32", FieldOfView, &map, points.iter().map(look)).await;
    let hide =
        |cell: &Point| CoverQuery { cell: Some(*cell), threats: vec![near(cell); 4], radius: None };
    rig.row("ScoreCover, 4 threats", ScoreCover, &map, points.iter().map(hide)).await;

    let pace = |cell: &Point| {
        let (x, y) = (f64::from(cell.x), f64::from(cell.y) + 0.5);
        let step = |tick: u32| MoveSample {
            x: x + f64::from(tick + 1) / 32.0,
            y,
            time_millis: (33 * tick).into(),
            teleport_granted: false,
        };
        MoveQuery {
            rules: Some(MoveRules { max_speed: 5.0, lag_millis: 100 }),
            state: None,
            samples: (0..30).map(step).collect(),
        }
    };
    rig.row("CheckMoves, 30 samples", CheckMoves, &map, points[..1000].iter().map(pace)).await;
}

async fn rays(rig: &Rig<'_>, heights: &[f32], random: &mut fastrand::Rng) {
    let vertex = |(index, height): (u32, &f32)| {
        [(index % SIDE) as f32, 50.0 * height, (index / SIDE) as f32]
    };
    let corners = (0..SIDE * (SIDE - 1)).filter(|corner| corner % SIDE < SIDE - 1);
    let indices =
        corners.flat_map(|corner| [0, 1, SIDE, 1, SIDE + 1, SIDE].map(|offset| corner + offset));
    let source = TriangleMesh {
        vertices: (0..).zip(heights).flat_map(vertex).collect(),
        indices: indices.collect(),
    };
    let mesh = rig.share("Raycast", source).await;
    let mut point =
        |y| Some(Vector3 { x: random.f32() * SIDE as f32, y, z: random.f32() * SIDE as f32 });
    let rays =
        (0..10_000).map(|_| RayQuery { from: point(20.0), to: point(-20.0), any_hit: false });
    rig.row("Raycast, half a million triangles", Raycast, &mesh, rays).await;
}
