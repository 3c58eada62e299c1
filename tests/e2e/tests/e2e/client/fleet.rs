//! Server processes come and go under load.

use std::sync::{
    Arc,
    atomic::{AtomicU64, Ordering::Relaxed},
};

use rustix::process::Signal;
use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;

use super::*;
use crate::server;

const WIDTH: u32 = 64;

/// Asks for paths whose lengths tell them apart, through a door that only the patched map has.
async fn play(
    paths: Worker<PathQuery, Path>,
    seed: u64,
    done: Arc<AtomicU64>,
    stop: CancellationToken,
) {
    let mut random = fastrand::Rng::with_seed(seed);
    while !stop.is_cancelled() {
        let goals: Vec<_> = (0..random.usize(1..40)).map(|_| random.u32(2..WIDTH)).collect();
        let queries: Vec<_> = goals.iter().map(|&x| route((0, 0), (x, 0))).collect();
        let found: Result<Vec<_>, _> = match random.u8(..3) {
            0 => join_all(queries.iter().map(|it| paths.dispatch(it, PATIENCE)))
                .await
                .into_iter()
                .collect(),
            1 => paths.fork_join(&queries, PATIENCE).await,
            _ => paths.fork_join_partial(&queries, PATIENCE).await.unwrap().into_iter().collect(),
        };
        assert_eq!(Vec::from_iter(found.unwrap().iter().map(|path| path.length as u32)), goals);
        done.fetch_add(1, Relaxed);
    }
}

#[tokio::test]
async fn killing_one_draining_one_and_adding_a_cold_one_loses_no_call() {
    let mut servers = join_all((0..3).map(|_| server().start())).await;
    // It stands for an address at which nothing answers yet.
    let newcomer = Proxy::to(servers[0].admin_address().await).await;
    let addresses = servers.iter().map(|server| server.address()).chain([newcomer.address]);
    let client = Client::connect(targets(addresses)).await.unwrap();
    let paths = client.worker::<PathQuery, Path>("FindPath").await.unwrap();
    let row = format!(".#{}", ".".repeat(WIDTH as usize - 2));
    let map = paths.share_context(&grid(&[&row]), PATIENCE).await.unwrap();
    let door = GridEdits { edits: vec![GridEdit { x: 1, y: 0, cost: 1, ..Default::default() }] };
    let paths = paths.on(&map.patch(&door, PATIENCE).await.unwrap());

    let (done, stop) = (Arc::new(AtomicU64::new(0)), CancellationToken::new());
    let players = (0..32).map(|seed| play(paths.clone(), seed, done.clone(), stop.clone()));
    let mut players: JoinSet<_> = players.collect();
    let mut load_on = async |server: &Process| {
        let (rounds, jobs) = (done.load(Relaxed), server.figures("FindPath").await.accepted);
        until(async || {
            players.try_join_next().transpose().unwrap();
            done.load(Relaxed) > rounds + 200
                && server.figures("FindPath").await.accepted > jobs + 200
        })
        .await;
    };

    load_on(&servers[0]).await;
    servers[0].signal(Signal::KILL);
    load_on(&servers[1]).await;
    servers[1].signal(Signal::TERM);
    assert!(servers[1].exit().await.success());
    load_on(&servers[2]).await;
    let cold = server().start().await;
    newcomer.point_at(cold.address());
    load_on(&cold).await;
    servers[2].signal(Signal::TERM);
    assert!(servers[2].exit().await.success());
    load_on(&cold).await;
    stop.cancel();
    players.join_all().await;
}
