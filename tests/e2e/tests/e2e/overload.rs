//! Many callers, and work that does not all fit. The policy's simulation has the figures; these
//! show that each of its decisions reaches real threads and callers.

use std::time::Duration;

use actorpool_e2e::*;
use futures_util::{
    StreamExt,
    future::{join_all, try_join_all},
    stream::FuturesUnordered,
};
use rustix::process::Signal;

use crate::server;

fn callers(client: &Client, count: usize) -> impl Iterator<Item = Client> {
    (0..count).map(|number| client.named(&number.to_string()))
}

#[tokio::test]
async fn every_job_has_an_outcome_though_trials_are_stopped_and_run_again() {
    let (rig, mut calls) = (Rig::start(1).await, Vec::new());
    for caller in callers(&rig.within(Duration::from_millis(500)), 500) {
        calls.push(caller.dispatch(job("Probe", spin(10_000))));
        tokio::time::sleep(Duration::from_millis(1)).await;
    }
    let reasons = join_all(calls).await.into_iter().map(|it| it.err().map(|it| it.reason));
    let reasons = Vec::from_iter(reasons.map(Option::unwrap_or_default));
    assert!(reasons.iter().all(|it| ["", "OVERLOADED", "DEADLINE_PASSED"].contains(&&**it)));
    assert!(["", "OVERLOADED"].iter().all(|reason| reasons.iter().any(|it| it == reason)));
    rig.settled().await;
}

#[tokio::test]
async fn a_burst_of_maps_is_prepared_one_after_another_and_the_rest_may_retry() {
    let rig = Rig::with(1, |settings| settings.prepare_timeout = Duration::from_secs(1)).await;
    let map = |value| table(Step { sleep_micros: 100_000, ..echo(value) }, 0);
    let shares =
        callers(&rig, 100).zip(0..).map(|(caller, value)| caller.share("Read", &map(value)));
    let outcomes = join_all(shares).await;

    let ready = outcomes.iter().flatten().count();
    assert!((2..50).contains(&ready), "{ready} are ready");
    for failure in outcomes.into_iter().filter(Result::is_err) {
        assert!(failure.fails("OVERLOADED", "backlog").retry_after_millis > 0);
    }
}

#[tokio::test]
async fn a_job_waits_to_start_until_there_is_memory_for_it_to_finish() {
    let rig = Rig::with(4, |settings| settings.call_memory = 100 * MIB).await;
    let gate = Gate::counter();
    let search = |value| Step {
        reserve_bytes: 40 * MIB as u64,
        sleep_micros: 20_000,
        ..gate.blocking(value)
    };
    for value in 0..2 {
        rig.step(search(value)).await.unwrap();
    }

    gate.shut_again();
    let callers = join_all((0..16).map(|_| rig.another())).await;
    let calls = Vec::from_iter(callers.iter().zip(0..).map(|(it, value)| it.step(search(value))));
    rig.queued(14).await;
    rig.dispatch(job("Other", echo(1))).await.unwrap();
    gate.open();
    assert_eq!(try_join_all(calls).await.unwrap().len(), 16);
}

#[tokio::test]
async fn a_hundred_callers_long_jobs_hold_up_no_short_call_and_few_threads() {
    let rig = Rig::start(1).await;
    let long = |caller: Client| caller.dispatch(job("Probe", spin(20_000_000)));
    let _long = Vec::from_iter(callers(&rig, 100).map(long));
    rig.accepted("Probe", 100).await;

    let hurried = rig.named("short").within(Duration::from_secs(10));
    for _ in 0..20 {
        hurried.dispatch(job("Probe", spin(20))).await.unwrap();
    }
    let status = rig.status().await;
    assert!(status.paused <= 8, "{status:#?}");
}

#[tokio::test]
async fn a_paused_item_resumes_before_the_next_starts() {
    let rig = Rig::start(1).await;
    let batch = tokio::spawn(rig.fork_join(batch("Probe", vec![spin(5000); 100])));
    while !batch.is_finished() {
        rig.step(echo(1)).await.unwrap();
        let status = rig.status().await;
        assert!(status.paused <= 1, "{status:#?}");
    }
    batch.await.unwrap().unwrap();
}

