//! Jobs that ignore their deadline.

use std::time::{Duration, Instant};

use actorpool_e2e::*;
use rustix::process::{Resource, Rlimit, Signal, prlimit};

use crate::server;

/// Makes a job count as stuck within a second.
const GRACE: Duration = Duration::from_millis(10);

/// Sends a job that blocks at `gate`, and leaves once it runs. Returns when it is written off.
async fn strand(rig: &Rig, gate: &Gate, value: u64) {
    let (arrived, stuck) = (gate.arrivals().len(), rig.status().await.stuck);
    let call = rig.step(gate.blocking(value));
    gate.reached_by(arrived + 1).await;
    drop(call);
    rig.status_when(|status| status.stuck > stuck).await;
}

#[tokio::test]
async fn an_endless_loop_is_named_and_holds_up_neither_later_jobs_nor_sigterm() {
    for parallelism in [1, 2] {
        let program = server().set("PARALLELISM", parallelism).set("DRAIN_TIMEOUT", "2s");
        let mut server = program.set("STUCK_GRACE", "10ms").start().await;
        let endless =
            ProbeRequest { spin_micros: 1 << 40, ignore_cancel: true, ..Default::default() };
        let call = server.within(DEADLINE).dispatch(job("Probe", endless));
        call.await.fails("DEADLINE_PASSED", "running");

        let status = server.status_when(|status| status.stuck == 1).await;
        let [oldest] = &status.oldest_jobs[..] else { panic!("{status:#?}") };
        assert_eq!((&*oldest.worker, oldest.stuck), ("Probe", true));
        assert_eq!(server.figures("Probe").await.stuck, 1);
        assert!(server.logged("a job is stuck").await.contains("Probe"));
        let reply = server.output(job("Probe", ProbeRequest { value: 7, ..Default::default() }));
        assert_eq!(reply.await, Ok(ProbeReply { value: 7, payload: Vec::new() }));

        let start = Instant::now();
        server.signal(Signal::TERM);
        assert!(server.exit().await.success());
        assert!(start.elapsed() < Duration::from_secs(10), "{:?}", start.elapsed());
    }
}

#[tokio::test]
async fn when_a_written_off_job_returns_the_threads_go_back_to_the_parallelism() {
    let rig = Rig::start(2).await;
    let gate = Gate::shut();
    strand(&rig, &gate, 1).await;
    let both_cores = rig.occupy(2).await;
    assert_eq!(rig.status().await.threads, 3);

    both_cores.open();
    gate.open();
    rig.status_when(|status| (status.stuck, status.threads) == (0, 2)).await;
    assert_eq!(rig.step(gate.blocking(1)).await, Ok(1));
}

#[tokio::test]
async fn the_same_looping_input_every_tick_holds_one_thread() {
    let rig = Rig::with(2, |settings| settings.stuck_grace = GRACE).await;
    let (gate, tick) = (Gate::shut(), rig.within(Duration::from_millis(16)));
    until(async || tick.step(gate.blocking(1)).await.unwrap_err().reason == "INPUT_STUCK").await;

    rig.another().await.step(gate.blocking(1)).await.fails("INPUT_STUCK", "do not retry");
    assert_eq!((rig.status().await.stuck, gate.arrivals().len()), (1, 1));
    assert_eq!(rig.step(echo(2)).await, Ok(2));
}

#[tokio::test]
async fn at_the_cap_a_worker_is_refused_and_the_others_go_on() {
    let rig = Rig::with(1, |settings| {
        (settings.max_stuck_threads, settings.stuck_grace) = (Some(2), GRACE);
    })
    .await;
    let gate = Gate::shut();
    strand(&rig, &gate, 1).await;
    strand(&rig, &gate, 2).await;

    until(async || rig.step(echo(3)).await.is_err()).await;
    rig.step(echo(3)).await.fails("WORKER_UNAVAILABLE", "ACTORPOOL_MAX_STUCK_THREADS");
    let listed = rig.workers().await.into_iter().find(|worker| worker.name == "Step").unwrap();
    assert_eq!(listed.state(), WorkerState::Unavailable);
    rig.dispatch(job("Other", echo(4))).await.unwrap();

    gate.open();
    rig.settled().await;
    assert_eq!(rig.step(echo(5)).await, Ok(5));
}

