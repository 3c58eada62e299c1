use futures_util::TryFutureExt;

use super::*;

#[tokio::test]
async fn a_refused_job_goes_to_another_replica_and_fails_at_once_when_all_refuse() {
    let rigs = rigs(2, |settings| settings.max_queued = 0).await;
    let step = worker("Step", &rigs).await;
    let _first = rigs[0].occupy(1).await;
    for value in 0..10 {
        assert_eq!(step.dispatch(&echo(value), PATIENCE).await.unwrap().value, value);
    }
    assert!(rigs[0].figures("Step").await.outcomes["OVERLOADED"] > 0);

    rigs[1].status_when(|status| status.running == 0).await;
    let _second = rigs[1].occupy(1).await;
    let before: u64 = accepted("Step", &rigs).await.iter().sum();
    let error = refused(step.dispatch(&echo(0), PATIENCE).await, "OVERLOADED", "MAX_QUEUED");
    assert!(error.retry_after().is_some());
    assert_eq!(accepted("Step", &rigs).await.iter().sum::<u64>(), before + 2);
}

#[tokio::test]
async fn retries_add_a_bounded_share_to_an_overloaded_fleet_and_can_be_turned_off() {
    const CALLS: u64 = 5000;
    for (retries, extra) in [(true, 1000..=1500), (false, 0..=0)] {
        let rigs = rigs(2, |settings| settings.max_queued = 0).await;
        let client =
            Client::builder(targets(rigs.iter().map(|rig| rig.address()))).retries(retries);
        let step = client.connect().await.unwrap().worker::<Step, Echo>("Step").await.unwrap();
        let _gates = (rigs[0].occupy(1).await, rigs[1].occupy(1).await);
        for _ in 0..CALLS / 100 {
            let outcomes = join_all((0..100).map(|_| step.dispatch(&echo(0), PATIENCE))).await;
            outcomes.into_iter().for_each(|outcome| _ = refused(outcome, "OVERLOADED", ""));
        }
        let sent: u64 = accepted("Step", &rigs).await.iter().sum();
        assert!(extra.contains(&(sent - CALLS)), "{sent}");
    }
}

#[tokio::test]
async fn a_job_that_takes_its_connection_down_is_sent_twice_and_no_more() {
    let rigs = rigs(3, |_| {}).await;
    let proxies = join_all(rigs.iter().map(|rig| Proxy::to(rig.address()))).await;
    let client = connect(proxies.iter().map(|proxy| proxy.address)).await;
    let step = client.worker::<Step, Echo>("Step").await.unwrap();
    for batched in [false, true] {
        let gate = Gate::shut();
        let call = match batched {
            false => tokio::spawn(step.dispatch(&gate.polite(1), PATIENCE).map_ok(drop)),
            true => tokio::spawn(step.fork_join(&[gate.polite(1)], PATIENCE).map_ok(drop)),
        };
        for count in 1..=2 {
            gate.reached_by(count).await;
            let running =
                join_all(rigs.iter().map(async |rig| rig.status().await.running > 0)).await;
            proxies
                .iter()
                .zip(running)
                .filter(|(_, running)| *running)
                .for_each(|(it, _)| it.cut());
        }
        refused(call.await.unwrap(), "CONNECTION_LOST", "");
        assert_eq!(gate.arrivals().len(), 2);
        gate.stopped(2).await;
    }
}

#[tokio::test]
async fn a_replica_that_is_busy_or_frozen_gets_no_more_calls() {
    let rigs = rigs(3, |_| {}).await;
    let proxy = Proxy::to(rigs[2].address()).await;
    let client = connect([rigs[0].address(), rigs[1].address(), proxy.address]).await;
    let step = client.worker::<Step, Echo>("Step").await.unwrap();
    let busy = rigs[1].occupy(1).await;
    proxy.freeze();

    let mut unanswered = Vec::new();
    for value in 0..50 {
        let mut call = tokio::spawn(step.dispatch(&echo(value), PATIENCE));
        if tokio::time::timeout(DEADLINE, &mut call).await.is_err() {
            unanswered.push(call);
        }
    }
    assert!(rigs[0].figures("Step").await.accepted >= 48);
    assert!(unanswered.len() >= 2);
    // The frozen one fails its pings, and its job moves on.
    drop(busy);
    for call in unanswered {
        call.await.unwrap().unwrap();
    }
}