#[tokio::test]
async fn a_freeze_gets_no_later_job_refused() {
    let server = server().set("PARALLELISM", 1).start().await;
    let tick = |micros| {
        let hurried = server.within(Duration::from_secs(10));
        FuturesUnordered::from_iter(
            (0..300).map(move |_| hurried.dispatch(job("Probe", spin(micros)))),
        )
    };
    let mut frozen = tick(1000);
    frozen.next().await.unwrap().unwrap();
    server.signal(Signal::STOP);
    tokio::time::sleep(Duration::from_secs(2)).await;
    server.signal(Signal::CONT);

    try_join_all(frozen).await.unwrap();
    try_join_all(tick(20)).await.unwrap();
}

#[tokio::test]
async fn work_that_cannot_pause_leaves_a_core_to_urgent_work() {
    let (rig, gate) = (Rig::start(2).await, Gate::counter());
    for value in 0..2 {
        rig.step(Step { sleep_micros: 250_000, ..gate.blocking(value) }).await.unwrap();
    }
    let tick = || rig.dispatch(job("Other", echo(1)));
    try_join_all([tick(), tick()]).await.unwrap();
    tick().await.unwrap();

    gate.shut_again();
    let jobs = [2, 3].map(|value| rig.step(gate.blocking(value)));
    gate.reached_by(3).await;
    for _ in 0..20 {
        tick().await.unwrap();
    }
    gate.open();
    try_join_all(jobs).await.unwrap();
}

#[tokio::test]
async fn an_ask_does_not_wait_for_the_distant_turn_of_the_tell_before_it() {
    let (rig, gate) = (Rig::start(1).await, Gate::shut());
    let puppet = rig.puppet("a").await;
    let _long = rig.within(PATIENCE).dispatch(job("Probe", spin(25_000_000)));
    rig.status_when(|status| status.running == 1).await;
    puppet.tell(gate.polite(1)).await.unwrap();
    rig.status_when(|it| it.oldest_jobs.iter().any(|job| job.worker == "Puppet" && job.paused))
        .await;

    gate.open();
    assert_eq!(puppet.via(rig.within(Duration::from_secs(10))).step(echo(2)).await, Ok(2));
}

#[tokio::test]
async fn asks_that_do_not_fit_are_refused_and_neither_their_actors_nor_other_callers_suffer() {
    let rig = Rig::start(1).await;
    let (hurried, slow) =
        (rig.within(Duration::from_secs(2)), Step { sleep_micros: 100_000, ..echo(1) });
    let mut puppets = Vec::new();
    for number in 0..100 {
        puppets.push(rig.puppet(&number.to_string()).await.via(hurried.clone()));
    }
    for _ in 0..3 {
        puppets[0].step(slow.clone()).await.unwrap();
    }

    let asks = join_all(puppets.iter().map(|puppet| puppet.step(slow.clone())));
    let other = async {
        tokio::time::sleep(Duration::from_millis(500)).await;
        rig.named("other").within(Duration::from_secs(5)).dispatch(job("Probe", spin(5000))).await
    };
    let (asks, other) = tokio::join!(asks, other);
    other.unwrap();
    let refused = asks.iter().filter(|ask| ask.as_ref().is_err_and(|it| it.reason == "OVERLOADED"));
    assert!(refused.count() > 30, "{asks:?}");
    for puppet in puppets {
        assert_eq!(puppet.via(rig.clone()).step(echo(2)).await, Ok(2));
    }
}

#[tokio::test]
async fn a_partial_batch_that_cannot_all_fit_gets_what_time_there_is_beside_other_work() {
    let rig = Rig::start(1).await;
    let _other = rig.named("other").dispatch(job("Probe", spin(20_000_000)));
    let items = ForkJoinRequest { allow_partial: true, ..batch("Probe", vec![spin(1000); 10_000]) };
    for _ in 0..4 {
        let reply = rig.within(DEADLINE).fork_join(items.clone()).await.unwrap();
        let [rest] = &reply.failures[..] else { panic!("{:?}", reply.failures) };
        assert!(rest.first > 0 && rest.reason == "DEADLINE_PASSED", "{rest:?}");
    }
}
