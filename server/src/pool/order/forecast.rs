//! When a newcomer would finish.

use super::{Class, FlowKey, Order, SLICE};
use crate::{
    clock::{Moment, Nanos},
    pool::{Shape, Terms},
};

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
        let (all_cores, cores) = (self.cores as f64, self.lanes[terms.lane].max_cores as f64);
        let items = match terms.shape {
            Shape::Batch { items, partial: false, .. } => f64::from(items),
            _ => 1.0,
        };
        let alone = |cost: f64| cost / cores.min(items);
        let mut own = flow.cost.floor() as f64 * items;
        if alone(own) > allowed as f64 && flow.fresh == 0 {
            // No backlog is to blame, and the caller may know that this input is a cheap one.
            own = SLICE as f64;
        }

        let (mut same_lane, mut ahead, mut other_class, mut queued_here) = (0.0, 0.0, 0.0, 0.0);
        for other in &share.flows {
            let mean = other.cost.mean() as f64;
            let mut before = other.items_before(class, terms.deadline) as f64 * mean;
            let long = Class::of(other.cost.floor()) == Class::Long && class == Class::Long;
            if long && other.last_started <= terms.deadline {
                // Long jobs that have begun are half done, on average.
                before += other.started as f64 * mean / 2.0;
            }
            // A lane under a cap takes only so much, however much it has waiting.
            let cap = self.lanes[other.lane].max_cores as f64;
            ahead += if cap < all_cores { before.min(cap * allowed as f64 / 2.0) } else { before };
            same_lane += if other.lane == terms.lane { before } else { 0.0 };
            other_class += other[class.other()].items() as f64 * mean;
            queued_here += other.backlog() as f64;
        }

        let used_here = Class::BOTH.map(|class| share.usage[class as usize].cores(now));
        let rival_callers = Rivals {
            count: (self.waiting.len() - usize::from(share.rank.is_some())).max(1) as f64,
            backlog: (self.backlog as f64 - queued_here).max(0.0),
            usage: (self.usage.cores(now) - used_here[0] - used_here[1]).max(0.0) / all_cores,
        };
        let left_to_caller =
            all_cores * (1.0 - rival_callers.usage).max(1.0 / (rival_callers.count + 1.0));
        let rival_class = Rivals {
            count: 1.0,
            backlog: other_class,
            usage: used_here[class.other() as usize] / left_to_caller,
        };
        let total = rival_callers.stretch(rival_class.stretch(ahead + own));
        let wait = ((total - own) / all_cores).max(same_lane / cores);
        (wait >= 1.0).then(|| (wait + alone(own)) as Nanos)
    }
}

/// Those who share time equally with some work.
struct Rivals {
    count: f64,
    backlog: f64,
    /// The part of the shared time that they have used lately.
    usage: f64,
}

impl Rivals {
    /// All the work that gets done in the time that `work` takes. The rivals have their backlog to
    /// get through, and will probably go on sending as they have, but each gets no more than `work`.
    fn stretch(&self, work: f64) -> f64 {
        let sent_meanwhile = work * self.usage / (1.0 - self.usage).max(f64::EPSILON);
        work + self.backlog.max(sent_meanwhile).min(work * self.count)
    }
}
