//! Starts a server, generates a terrain, plans 10,000 paths across it over gRPC, and draws the map
//! with some of them, a guard's field of view, and the best cover from that guard.
//!
//! `cargo run --release --example demo [FILE.png]`

mod picture;

use std::{error::Error, time::Instant};

use actorpool::{Server, Settings, game::*};
use actorpool_proto::v1::{ForkJoinRequest, ShareContextRequest, pool_client::PoolClient};
use prost::Message;
use tonic::transport::Channel;

use self::picture::Picture;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const WIDTH: u32 = 512;
const HEIGHT: u32 = 256;
const WATER_LEVEL: f32 = -0.055;
const PATHS: usize = 10_000;
const SIGHT_RADIUS: u32 = 56;

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    let file = std::env::args().nth(1).unwrap_or("demo.png".into());
    let mut settings = Settings::default();
    settings.listen.set_port(0);
    settings.admin_listen.set_port(0);
    let cores = settings.parallelism.cores();
    let server = Server::start(registry(), settings)?;
    let channel = Channel::from_shared(format!("http://{}", server.address()))?.connect().await?;
    let mut pool = Pool {
        client: PoolClient::new(channel).max_decoding_message_size(64 << 20),
        map: String::new(),
    };

    let rules =
        TerrainRules { water_level: Some(WATER_LEVEL), max_slope: Some(0.0205), max_cost: None };
    let chunk = TerrainQuery {
        seed: 1,
        width: WIDTH,
        height: HEIGHT,
        scale: Some(64),
        grid: Some(rules),
        ..Default::default()
    };
    let Terrain { heights, grid } = pool.one("GenerateTerrain", chunk).await?;
    let grid = grid.ok_or("the terrain has no grid")?;
    let start = Instant::now();
    pool.share(&grid).await?;
    println!("shared a {WIDTH} x {HEIGHT} terrain in {:.0?}", start.elapsed());

    // The guard stands in the largest open area, and all paths run between cells that it can reach.
    let (guard, land) = pool.mainland(&grid).await?;
    let mut random = fastrand::Rng::with_seed(1);
    let mut anywhere = || random.choice(&land).copied();
    let queries =
        (0..PATHS).map(|_| PathQuery { start: anywhere(), goal: anywhere(), ..Default::default() });
    let queries: Vec<_> = queries.collect();
    let start = Instant::now();
    let paths: Vec<Path> = pool.many("FindPath", &queries).await?;
    let time = start.elapsed();
    let mean_length = paths.iter().map(|path| path.length).sum::<f64>() / PATHS as f64;
    println!(
        "planned {} paths of mean length {mean_length:.0} in {time:.1?} on {cores} cores: {:.0} a second",
        paths.iter().filter(|path| path.reached()).count(),
        PATHS as f64 / time.as_secs_f64(),
    );

    let look = ViewQuery { from: Some(guard), radius: Some(SIGHT_RADIUS), as_text: false };
    let view: View = pool.one("FieldOfView", look).await?;
    let mut picture = Picture::of_terrain(&heights, &grid)?;
    picture.light(&view);
    paths
        .iter()
        .filter(|path| path.length > 1.3 * mean_length)
        .take(6)
        .enumerate()
        .for_each(|(index, path)| picture.path(path, index));
    pool.hiding_places(guard, &land).await?.into_iter().for_each(|cell| picture.cover(cell));
    picture.guard(guard);
    picture.save(&file)?;
    println!("wrote {file}");
    Ok(())
}

struct Pool {
    client: PoolClient<Channel>,
    /// The id of the shared Grid, once there is one.
    map: String,
}

impl Pool {
    async fn share(&mut self, grid: &Grid) -> Result<()> {
        let context = grid.encode_to_vec().into();
        let request =
            ShareContextRequest { worker: "FindPath".into(), context, ..Default::default() };
        self.map = self.client.share_context(request).await?.into_inner().context_id;
        Ok(())
    }

    async fn many<O: Message + Default>(
        &mut self,
        worker: &str,
        inputs: &[impl Message],
    ) -> Result<Vec<O>> {
        let request = ForkJoinRequest {
            worker: worker.into(),
            items: inputs.iter().map(|input| input.encode_to_vec().into()).collect(),
            context_id: self.map.clone(),
            ..Default::default()
        };
        let results = self.client.fork_join(request).await?.into_inner().results;
        results.into_iter().map(|result| Ok(O::decode(result)?)).collect()
    }

    async fn one<O: Message + Default>(&mut self, worker: &str, input: impl Message) -> Result<O> {
        Ok(self.many(worker, &[input]).await?.remove(0))
    }

    /// The spot near the middle that sees most, and every cell that can be reached from it.
    async fn mainland(&mut self, grid: &Grid) -> Result<(Point, Vec<Point>)> {
        let middle = |side: u32| (side / 4..side * 3 / 4).step_by(4);
        let spots = middle(HEIGHT).flat_map(|y| middle(WIDTH).map(move |x| Point { x, y }));
        let spots: Vec<_> =
            spots.filter(|spot| grid.cells[(spot.y * WIDTH + spot.x) as usize] > 0).collect();
        let look =
            |&spot| ViewQuery { from: Some(spot), radius: Some(SIGHT_RADIUS), as_text: false };
        let views: Vec<View> =
            self.many("FieldOfView", &spots.iter().map(look).collect::<Vec<_>>()).await?;
        let seen = |view: &View| view.bits.iter().map(|byte| byte.count_ones()).sum::<u32>();
        let (&guard, _) =
            spots.iter().zip(&views).max_by_key(|(_, view)| seen(view)).ok_or("no land")?;

        let flow: Flow =
            self.one("FlowField", FlowQuery { goals: vec![guard], ..Default::default() }).await?;
        let cells = |&CellRun { x, y, length }| (x..x + length).map(move |x| Point { x, y });
        Ok((guard, flow.runs.iter().flat_map(cells).collect()))
    }

    /// The best cover within the guard's range, with the places kept apart.
    async fn hiding_places(&mut self, guard: Point, land: &[Point]) -> Result<Vec<Point>> {
        let within = |a: Point, b: Point, range: u32| {
            a.x.abs_diff(b.x).pow(2) + a.y.abs_diff(b.y).pow(2) <= range * range
        };
        let near: Vec<_> =
            land.iter().copied().filter(|&cell| within(cell, guard, SIGHT_RADIUS)).collect();
        let ask = |&cell| CoverQuery { cell: Some(cell), threats: vec![guard], radius: None };
        let covers: Vec<Cover> =
            self.many("ScoreCover", &near.iter().map(ask).collect::<Vec<_>>()).await?;
        let mut hidden: Vec<_> =
            near.into_iter().zip(covers).filter(|(_, cover)| cover.seen_by.is_empty()).collect();
        hidden.sort_by(|(_, a), (_, b)| b.score.total_cmp(&a.score));

        let mut places = Vec::new();
        for (cell, _) in hidden {
            if places.len() < 12 && !places.iter().any(|&place| within(place, cell, 12)) {
                places.push(cell);
            }
        }
        Ok(places)
    }
}
