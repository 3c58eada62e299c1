//! Closed and open loops.

use std::time::{Duration, Instant};

use actorpool_client::load::{self, Arrival};
use actorpool_diagnostics::ProbeRequest;
use tokio::task::JoinSet;
use tonic::Code;

use crate::client::Client;

/// Keeps `in_flight` jobs going for `time`, and returns how many were answered.
pub(crate) async fn closed_loop(
    client: &Client,
    in_flight: usize,
    time: Duration,
    job: ProbeRequest,
) -> usize {
    repeat_for(in_flight, time, |_| {
        let (client, job) = (client.clone(), job.clone());
        move || {
            let (client, job) = (client.clone(), job.clone());
            async move { client.dispatch(job, None).await.unwrap() }
        }
    })
    .await
}

/// Has each of `callers` make its call again and again for `time`, and returns the number of calls.
pub(crate) async fn repeat_for<C, F>(
    callers: usize,
    time: Duration,
    call_of: impl Fn(usize) -> C,
) -> usize
where
    C: Fn() -> F + Send + 'static,
    F: Future<Output = ()> + Send,
{
    let until = Instant::now() + time;
    let callers = (0..callers).map(call_of).map(|call| async move {
        let mut answered = 0;
        while Instant::now() < until {
            call().await;
            answered += 1;
        }
        answered
    });
    callers.collect::<JoinSet<usize>>().join_all().await.into_iter().sum()
}

/// Jobs that arrive at random, whether or not earlier ones were answered.
#[derive(Clone, Copy)]
pub(crate) struct OpenLoop {
    pub per_second: f64,
    pub time: Duration,
    pub timeout: Option<Duration>,
}

pub(crate) type Sample = load::Sample<Result<(), Code>>;

impl OpenLoop {
    pub(crate) async fn run(
        self,
        client: &Client,
        mut job: impl FnMut(&mut fastrand::Rng) -> ProbeRequest,
    ) -> Vec<Sample> {
        let Self { per_second, time, timeout } = self;
        let (mut value, mut samples) = (0, Vec::new());
        let call = |_, random: &mut fastrand::Rng| {
            value += 1;
            let (client, job) = (client.clone(), ProbeRequest { value, ..job(random) });
            async move { client.dispatch(job, timeout).await }
        };
        let record = |arrival| match arrival {
            Arrival::Ended(sample) => samples.push(sample),
            Arrival::TooManyOpen | Arrival::TooLate => unreachable!("there are no limits"),
        };
        let load =
            load::OpenLoop { per_second, time, max_open: usize::MAX, max_lag: Duration::MAX };
        load.run(call, record).await.unwrap();
        samples
    }
}

/// In milliseconds. Every job must have succeeded.
pub(crate) fn latency_percentile(samples: &[Sample], percent: usize) -> f64 {
    assert!(samples.iter().all(|sample| sample.outcome.is_ok()));
    percentile(samples.iter().map(|sample| sample.latency.as_secs_f64() * 1e3), percent)
}

pub(crate) fn percentile(values: impl IntoIterator<Item = f64>, percent: usize) -> f64 {
    let mut values: Vec<_> = values.into_iter().collect();
    values.sort_by(f64::total_cmp);
    values[(values.len() * percent).div_ceil(100) - 1]
}
