use super::*;

async fn contexts(rig: &Rig) -> u32 {
    rig.status().await.contexts.unwrap().count
}

#[tokio::test]
async fn every_replica_gets_a_context_and_its_patches() {
    let rigs = rigs(3, |_| {}).await;
    let client = connect(rigs.iter().map(|rig| rig.address())).await;
    let [read, reread] = [client.worker::<Step, Echo>("Read").await, client.worker("Reread").await]
        .map(Result::unwrap);
    let base = read.share_context(&table(echo(10), 1), PATIENCE).await.unwrap();
    let patched = base.patch(&echo(5), PATIENCE).await.unwrap();
    assert_eq!(Ok(base.id().into()), rigs[0].share("Read", &table(echo(10), 1)).await);

    until(async || {
        assert_eq!(read.on(&base).dispatch(&echo(0), PATIENCE).await.unwrap().table, 10);
        let echoes =
            join_all((0..3).map(|_| reread.on(&patched).dispatch(&echo(0), PATIENCE))).await;
        assert!(echoes.into_iter().all(|echo| echo.unwrap().table == 15));
        !accepted("Reread", &rigs).await.contains(&0)
    })
    .await;
    refused(base.patch(&failing("bad patch"), PATIENCE).await, "WORKER_FAILED", "bad patch");
    refused(base.patch(&Echo::default(), PATIENCE).await, "WRONG_TYPE", "patch of Read");
    refused(read.dispatch(&echo(0), PATIENCE).await, "BAD_INPUT", "needs a context");
}

#[tokio::test]
async fn a_restarted_replica_gets_a_long_chain_of_patches_outside_any_calls_deadline() {
    let (rigs, gate) = (rigs(2, |_| {}).await, Gate::counter());
    let proxy = Proxy::to(rigs[0].address()).await;
    let read = connect([proxy.address]).await.worker::<Step, Echo>("Read").await.unwrap();
    let mut map = read.share_context(&table(gate.polite(1), 1), PATIENCE).await.unwrap();
    for _ in 0..200 {
        map = map.patch(&echo(1), PATIENCE).await.unwrap();
    }

    gate.shut_again();
    proxy.point_at(rigs[1].address());
    proxy.cut();
    refused(read.on(&map).dispatch(&echo(0), DEADLINE).await, "DEADLINE_PASSED", "");
    gate.open();
    until(async || contexts(&rigs[1]).await == 201).await;
    assert_eq!(read.on(&map).dispatch(&echo(0), PATIENCE).await.unwrap().table, 201);
    assert_eq!(gate.arrivals().len(), 2, "it is prepared once on each");
}

#[tokio::test]
async fn while_one_replica_prepares_a_context_calls_go_to_the_other() {
    let (rigs, gate) = (rigs(3, |_| {}).await, Gate::counter());
    let proxy = Proxy::to(rigs[1].address()).await;
    let read = connect([rigs[0].address(), proxy.address])
        .await
        .worker::<Step, Echo>("Read")
        .await
        .unwrap();
    let read = read.on(&read.share_context(&table(gate.polite(7), 1), PATIENCE).await.unwrap());
    until(async || contexts(&rigs[0]).await + contexts(&rigs[1]).await == 2).await;

    gate.shut_again();
    proxy.point_at(rigs[2].address());
    proxy.cut();
    let call = async || assert_eq!(read.dispatch(&echo(0), PATIENCE).await.unwrap().table, 7);
    until(async || (call().await, gate.arrivals().len() == 3).1).await;
    join_all((0..50).map(|_| call())).await;
    assert_eq!(rigs[2].figures("Read").await.accepted, 1, "only the ShareContext");

    gate.open();
    until(async || (call().await, rigs[2].figures("Read").await.accepted > 1).1).await;
}

#[tokio::test]
async fn an_evicted_context_and_its_evicted_base_are_shared_again() {
    let rigs = rigs(1, |settings| settings.context_memory = 1000).await;
    let read = worker("Read", &rigs).await;
    let base = read.share_context(&table(echo(1), 100), PATIENCE).await.unwrap();
    let read = read.on(&base.patch(&echo(2), PATIENCE).await.unwrap());
    until(async || rigs[0].share("Read", &table(echo(9), 1000)).await.is_ok()).await;
    assert_eq!(contexts(&rigs[0]).await, 1);

    assert_eq!(read.fork_join(&[echo(0)], PATIENCE).await.unwrap()[0].table, 3);
    assert!(rigs[0].status().await.contexts.unwrap().misses >= 2);
}

#[tokio::test]
async fn a_call_fails_at_once_with_the_cause_when_no_replica_takes_its_context() {
    let (roomy, cramped) = (Rig::start(1).await, Rig::with(1, |it| it.context_memory = 10).await);
    let proxy = Proxy::to(roomy.address()).await;
    let read = connect([proxy.address]).await.worker::<Step, Echo>("Read").await.unwrap();
    let read = read.on(&read.share_context(&table(echo(1), 100), PATIENCE).await.unwrap());
    proxy.point_at(cramped.address());
    proxy.cut();
    refused(read.dispatch(&echo(0), PATIENCE).await, "TOO_LARGE", "ACTORPOOL_CONTEXT_MEMORY");
}
