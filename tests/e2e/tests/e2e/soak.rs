//! Every RPC at once against a real process, with cancels, disconnects, panics, stuck jobs,
//! evictions and actors. `SOAK_SECONDS` sets the length and `SOAK_SEED` the choices.

mod actors;

use std::{
    cell::Cell,
    rc::Rc,
    time::{Duration, Instant},
};

use actorpool::game::{GridEdit, GridEdits};
use actorpool_e2e::*;
use fastrand::Rng;
use futures_util::future::join_all;

const CALLERS: u64 = 8;
const ROUNDS: u32 = 4;

/// What load may do to any job.
const UNDER_LOAD: [&str; 3] = ["DEADLINE_PASSED", "OVERLOADED", "WORKER_UNAVAILABLE"];

fn variable(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |text| text.parse().expect(name))
}

#[tokio::test]
async fn under_mixed_load_each_job_has_one_right_outcome_and_memory_stays_flat() {
    let (seconds, seed) = (variable("SOAK_SECONDS", 4), variable("SOAK_SEED", 1));
    println!("SOAK_SECONDS={seconds} SOAK_SEED={seed}");
    let program = crate::server().set("CONTEXT_MEMORY", "4MiB").set("STUCK_GRACE", "5ms");
    let program = program.set("MAX_STUCK_THREADS", 64).set("MAX_QUEUED", 128);
    let program = program.set("MAX_MAILBOX_SIZE", "4KiB");
    let server = program.set("MAX_CONNECTION_AGE", "300d").purging().start().await;

    let (mut seeds, mut memory, saw_stuck) =
        (Rng::with_seed(seed), Vec::new(), Rc::new(Cell::new(false)));
    for _ in 0..ROUNDS {
        let end = Instant::now() + Duration::from_secs(seconds) / ROUNDS;
        let callers = (0..CALLERS).map(|_| seeds.fork()).map(async |random| {
            let client = server.another().await;
            let mut caller = Caller { client, random, saw_stuck: saw_stuck.clone() };
            // A busy machine seldom starts a job in time to get stuck, so the load goes on until
            // one has.
            while Instant::now() < end || !saw_stuck.get() {
                assert!(saw_stuck.get() || Instant::now() < end + PATIENCE, "no job got stuck");
                caller.act().await;
            }
        });
        join_all(callers).await;
        server.status_when(|status| status.connections == 1).await;
        server.deserted().await;
        memory.push(server.memory());
    }

    let (status, probe) = (server.status().await, server.figures("Probe").await);
    println!("{:?}, {:?}, resident {memory:?}", probe.outcomes, status.contexts);
    for outcome in ["OK", "CANCELLED", "DEADLINE_PASSED", "WORKER_PANICKED", "SUPERSEDED"] {
        assert!(probe.outcomes.contains_key(outcome), "no job ended as {outcome}");
    }
    assert!(probe.outcomes["OK"] > probe.accepted / 4, "too little got through");
    assert!(status.contexts.unwrap().evictions > 0);
    let ended = server.actors_status().await.terminations;
    for reason in ["STOPPED", "PANICKED", "IDLE"] {
        assert!(ended.contains_key(reason), "no actor ended as {reason}: {ended:?}");
    }
    // The first half warms the allocator up.
    let (early, late) = memory.split_at(memory.len() / 2);
    assert!(late[late.len() - 1] < early.iter().max().unwrap() + 16 * MIB, "resident {memory:?}");
}

struct Caller {
    client: Client,
    random: Rng,
    /// Whether any caller has.
    saw_stuck: Rc<Cell<bool>>,
}

impl Caller {
    async fn act(&mut self) {
        match self.random.u8(..27) {
            0..5 => self.dispatch().await,
            5..8 => self.fork_join().await,
            8..11 => self.stream().await,
            11..16 => self.find_path().await,
            16 | 17 => self.leave().await,
            18 => self.get_stuck().await,
            19..24 => self.count().await,
            24 => self.abandon().await,
            25 => self.crowd().await,
            _ => self.look().await,
        }
    }