#[tokio::test]
async fn no_call_fails_while_connections_are_retired_again_and_again() {
    let rigs = rigs(1, |settings| settings.max_connection_age = Duration::from_millis(100)).await;
    let client = connect([rigs[0].address()]).await;
    let step = client.worker::<Step, Echo>("Step").await.unwrap();
    let counters =
        client.actor_kind::<CounterProps, CounterMessage, CounterReply>("Counter").await.unwrap();
    let counter = counters.spawn("a", &CounterProps::default(), PATIENCE).await.unwrap();
    let (until, mut total) = (std::time::Instant::now() + Duration::from_secs(2), 0);
    while std::time::Instant::now() < until {
        total += 1;
        let items = [echo(2)];
        let (one, many, asked) = tokio::join!(
            step.dispatch(&items[0], PATIENCE),
            step.fork_join(&items, PATIENCE),
            counter.ask(&CounterMessage { add: 1, ..Default::default() }, PATIENCE),
        );
        assert_eq!(
            (one.unwrap().value, many.unwrap()[0].value, asked.unwrap().total),
            (2, 2, total)
        );
    }
    let status = rigs[0].another().await.status().await;
    assert!(status.busiest_callers.len() > 3, "each connection is a caller");
}

#[tokio::test]
async fn a_replica_that_is_starting_or_lacks_the_worker_costs_no_call() {
    let gate = Gate::shut();
    let starting =
        Rig::serve(registry().worker("Hooked", Hooked(gate.polite(1))), settings(1)).await;
    let lacking = Rig::serve(actorpool::Registry::new(), settings(1)).await;
    let whole = Rig::start(1).await;
    let client = connect([&starting, &lacking, &whole].map(|rig| rig.address())).await;
    for _ in 0..10 {
        let step = client.worker::<Step, Echo>("Step").await.unwrap();
        for _ in 0..10 {
            let echoes =
                join_all((0..100).map(|value| step.dispatch(&echo(value), PATIENCE))).await;
            assert!(echoes.into_iter().map(|echo| echo.unwrap().value).eq(0..100));
        }
    }
    assert_eq!(starting.figures("Step").await.accepted, 0);

    gate.open();
    let step = client.worker::<Step, Echo>("Step").await.unwrap();
    until(async || {
        step.dispatch(&echo(1), PATIENCE).await.unwrap();
        starting.figures("Step").await.accepted > 0
    })
    .await;
}

#[tokio::test]
async fn the_items_that_a_drain_cuts_off_go_to_another_replica() {
    let (mut rigs, gate) = (rigs(2, |it| it.drain_timeout = Duration::ZERO).await, Gate::shut());
    let items: Vec<_> = (0..20).map(|value| gate.polite(value)).collect();
    let batch = tokio::spawn(worker("Step", &rigs).await.fork_join_partial(&items, PATIENCE));
    rigs[0].status_when(|status| status.running > 0).await;
    rigs[0].drain().await;
    gate.open();
    assert!(batch.await.unwrap().unwrap().into_iter().map(|echo| echo.unwrap().value).eq(0..20));
}

#[tokio::test]
async fn a_frozen_replica_spoils_one_batch_even_if_its_caller_leaves_before_the_deadline() {
    let rigs = rigs(2, |_| {}).await;
    let proxy = Proxy::to(rigs[1].address()).await;
    let step = connect([rigs[0].address(), proxy.address])
        .await
        .worker::<Step, Echo>("Step")
        .await
        .unwrap();
    let items = vec![Step { sleep_micros: 1000, ..echo(1) }; 4];
    proxy.freeze();
    assert!(tokio::time::timeout(DEADLINE, step.fork_join(&items, PATIENCE)).await.is_err());

    step.fork_join(&items, 5 * DEADLINE).await.unwrap();
}

#[tokio::test]
async fn without_room_for_a_stream_jobs_and_actors_are_still_served() {
    let rig = Rig::with(1, |settings| settings.call_memory = MIB).await;
    let clients = join_all((0..8).map(|_| Client::connect(rig.address().to_string()))).await;
    for client in clients.iter().map(|client| client.as_ref().unwrap()) {
        let step = client.worker::<Step, Echo>("Step").await.unwrap();
        assert_eq!(step.dispatch(&echo(1), PATIENCE).await.unwrap().value, 1);
    }
}
