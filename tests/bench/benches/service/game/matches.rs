//! Plays matches. Each has one connection for its ticks and one for its chores, and the two kinds
//! have a thread each, so that the generator does not hold up a tick while it reads a large reply.

use std::{
    net::SocketAddr,
    sync::{Arc, Mutex},
    time::Duration,
};

use actorpool::game::GridEdits;
use actorpool_bench::{MapToShare, MoveResults, PathResults, SharedMap, SightResults};
use actorpool_proto::v1::ForkJoinResponse;
use bytes::Bytes;
use fastrand::Rng;
use http::Uri;
use prost::Message;
use tokio::{task::JoinSet, time::Instant};

use super::level::{Items, Level};
use crate::{
    client::{Client, frame},
    load::percentile,
};

const TICK: Duration = Duration::from_nanos(1_000_000_000 / 30);

/// Before actorpool asks for it, which a bare HTTP/2 client would take for a failure.
const RECONNECT_AFTER: Duration = Duration::from_secs(4 * 60);

#[derive(Clone, Copy)]
enum Chore {
    Door,
    FlowFields,
    Terrain,
    NextMap,
}

/// How often a match does each, and its deadline.
const CHORES: [(Chore, Duration, Duration); 4] = [
    (Chore::Door, Duration::from_secs(5), Duration::from_millis(250)),
    (Chore::FlowFields, Duration::from_secs(10), Duration::from_secs(1)),
    (Chore::Terrain, Duration::from_secs(10), Duration::from_secs(2)),
    (Chore::NextMap, Duration::from_secs(120), Duration::from_secs(10)),
];

/// For each time that something was due, how long it took, if it was done in time.
pub(super) struct Score(Vec<Option<Duration>>);

impl Score {
    pub(super) fn percent_in_time(&self) -> f64 {
        100.0 * self.0.iter().flatten().count() as f64 / self.0.len() as f64
    }

    /// Infinite if that one was late or refused.
    pub(super) fn millis(&self, percent: usize) -> f64 {
        let millis =
            |time: &Option<Duration>| time.map_or(f64::INFINITY, |it| it.as_secs_f64() * 1e3);
        percentile(self.0.iter().map(millis), percent)
    }
}

pub(super) struct Game {
    address: SocketAddr,
    matches: Vec<Arc<Match>>,
}

struct Match {
    levels: Arc<[Level]>,
    stage: Mutex<Arc<Stage>>,
    random: Mutex<Rng>,
}

/// Where a match is played just now.
struct Stage {
    level: usize,
    context_id: String,
}

impl Game {
    /// The matches are under way: each has had a door opened on one of the levels.
    pub(super) async fn open(address: SocketAddr, levels: &Arc<[Level]>, matches: usize) -> Self {
        let (line, mut random) = (Line::connect(address).await, Rng::with_seed(1));
        let unhurried = || Instant::now() + Duration::from_secs(60);
        let mut first_stages = Vec::new();
        for (level, it) in levels.iter().enumerate() {
            let map = MapToShare { context: Some(it.variant(&mut random)), ..Default::default() };
            let context_id = line.share(&map, unhurried()).await.unwrap();
            first_stages.push(Arc::new(Stage { level, context_id }));
        }
        let mut game = Self { address, matches: Vec::new() };
        for stage in first_stages.iter().cycle().take(matches) {
            let (stage, random) = (Mutex::new(stage.clone()), Mutex::new(random.fork()));
            let new = Arc::new(Match { levels: levels.clone(), stage, random });
            new.chore(Chore::Door, &line, unhurried()).await.unwrap();
            game.matches.push(new);
        }
        game
    }

    /// The scores of the ticks and of the chores.
    pub(super) async fn play(self, time: Duration) -> (Score, Score) {
        let game = Arc::new(self);
        // Time enough to connect.
        let start = Instant::now() + Duration::from_millis(300);
        let chores = tokio::task::spawn_blocking({
            let game = game.clone();
            let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
            move || runtime.unwrap().block_on(game.do_chores(start, time))
        });
        (game.tick(start, time).await, chores.await.unwrap())
    }

    async fn tick(&self, start: Instant, time: Duration) -> Score {
        let (mut series, mut random) = (JoinSet::new(), Rng::with_seed(2));
        for each in &self.matches {
            let (each, line) = (each.clone(), Line::connect(self.address).await);
            let times = times(start, time, TICK, &mut random);
            series.spawn(repeat(times, TICK, move |deadline| {
                let (each, line) = (each.clone(), line.clone());
                async move { each.tick(&line, deadline).await }
            }));
        }
        Score(series.join_all().await.concat())
    }

    async fn do_chores(&self, start: Instant, time: Duration) -> Score {
        let (mut series, mut random) = (JoinSet::new(), Rng::with_seed(3));
        for each in &self.matches {
            let line = Line::connect(self.address).await;
            for (chore, period, allowed) in CHORES {
                let (each, line) = (each.clone(), line.clone());
                let times = times(start, time, period, &mut random);
                series.spawn(repeat(times, allowed, move |deadline| {
                    let (each, line) = (each.clone(), line.clone());
                    async move { each.chore(chore, &line, deadline).await }
                }));
            }
        }
        Score(series.join_all().await.concat())
    }
}

/// One in each period, at a random phase.
fn times(
    start: Instant,
    time: Duration,
    period: Duration,
    random: &mut Rng,
) -> impl Iterator<Item = Instant> + use<> {
    let first = start + period.mul_f64(random.f64());
    (0..).map(move |count| first + period * count).take_while(move |&due| due < start + time)
}

