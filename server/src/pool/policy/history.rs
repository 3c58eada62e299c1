//! What earlier tasks say about the next. The policy never reads a payload: it takes tasks to be
//! alike if they have the same profile. One caller's tasks of one profile are a flow.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use slab::Slab;

use super::{Estimate, TICK, WINDOW, estimate::LIFETIME, fading::Fading};
use crate::{
    clock::{MILLISECOND, Moment, Nanos, SECOND},
    pool::{Caller, Class, Terms},
};

/// Flows without tasks are kept for their estimates, but not beyond this many.
const MAX_FLOWS: usize = 1 << 15;

/// A figure with this window halves in ten seconds.
const SLOW_WINDOW: Nanos = 14_427 * MILLISECOND;

/// The lane and the class, with the time allowed, the items and the bytes as orders of magnitude.
fn profile_of(terms: &Terms) -> u64 {
    let class = match terms.class {
        Class::Preparation { patch: flag, .. } | Class::Turn { slow: flag, .. } => u8::from(flag),
        Class::Batch { .. } => 2,
        Class::Job | Class::Conversion | Class::ActorReply | Class::Duty => 3,
    };
    // Doubling from 1.5 ms puts the usual deadlines, such as 1/30 s, well between two steps.
    let allowed = ((terms.deadline - terms.arrived) / (3 * MILLISECOND / 2)).max(1).ilog2();
    let (items, bytes) = (terms.class.items().ilog2() / 2, terms.bytes.max(1).ilog2() / 2);
    let sizes = u32::from_le_bytes([class, allowed as u8, items as u8, bytes as u8]);
    (terms.lane as u64) << 32 | u64::from(sizes)
}

/// Where a task's records are.
#[derive(Clone, Copy)]
pub(super) struct Keys {
    pub flow: usize,
    pub caller: usize,
    pub profile: usize,
}

/// Tasks that wait for their first core.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(in crate::pool) struct Queued {
    pub tasks: usize,
    pub bytes: usize,
}

#[derive(Default)]
pub(super) struct CallerRecord {
    pub caller: Option<Arc<Caller>>,
    /// The work admitted for it, and the time for which it held cores.
    pub load: Fading<WINDOW>,
    pub held: Fading<SLOW_WINDOW>,
    pub queued: Queued,
}

#[derive(Default)]
pub(super) struct ProfileRecord {
    pub cost: Estimate,
    /// The most that an item has reserved, and the longest that one has run without a checkpoint.
    pub memory: Fading<SLOW_WINDOW>,
    pub stretch: Fading<SLOW_WINDOW>,
    /// The time of trials that were thrown away, and the work that was refused.
    pub wasted: Fading<WINDOW>,
    pub refused: Fading<WINDOW>,
    floods_until: Moment,
    most_asked_by_a_flow: Fading<WINDOW>,
}

#[derive(Default)]
pub(super) struct FlowRecord {
    tasks: usize,
    last_seen: Moment,
    pub cost: Estimate,
    /// The work that has ranked ahead of its deadline, and all other work.
    pub promoted: Fading<TICK>,
    asked: Fading<WINDOW>,
}

#[derive(Default)]
pub(super) struct History {
    pub flows: Slab<FlowRecord>,
    pub callers: Slab<CallerRecord>,
    pub profiles: Slab<ProfileRecord>,
    by_flow: HashMap<(u64, u64), Keys>,
    by_caller: HashMap<u64, usize>,
    by_profile: HashMap<u64, usize>,
    /// The number of flows at which to forget some.
    sweep_at: usize,
}

impl History {
    /// The records of a new task, which stay until the matching [`Self::close`].
    pub(super) fn open(&mut self, terms: &Terms, now: Moment) -> Keys {
        if self.flows.len() > self.sweep_at {
            self.forget_idle_flows(now);
        }
        let (caller, profile) = (terms.caller.id, profile_of(terms));
        let new_caller = || CallerRecord { caller: Some(terms.caller.clone()), ..<_>::default() };
        let Self { flows, callers, profiles, by_flow, by_caller, by_profile, .. } = self;
        let keys = *by_flow.entry((caller, profile)).or_insert_with(|| Keys {
            flow: flows.insert(FlowRecord::default()),
            caller: *by_caller.entry(caller).or_insert_with(|| callers.insert(new_caller())),
            profile: *by_profile.entry(profile).or_insert_with(|| profiles.insert(<_>::default())),
        });
        let flow = &mut self.flows[keys.flow];
        (flow.tasks, flow.last_seen) = (flow.tasks + 1, now);
        keys
    }

    /// `cost` is that of one of the task's items, if it has shown that.
    pub(super) fn close(&mut self, keys: Keys, cost: Option<Nanos>, now: Moment) {
        self.flows[keys.flow].tasks -= 1;
        if let Some(cost) = cost {
            self.flows[keys.flow].cost.record(cost, now);
            self.profiles[keys.profile].cost.record(cost, now);
        }
    }

    /// A caller's load has the work that is booked for it, until that has been done or refused.
    pub(super) fn rebook(&mut self, keys: Keys, old: Nanos, new: Nanos, now: Moment) {
        if old != new {
            self.callers[keys.caller].load.update(|load| (load + new).saturating_sub(old), now);
        }
    }

    /// What an item should cost. All callers' mean is the more exact, unless this one's differs
    /// by more than scatter explains.
    pub(super) fn mean(&self, keys: Keys, now: Moment) -> Option<Nanos> {
        let shared = self.profiles[keys.profile].cost.mean(now);
        let differs = |own: &Nanos| shared.is_none_or(|all| *own > 3 * all || all > 3 * own);
        let own = &self.flows[keys.flow].cost;
        own.least(now).and(own.mean(now)).filter(differs).or(shared)
    }

    /// Notes that a flow asks for `work`, and says whether it is part of a flood. A profile floods
    /// if what is refused of it would alone fill the pool, and for a second after. A flow that asks
    /// for a small fraction of what another does is only a bystander.
    pub(super) fn floods(&mut self, keys: Keys, work: Nanos, cores: usize, now: Moment) -> bool {
        let (asked, profile) = (&mut self.flows[keys.flow].asked, &mut self.profiles[keys.profile]);
        asked.add(work, now);
        profile.most_asked_by_a_flow.update(|most| most.max(asked.get(now)), now);
        if profile.refused.get(now) > cores as u64 * WINDOW {
            profile.floods_until = now + SECOND;
        }
        now < profile.floods_until && 16 * asked.get(now) > profile.most_asked_by_a_flow.get(now)
    }

    #[cold]
    fn forget_idle_flows(&mut self, now: Moment) {
        let lifetime = if self.flows.len() > MAX_FLOWS / 2 { 0 } else { LIFETIME };
        self.flows.retain(|_, flow| flow.tasks > 0 || now - flow.last_seen < lifetime);
        self.by_flow.retain(|_, keys| self.flows.contains(keys.flow));
        let (callers, profiles): (HashSet<_>, HashSet<_>) = self.by_flow.keys().copied().unzip();
        for (_, key) in self.by_caller.extract_if(|caller, _| !callers.contains(caller)) {
            self.callers.remove(key);
        }
        for (_, key) in self.by_profile.extract_if(|profile, _| !profiles.contains(profile)) {
            self.profiles.remove(key);
        }
        self.sweep_at = 2 * self.flows.len();
    }
}
