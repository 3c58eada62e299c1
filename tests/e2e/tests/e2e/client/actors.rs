use actorpool_client::ActorKind;

use super::*;

type Counters = ActorKind<CounterProps, CounterMessage, CounterReply>;

const ADD_ONE: CounterMessage =
    CounterMessage { add: 1, spin_micros: 0, panic: false, fail: false };

async fn counters(addresses: impl IntoIterator<Item = SocketAddr>) -> Counters {
    connect(addresses).await.actor_kind("Counter").await.unwrap()
}

#[tokio::test]
async fn actors_spread_over_the_replicas_and_each_handle_stays_with_its_own() {
    let rigs = rigs(3, |_| {}).await;
    let kind = counters(rigs.iter().map(|rig| rig.address())).await;
    let elsewhere = counters([rigs[0].address()]).await;
    for start in 0..9 {
        let counter =
            kind.spawn(&format!("c{start}"), &CounterProps { start }, PATIENCE).await.unwrap();
        counter.tell(&ADD_ONE, PATIENCE).await.unwrap();
        assert_eq!(counter.ask(&ADD_ONE, PATIENCE).await.unwrap().total, start + 2);
        let same =
            elsewhere.attach(counter.address(), counter.name(), counter.id(), PATIENCE).await;
        assert_eq!(same.unwrap().ask(&ADD_ONE, PATIENCE).await.unwrap().total, start + 3);
    }
    for rig in &rigs {
        assert_eq!(rig.actors_status().await.count, 3);
    }
}

#[tokio::test]
async fn a_handle_sees_its_actors_end_and_never_reaches_the_successor() {
    let rig = Rig::start(1).await;
    let (kind, props) = (counters([rig.address()]).await, CounterProps::default());
    let first = kind.spawn("a", &props, PATIENCE).await.unwrap();
    refused(kind.spawn("a", &props, PATIENCE).await, "ACTOR_EXISTS", "");
    let (watched, stopped) = tokio::join!(first.watch(), first.stop(PATIENCE));
    assert_eq!(watched.unwrap(), stopped.unwrap());

    let second = kind.idle_timeout(DEADLINE).spawn("a", &props, PATIENCE).await.unwrap();
    refused(first.ask(&ADD_ONE, PATIENCE).await, "ACTOR_NOT_FOUND", "has stopped");
    assert_eq!(patiently(second.watch()).await.unwrap().reason(), TerminationReason::Idle);
}

#[tokio::test]
async fn a_spawn_or_a_message_whose_connection_is_lost_is_not_sent_again() {
    let rig = Rig::start(1).await;
    let proxy = Proxy::to(rig.address()).await;
    let kind =
        connect([proxy.address]).await.actor_kind::<Role, Step, Echo>("Puppet").await.unwrap();
    let (puppet, gate) = (kind.spawn("a", &Role::default(), PATIENCE).await.unwrap(), Gate::shut());
    let role = Role { start: Some(gate.polite(1)), ..Role::default() };
    let spawn = tokio::spawn(kind.spawn("b", &role, PATIENCE));
    let ask = tokio::spawn(puppet.ask(&gate.polite(2), PATIENCE));
    gate.reached_by(2).await;
    proxy.cut();
    refused(spawn.await.unwrap(), "CONNECTION_LOST", "");
    refused(ask.await.unwrap(), "CONNECTION_LOST", "");
    gate.open();
    until(async || puppet.ask(&echo(3), PATIENCE).await.is_ok()).await;
    assert_eq!(gate.arrivals().len(), 2);
}

#[tokio::test]
async fn behind_a_balancer_a_handle_follows_the_address_that_spawn_returned() {
    let rigs = rigs(2, |_| {}).await;
    let balancer = Proxy::to(rigs[0].address()).await;
    let client = connect([balancer.address]).await;
    let kind: Counters = client.actor_kind("Counter").await.unwrap();
    let counter = kind.spawn("a", &CounterProps::default(), PATIENCE).await.unwrap();
    balancer.point_at(rigs[1].address());
    balancer.cut();
    rigs[1].status_when(|status| status.connections > 1).await;
    assert_eq!(counter.ask(&ADD_ONE, PATIENCE).await.unwrap().total, 1);
}

#[tokio::test]
async fn a_spawn_avoids_a_replica_that_is_leaving_and_brings_its_context() {
    let mut rigs = rigs(2, |settings| settings.drain_delay = Duration::from_secs(3)).await;
    let client = connect(rigs.iter().map(|rig| rig.address())).await;
    let read = client.worker::<Step, Echo>("Read").await.unwrap();
    let map = read.share_context(&table(echo(4), 1), PATIENCE).await.unwrap();
    let map = map.patch(&echo(1), PATIENCE).await.unwrap();
    let kind = client.actor_kind::<Role, Step, Echo>("Reader").await.unwrap();
    let _draining = rigs[0].drain();
    rigs[0].status_when(|status| !status.ready()).await;

    for (index, kind) in
        [kind.on(&map), kind.on(&map), kind.on_source(&table(echo(5), 1))].iter().enumerate()
    {
        let reader = kind.spawn(&index.to_string(), &Role::default(), PATIENCE).await.unwrap();
        let check = echo(0).then::<Reader>(|scope| assert_eq!(scope.context().value, 5));
        reader.ask(&check, PATIENCE).await.unwrap();
    }
    assert_eq!(rigs[1].actors_status().await.count, 3);
}
