//! The client crate, against real servers.

mod actors;
mod batches;
mod contexts;
mod dispatch;
mod fleet;
mod proxy;
mod retries;

use std::{net::SocketAddr, time::Duration};

use actorpool_client::{Client, Error, Worker};
use actorpool_e2e::*;
use futures_util::future::join_all;

use self::proxy::Proxy;

fn targets(addresses: impl IntoIterator<Item = SocketAddr>) -> String {
    addresses.into_iter().map(|address| address.to_string()).collect::<Vec<_>>().join(",")
}

/// A client that has reached every one of `addresses`.
async fn connect(addresses: impl IntoIterator<Item = SocketAddr>) -> Client {
    let client = Client::connect(targets(addresses)).await.unwrap();
    until(async || client.statuses(PATIENCE).await.iter().all(|(_, status)| status.is_ok())).await;
    client
}

async fn worker(name: &str, rigs: &[Rig]) -> Worker<Step, Echo> {
    connect(rigs.iter().map(|rig| rig.address())).await.worker(name).await.unwrap()
}

async fn rigs(count: usize, adjust: fn(&mut actorpool::Settings)) -> Vec<Rig> {
    join_all((0..count).map(|_| Rig::with(1, adjust))).await
}

/// How many calls and stream jobs each rig has had for `worker`.
async fn accepted(worker: &str, rigs: &[Rig]) -> Vec<u64> {
    join_all(rigs.iter().map(async |rig| rig.figures(worker).await.accepted)).await
}

#[track_caller]
fn refused<T>(outcome: Result<T, Error>, reason: &str, words: &str) -> Error {
    let Err(error) = outcome else { panic!("it succeeded, where {reason} was expected") };
    assert!(error.reason() == reason && error.message().contains(words), "{error}");
    error
}
