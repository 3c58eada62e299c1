//! Sharing and preparing contexts.

use actorpool_e2e::*;
use futures_util::future::try_join_all;

/// The value of the table that `request` reads.
pub(crate) async fn read(client: &Client, request: DispatchRequest) -> Result<u64, Failure> {
    client.output(request).await.map(|echo: Echo| echo.table)
}

#[tokio::test]
async fn an_id_depends_only_on_the_type_and_the_bytes() {
    let (one, two) = (Rig::start(1).await, Rig::start(2).await);
    let id = one.share("Read", &table(echo(1), 1)).await.unwrap();
    assert_eq!(two.share("Reread", &table(echo(1), 1)).await.unwrap(), id);
    assert_ne!(one.share("Read", &table(echo(2), 1)).await.unwrap(), id);

    // As a Table, these bytes are an unknown field.
    let map = grid(&["."]);
    assert_ne!(one.share("Read", &map).await.unwrap(), one.share("FindPath", &map).await.unwrap());
}

#[tokio::test]
async fn an_id_is_the_same_in_another_process() {
    let (here, there) = (Rig::start(1).await, crate::server().start().await);
    let map = grid(&["..", ".#"]);
    let id = here.share("FindPath", &map).await.unwrap();
    assert_eq!(there.share("FindPath", &map).await, Ok(id));
}

#[tokio::test]
async fn one_preparation_serves_every_worker_of_the_type() {
    let rig = Rig::start(2).await;
    let preparations = Gate::counter();
    let context = table(preparations.blocking(7), 1);
    let id = rig.share("Read", &context).await.unwrap();

    assert_eq!(read(&rig, job("Reread", ()).on(&id)).await, Ok(7));
    assert_eq!(read(&rig, job("Reread", ()).inline(&context)).await, Ok(7));
    assert_eq!(preparations.arrivals(), [7]);
}

#[tokio::test]
async fn a_missing_context_is_recovered_by_sending_the_call_again_with_it_inline() {
    let (one, two) = (Rig::start(1).await, Rig::start(1).await);
    let context = table(echo(7), 1);
    let id = one.share("Read", &context).await.unwrap();
    let request = job("Read", ()).on(&id);

    two.dispatch(request.clone()).await.fails("CONTEXT_NOT_FOUND", "inline");
    two.fork_join(batch("Read", [()]).on(&id)).await.fails("CONTEXT_NOT_FOUND", &id);
    assert_eq!(two.dispatch(request.clone().inline(&context)).await.unwrap().context_id, id);
    assert_eq!(read(&two, request).await, Ok(7));
    assert_eq!(two.status().await.contexts.unwrap().misses, 2);
}

#[tokio::test]
async fn an_inline_context_wins_over_an_id() {
    let rig = Rig::start(1).await;
    let id = rig.share("Read", &table(echo(1), 1)).await.unwrap();
    assert_eq!(read(&rig, job("Read", ()).on(&id).inline(&table(echo(2), 1))).await, Ok(2));
}

#[tokio::test]
async fn callers_that_ask_together_share_one_preparation() {
    let rig = Rig::start(4).await;
    let gate = Gate::shut();
    let calls = [(); 10].map(|()| rig.share("Read", &table(gate.blocking(7), 1)));
    rig.accepted("Read", 10).await;
    gate.open();

    let ids = try_join_all(calls).await.unwrap();
    assert!(ids.iter().all(|id| *id == ids[0]));
    assert_eq!(gate.arrivals(), [7]);
}

#[tokio::test]
async fn a_preparation_outlives_the_caller_that_started_it() {
    let rig = Rig::start(2).await;
    let (gate, starter) = (Gate::shut(), rig.another().await);
    let context = table(gate.polite(7), 1);
    let _started = starter.share("Read", &context);
    gate.reached_by(1).await;
    let waiting = rig.share("Read", &context);
    rig.accepted("Read", 2).await;
    starter.hang_up();
    until(async || rig.figures("Read").await.outcomes.contains_key("CANCELLED")).await;

    gate.open();
    assert_eq!(read(&rig, job("Read", ()).on(&waiting.await.unwrap())).await, Ok(7));
    assert_eq!(gate.arrivals(), [7]);
}

/// The id of a table whose preparation waits at `gate`, learned from another replica.
pub(crate) async fn id_in_advance(gate: &Gate) -> (Table, String) {
    let (context, elsewhere) = (table(gate.polite(7), 1), Rig::start(1).await);
    gate.open();
    let id = elsewhere.share("Read", &context).await.unwrap();
    gate.shut_again();
    (context, id)
}

#[tokio::test]
async fn jobs_wait_for_a_context_in_preparation_within_their_deadlines() {
    let (rig, gate) = (Rig::start(2).await, Gate::shut());
    let (context, id) = id_in_advance(&gate).await;
    rig.within(DEADLINE).share("Read", &context).await.fails("DEADLINE_PASSED", "prepared");
    assert_eq!(rig.status().await.contexts.unwrap().preparing, 1);

    let patient = rig.output::<Echo>(job("Read", ()).on(&id));
    let hurried = rig.within(DEADLINE).dispatch(job("Read", ()).on(&id));
    hurried.await.fails("DEADLINE_PASSED", "prepared");
    gate.open();
    assert_eq!(patient.await.unwrap().table, 7);
}

#[tokio::test]
async fn a_failed_preparation_gives_its_cause_and_is_not_kept() {
    let rig = Rig::start(1).await;
    let tries = Gate::counter();
    let fails = Step { fail: "torn".into(), reserve_bytes: 1000, ..tries.blocking(1) };
    let panics = Step { panic: "burnt".into(), ..tries.blocking(2) };
    for _ in 0..2 {
        rig.share("Read", &table(fails.clone(), 1)).await.fails("WORKER_FAILED", "torn");
        rig.share("Read", &table(panics.clone(), 1)).await.fails("WORKER_PANICKED", "burnt");
    }
    assert_eq!(tries.arrivals(), [1, 2, 1, 2]);
    let contexts = rig.settled().await.contexts.unwrap();
    assert_eq!((contexts.count, contexts.bytes), (0, 0));
}

#[tokio::test]
async fn a_preparation_has_its_own_time_limit_with_or_without_checkpoints() {
    let rig = Rig::with(1, |settings| settings.prepare_timeout = DEADLINE).await;
    let gate = Gate::shut();
    for step in [gate.polite(1), gate.blocking(2)] {
        rig.share("Read", &table(step, 1)).await.fails("TOO_LARGE", "ACTORPOOL_PREPARE_TIMEOUT");
    }
    assert_eq!(rig.step(echo(3)).await, Ok(3));
    gate.open();
    assert_eq!(rig.settled().await.contexts.unwrap().count, 0);
}
