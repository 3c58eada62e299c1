//! Three servers behind one DNS name, under load from the client.

use actorpool_containers::*;
use futures_util::future::join_all;

use crate::caller::Caller;

const NONE: [&str; 0] = [];

async fn replica(network: &Network) -> Server {
    Server::start(network, Limits::default(), &[]).await
}

/// Each server has been given calls when it returns.
async fn three_under_load(network: &Network) -> (Vec<Server>, Caller) {
    let servers = vec![replica(network).await, replica(network).await, replica(network).await];
    let caller = Caller::start(network).await;
    join_all(servers.iter().map(gets_calls)).await;
    (servers, caller)
}

async fn calls_of(server: &Server, worker: &str) -> u64 {
    server.status().await.workers.iter().find(|it| it.name == worker).unwrap().accepted
}

/// Waits until it gets more calls of both kinds: with a context and without.
async fn gets_calls(server: &Server) {
    for worker in ["Probe", "FindPath"] {
        let wanted = calls_of(server, worker).await + 10;
        until("a server gets calls", async || calls_of(server, worker).await >= wanted).await;
    }
}

#[tokio::test]
async fn no_call_fails_while_the_servers_restart_one_by_one() {
    let (servers, caller) = three_under_load(&Network::unique()).await;
    for server in &servers {
        let instance = server.status().await.instance;
        server.container.stop_with_timeout(Some(30)).await.unwrap();
        assert_eq!(server.inspect(".State.ExitCode"), "0", "{}", server.log().await);
        assert_eq!(caller.failures_after(50).await, NONE);

        server.container.start().await.unwrap();
        server.ready().await;
        assert_ne!(server.status().await.instance, instance);
        gets_calls(server).await;
    }
    // These outlast the deadline of any call that was left hanging.
    assert_eq!(caller.failures_after(200).await, NONE);
}

#[tokio::test]
async fn a_paused_server_stops_getting_calls_until_it_runs_again() {
    let (servers, caller) = three_under_load(&Network::unique()).await;
    servers[0].container.pause().await.unwrap();
    // Each call that goes to it fails, and an even share would be 100.
    let caught = caller.failures_after(300).await;
    assert!(caught.len() <= 10, "{} calls went to it: {:?}", caught.len(), caught[0]);
    // In this time the client drops the connection, and the kernel accepts its next one.
    assert_eq!(caller.failures_after(400).await, caught);

    servers[0].container.unpause().await.unwrap();
    gets_calls(&servers[0]).await;
}

#[tokio::test]
async fn a_server_that_is_added_later_gets_its_share() {
    let network = Network::unique();
    let (mut servers, caller) = three_under_load(&network).await;
    servers.push(replica(&network).await);
    gets_calls(&servers[3]).await;

    let both = async |server| calls_of(server, "Probe").await + calls_of(server, "FindPath").await;
    let calls = || join_all(servers.iter().map(both));
    let before = calls().await;
    assert_eq!(caller.failures_after(400).await, NONE);
    let shares: Vec<_> = calls().await.iter().zip(before).map(|(now, then)| now - then).collect();
    let percent = 100 * shares[3] / shares.iter().sum::<u64>();
    assert!((15..=35).contains(&percent), "the last is the new one: {shares:?}");
}
