//! Workers that take a while to start, or never do.

use actorpool_e2e::*;
use tonic_health::pb::health_check_response::ServingStatus;

use crate::discovery::{check, watch};

async fn listed(rig: &Rig) -> WorkerInfo {
    rig.workers().await.into_iter().find(|worker| worker.name == "Hooked").unwrap()
}

#[tokio::test]
async fn the_server_is_ready_only_after_its_hooks_and_jobs_wait_for_them() {
    let gate = Gate::shut();
    let rig = Rig::serve(registry().worker("Hooked", Hooked(gate.polite(0))), settings(2)).await;
    let waiting = rig.dispatch(job("Hooked", echo(1)));
    let hurried = rig.within(DEADLINE).dispatch(job("Hooked", echo(2)));
    hurried.await.fails("DEADLINE_PASSED", "starting");

    let mut changes = watch(&rig).await;
    assert_eq!(changes().await, Some(ServingStatus::NotServing));
    assert_eq!((rig.admin("/readyz").await.0, rig.admin("/livez").await.0), (503, 200));
    assert_eq!(listed(&rig).await.state(), WorkerState::Starting);

    gate.open();
    waiting.await.unwrap();
    assert_eq!(changes().await, Some(ServingStatus::Serving));
    assert_eq!(rig.admin("/readyz").await.0, 200);
    assert_eq!(listed(&rig).await.state(), WorkerState::Ready);
}

#[tokio::test]
async fn a_full_queue_does_not_keep_a_worker_from_starting() {
    let (hook, mut settings) = (Gate::shut(), settings(1));
    settings.max_queued = 1;
    // They start in this order.
    let hooks = [("A", echo(0)), ("B", hook.blocking(0)), ("C", echo(0))];
    let registry = (hooks.into_iter())
        .fold(registry(), |registry, (name, step)| registry.worker(name, Hooked(step)));
    let rig = Rig::serve(registry, settings).await;
    hook.reached_by(1).await;
    let first = rig.dispatch(job("A", ()));
    rig.queued(1).await;

    hook.open();
    first.await.unwrap();
    rig.dispatch(job("C", ())).await.unwrap();
}

/// `hook` passes `gate` and then does not succeed, for the reason in `cause`.
async fn assert_contained(gate: &Gate, hook: Step, cause: &str) {
    let mut settings = settings(1);
    settings.start_timeout = 2 * DEADLINE;
    let rig = Rig::serve(registry().worker("Hooked", Hooked(hook)), settings).await;

    for _ in 0..3 {
        rig.dispatch(job("Hooked", echo(1))).await.fails("WORKER_UNAVAILABLE", cause);
    }
    assert_eq!(rig.step(echo(2)).await, Ok(2));
    let worker = listed(&rig).await;
    assert_eq!(worker.state(), WorkerState::Unavailable);
    assert!(worker.state_cause.contains(cause), "{worker:?}");

    assert_eq!(check(&rig, "").await, Ok(ServingStatus::NotServing));
    assert_eq!((rig.admin("/readyz").await.0, rig.admin("/livez").await.0), (503, 200));
    assert_eq!(gate.arrivals().len(), 1, "the hook was tried again");
}

#[tokio::test]
async fn a_hook_that_fails_fails_only_its_workers_jobs() {
    let gate = Gate::counter();
    assert_contained(&gate, Step { fail: "no tables".into(), ..gate.blocking(0) }, "no tables")
        .await;
}

#[tokio::test]
async fn a_hook_that_panics_fails_only_its_workers_jobs() {
    let gate = Gate::counter();
    assert_contained(&gate, Step { panic: "bad tables".into(), ..gate.blocking(0) }, "bad tables")
        .await;
}

#[tokio::test]
async fn a_hook_that_hangs_fails_only_its_workers_jobs() {
    let gate = Gate::shut();
    assert_contained(&gate, gate.blocking(0), "ACTORPOOL_START_TIMEOUT").await;
}
