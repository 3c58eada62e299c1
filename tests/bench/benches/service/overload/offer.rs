//! Offers calls of several kinds from many connections, whether or not earlier ones were answered.

use std::{
    ops::Range,
    sync::Arc,
    time::{Duration, Instant},
};

use bytes::Bytes;
use fastrand::Rng;
use http::Uri;
use tokio::task::JoinSet;
use tonic::Code;

use crate::{client::Client, process::Server};

/// What the server gives a call that names no deadline.
const DEFAULT_DEADLINE: Duration = Duration::from_secs(10);

/// Far beyond any deadline here.
const PATIENCE: Duration = Duration::from_secs(60);

/// A refusal that takes longer is that of work which had been admitted.
const AT_ONCE: Duration = Duration::from_millis(5);

/// Requests that are sent together, and count as one.
#[derive(Clone)]
pub(super) struct Work {
    /// The method, the body and the number of results.
    pub requests: Vec<(&'static str, Bytes, usize)>,
    pub cost: Duration,
}

pub(super) struct Kind {
    pub work: Box<dyn Fn(&mut Rng) -> Work>,
    pub per_second: f64,
    /// The calls come from sources that each call this often, or else at random.
    pub period: Option<Duration>,
    pub timeout: Option<Duration>,
    /// The connections that they come on.
    pub callers: Range<usize>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Fate {
    OnTime,
    Refused,
    Evicted,
    Late,
}

pub(super) struct Outcome {
    pub kind: usize,
    pub cost: f64,
    pub fate: Fate,
    /// The part of its deadline that it took.
    pub took: f64,
}

pub(super) struct Round {
    /// Of the calls that were due while the round was measured.
    pub outcomes: Vec<Outcome>,
    /// The server's CPU seconds in that time, and the cost of the answers that came on time in it.
    pub cpu: f64,
    pub answered: f64,
}

#[derive(Clone, PartialEq, prost::Message)]
struct Results {
    #[prost(bytes = "bytes", repeated, tag = "1")]
    results: Vec<Bytes>,
}

pub(super) async fn send(
    client: &Client,
    work: &Work,
    timeout: Option<Duration>,
) -> Result<(), Code> {
    let calls = work.requests.iter().map(async |(method, body, count)| {
        let method: Uri = client.method(method);
        let reply: Results = client.unary(&method, body.clone(), timeout).await?;
        assert_eq!(reply.results.len(), *count);
        Ok(())
    });
    futures_util::future::join_all(calls).await.into_iter().collect()
}

/// The time, the kind and the connection of each call.
fn schedule(kinds: &[Kind], time: Duration, random: &mut Rng) -> Vec<(Duration, usize, usize)> {
    let mut calls = Vec::new();
    for (index, kind) in kinds.iter().enumerate() {
        let period = kind.period.unwrap_or(time);
        let sources = (kind.per_second * period.as_secs_f64()).round() as usize;
        for source in 0..sources {
            let first = period.mul_f64(random.f64());
            let times = (0..).map(|count| first + period * count).take_while(|&at| at < time);
            // With more connections than sources, each call of a source comes on another.
            let caller =
                |count| kind.callers.start + (source + count * sources) % kind.callers.len();
            calls.extend(times.enumerate().map(|(count, at)| (at, index, caller(count))));
        }
    }
    calls.sort();
    calls
}

/// Measures the calls that are due within `measured`. The load goes on for `after` longer, so that
/// the last of them meet it too.
pub(super) async fn offer(
    server: &Server,
    kinds: &[Kind],
    measured: Range<Duration>,
    after: Duration,
    seed: u64,
) -> Round {
    let mut clients = Vec::new();
    for _ in 0..kinds.iter().map(|kind| kind.callers.end).max().unwrap() {
        clients.push(Arc::new(Client::connect(server).await));
    }
    let mut random = Rng::with_seed(seed);
    let calls = schedule(kinds, measured.end + after, &mut random);
    let (start, mut open, mut cpu) = (Instant::now(), JoinSet::new(), Vec::new());
    for (at, kind, caller) in calls {
        let (due, work) = (start + at, (kinds[kind].work)(&mut random));
        // tokio's timers are only good to a millisecond, and the generator has its cores to itself.
        tokio::time::sleep_until((due - Duration::from_millis(2)).into()).await;
        while Instant::now() < due {
            tokio::task::yield_now().await;
        }
        if [measured.start, measured.end].get(cpu.len()).is_some_and(|&mark| at >= mark) {
            cpu.push(server.cpu_time());
        }
        let (client, timeout) = (clients[caller].clone(), kinds[kind].timeout);
        open.spawn(async move {
            let left = timeout.map(|timeout| timeout.saturating_sub(due.elapsed()));
            let result = tokio::time::timeout(PATIENCE, send(&client, &work, left)).await;
            let result = result.expect("a call has no outcome");
            let (took, allowed) = (due.elapsed(), timeout.unwrap_or(DEFAULT_DEADLINE));
            let fate = match result {
                Ok(()) if took <= allowed => Fate::OnTime,
                Err(Code::ResourceExhausted) if took <= AT_ONCE => Fate::Refused,
                Err(Code::ResourceExhausted) => Fate::Evicted,
                Ok(()) | Err(Code::DeadlineExceeded | Code::Cancelled) => Fate::Late,
                Err(code) => panic!("a call failed with {code:?}"),
            };
            let cost = work.cost.as_secs_f64();
            (at, at + took, Outcome { kind, cost, fate, took: took.div_duration_f64(allowed) })
        });
    }
    cpu.resize(2, server.cpu_time());

    let ended = open.join_all().await;
    let answers =
        ended.iter().filter(|(_, end, it)| it.fate == Fate::OnTime && measured.contains(end));
    let answered = answers.map(|(.., outcome)| outcome.cost).sum();
    let outcomes = ended.into_iter().filter(|(at, ..)| measured.contains(at)).map(|(.., it)| it);
    Round { outcomes: outcomes.collect(), cpu: (cpu[1] - cpu[0]).as_secs_f64(), answered }
}
