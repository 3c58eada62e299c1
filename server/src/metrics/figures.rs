//! What is counted as calls end. GetStatus and the meter read the same counters.

use std::{
    collections::BTreeMap,
    sync::atomic::{AtomicU64, Ordering::Relaxed},
};

use opentelemetry::{
    KeyValue,
    metrics::{BoundHistogram, Histogram, Meter},
};
use parking_lot::Mutex;

use crate::{
    clock::{Nanos, SECOND},
    failure::{Failure, Reason},
    jobs::Times,
};

const OK: &str = "OK";

const SECONDS_BUCKETS: [f64; 22] = [
    0.00001, 0.000025, 0.00005, 0.0001, 0.00025, 0.0005, 0.001, 0.002, 0.004, 0.008, 0.016, 0.033,
    0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 5.0, 10.0, 60.0, 300.0,
];

pub(super) fn seconds(time: Nanos) -> f64 {
    time as f64 / SECOND as f64
}

fn time_histogram(meter: &Meter, name: &'static str, description: &'static str) -> Histogram<f64> {
    let builder = meter.f64_histogram(name).with_description(description).with_unit("s");
    builder.with_boundaries(SECONDS_BUCKETS.into()).build()
}

#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Count {
    pub calls: u64,
    pub items: u64,
}

/// The calls of one worker, or with no histograms, those that failed before naming one.
#[derive(Default)]
// Written by I/O threads for every call, so it stays clear of what pool threads read.
#[repr(align(128))]
pub(crate) struct Figures {
    accepted: AtomicU64,
    /// Successful calls of one item, which are the many, and need only one counter.
    ok_singles: AtomicU64,
    ok_calls: AtomicU64,
    ok_items: AtomicU64,
    failures: Mutex<BTreeMap<&'static str, Count>>,
    times: Option<[BoundHistogram<f64>; 2]>,
}

impl Figures {
    pub(crate) fn for_worker(name: &str, meter: &Meter) -> Self {
        let histograms = [
            time_histogram(meter, "actorpool.queue_time", "From a call's arrival to its start"),
            time_histogram(meter, "actorpool.run_time", "The time for which a call held cores"),
        ];
        let worker = [KeyValue::new("worker", name.to_owned())];
        Self { times: Some(histograms.map(|histogram| histogram.bind(&worker))), ..Self::default() }
    }

    /// Counts a call that will end through the returned tally.
    pub(crate) fn accept(&self) -> Tally<'_> {
        self.accepted.fetch_add(1, Relaxed);
        Tally { figures: self, items: 1 }
    }

    /// The tally of a call that was [handed over](Tally::hand_over).
    pub(crate) fn take_over(&self) -> Tally<'_> {
        Tally { figures: self, items: 1 }
    }

    pub(crate) fn accepted(&self) -> u64 {
        self.accepted.load(Relaxed)
    }

    /// Ended calls and their items, by `OK` or reason.
    pub(crate) fn outcomes(&self) -> BTreeMap<&'static str, Count> {
        let mut outcomes = self.failures.lock().clone();
        let singles = self.ok_singles.load(Relaxed);
        let ok = Count {
            calls: singles + self.ok_calls.load(Relaxed),
            items: singles + self.ok_items.load(Relaxed),
        };
        outcomes.insert(OK, ok);
        outcomes
    }

    fn add_failures(&self, reason: Reason, calls: u64, items: u32) {
        let mut failures = self.failures.lock();
        let count = failures.entry(reason.name).or_default();
        count.calls += calls;
        count.items += u64::from(items);
    }
}

/// An accepted call. It is counted exactly once: as cancelled, if it is just dropped.
#[must_use]
pub(crate) struct Tally<'a> {
    figures: &'a Figures,
    pub items: u32,
}

impl Tally<'_> {
    /// Counts items that failed in a call that goes on to succeed.
    pub(crate) fn items_failed(&mut self, reason: Reason, items: u32) {
        self.items -= items;
        self.figures.add_failures(reason, 0, items);
    }

    /// Leaves the call open, for an owner that cannot keep a borrow to [take over](Figures::take_over).
    pub(crate) fn hand_over(self) {
        std::mem::forget(self);
    }

    /// `times` is `None` for a call that ran no job.
    pub(crate) fn end(self, outcome: Result<Option<Times>, &Failure>) {
        let figures = self.figures;
        match outcome {
            Ok(times) => {
                if self.items == 1 {
                    figures.ok_singles.fetch_add(1, Relaxed);
                } else {
                    figures.ok_calls.fetch_add(1, Relaxed);
                    figures.ok_items.fetch_add(self.items.into(), Relaxed);
                }
                if let (Some([queued, ran]), Some(times)) = (&figures.times, times) {
                    queued.record(seconds(times.queued));
                    ran.record(seconds(times.ran));
                }
            }
            Err(failure) => figures.add_failures(failure.reason(), 1, self.items),
        }
        std::mem::forget(self);
    }
}

impl Drop for Tally<'_> {
    fn drop(&mut self) {
        self.figures.add_failures(Failure::Cancelled.reason(), 1, self.items);
    }
}

pub(crate) struct PreparationFigures {
    time: Histogram<f64>,
    size: Histogram<u64>,
}

impl PreparationFigures {
    pub(crate) fn new(meter: &Meter) -> Self {
        let size = (meter.u64_histogram("actorpool.context.size").with_unit("By"))
            .with_description("The memory that a prepared context holds")
            .with_boundaries((5..=15).map(|power| 4_f64.powi(power)).collect());
        let time = time_histogram(
            meter,
            "actorpool.context.prepare_time",
            "The time to prepare a context",
        );
        Self { time, size: size.build() }
    }

    pub(crate) fn record(&self, kind: &'static str, time: Nanos, bytes: usize) {
        let kind = [KeyValue::new("context", kind)];
        self.time.record(seconds(time), &kind);
        self.size.record(bytes as u64, &kind);
    }
}
