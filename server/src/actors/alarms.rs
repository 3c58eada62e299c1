//! The timeouts of requests and of idle actors. One task sleeps until the earliest.

use std::{
    collections::BTreeMap,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
};

use actorpool_proto::v1::TerminationReason;
use parking_lot::Mutex;
use tokio::sync::Notify;

use super::{Actor, Ending, ties::Request};
use crate::{
    clock::{Moment, Nanos, SECOND},
    failure::{Failure, Stage},
};

/// Timers cannot reach to the end of time.
const LONGEST_SLEEP: Nanos = 3600 * SECOND;

pub(super) enum Alarm {
    Request(Arc<Request>),
    Idle(Arc<Actor>),
}

#[derive(Default)]
pub(crate) struct Alarms {
    schedule: Mutex<Schedule>,
    keys: AtomicU64,
    earlier: Notify,
}

#[derive(Default)]
struct Schedule {
    alarms: BTreeMap<(Moment, u64), Alarm>,
    /// When the task looks again. Most alarms are later, and are cancelled without its knowing.
    wakes_at: Moment,
}

impl Alarms {
    pub(super) fn new_key(&self) -> u64 {
        self.keys.fetch_add(1, Relaxed)
    }

    pub(super) fn set(&self, at: Moment, key: u64, alarm: Alarm) {
        let mut schedule = self.schedule.lock();
        schedule.alarms.insert((at, key), alarm);
        if at < schedule.wakes_at {
            schedule.wakes_at = at;
            self.earlier.notify_one();
        }
    }

    pub(super) fn cancel(&self, at: Moment, key: u64) {
        let _alarm = self.schedule.lock().alarms.remove(&(at, key));
    }

    pub(crate) async fn ring(&self) -> ! {
        loop {
            match self.take_due(Moment::now()) {
                Ok(Alarm::Request(request)) => {
                    request.settle(Err(Failure::DeadlinePassed(Stage::Requesting)));
                }
                Ok(Alarm::Idle(actor)) => actor.stop_if_idle(),
                Err(next) => {
                    _ = tokio::time::timeout_at(next.to_instant(), self.earlier.notified()).await
                }
            }
            // Probes share this thread.
            tokio::task::coop::consume_budget().await;
        }
    }

    /// Or else when to look again.
    fn take_due(&self, now: Moment) -> Result<Alarm, Moment> {
        let schedule = &mut *self.schedule.lock();
        let next = match schedule.alarms.first_entry() {
            Some(first) if first.key().0 <= now => return Ok(first.remove()),
            Some(first) => first.key().0,
            None => Moment::NEVER,
        };
        schedule.wakes_at = next.min(now + LONGEST_SLEEP);
        Err(schedule.wakes_at)
    }
}

/// When an actor or any of its descendants last had a message.
pub(super) struct Idleness {
    timeout: Nanos,
    last_message: AtomicU64,
    alarm_at: Mutex<Moment>,
}

impl Idleness {
    pub(super) fn new(timeout: Nanos, now: Moment) -> Self {
        let last_message = AtomicU64::new(now - Moment::default());
        Self { timeout, last_message, alarm_at: Mutex::default() }
    }

    pub(super) fn touch(&self, now: Moment) {
        self.last_message.store(now - Moment::default(), Relaxed);
    }
}

impl Actor {
    pub(super) fn set_idle_alarm(self: &Arc<Self>, last_message: Moment) {
        if let Some(idleness) = &self.idleness {
            let at = last_message + idleness.timeout;
            *idleness.alarm_at.lock() = at;
            self.actors.alarms.set(at, self.id.0, Alarm::Idle(self.clone()));
        }
    }

    pub(super) fn cancel_idle_alarm(&self) {
        if let (Some(idleness), None) = (&self.idleness, &self.parent) {
            self.actors.alarms.cancel(*idleness.alarm_at.lock(), self.id.0);
        }
    }

    fn stop_if_idle(self: &Arc<Self>) {
        let Some(idleness) = self.idleness.as_ref().filter(|_| !self.is_stopping()) else { return };
        let now = Moment::now();
        if self.state.lock().has_turn {
            idleness.touch(now);
        }
        let last_message = Moment::default() + idleness.last_message.load(Relaxed);
        if now - last_message >= idleness.timeout {
            self.stop(Ending::because(TerminationReason::Idle));
        } else {
            self.set_idle_alarm(last_message);
        }
    }
}
