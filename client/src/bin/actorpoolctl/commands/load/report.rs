//! Counts outcomes and latencies in fixed memory, and shows them.

use std::{
    collections::BTreeMap,
    fmt::{self, Display},
    time::Duration,
};

use actorpool_client::{
    Error,
    load::{Arrival, Sample},
};
use hdrhistogram::Histogram;
use serde::Serialize;

use crate::output::{micros, table};

const BAR_WIDTH: u64 = 40;

pub(super) struct Tally {
    deadline: Duration,
    /// Of the jobs that succeeded on time, in microseconds. A quick refusal must not look like speed.
    latencies: Histogram<u64>,
    failures: BTreeMap<String, Failures>,
}

#[derive(Serialize)]
struct Failures {
    count: u64,
    /// Of the first one.
    message: String,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Report {
    seconds: f64,
    deadline_micros: u64,
    jobs: u64,
    ok: u64,
    failures: BTreeMap<String, Failures>,
    latency_micros: Option<Percentiles>,
    histogram: Vec<Bucket>,
}

#[derive(Serialize)]
struct Percentiles {
    p50: u64,
    p90: u64,
    p99: u64,
    p999: u64,
    max: u64,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Bucket {
    up_to_micros: u64,
    count: u64,
}

impl Tally {
    pub(super) fn new(deadline: Duration) -> Self {
        let latencies = Histogram::new(3).expect("three digits are allowed");
        Self { deadline, latencies, failures: BTreeMap::new() }
    }

    pub(super) fn record(&mut self, arrival: Arrival<Result<(), Error>>) {
        let (reason, message) = match &arrival {
            Arrival::Ended(Sample { outcome: Ok(()), latency }) if *latency > self.deadline => {
                ("LATE", "the result was read after its deadline")
            }
            Arrival::Ended(Sample { outcome: Ok(()), latency }) => {
                self.latencies += latency.as_micros() as u64;
                return;
            }
            Arrival::Ended(Sample { outcome: Err(error), .. }) => (error.reason(), error.message()),
            Arrival::TooManyOpen => ("NOT_SENT_MAX_OPEN", "--max-open jobs had no answer"),
            Arrival::TooLate => ("NOT_SENT_BEHIND", "this machine did not keep up"),
        };
        let first = || Failures { count: 0, message: message.into() };
        self.failures.entry(reason.into()).or_insert_with(first).count += 1;
    }

    pub(super) fn report(self, time: Duration) -> Report {
        let (ok, at) = (self.latencies.len(), |share| self.latencies.value_at_quantile(share));
        let percentiles = || Percentiles {
            p50: at(0.5),
            p90: at(0.9),
            p99: at(0.99),
            p999: at(0.999),
            max: at(1.0),
        };
        Report {
            seconds: time.as_secs_f64(),
            deadline_micros: self.deadline.as_micros() as u64,
            jobs: ok + self.failures.values().map(|it| it.count).sum::<u64>(),
            ok,
            latency_micros: (ok > 0).then(percentiles),
            histogram: buckets(&self.latencies),
            failures: self.failures,
        }
    }
}

/// In steps of 1, 2, 5, 10 and so on, from the first that holds a job to the last.
fn buckets(latencies: &Histogram<u64>) -> Vec<Bucket> {
    let (mut buckets, mut below) = (Vec::new(), 0);
    for up_to_micros in (0..18).flat_map(|power| [1, 2, 5].map(|step| step * 10_u64.pow(power))) {
        let within = latencies.count_between(0, up_to_micros);
        if within > 0 {
            buckets.push(Bucket { up_to_micros, count: within - below });
        }
        if within == latencies.len() {
            break;
        }
        below = within;
    }
    buckets
}

impl Report {
    pub(super) fn is_all_ok(&self) -> bool {
        self.jobs > 0 && self.failures.is_empty()
    }

    fn outcome_row(&self, name: &str, count: u64, message: &str) -> [String; 5] {
        // Rounded down, so that 100% means all.
        let share = (count * 10_000 / self.jobs.max(1)) as f64 / 100.0;
        let rate = format!("{:.1}", count as f64 / self.seconds);
        [name.into(), count.to_string(), format!("{share:.2}%"), rate, message.into()]
    }
}

impl Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Self { jobs, seconds, .. } = self;
        let deadline = micros(self.deadline_micros);
        writeln!(f, "{jobs} jobs in {seconds:.1} s, each with a deadline of {deadline}\n")?;

        let failures =
            self.failures.iter().map(|(name, it)| (name.as_str(), it.count, &*it.message));
        let outcomes = [("OK", self.ok, "")].into_iter().chain(failures);
        let rows = outcomes.map(|(name, count, message)| self.outcome_row(name, count, message));
        f.write_str(&table(["OUTCOME", "JOBS", "SHARE", "PER SECOND", "FIRST MESSAGE"], rows))?;

        let Some(Percentiles { p50, p90, p99, p999, max }) = self.latency_micros else {
            return writeln!(f, "No job succeeded, so there is no latency to show.");
        };
        let tallest = self.histogram.iter().map(|bucket| bucket.count).max().unwrap_or(1);
        let rows = self.histogram.iter().map(|&Bucket { up_to_micros, count }| {
            let bar = "#".repeat((count * BAR_WIDTH).div_ceil(tallest) as usize);
            [micros(up_to_micros), count.to_string(), bar]
        });
        f.write_str(&table(["LATENCY UP TO", "OK JOBS", ""], rows))?;
        let [p50, p90, p99, p999, max] = [p50, p90, p99, p999, max].map(micros);
        writeln!(f, "p50 {p50}, p90 {p90}, p99 {p99}, p99.9 {p999}, max {max}")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn latencies_fall_in_their_buckets_and_late_or_skipped_jobs_in_none() {
        let mut tally = Tally::new(Duration::from_millis(5));
        for latency in [150, 200, 201, 1500, 5001].map(Duration::from_micros) {
            tally.record(Arrival::Ended(Sample { latency, outcome: Ok(()) }));
        }
        tally.record(Arrival::TooManyOpen);
        let report = tally.report(Duration::from_secs(2));
        let buckets: Vec<_> =
            report.histogram.iter().map(|it| (it.up_to_micros, it.count)).collect();
        assert_eq!(buckets, [(200, 2), (500, 1), (1000, 0), (2000, 1)]);
        assert_eq!(report.failures.keys().collect::<Vec<_>>(), ["LATE", "NOT_SENT_MAX_OPEN"]);
        let shown = report.to_string();
        assert!(shown.contains("OK                 4     66.66%  2.0\n"), "{shown}");
        assert!(shown.ends_with("p50 200 µs, p90 1.5 ms, p99 1.5 ms, p99.9 1.5 ms, max 1.5 ms\n"));
    }
}
