//! Where a task stands in the order: at its deadline, ahead of it, or behind everything else.

use super::{
    SHORT, TICK, WINDOW,
    entry::{Entry, Phase, Plan, Promotion},
    fading::Fading,
    history::History,
    timeline::{Booking, Due},
};
use crate::{
    clock::{MICROSECOND, Moment, Nanos},
    pool::Class,
};

/// What a task of unknown cost is hoped to cost. A promotion lasts for [`LEEWAY`] times the hope,
/// which costs that scatter by half seldom pass, so a trial takes half a millisecond.
const GUESS: Nanos = 125 * MICROSECOND;
const LEEWAY: Nanos = 4;

/// The trials of one profile may waste a hundredth of each core.
const MAX_WASTE: Nanos = WINDOW / 100;

/// Promoted work is due in this many times its cost, so the least goes first, and [`SHORT`] is due
/// in half a tick.
const STRETCH: Nanos = 8;

/// The longest that a tick should wait. Promoted work fills no more of a tick's time.
const MAX_DELAY: Nanos = TICK / 2;

/// Which tasks that are not expected to be short get to show that they are.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Trial {
    Never,
    /// Its flow is new, or has had short tasks lately.
    IfInDoubt,
    /// Its flow has had only long ones.
    IfLong,
}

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
    /// Promotes a task that is expected to be short, or else may give it a `trial`. There is no
    /// promotion that would not put it well ahead of its deadline, or once its flow has had its part.
    pub(super) fn promote(
        &mut self,
        entry: &mut Entry,
        trial: Trial,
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
                (least.map_or(mean, |least| mean.min(LEEWAY * least)), false)
            }
            None if trial == Trial::IfInDoubt && least.is_none_or(|it| it <= SHORT) => {
                (least.unwrap_or(GUESS), true)
            }
            None if trial == Trial::IfLong && least.is_some_and(|it| it > SHORT) => (GUESS, true),
            None => return,
        };
        let may_be_tried = !is_trial || self.may_try(entry, history, now);
        let flow = &mut history.flows[keys.flow].promoted;
        let (own, all) = (flow.get(now), self.promoted.get(now));
        let latest = (entry.due.at - now) / 2;
        // A flow's own part counts twice, so those that have had little always find room.
        if !may_be_tried || STRETCH * hope > latest || own + hope + all > MAX_DELAY * self.cores {
            return;
        }
        flow.add(hope, now);
        self.promoted.add(hope, now);
        let due = now + latest.min(STRETCH * (hope + own / self.cores));
        let cpu = (LEEWAY * hope).clamp(LEEWAY * GUESS, 2 * SHORT);
        entry.promotion = Some(Promotion { due, cpu, is_trial });
    }

    /// Whether trials of tasks like `entry` are worth what they have wasted lately.
    pub(super) fn may_try(&self, entry: &Entry, history: &History, now: Moment) -> bool {
        history.profiles[entry.keys.profile].wasted.get(now) < MAX_WASTE * self.cores
    }

    pub(super) fn plan(&self, entry: &Entry, history: &History, now: Moment) -> Plan {
        if entry.phase == Phase::Ended {
            // Its paused items only have to unwind, which frees their threads and their memory.
            return Plan { each: entry.plan.each, ..Plan::default() };
        }
        let (each, work) = entry.cost(history.mean(entry.keys, now));
        let early = match (entry.promotion, entry.task.terms.class) {
            (Some(promotion), _) => Some(promotion.due),
            // A preparation is urgent for as long as it can be of use to the call that asked.
            (_, Class::Preparation { wanted_by, .. }) if now + work < wanted_by => Some(wanted_by),
            _ => None,
        };
        let due = early.filter(|&at| at < entry.due.at).map_or(entry.due, Due::ahead);
        let mut plan = Plan { rank: due.rank(entry.arrival), each, ..Plan::default() };
        if entry.promotion.is_none_or(|promotion| promotion.is_trial) {
            let profile = &history.profiles[entry.keys.profile];
            let memory = profile.memory.get(now) as usize;
            plan.needs.memory = if memory >= self.least_memory { memory } else { 0 };
            plan.needs.cannot_pause = profile.stretch.get(now) > MAX_DELAY && !entry.is_urgent();
        }
        // The forecast leaves room for promoted work, and nobody is refused for the sake of a tell.
        if entry.tested && !matches!(entry.task.terms.class, Class::Turn { for_an_ask: false, .. })
        {
            let waits = entry.next_item().is_some();
            let refusable = if waits && entry.is_refusable() { work } else { 0 };
            plan.booking = Booking { due: entry.due.slot(now), work, refusable };
        }
        plan
    }
}
