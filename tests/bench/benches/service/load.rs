//! Closed and open loops.

use std::{
    os::fd::{AsFd, AsRawFd, RawFd},
    time::{Duration, Instant},
};

use actorpool_diagnostics::ProbeRequest;
use nix::sys::timerfd::{ClockId, Expiration, TimerFd, TimerFlags, TimerSetTimeFlags};
use tokio::{io::unix::AsyncFd, task::JoinSet};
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

pub(crate) struct Sample {
    /// From when the job was due, so that a stalled generator hides nothing.
    pub latency: Duration,
    pub outcome: Result<(), Code>,
}

impl OpenLoop {
    pub(crate) async fn run(
        self,
        client: &Client,
        job: impl FnMut(&mut fastrand::Rng) -> ProbeRequest,
    ) -> Vec<Sample> {
        self.start(client, job).await.join_all().await
    }

    /// Returns when the last job has been sent.
    pub(crate) async fn start(
        self,
        client: &Client,
        mut job: impl FnMut(&mut fastrand::Rng) -> ProbeRequest,
    ) -> JoinSet<Sample> {
        let mut random = fastrand::Rng::with_seed(self.per_second.to_bits());
        let (timer, start, mut calls) = (Timer::new(), Instant::now(), JoinSet::new());
        let mut due = start;
        for value in 1.. {
            due += Duration::from_secs_f64(-(1.0 - random.f64()).ln() / self.per_second);
            if due >= start + self.time {
                break;
            }
            timer.sleep_until(due).await;
            let (client, job) = (client.clone(), ProbeRequest { value, ..job(&mut random) });
            calls.spawn(async move {
                let outcome = client.dispatch(job, self.timeout).await;
                Sample { latency: due.elapsed(), outcome }
            });
        }
        calls
    }
}

/// tokio's timers are only good to a millisecond.
struct Timer(AsyncFd<Descriptor>);

struct Descriptor(TimerFd);

impl AsRawFd for Descriptor {
    fn as_raw_fd(&self) -> RawFd {
        self.0.as_fd().as_raw_fd()
    }
}

impl Timer {
    #[allow(unsafe_code)]
    fn new() -> Self {
        let timer = TimerFd::new(ClockId::CLOCK_MONOTONIC, TimerFlags::TFD_NONBLOCK).unwrap();
        // SAFETY: the timer owns its descriptor, and keeps it open and unchanged until it is dropped.
        Self(unsafe { AsyncFd::register(Descriptor(timer)) }.map_err(std::io::Error::from).unwrap())
    }

    async fn sleep_until(&self, due: Instant) {
        while let Some(left) = due.checked_duration_since(Instant::now()).filter(|it| !it.is_zero())
        {
            let expiration = Expiration::OneShot(left.into());
            self.0.get_ref().0.set(expiration, TimerSetTimeFlags::empty()).unwrap();
            self.0.readable().await.unwrap().clear_ready();
        }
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
