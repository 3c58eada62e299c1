//! The client crate, beside a plain tonic client.

use std::time::{Duration, Instant};

use actorpool_bench::{ProbeJob, probe_client::ProbeClient};
use actorpool_client::{Client, Worker};
use actorpool_diagnostics::{ProbeReply, ProbeRequest};
use tonic::transport::Channel;

use crate::{
    client::spin,
    load::{percentile, repeat_for},
    overhead::{IN_FLIGHT, ROUND, WARM_UP},
    process::{Contender, Server},
    report::{Bench, Target},
};

const DEADLINE: Duration = Duration::from_secs(5);

#[derive(Clone)]
enum Caller {
    Ours(Worker<ProbeRequest, ProbeReply>),
    Tonic(ProbeClient<Channel>),
}

async fn probe_on(servers: &[Server]) -> Worker<ProbeRequest, ProbeReply> {
    let targets: Vec<_> = servers.iter().map(|server| server.address.to_string()).collect();
    Client::connect(targets.join(",")).await.unwrap().worker("Probe").await.unwrap()
}

impl Caller {
    async fn ours(server: &Server) -> Self {
        Self::Ours(probe_on(std::slice::from_ref(server)).await)
    }

    async fn tonic(server: &Server) -> Self {
        let channel = Channel::from_shared(format!("http://{}", server.address)).unwrap();
        Self::Tonic(ProbeClient::new(channel.connect().await.unwrap()))
    }

    async fn call(self) {
        let input = ProbeRequest { value: fastrand::u64(..100), ..spin(0) };
        let value = input.value;
        let output = match self {
            Self::Ours(probe) => probe.dispatch(&input, DEADLINE).await.unwrap(),
            Self::Tonic(mut probe) => {
                let call = Box::pin(probe.dispatch(ProbeJob { input: Some(input) }));
                call.await.unwrap().into_inner().output.unwrap()
            }
        };
        assert_eq!(output.value, value);
    }

    async fn calls_per_second(&self, in_flight: usize) -> f64 {
        let calls = |_| {
            let caller = self.clone();
            move || caller.clone().call()
        };
        repeat_for(in_flight, WARM_UP, calls).await;
        let start = Instant::now();
        repeat_for(in_flight, ROUND, calls).await as f64 / start.elapsed().as_secs_f64()
    }

    async fn median_micros(&self) -> f64 {
        self.calls_per_second(1).await;
        let (until, mut times) = (Instant::now() + ROUND, Vec::new());
        let caller = self.clone();
        let timing = tokio::spawn(async move {
            while let start = Instant::now()
                && start < until
            {
                caller.clone().call().await;
                times.push(start.elapsed().as_secs_f64() * 1e6);
            }
            times
        });
        percentile(timing.await.unwrap(), 50)
    }
}

pub(crate) async fn run(bench: &mut Bench) {
    let [rate] = bench
        .compare(async |contender, server| {
            let caller = match contender {
                Contender::Actorpool => Caller::ours(server).await,
                Contender::Rayon => Caller::tonic(server).await,
            };
            [caller.calls_per_second(IN_FLIGHT).await / 1e3]
        })
        .await;
    bench.times_more("Through the client, 256 in flight: thousand jobs a second", rate, 10.0);

    let lone = async || {
        let server = Server::start(Contender::Actorpool, None);
        let ours = Caller::ours(&server).await.median_micros().await;
        [ours / Caller::tonic(&server).await.median_micros().await]
    };
    let [lone] = bench.medians(lone).await;
    bench.alone("  a lone call's round trip over a unary call's", lone, Target::AtMost(1.05));

    let items: Vec<_> = (0..500).map(|value| ProbeRequest { value, ..spin(1000) }).collect();
    let seconds_on = async |replicas| {
        let servers: Vec<_> =
            (0..replicas).map(|_| Server::start(Contender::Actorpool, Some(1))).collect();
        let probe = probe_on(&servers).await;
        probe.fork_join(&items[..64], DEADLINE).await.unwrap();
        let start = Instant::now();
        let results = probe.fork_join(&items, DEADLINE).await.unwrap();
        assert!(results.iter().map(|result| result.value).eq(0..500));
        start.elapsed().as_secs_f64()
    };
    let [speed_up] = bench.medians(async || [seconds_on(1).await / seconds_on(2).await]).await;
    bench.alone("  1 ms items: two one-core replicas over one", speed_up, Target::AtLeast(1.8));
}
