//! What the server itself costs.

use std::time::{Duration, Instant};

use actorpool_diagnostics::ProbeRequest;
use actorpool_proto::v1::{
    DispatchStreamRequest, DispatchStreamResponse, StreamJob, stream_reply::Outcome,
};

use crate::{
    client::{Batch, Client, frame, spin},
    load::{OpenLoop, closed_loop, percentile, repeat_for},
    process::{Contender, Server},
    report::{Bench, Pair, Target},
};

pub(crate) const WARM_UP: Duration = Duration::from_millis(200);
pub(crate) const ROUND: Duration = Duration::from_secs(1);
pub(crate) const IN_FLIGHT: usize = 256;

/// The server's CPU microseconds for each unit that `load` completes.
pub(crate) async fn cpu_per_unit(server: &Server, load: impl AsyncFn(Duration) -> usize) -> f64 {
    load(WARM_UP).await;
    let before = server.cpu_time();
    let units = load(ROUND).await;
    (server.cpu_time() - before).as_secs_f64() * 1e6 / units as f64
}

pub(crate) async fn dispatch(bench: &mut Bench) {
    let [unary, stream] = bench
        .compare(async |contender, server| {
            let client = Client::connect(server).await;
            let unary = async |time| closed_loop(&client, IN_FLIGHT, time, spin(0)).await;
            let unary = cpu_per_unit(server, unary).await;
            let stream = match contender {
                Contender::Actorpool => {
                    cpu_per_unit(server, async |time| stream(&client, time).await).await
                }
                Contender::Rayon => unary,
            };
            [unary, stream]
        })
        .await;
    bench.times_less("Empty Dispatch, 256 in flight: CPU µs per job", unary, 2.0);
    bench.times_less("The same over DispatchStream, 32 to a message", stream, 20.0);
}

pub(crate) async fn connections(bench: &mut Bench) {
    const CONNECTIONS: usize = 1000;
    let [cpu, memory] = bench
        .compare(async |_, server| {
            let idle_mib = server.resident_mib();
            let mut clients = Vec::new();
            for _ in 0..CONNECTIONS {
                clients.push(Client::connect(server).await);
            }
            let call_of = |caller: usize| {
                let client = clients[caller].clone();
                move || {
                    let client = client.clone();
                    async move { client.dispatch(spin(0), None).await.unwrap() }
                }
            };
            let load = async |time| repeat_for(CONNECTIONS, time, call_of).await;
            let cpu = cpu_per_unit(server, load).await;
            [cpu, (server.resident_mib() - idle_mib) * 1024.0 / CONNECTIONS as f64]
        })
        .await;
    bench.times_less("1,000 connections, a call on each: CPU µs per job", cpu, 1.0);
    bench.absolute("  resident KiB per connection", memory, Target::AtMost(64.0));
}

async fn stream(client: &Client, time: Duration) -> usize {
    const PER_MESSAGE: usize = 32;
    let (mut requests, mut replies) = client.open_stream().await;
    let job = StreamJob { worker: "Probe".into(), timeout_micros: 1_000_000, ..Default::default() };
    let mut message = DispatchStreamRequest { jobs: vec![job; PER_MESSAGE], cancel: Vec::new() };
    let (until, mut answered, mut open) = (Instant::now() + time, 0, Vec::new());
    loop {
        while open.len() - answered + PER_MESSAGE <= IN_FLIGHT && Instant::now() < until {
            for job in &mut message.jobs {
                job.id = open.len() as u64;
                open.push(true);
            }
            requests.send_data(frame(&message), false).unwrap();
        }
        if answered == open.len() {
            return answered;
        }
        for reply in replies.next::<DispatchStreamResponse>().await.replies {
            assert!(std::mem::take(&mut open[reply.id as usize]), "a second reply");
            assert!(matches!(reply.outcome, Some(Outcome::Output(output)) if output.is_empty()));
            answered += 1;
        }
    }
}

pub(crate) async fn fork_join(bench: &mut Bench) {
    let mut per_item = Vec::new();
    for items in [100, 10_000, 1_000_000] {
        let batch = Batch::new(vec![ProbeRequest::default(); items]);
        let [cpu] = bench
            .compare(async |_, server| {
                let client = Client::connect(server).await;
                let load = async |time| back_to_back(&client, &batch, time).await * items;
                [cpu_per_unit(server, load).await * 1e3]
            })
            .await;
        bench.times_less(&format!("ForkJoin of {items} empty items: CPU ns per item"), cpu, 2.0);
        per_item.push(cpu);
    }
    let (small, large) = (per_item[1], per_item[2]);
    let growth = Pair { ours: large.ours / small.ours, rayon: large.rayon / small.rayon };
    bench.absolute("  an item of the largest over one of 10000", growth, Target::AtMost(1.25));
}

/// Returns the number of batches.
async fn back_to_back(client: &Client, batch: &Batch, time: Duration) -> usize {
    let (until, mut batches) = (Instant::now() + time, 0);
    while Instant::now() < until {
        client.fork_join(batch).await;
        batches += 1;
    }
    batches
}

pub(crate) async fn round_trip(bench: &mut Bench) {
    let payload = |bytes| ProbeRequest { payload: vec![7; bytes], ..spin(0) };
    // 150 µs is too long for an I/O thread to run, so it pays for the hand-off.
    for (kind, job) in [
        ("empty", spin(0)),
        ("150 µs", spin(150)),
        ("64 KiB", payload(64 << 10)),
        ("16 MiB", payload(16 << 20)),
    ] {
        let [median] = bench
            .compare(async |_, server| {
                let client = Client::connect(server).await;
                closed_loop(&client, 1, WARM_UP, job.clone()).await;
                let (until, mut times) = (Instant::now() + ROUND, Vec::new());
                while let start = Instant::now()
                    && start < until
                {
                    let job = ProbeRequest { value: times.len() as u64, ..job.clone() };
                    client.dispatch(job, None).await.unwrap();
                    times.push(start.elapsed().as_secs_f64() * 1e6);
                }
                [percentile(times, 50)]
            })
            .await;
        bench.times_less(
            &format!("One {kind} call at a time: median round trip, µs"),
            median,
            1.0 / 1.05,
        );
    }
}

pub(crate) async fn idle(bench: &mut Bench) {
    let time = 2 * ROUND;
    let [idle, ticking, resident] = bench
        .compare(async |_, server| {
            let client = Client::connect(server).await;
            let percent =
                |before: Duration| (server.cpu_time() - before).div_duration_f64(time) * 100.0;
            closed_loop(&client, 1, Duration::from_millis(1), spin(0)).await;
            tokio::time::sleep(WARM_UP).await;

            let before = server.cpu_time();
            tokio::time::sleep(time).await;
            let idle = percent(before);

            let before = server.cpu_time();
            let samples =
                OpenLoop { per_second: 60.0, time, timeout: None }.run(&client, |_| spin(0)).await;
            assert!(samples.iter().all(|sample| sample.outcome.is_ok()));
            [idle, percent(before), server.resident_mib()]
        })
        .await;
    bench.absolute("Idle: % of a core", idle, Target::AtMost(0.1));
    bench.absolute("60 empty jobs a second: % of a core", ticking, Target::AtMost(2.0));
    bench.absolute("  resident MiB", resident, Target::AtMost(20.0));
}