/// Starts `work` at each time, whether or not the last has ended. Its time counts from then.
async fn repeat<F: Future<Output = Option<()>> + Send + 'static>(
    times: impl Iterator<Item = Instant>,
    allowed: Duration,
    work: impl Fn(Instant) -> F,
) -> Vec<Option<Duration>> {
    let (mut open, mut ended) = (JoinSet::new(), Vec::new());
    for due in times {
        tokio::time::sleep_until(due).await;
        ended.extend(std::iter::from_fn(|| open.try_join_next()).map(Result::unwrap));
        let work = work(due + allowed);
        open.spawn(async move { work.await.map(|()| due.elapsed()).filter(|&it| it <= allowed) });
    }
    ended.extend(open.join_all().await);
    ended
}

impl Match {
    fn stage(&self) -> (Arc<Stage>, &Level, Rng) {
        let stage = self.stage.lock().unwrap().clone();
        (stage.clone(), &self.levels[stage.level], self.random.lock().unwrap().fork())
    }

    async fn tick(&self, line: &Line, deadline: Instant) -> Option<()> {
        let (stage, level, mut random) = self.stage();
        let (tick, map) = (random.choice(&level.ticks).unwrap(), &stage.context_id);
        let (paths, sight, moves) = tokio::join!(
            line.call::<PathResults>(&line.paths, tick.paths.on(map), deadline),
            line.call::<SightResults>(&line.sight, tick.sight.on(map), deadline),
            line.call::<MoveResults>(&line.moves, tick.moves.on(map), deadline),
        );
        let (paths, sight, moves) = (paths?.results, sight?.results, moves?.results);
        assert_eq!(paths.iter().filter(|path| path.reached()).count(), tick.paths.len());
        assert_eq!(sight.iter().filter(|it| it.visible.is_some()).count(), tick.sight.len());
        assert_eq!(moves.iter().filter(|verdict| verdict.valid()).count(), tick.moves.len());
        Some(())
    }

    async fn chore(&self, chore: Chore, line: &Line, deadline: Instant) -> Option<()> {
        let (stage, level, mut random) = self.stage();
        match chore {
            Chore::Door => {
                let patch = Some(GridEdits { edits: vec![level.door(&mut random)] });
                let map = MapToShare { base_id: stage.context_id.clone(), patch, context: None };
                let context_id = line.share(&map, deadline).await?;
                let mut current = self.stage.lock().unwrap();
                // The match may have moved to its next map meanwhile.
                if Arc::ptr_eq(&current, &stage) {
                    *current = Arc::new(Stage { level: stage.level, context_id });
                }
            }
            Chore::FlowFields => {
                line.bulk(&line.flow, &level.flow_fields, &stage.context_id, deadline).await?;
            }
            Chore::Terrain => line.bulk(&line.terrain, &level.terrain, "", deadline).await?,
            Chore::NextMap => {
                let level = random.usize(..self.levels.len());
                let context = Some(self.levels[level].variant(&mut random));
                let map = MapToShare { context, ..Default::default() };
                let context_id = line.share(&map, deadline).await?;
                *self.stage.lock().unwrap() = Arc::new(Stage { level, context_id });
            }
        }
        Some(())
    }
}

/// A connection, and the methods that both servers have.
struct Line {
    address: SocketAddr,
    /// And when it connected.
    client: tokio::sync::Mutex<(Client, Instant)>,
    paths: Uri,
    sight: Uri,
    moves: Uri,
    flow: Uri,
    terrain: Uri,
    share: Uri,
}

impl Line {
    async fn connect(address: SocketAddr) -> Arc<Self> {
        let client = Client::connect_to(address).await;
        let batch = |worker| client.method(&format!("workers.{worker}/ForkJoin"));
        Arc::new(Self {
            paths: batch("FindPath"),
            sight: batch("LineOfSight"),
            moves: batch("CheckMoves"),
            flow: batch("FlowField"),
            terrain: batch("GenerateTerrain"),
            share: client.method("workers.FindPath/ShareContext"),
            address,
            client: tokio::sync::Mutex::new((client, Instant::now())),
        })
    }

    async fn client(&self) -> Client {
        let mut client = self.client.lock().await;
        if client.1.elapsed() > RECONNECT_AFTER {
            *client = (Client::connect_to(self.address).await, Instant::now());
        }
        client.0.clone()
    }

    /// `None` if it is refused or late, or if its map has been evicted.
    async fn call<M: Message + Default>(
        &self,
        method: &Uri,
        body: Bytes,
        deadline: Instant,
    ) -> Option<M> {
        use tonic::Code::{Cancelled, DeadlineExceeded, FailedPrecondition, ResourceExhausted};
        let client = self.client().await;
        let left = deadline.checked_duration_since(Instant::now())?;
        match client.unary(method, body, Some(left)).await {
            Ok(reply) => Some(reply),
            Err(Cancelled | DeadlineExceeded | ResourceExhausted | FailedPrecondition) => None,
            Err(code) => panic!("{method} failed with {code:?}"),
        }
    }

    async fn share(&self, map: &MapToShare, deadline: Instant) -> Option<String> {
        Some(self.call::<SharedMap>(&self.share, frame(map), deadline).await?.context_id)
    }

    /// Leaves the megabytes of its results undecoded.
    async fn bulk(&self, method: &Uri, items: &Items, map: &str, deadline: Instant) -> Option<()> {
        let reply: ForkJoinResponse = self.call(method, items.on(map), deadline).await?;
        assert_eq!(reply.results.iter().filter(|it| it.len() > 4096).count(), items.len());
        Some(())
    }
}
