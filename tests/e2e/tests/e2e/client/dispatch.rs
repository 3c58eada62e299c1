use std::time::Instant;

use actorpool_client::{Background, Code, Encoded};

use futures_util::FutureExt;

use super::*;

#[tokio::test]
async fn a_handle_is_checked_against_the_servers_types() {
    let rig = Rig::start(1).await;
    let client = connect([rig.address()]).await;
    refused(client.worker::<Step, Echo>("Stpe").await, "UNKNOWN_WORKER", "Step");
    refused(
        client.worker::<Echo, Echo>("Step").await,
        "WRONG_TYPE",
        "input of Step is e2e.v1.Step",
    );
    refused(client.worker::<Step, Step>("Step").await, "WRONG_TYPE", "output of Step");

    let unchecked = client.worker::<Encoded, Echo>("Step").await.unwrap();
    let input = Encoded(echo(7).encode_to_vec().into());
    assert_eq!(unchecked.dispatch(&input, PATIENCE).await.unwrap().value, 7);
    refused(unchecked.share_context(&input, PATIENCE).await, "WRONG_TYPE", "takes no context");
}

#[tokio::test]
async fn connecting_fails_at_once_with_the_cause() {
    for target in ["localhost", "http://localhost:1", "", "a:1,,b:2"] {
        refused(Client::connect(target).await, "BAD_INPUT", "not a host and a port");
    }
    let mut rig = Rig::start(1).await;
    let address = rig.address().to_string();
    rig.drain().await;
    refused(
        Client::connect(&address).await,
        "UNREACHABLE",
        &format!("cannot connect to {address}"),
    );
}

#[tokio::test]
async fn a_name_is_resolved_and_the_caller_is_named() {
    let rig = Rig::start(1).await;
    let target = format!("localhost:{}", rig.address().port());
    let client = Client::builder(target).caller("zone-7").connect().await.unwrap();
    let step = client.worker::<Step, Echo>("Step").await.unwrap();
    step.dispatch(&Step { sleep_micros: 2000, ..echo(1) }, PATIENCE).await.unwrap();
    rig.status_when(|status| status.busiest_callers.iter().any(|it| it.name == "zone-7")).await;
    assert_eq!(client.statuses(PATIENCE).await.len(), 1);
}

#[tokio::test]
async fn concurrent_jobs_of_every_size_each_get_their_own_result() {
    let rigs = rigs(2, |settings| settings.max_message_size = 8 * MIB).await;
    let step = worker("Step", &rigs).await;
    let size = |value| {
        if value == 7 { 5 * MIB } else { [0, 100, 60 * KIB, 200 * KIB][value as usize % 4] }
    };
    let input = |value| Step { reply_bytes: size(value) as u32, ..heavy(value, size(value)) };
    let echoes = join_all((0..200).map(|value| step.dispatch(&input(value), PATIENCE))).await;
    for (value, echo) in (0..).zip(echoes) {
        assert_eq!(echo.map(|echo| (echo.value, echo.padding.len())), Ok((value, size(value))));
    }
    refused(step.dispatch(&heavy(1, 9 * MIB), PATIENCE).await, "TOO_LARGE", "MAX_MESSAGE_SIZE");
    refused(step.dispatch(&failing("no luck"), PATIENCE).await, "WORKER_FAILED", "no luck");
    assert!(step.dispatch(&echo(1), PATIENCE).await.is_ok());
}

#[tokio::test]
async fn many_jobs_keep_within_the_smallest_message_limit() {
    let rigs = rigs(1, |settings| settings.max_message_size = KIB).await;
    let step = worker("Step", &rigs).await;
    let echoes = join_all((0..2000).map(|value| step.dispatch(&heavy(value, 300), PATIENCE))).await;
    assert!(echoes.into_iter().map(|echo| echo.unwrap().value).eq(0..2000));
}

#[tokio::test]
async fn a_missed_deadline_is_reported_as_one_even_if_the_replica_says_nothing() {
    let (rig, gate) = (Rig::start(1).await, Gate::shut());
    let proxy = Proxy::to(rig.address()).await;
    let step = connect([proxy.address]).await.worker::<Step, Echo>("Step").await.unwrap();
    refused(
        step.dispatch(&echo(1), Duration::ZERO).await,
        "DEADLINE_PASSED",
        "before the call was sent",
    );
    for frozen in [false, true] {
        if frozen {
            proxy.freeze();
        }
        let (start, items) = (Instant::now(), [gate.polite(1)]);
        let (one, many) =
            tokio::join!(step.dispatch(&items[0], DEADLINE), step.fork_join(&items, DEADLINE));
        assert_on_time(start);
        for error in [one.unwrap_err(), many.unwrap_err()] {
            assert_eq!((error.code(), error.reason()), (Code::DeadlineExceeded, "DEADLINE_PASSED"));
        }
    }
}

#[tokio::test]
async fn a_dropped_future_cancels_its_job_or_batch() {
    let (rigs, gate) = ([Rig::start(2).await], Gate::shut());
    let step = worker("Step", &rigs).await;
    let one = tokio::spawn(step.dispatch(&gate.polite(1), 2 * PATIENCE));
    let many = tokio::spawn(step.fork_join(&[gate.polite(2)], 2 * PATIENCE));
    gate.reached_by(2).await;
    one.abort();
    many.abort();
    gate.stopped(2).await;
}

#[tokio::test]
async fn jobs_that_replace_others_get_their_places_in_a_full_queue() {
    const NPCS: usize = 500;
    let (rigs, runs) = (rigs(1, |settings| settings.max_queued = NPCS).await, Gate::counter());
    let (step, core) = (worker("Step", &rigs).await, rigs[0].occupy(1).await);
    let start = |tick| {
        let mut job = Box::pin(step.dispatch(&runs.polite(tick), PATIENCE));
        assert!((&mut job).now_or_never().is_none());
        job
    };
    let mut jobs = Vec::from_iter((0..NPCS).map(|_| start(1)));
    rigs[0].queued(NPCS as u32).await;
    jobs.fill_with(|| start(2));
    let cancelled = async || rigs[0].figures("Step").await.outcomes.get("CANCELLED").copied();
    until(async || cancelled().await == Some(NPCS as u64)).await;

    core.open();
    for outcome in join_all(jobs).await {
        assert_eq!(outcome.unwrap().value, 2);
    }
    assert_eq!(runs.arrivals(), [2; NPCS]);
}

#[tokio::test]
async fn the_last_handle_closes_the_connection() {
    let rigs = [Rig::start(1).await];
    let step = worker("Step", &rigs).await;
    step.dispatch(&echo(1), PATIENCE).await.unwrap();
    assert_eq!(rigs[0].status().await.connections, 2);
    drop(step);
    rigs[0].status_when(|status| status.connections == 1).await;
}

#[test]
fn a_game_loop_submits_on_one_tick_and_polls_on_a_later_one() {
    let (background, gate) = (Background::start().unwrap(), Gate::shut());
    let rigs = [background.wait(Rig::start(2))];
    let step = background.wait(worker("Step", &rigs));

    let mut kept = background.submit(step.dispatch(&gate.polite(1), PATIENCE));
    let dropped = background.submit(step.dispatch(&gate.polite(2), 2 * PATIENCE));
    background.wait(async { gate.reached_by(2).await });
    assert!(kept.poll().is_none());
    drop(dropped);
    background.wait(async { gate.stopped(1).await });

    gate.open();
    let outcome = std::iter::repeat_with(|| kept.poll()).flatten().next().unwrap();
    assert_eq!(outcome.unwrap().value, 1);
    assert!(kept.poll().is_none());
}
