//! Where a task stands in the order: at its deadline, ahead of it, or behind everything else.

use super::{
    SHORT, TICK, WINDOW,
    cores::Needs,
    entry::{Entry, Phase, Plan, Promotion},
    fading::Fading,
    history::History,
    timeline::{Booking, Due},
};
use crate::{
    clock::{MICROSECOND, Moment, Nanos},
    pool::Class,
};

/// How long a task of unknown cost may run as if it were short.
const TRIAL: Nanos = 500 * MICROSECOND;

/// The trials of one profile may waste a hundredth of each core.
const MAX_WASTE: Nanos = WINDOW / 100;

/// Promoted work is due in this many times its cost, so the least goes first, and [`SHORT`] is due
/// in half a tick.
const STRETCH: Nanos = 8;

/// The longest that a tick should wait. Promoted work fills no more of a tick's time.
const MAX_DELAY: Nanos = TICK / 2;

#[derive(Default)]
pub(super) struct Ranking {
    pub cores: u64,
    /// A job that reserves less is not worth counting: all that can be started at once would fit.
    pub least_memory: usize,
    pub promoted: Fading<TICK>,
    /// Until then more ticks are to be expected.
    pub urgent_work_until: Moment,
}

impl Ranking {
    /// Promotes a task that is expected to be short, or else gives it a trial if `is_worth_a_trial`
    /// says so of the least that it may cost. There is no promotion that would not put it well ahead
    /// of its deadline, or once its flow has had its part.
    pub(super) fn promote(
        &mut self,
        entry: &mut Entry,
        is_worth_a_trial: impl Fn(Option<Nanos>) -> bool,
        history: &mut History,
        now: Moment,
    ) {
        let (keys, items) = (entry.keys, u64::from(entry.task.terms.class.items()));
        let whole = |each: Option<Nanos>| each.map(|each| each.saturating_mul(items));
        let least = whole(history.flows[keys.flow].cost.least(now));
        let (hope, is_trial) = match whole(history.mean(keys, now)).filter(|&mean| mean <= SHORT) {
            Some(mean) => {
                self.urgent_work_until = now + 2 * WINDOW;
                // A few long items raise the mean, but their promotions end early.
                let least = least.or_else(|| whole(history.profiles[keys.profile].cost.least(now)));
                (least.map_or(mean, |least| mean.min(4 * least)), false)
            }
            None if is_worth_a_trial(least) => {
                (least.filter(|&it| it <= SHORT).unwrap_or(TRIAL / 4), true)
            }
            None => return,
        };
        let flow = &mut history.flows[keys.flow].promoted;
        let (own, all) = (flow.get(now) as Nanos, self.promoted.get(now) as Nanos);
        let latest = (entry.due.at - now) / 2;
        // A flow's own part counts twice, so those that have had little always find room.
        if STRETCH * hope > latest || own + hope + all > MAX_DELAY * self.cores {
            return;
        }
        flow.add(hope as f64, now);
        self.promoted.add(hope as f64, now);
        let due = now + latest.min(STRETCH * (hope + own / self.cores));
        entry.promotion =
            Some(Promotion { due, cpu: (4 * hope).clamp(TRIAL, 2 * SHORT), is_trial });
    }

    /// Whether trials of tasks like `entry` are worth what they have wasted lately.
    pub(super) fn may_try(&self, entry: &Entry, history: &History, now: Moment) -> bool {
        history.profiles[entry.keys.profile].wasted.get(now) < (MAX_WASTE * self.cores) as f64
    }

    pub(super) fn plan(&self, entry: &Entry, history: &History, now: Moment) -> Plan {
        let arrival = entry.plan.rank.1;
        if entry.phase == Phase::Ended {
            // Its paused items only have to unwind, which frees their threads and their memory.
            return Plan {
                rank: (Due::default(), arrival),
                each: entry.plan.each,
                ..Plan::default()
            };
        }
        let (each, mut work) = entry.cost(history.mean(entry.keys, now));
        let early = match (entry.promotion, entry.task.terms.class) {
            (Some(promotion), _) => Some(promotion.due),
            // A preparation is urgent for as long as it can be of use to the call that asked.
            (_, Class::Preparation { wanted_by, .. }) if now + work < wanted_by => Some(wanted_by),
            _ => None,
        };
        let due =
            early.filter(|&at| at < entry.due.at).map_or(entry.due, |at| Due { behind: false, at });
        if let (Some(promotion), false) = (entry.promotion, entry.tested) {
            work = work.min(promotion.cpu);
        }
        let mut needs = Needs::default();
        if entry.promotion.is_none_or(|promotion| promotion.is_trial) {
            let profile = &history.profiles[entry.keys.profile];
            needs.memory = Some(profile.memory.get(now) as usize)
                .filter(|&it| it >= self.least_memory)
                .unwrap_or(0);
            needs.cannot_pause = profile.stretch.get(now) > MAX_DELAY as f64 && !entry.is_urgent();
        }
        let is_refusable = entry.tested && entry.next_item().is_some() && entry.is_refusable();
        let booking =
            Booking { due: entry.due.slot(now), work, refusable: work * u64::from(is_refusable) };
        Plan { rank: (due, arrival), booking, needs, each }
    }
}
