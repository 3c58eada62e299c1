//! What actors cost.

use std::time::{Duration, Instant};

use actorpool_diagnostics::{CounterMessage, CounterReply};
use actorpool_proto::v1::*;
use futures_util::future::join_all;
use prost::Message;

use crate::{
    client::{Client, frame, spin},
    load::{closed_loop, repeat_for},
    overhead::{IN_FLIGHT, ROUND, WARM_UP, cpu_per_unit},
    process::{Contender, Server},
    report::{Bench, Target},
};

async fn start(cores: Option<usize>) -> (Server, Client) {
    let server = Server::start(Contender::Actorpool, cores);
    let client = Client::connect(&server).await;
    (server, client)
}

/// Returns a request that names the new actor.
async fn spawn(client: &Client, kind: &str, name: String, props: impl Message) -> AskRequest {
    let (kind, props) = (kind.into(), props.encode_to_vec().into());
    let request = SpawnRequest { name: name.clone(), kind, props, ..Default::default() };
    let spawned: SpawnResponse = client.call("Actors/Spawn", frame(&request)).await;
    AskRequest { name, actor_id: spawned.actor_id, ..Default::default() }
}

async fn counter(client: &Client, number: usize) -> AskRequest {
    spawn(client, "Counter", format!("match-{number}"), ()).await
}

fn with(actor: &AskRequest, message: impl Message) -> AskRequest {
    AskRequest { message: message.encode_to_vec().into(), ..actor.clone() }
}

/// Has each of `callers` ask one of the counters again and again, and returns the number of asks.
async fn count(
    client: &Client,
    counters: &[AskRequest],
    callers: usize,
    time: Duration,
    spin_micros: u64,
) -> usize {
    let message = CounterMessage { add: 1, spin_micros, ..Default::default() };
    repeat_for(callers, time, |caller| {
        let (client, ask) = (client.clone(), with(&counters[caller % counters.len()], message));
        move || {
            let (client, ask) = (client.clone(), frame(&ask));
            async move {
                let reply = client.ask(ask).await.reply.unwrap();
                assert!(CounterReply::decode(reply).unwrap().total > 0);
            }
        }
    })
    .await
}

pub(crate) async fn ask(bench: &mut Bench) {
    for actors in [1, IN_FLIGHT] {
        let round = async || {
            let (server, client) = start(None).await;
            let counters = join_all((0..actors).map(|number| counter(&client, number))).await;
            let dispatches = async |time| closed_loop(&client, IN_FLIGHT, time, spin(0)).await;
            let asks = async |time| count(&client, &counters, IN_FLIGHT, time, 0).await;
            [cpu_per_unit(&server, asks).await / cpu_per_unit(&server, dispatches).await]
        };
        let [cost] = bench.medians(round).await;
        let label = format!("Asks to {actors} actors, 256 in flight: CPU over a Dispatch's");
        bench.alone(&label, cost, Target::AtMost(1.2));
    }
}

pub(crate) async fn scaling(bench: &mut Bench) {
    let rate = async |cores| {
        let (_server, client) = start(Some(cores)).await;
        let counters = join_all([0, 1].map(|number| counter(&client, number))).await;
        let began = Instant::now();
        count(&client, &counters, 8, ROUND, 1000).await as f64 / began.elapsed().as_secs_f64()
    };
    let [speed_up] = bench.medians(async || [rate(2).await / rate(1).await]).await;
    bench.alone("Two actors with 1 ms turns: two cores over one", speed_up, Target::AtLeast(1.8));
}

pub(crate) async fn chain(bench: &mut Bench) {
    const RELAYS: u64 = 100;
    const LAPS: u64 = 10_000;
    let round = async || {
        let (server, client) = start(None).await;
        let relay = |place| {
            spawn(&client, "Relay", format!("{place}"), format!("{}", (place + 1) % RELAYS))
        };
        let mut relays = join_all((0..RELAYS).map(relay)).await;
        let last = relays.pop().unwrap();

        let before = server.cpu_time();
        client.ask(frame(&with(&relays[0], LAPS * RELAYS))).await;
        let watch = WatchRequest { name: last.name, actor_id: last.actor_id, kind: String::new() };
        let _: WatchResponse = client.call("Actors/Watch", frame(&watch)).await;
        let cpu_time = server.cpu_time() - before;
        for relay in &relays {
            assert_eq!(u64::decode(client.ask(frame(relay)).await.reply.unwrap()), Ok(LAPS));
        }
        [(LAPS * RELAYS) as f64 / cpu_time.as_secs_f64() / 1e6]
    };
    let [rate] = bench.medians(round).await;
    bench.alone(
        "Tells round a ring of 100 actors: millions per CPU-second",
        rate,
        Target::AtLeast(1.0),
    );
}

pub(crate) async fn idle(bench: &mut Bench) {
    const ACTORS: usize = 100_000;
    let round = async || {
        let (server, client) = start(None).await;
        closed_loop(&client, 100, WARM_UP, spin(0)).await;
        let before = server.resident_mib();
        for first in (0..ACTORS).step_by(100) {
            let used_once = async |number| client.ask(frame(&counter(&client, number).await)).await;
            join_all((first..first + 100).map(used_once)).await;
        }
        tokio::time::sleep(WARM_UP).await;
        let cpu_before = server.cpu_time();
        tokio::time::sleep(ROUND).await;
        let percent = (server.cpu_time() - cpu_before).div_duration_f64(ROUND) * 100.0;
        [(server.resident_mib() - before) * 1024.0 * 1024.0 / ACTORS as f64, percent]
    };
    let [bytes, percent] = bench.medians(round).await;
    bench.alone("100000 idle actors: resident bytes each", bytes, Target::AtMost(1024.0));
    bench.alone("  % of a core", percent, Target::AtMost(0.1));
}