#[tokio::test]
async fn the_retry_of_a_job_that_is_merely_slow_waits_for_it_and_succeeds() {
    let (rig, gate) = (Rig::start(2).await, Gate::shut());
    strand(&rig, &gate, 1).await;
    rig.within(DEADLINE).step(gate.blocking(1)).await.fails("DEADLINE_PASSED", "");
    let retry = rig.step(gate.blocking(1));
    assert_eq!(rig.step(echo(2)).await, Ok(2));
    assert_eq!(gate.arrivals(), [1]);

    gate.open();
    assert_eq!(retry.await, Ok(1));
}

#[tokio::test]
async fn jobs_that_are_merely_slow_do_not_disable_their_worker_or_add_threads_without_end() {
    let rig = Rig::with(2, |settings| settings.max_stuck_threads = Some(1)).await;
    let gate = Gate::shut();
    strand(&rig, &gate, 1).await;
    rig.within(DEADLINE).step(gate.blocking(2)).await.fails("DEADLINE_PASSED", "running");
    tokio::time::sleep(DEADLINE).await;

    let status = rig.status().await;
    assert_eq!((status.stuck, status.running), (1, 1));
    assert_eq!(rig.step(echo(3)).await, Ok(3));
}

/// Leaves the server too little address space for the stack of another thread.
#[tokio::test]
async fn without_new_threads_jobs_run_unpaused_and_a_pool_with_none_left_fails_liveness() {
    let server = server().set("PARALLELISM", 1).set("STACK_SIZE", "1GiB").start().await;
    let (admin, pages) =
        (server.admin_address().await, format!("/proc/{}/statm", server.pid().as_raw_nonzero()));
    server.status_when(|status| status.threads == 1).await;
    let pages: u64 =
        std::fs::read_to_string(pages).unwrap().split(' ').next().unwrap().parse().unwrap();
    let bytes = pages * rustix::param::page_size() as u64 + 768 * MIB as u64;
    let limit =
        |current| prlimit(Some(server.pid()), Resource::As, Rlimit { current, maximum: None });
    limit(Some(bytes)).unwrap();

    let long = server.dispatch(job("Probe", spin(500_000)));
    server.status_when(|status| status.running == 1).await;
    server.within(PATIENCE).dispatch(job("Probe", spin(1))).await.unwrap();
    long.await.unwrap();
    server.logged("cannot start a pool thread").await;
    assert_eq!(get(admin, "/livez").await.0, 200);

    let endless = ProbeRequest { ignore_cancel: true, ..spin(1 << 40) };
    server.within(DEADLINE).dispatch(job("Probe", endless)).await.fails("DEADLINE_PASSED", "");
    let next = server.dispatch(job("Probe", spin(5000)));
    until(async || get(admin, "/livez").await.1.contains("no thread is left")).await;

    limit(None).unwrap();
    next.await.unwrap();
    assert_eq!(get(admin, "/livez").await.0, 200);
}

#[tokio::test]
async fn liveness_fails_while_a_thread_has_been_stuck_too_long() {
    let patient = Rig::start(1).await;
    let strict = Rig::with(1, |settings| {
        (settings.stuck_liveness, settings.stuck_grace) = (DEADLINE / 4, GRACE)
    })
    .await;
    let gate = Gate::shut();
    strand(&patient, &gate, 1).await;
    strand(&strict, &gate, 2).await;

    until(async || strict.admin("/livez").await.0 == 503).await;
    assert_eq!(patient.admin("/livez").await.0, 200);
    gate.open();
    until(async || strict.admin("/livez").await.0 == 200).await;
}
