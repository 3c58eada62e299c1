//! Instruments that read the server's own counters when metrics are collected, and so cost
//! nothing in between. Every label comes from the registry or the failure table.

use std::sync::{Arc, Weak};

use opentelemetry::{
    KeyValue,
    metrics::{AsyncInstrument, Meter},
};
use tokio::runtime::RuntimeMetrics;

use super::figures::{Count, seconds};
use crate::{pool::Snapshot, replica::Replica, settings::Cgroup};

type Observer<'a> = &'a dyn AsyncInstrument<f64>;

pub(crate) fn observe(meter: &Meter, replica: &Arc<Replica>, io_threads: Vec<RuntimeMetrics>) {
    let on = Instruments { meter, replica: Arc::downgrade(replica) };

    on.counter("calls", "", "Ended calls and stream jobs", |replica, observer| {
        by_outcome(replica, observer, |count| count.calls);
    });
    on.counter("items", "", "The items of ended calls", |replica, observer| {
        by_outcome(replica, observer, |count| count.items);
    });
    on.counter("pool.busy", "s", "The time for which cores were held", |replica, observer| {
        for (lane, load) in replica.catalog.lanes.iter().zip(replica.pool.snapshot().lanes) {
            observer.observe(seconds(load.busy), &[KeyValue::new("worker", lane.name.clone())]);
        }
    });
    on.counter("io.busy", "s", "The time for which I/O threads were busy", move |_, observer| {
        for (index, thread) in (0..).zip(&io_threads) {
            let busy = thread.worker_total_busy_duration(0).as_secs_f64();
            observer.observe(busy, &[KeyValue::new("thread", index as i64)]);
        }
    });
    on.counter(
        "throttled",
        "s",
        "The time for which a CPU quota froze the process",
        |_, observer| {
            observer.observe(Cgroup::own().throttled().unwrap_or_default().as_secs_f64(), &[]);
        },
    );
    on.counter("context.misses", "", "Jobs whose context was not here", |replica, observer| {
        observer.observe(replica.contexts.status().misses as f64, &[]);
    });
    on.counter("context.evictions", "", "Contexts dropped to make room", |replica, observer| {
        observer.observe(replica.contexts.status().evictions as f64, &[]);
    });

    on.counter("dead_letters", "", "Tells that failed", |replica, observer| {
        observer.observe(replica.actors.dead_letters.count() as f64, &[]);
    });
    on.counter("actor.terminations", "", "Actors that have ended", |replica, observer| {
        for (reason, count) in replica.actors.directory.terminations() {
            observer.observe(count as f64, &[KeyValue::new("reason", reason)]);
        }
    });

    let pool =
        |read: fn(&Snapshot) -> usize| move |replica: &Replica| read(&replica.pool.snapshot());
    on.gauge("parallelism", "", "The cores that jobs may use", |it| {
        it.settings.parallelism.cores()
    });
    on.gauge("queued", "", "Calls that wait for their first core", pool(|pool| pool.queued));
    on.gauge("running", "", "Cores in use", pool(Snapshot::running));
    on.gauge("paused", "", "Jobs that have lent their core", pool(Snapshot::paused));
    on.gauge("stuck", "", "Threads that were written off", pool(Snapshot::written_off));
    on.gauge("connections", "", "Open connections", |it| it.life.connections.len());
    on.gauge("ready", "", "1 while the server asks for traffic", |it| it.is_ready().into());
    on.gauge("call.memory", "By", "Held by calls in flight", |it| it.call_memory.used());
    on.gauge("call.budget", "By", "The most that calls may hold", |it| it.call_memory.limit());
    on.gauge("actors", "", "Live actors", |it| it.actors.directory.len());
    on.gauge("actor.memory", "By", "Held by actors and mailboxes", |it| it.actors.memory.used());
    on.gauge("actor.budget", "By", "The most that actors may hold", |it| it.actors.memory.limit());
    on.gauge("contexts", "", "Contexts that are ready", |it| it.contexts.status().count as usize);
    on.gauge("context.memory", "By", "Held by contexts", |it| it.contexts.status().bytes as usize);
    on.gauge("context.budget", "By", "The most that contexts may hold", |it| {
        it.settings.context_memory
    });
}

fn by_outcome(replica: &Replica, observer: Observer, read: fn(Count) -> u64) {
    for (worker, figures) in replica.figures() {
        for (outcome, count) in figures.outcomes() {
            let labels =
                [KeyValue::new("worker", worker.to_owned()), KeyValue::new("outcome", outcome)];
            observer.observe(read(count) as f64, &labels);
        }
    }
}

struct Instruments<'a> {
    meter: &'a Meter,
    replica: Weak<Replica>,
}

impl Instruments<'_> {
    fn counter(
        &self,
        name: &str,
        unit: &'static str,
        description: &'static str,
        read: impl Fn(&Replica, Observer) + Send + Sync + 'static,
    ) {
        let builder = self.meter.f64_observable_counter(format!("actorpool.{name}"));
        builder
            .with_unit(unit)
            .with_description(description)
            .with_callback(self.bind(read))
            .build();
    }

    fn gauge(
        &self,
        name: &str,
        unit: &'static str,
        description: &'static str,
        read: impl Fn(&Replica) -> usize + Send + Sync + 'static,
    ) {
        let read = self.bind(move |replica, observer| observer.observe(read(replica) as f64, &[]));
        let builder = self.meter.f64_observable_gauge(format!("actorpool.{name}"));
        builder.with_unit(unit).with_description(description).with_callback(read).build();
    }

    fn bind<F: Fn(&Replica, Observer)>(&self, read: F) -> impl Fn(Observer) + use<F> {
        let replica = self.replica.clone();
        move |observer| _ = replica.upgrade().map(|replica| read(&replica, observer))
    }
}
