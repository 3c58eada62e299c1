//! When a newcomer would finish. Work is in nanoseconds of one core.

use super::{Class, FlowKey, Line, Order, SLICE, Share};
use crate::{
    clock::{Moment, Nanos},
    pool::{Shape, Terms},
};

/// What a newcomer's own caller has waiting.
#[derive(Default)]
struct OwnBacklog {
    /// In its class, and due no later than it.
    ahead: f64,
    /// The part of that on its own lane.
    ahead_in_lane: f64,
    other_class: f64,
    total: f64,
}

/// Those who share time equally with some work.
struct Rivals {
    count: f64,
    backlog: f64,
    /// The part of the shared time that they have used lately.
    usage: f64,
}

impl Order {
    /// How long a newcomer of `class` would take, or `None` if nothing is in its way. `allowed` is
    /// how long it may take.
    pub(super) fn forecast(
        &self,
        key: FlowKey,
        class: Class,
        terms: &Terms,
        allowed: Nanos,
        now: Moment,
    ) -> Option<Nanos> {
        let (share, flow) = (&self.shares[key.share], self.flow(key));
        let lane_cores = self.lanes[terms.lane].max_cores as f64;
        let items = match terms.shape {
            Shape::Batch { items, partial: false, .. } => f64::from(items),
            _ => 1.0,
        };
        let time_alone = |work: f64| work / lane_cores.min(items);
        let mut work = flow.cost.floor() as f64 * items;
        if time_alone(work) > allowed as f64 && flow.fresh == 0 {
            // No backlog is to blame, and the caller may know that this input is a cheap one.
            work = SLICE as f64;
        }

        let own = self.own_backlog(share, class, terms, allowed);
        let (other_class, other_callers) = self.rivals(share, class, &own, now);
        let done_meanwhile = other_callers.stretch(other_class.stretch(own.ahead + work)) - work;
        let wait = (done_meanwhile / self.cores as f64).max(own.ahead_in_lane / lane_cores);
        (wait >= 1.0).then(|| (wait + time_alone(work)) as Nanos)
    }

    fn own_backlog(
        &self,
        share: &Share,
        class: Class,
        terms: &Terms,
        allowed: Nanos,
    ) -> OwnBacklog {
        let mut own = OwnBacklog::default();
        for flow in &share.flows {
            let mean = flow.cost.mean() as f64;
            let mut ahead = flow.items_before(class, terms.deadline) as f64 * mean;
            let both_long = class == Class::Long && Class::of(flow.cost.floor()) == Class::Long;
            if both_long && flow.last_started <= terms.deadline {
                // Running jobs are half done, on average. Paused ones may have had only their trial.
                let paused = Class::BOTH.map(|class| flow[Line::paused(class)].items());
                ahead += (flow.started as u64 + paused[0] + paused[1]) as f64 * mean / 2.0;
            }
            if flow.lane == terms.lane {
                own.ahead_in_lane += ahead;
            }
            // A lane under a cap takes only so much from the others, however much it has waiting.
            let cap = self.lanes[flow.lane].max_cores;
            let most = if cap < self.cores { cap as f64 * allowed as f64 / 2.0 } else { f64::MAX };
            own.ahead += ahead.min(most);
            own.other_class += flow[class.other()].items() as f64 * mean;
            own.total += flow.backlog() as f64;
        }
        own
    }

    /// The caller's other class, and the other callers.
    fn rivals(
        &self,
        share: &Share,
        class: Class,
        own: &OwnBacklog,
        now: Moment,
    ) -> (Rivals, Rivals) {
        let cores = self.cores as f64;
        let used_by = |class: Class| share.usage[class as usize].cores(now);
        let used_by_others = self.usage.cores(now) - used_by(Class::Short) - used_by(Class::Long);
        let callers = Rivals {
            count: (self.waiting.len() - usize::from(share.rank.is_some())).max(1) as f64,
            backlog: (self.backlog as f64 - own.total).max(0.0),
            usage: used_by_others.max(0.0) / cores,
        };
        let left_to_caller = cores * (1.0 - callers.usage).max(1.0 / (callers.count + 1.0));
        let usage = used_by(class.other()) / left_to_caller;
        (Rivals { count: 1.0, backlog: own.other_class, usage }, callers)
    }
}

impl Rivals {
    /// All the work that gets done in the time that `work` takes. The rivals have their backlog to
    /// get through, and will probably go on sending as they have, but each gets no more than `work`.
    fn stretch(&self, work: f64) -> f64 {
        let sent_meanwhile = work * self.usage / (1.0 - self.usage).max(f64::EPSILON);
        work + self.backlog.max(sent_meanwhile).min(work * self.count)
    }
}