    /// Its value is as good as unique, so an echo that went astray would show.
    fn probe(&mut self) -> ProbeRequest {
        let random = &mut self.random;
        ProbeRequest {
            value: random.u64(1..),
            spin_micros: if random.u8(..40) == 0 { random.u64(..3000) } else { random.u64(..20) },
            fail: random.u8(..50) == 0,
            panic: random.u8(..50) == 0,
            payload: vec![random.u8(..); if random.u8(..100) == 0 { 150 * KIB } else { 8 }],
            ignore_cancel: false,
        }
    }

    fn probes(&mut self, most: usize) -> Vec<ProbeRequest> {
        (0..self.random.usize(..=most)).map(|_| self.probe()).collect()
    }

    fn timeout(&mut self) -> Duration {
        if self.random.u8(..4) == 0 {
            Duration::from_micros(self.random.u64(1..5000))
        } else {
            PATIENCE
        }
    }

    fn hurried(&mut self) -> Client {
        let timeout = self.timeout();
        self.client.within(timeout)
    }

    async fn dispatch(&mut self) {
        let probes = self.probes(8);
        let calls = probes.iter().map(|probe| self.hurried().dispatch(job("Probe", probe.clone())));
        for (probe, outcome) in probes.iter().zip(join_all(calls).await) {
            check(probe, outcome.map(|reply| reply.output.unwrap()).map_err(|it| it.reason));
        }
    }

    async fn fork_join(&mut self) {
        let (probes, allow_partial) = (self.probes(60), self.random.bool());
        let request = ForkJoinRequest { allow_partial, ..batch("Probe", probes.clone()) };
        match self.hurried().fork_join(request).await {
            Ok(reply) => {
                let mut outcomes = Vec::from_iter(reply.results.into_iter().map(Ok));
                for FailedRange { first, count, reason, .. } in reply.failures {
                    outcomes[first as usize..][..count as usize].fill(Err(reason));
                }
                assert_eq!(outcomes.len(), probes.len());
                probes.iter().zip(outcomes).for_each(|(probe, outcome)| check(probe, outcome));
            }
            Err(failure) if UNDER_LOAD.contains(&&*failure.reason) => {}
            Err(failure) => {
                let lowest =
                    probes.iter().position(|it| it.fail || it.panic).expect(&failure.message);
                assert!(
                    !allow_partial && failure.message.starts_with(&format!("item {lowest}: ")),
                    "{failure:?}"
                );
                check(&probes[lowest], Err(failure.reason));
            }
        }
    }

    async fn stream(&mut self) {
        let (probes, mut stream) = (self.probes(40), self.client.stream().await);
        let jobs = Vec::from_iter((0..).zip(&probes).map(|(id, probe)| StreamJob {
            timeout_micros: self.timeout().as_micros() as u64,
            key: self.random.u64(..40).saturating_sub(35),
            ..stream_job(id, "Probe", probe.clone())
        }));
        let cancelled = [self.random.u64(..40), self.random.u64(..40)];
        jobs.chunks(16).for_each(|jobs| stream.start(jobs.to_vec()));
        stream.send([], &cancelled);

        for (id, outcome) in stream.replies(jobs.len()).await {
            let (key, later) = (jobs[id as usize].key, &jobs[id as usize + 1..]);
            match outcome.map_err(|failure| failure.reason) {
                Err(reason) if reason == "CANCELLED" => assert!(cancelled.contains(&id)),
                Err(reason) if reason == "SUPERSEDED" => {
                    assert!(key != 0 && later.iter().any(|job| job.key == key));
                }
                outcome => check(&probes[id as usize], outcome),
            }
        }
        stream.finish().await;
    }

