//! Sharing and patching the largest Grid that is accepted.

use std::time::Instant;

use actorpool::{Context, Job, game::*};
use actorpool_proto::v1::{ShareContextRequest, ShareContextResponse};
use prost::{Message, Name};

use super::{
    json::to_json,
    rig::{Rig, UNHURRIED},
};
use crate::{
    client::frame,
    land::Land,
    report::{Bench, figure},
};

const TILE: usize = 2048;

pub(crate) async fn largest_map(bench: &mut Bench) {
    let (width, tile) = (Map::MAX_SIDE as usize, Land::generate(9, TILE as u32, 0).grid.cells);
    let height = Map::MAX_CELLS / width;
    let cell = |index| tile[index / width % TILE * TILE + index % TILE];
    let cells = (0..width * height).map(cell).collect();
    let grid = Grid { width: width as u32, height: height as u32, cells, ..Default::default() };
    // Each is new to the server.
    let fresh = || {
        let mut grid = grid.clone();
        grid.cells[..64].fill_with(|| fastrand::u8(..2));
        grid
    };
    let door = GridEdits { edits: vec![GridEdit { x: 100, y: 100, cost: 0, opaque: None }] };

    let figures = bench.medians(async || {
        let (rig, job) = (Rig::start().await, Job::unlimited());
        let grid = fresh();
        let (map, direct) = timed(async { Map::prepare(grid, &job).unwrap() }).await;
        let (_, direct_patch) = timed(async { map.patch(door.clone(), &job).unwrap() }).await;

        let (worker, context) = ("FindPath".into(), fresh().encode_to_vec().into());
        let request = frame(&ShareContextRequest { worker, context, ..Default::default() });
        let (_, grpc) =
            timed(rig.raw.call::<ShareContextResponse>("Pool/ShareContext", request)).await;

        let text =
            format!(r#"{{"context":{}}}"#, to_json(&Grid::full_name(), &fresh().encode_to_vec()));
        let method = rig.raw.method("workers.FindPath/ShareContext");
        let (_, json) = timed(rig.raw.call_in_json(&method, text.into())).await;

        let paths = rig.clients[1].worker::<PathQuery, Path>("FindPath").await.unwrap();
        let grid = fresh();
        let (map, tls) =
            timed(async { paths.share_context(&grid, UNHURRIED).await.unwrap() }).await;
        let (_, patch) = timed(async { map.patch(&door, UNHURRIED).await.unwrap() }).await;
        [direct, grpc, json, tls, direct_patch, patch]
    });
    let labels = [
        "prepared directly",
        "shared over gRPC",
        "shared in JSON",
        "shared by the client, over TLS",
        "patched directly",
        "patched by the client, over TLS",
    ];
    println!("\nA map of {width} × {height}: milliseconds");
    for (label, millis) in labels.into_iter().zip(figures.await) {
        println!("  {label:<64}{:>10}", figure(millis));
    }
}

async fn timed<T>(work: impl Future<Output = T>) -> (T, f64) {
    let start = Instant::now();
    (work.await, start.elapsed().as_secs_f64() * 1e3)
}
