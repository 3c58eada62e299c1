//! An open-loop load generator, for sizing a deployment.
//!
//! Calls arrive at random, whether or not earlier ones were answered, as they do from many players.
//! A generator that waited for its answers would slow down with the server, and hide an overload.

mod timer;

use std::{
    io,
    time::{Duration, Instant},
};

pub use fastrand::Rng;
use tokio::task::{JoinError, JoinSet, coop};

use self::timer::Timer;

/// Poisson arrivals at a fixed mean rate. The same rate always gives the same schedule.
#[derive(Clone, Copy, Debug)]
pub struct OpenLoop {
    /// The mean number of calls in a second.
    pub per_second: f64,
    /// For how long calls arrive.
    pub time: Duration,
    /// A call is skipped if this many are open when it is due.
    pub max_open: usize,
    /// A call is skipped if the generator gets to it this long after it was due.
    pub max_lag: Duration,
}

/// A call that has ended.
#[derive(Clone, Debug)]
pub struct Sample<T> {
    /// From when the call was due, so that a stalled generator hides nothing.
    pub latency: Duration,
    /// What the call returned.
    pub outcome: T,
}

/// What became of one arrival.
#[derive(Clone, Debug)]
pub enum Arrival<T> {
    /// The call was made.
    Ended(Sample<T>),
    /// It was skipped because of [`OpenLoop::max_open`].
    TooManyOpen,
    /// It was skipped because of [`OpenLoop::max_lag`].
    TooLate,
}

impl OpenLoop {
    /// Makes the calls, and gives every arrival to `record`. Dropping the future cancels them.
    ///
    /// `call` is given the time at which the call was due, and the schedule's random numbers for
    /// choosing its input. Each call runs as a tokio task.
    ///
    /// # Errors
    /// If the rate is not a positive number, or the system gives no timer.
    pub async fn run<F>(
        self,
        call: impl FnMut(Instant, &mut Rng) -> F,
        mut record: impl FnMut(Arrival<F::Output>),
    ) -> io::Result<()>
    where
        F: Future<Output: Send> + Send + 'static,
    {
        let mut open = self.start(call, &mut record).await?;
        while let Some(ended) = open.join_next().await {
            record(arrival(ended));
        }
        Ok(())
    }

    /// Like [`run`](Self::run), but returns when the last call has been started, with the calls
    /// that `record` has not been given.
    pub async fn start<F>(
        self,
        mut call: impl FnMut(Instant, &mut Rng) -> F,
        mut record: impl FnMut(Arrival<F::Output>),
    ) -> io::Result<JoinSet<Sample<F::Output>>>
    where
        F: Future<Output: Send> + Send + 'static,
    {
        if !(self.per_second.is_finite() && self.per_second > 0.0) {
            let problem = format!("the rate is {}, but must be above 0", self.per_second);
            return Err(io::Error::new(io::ErrorKind::InvalidInput, problem));
        }
        let mut random = Rng::with_seed(self.per_second.to_bits());
        let (timer, start, mut open) = (Timer::new()?, Instant::now(), JoinSet::new());
        let mut offset = Duration::ZERO;
        loop {
            let gap = Duration::try_from_secs_f64(-(1.0 - random.f64()).ln() / self.per_second);
            offset = offset.saturating_add(gap.unwrap_or(Duration::MAX));
            if offset >= self.time {
                return Ok(open);
            }
            let due = start + offset;
            timer.sleep_until(due).await?;
            while let Some(ended) = open.try_join_next() {
                record(arrival(ended));
            }
            if let Some(skipped) = self.skip(due, open.len()) {
                record(skipped);
                // A generator that stays behind never sleeps, and could not be cancelled.
                coop::consume_budget().await;
                continue;
            }
            let call = call(due, &mut random);
            open.spawn(async move {
                let outcome = call.await;
                Sample { latency: due.elapsed(), outcome }
            });
        }
    }

    fn skip<T>(&self, due: Instant, open: usize) -> Option<Arrival<T>> {
        if open >= self.max_open {
            return Some(Arrival::TooManyOpen);
        }
        (due.elapsed() > self.max_lag).then_some(Arrival::TooLate)
    }
}

/// A call's panic goes on in the generator's caller.
fn arrival<T>(ended: Result<Sample<T>, JoinError>) -> Arrival<T> {
    Arrival::Ended(ended.unwrap_or_else(|error| std::panic::resume_unwind(error.into_panic())))
}

#[cfg(test)]
mod tests {
    use std::future::{pending, ready};

    use super::*;

    const LOAD: OpenLoop = OpenLoop {
        per_second: 10_000.0,
        time: Duration::from_millis(100),
        max_open: usize::MAX,
        max_lag: Duration::MAX,
    };

    #[tokio::test]
    async fn calls_arrive_at_the_rate_though_none_is_answered_and_never_early() {
        let call = |due, _: &mut Rng| {
            assert!(Instant::now() >= due);
            pending::<()>()
        };
        let open = LOAD.start(call, |arrival| panic!("{arrival:?}")).await.unwrap();
        assert!((900..1100).contains(&open.len()), "{}", open.len());
    }

    #[tokio::test]
    async fn arrivals_beyond_the_open_calls_are_skipped_and_counted() {
        let all = LOAD.start(|_, _| pending::<()>(), drop).await.unwrap().len();
        let mut skipped = 0;
        let record = |arrival| skipped += usize::from(matches!(arrival, Arrival::TooManyOpen));
        let open = OpenLoop { max_open: 7, ..LOAD }.start(|_, _| pending::<()>(), record).await;
        assert_eq!((open.unwrap().len(), skipped), (7, all - 7));
    }

    /// The arrivals of a generator that stalls on its first call until long after the last is due.
    async fn stalled(load: OpenLoop) -> Vec<Arrival<()>> {
        let (mut stall, mut arrivals) = (Some(3 * load.time), Vec::new());
        let call = |_, _: &mut Rng| {
            std::thread::sleep(stall.take().unwrap_or_default());
            ready(())
        };
        load.run(call, |arrival| arrivals.push(arrival)).await.unwrap();
        assert!(arrivals.len() > 900);
        arrivals
    }

    #[tokio::test]
    async fn a_stall_of_the_generator_counts_as_latency() {
        let late = |it: &Arrival<()>| matches!(it, Arrival::Ended(it) if it.latency > LOAD.time);
        assert!(stalled(LOAD).await.iter().all(late));
    }

    #[tokio::test]
    async fn a_generator_that_is_too_far_behind_skips_calls() {
        let arrivals = stalled(OpenLoop { max_lag: LOAD.time, ..LOAD }).await;
        assert!(arrivals.iter().filter(|it| !matches!(it, Arrival::TooLate)).count() <= 1);
    }

    #[tokio::test]
    async fn a_rate_that_is_not_a_positive_number_is_refused() {
        for per_second in [0.0, -1.0, f64::NAN, f64::INFINITY] {
            let run = OpenLoop { per_second, ..LOAD }.run(|_, _| ready(()), drop);
            assert_eq!(run.await.unwrap_err().kind(), io::ErrorKind::InvalidInput);
        }
    }
}