    /// The length of the path tells which of many corridors it was planned on.
    async fn find_path(&mut self) {
        let cost = self.random.u8(1..);
        let mut cells = vec![cost; 4096 * 8];
        cells[4096] = cost.wrapping_add(1);
        let corridor =
            Grid { width: 4096, height: 8, cells, skip_path_index: true, ..Grid::default() };
        let request = job("FindPath", route((4090, 0), (4091, 0)));
        let outcome = async {
            let base = self.client.share("FindPath", &corridor).await?;
            let door = GridEdits {
                edits: vec![GridEdit { x: self.random.u32(..4000), ..GridEdit::default() }],
            };
            let patched = async {
                let id = self.client.patch("FindPath", &base, door).await?;
                self.client.output::<Path>(request.clone().on(&id)).await
            };
            match patched.await {
                Err(failure) if failure.reason == "CONTEXT_NOT_FOUND" => {
                    self.client.output(request.inline(&corridor)).await
                }
                outcome => outcome,
            }
        };
        match outcome.await {
            Ok(path) => assert_eq!(path.length, f64::from(cost)),
            refused => _ = refused.fails("OVERLOADED", ""),
        }
    }

    /// Starts long work of every kind, and cancels it or drops the connection.
    async fn leave(&mut self) {
        let long = ProbeRequest { spin_micros: 1_000_000, ..self.probe() };
        let stream = self.client.stream().await;
        stream.start([stream_job(1, "Probe", long.clone())]);
        let _single = self.client.dispatch(job("Probe", long));
        let _several = self.client.clone().fork_join(batch("Probe", self.probes(100)));
        tokio::time::sleep(Duration::from_micros(self.random.u64(..5000))).await;
        if self.random.bool() {
            self.client.hang_up();
            self.client = self.client.another().await;
        }
    }

    /// Jobs of new callers that turn out not to be short, so that their trials are paused, refused,
    /// or stopped and run again.
    async fn crowd(&mut self) {
        let probes = [(); 6].map(|()| ProbeRequest { spin_micros: 2500, ..self.probe() });
        let client = self.client.within(Duration::from_millis(self.random.u64(10..3000)));
        let call = |probe: &ProbeRequest| {
            client.named(&probe.value.to_string()).dispatch(job("Probe", probe.clone()))
        };
        for (probe, outcome) in probes.iter().zip(join_all(probes.iter().map(call)).await) {
            check(probe, outcome.map(|reply| reply.output.unwrap()).map_err(|it| it.reason));
        }
    }

    async fn look(&self) {
        let status = self.client.status().await;
        assert!(status.running <= status.parallelism, "{status:#?}");
        assert_eq!(self.client.workers().await.len(), status.workers.len());
        self.saw_stuck.update(|saw| saw || status.stuck > 0);
    }

    /// Runs past its deadline and its grace, and returns in the end.
    async fn get_stuck(&mut self) {
        // Written-off threads starve under load, and at their cap nothing else would be tested.
        if self.client.status().await.stuck > 0 {
            self.saw_stuck.set(true);
        } else {
            let probe = ProbeRequest { spin_micros: 15_000, ignore_cancel: true, ..self.probe() };
            let call =
                self.client.within(Duration::from_millis(4)).dispatch(job("Probe", probe.clone()));
            check(&probe, call.await.map(|reply| reply.output.unwrap()).map_err(|it| it.reason));
        }
    }
}

/// The outcome is an output or a reason.
#[track_caller]
fn check(probe: &ProbeRequest, outcome: Result<bytes::Bytes, String>) {
    let expected = match probe {
        ProbeRequest { panic: true, .. } => Err("WORKER_PANICKED".to_owned()),
        ProbeRequest { fail: true, .. } => Err("WORKER_FAILED".to_owned()),
        _ => Ok(ProbeReply { value: probe.value, payload: probe.payload.clone() }),
    };
    if !outcome.as_ref().is_err_and(|reason| UNDER_LOAD.contains(&&**reason)) {
        assert_eq!(outcome.map(decode), expected);
    }
}
