//! Whether to take a task, or to say at once that it would be late.

use std::sync::Arc;

use super::{Class, Entry, FlowKey, Holding, Line, Order, Share, State};
use crate::{
    clock::{Moment, Nanos},
    failure::{Failure, Overload, Stage},
    pool::{Caller, LaneId, Shape, Task, Terms},
};

/// Idle callers are remembered for their estimates, but only this many.
const MAX_IDLE_CALLERS: usize = 4096;

impl Order {
    /// Queues a task, or ends it.
    pub(in crate::pool) fn admit(&mut self, task: Arc<Task>, now: Moment) {
        let terms = &task.terms;
        let share = self.share_for(&terms.caller, now);
        let key = FlowKey { share, flow: self.shares[share].flow_for(terms) };
        let hope = self.flow(key).cost.floor().saturating_mul(terms.shape.items().into());

        let essential = self.lanes[terms.lane].essential;
        let verdict = if now >= terms.deadline {
            Err(Failure::DeadlinePassed(Stage::Queued))
        } else if essential {
            Ok(())
        } else {
            (self.check_lane(terms.lane))
                .and_then(|()| self.check_backlog(key, hope, terms, now))
                .and_then(|()| self.make_room(key.share, terms.bytes))
        };
        if let Err(failure) = verdict {
            return self.ended.push((task, failure));
        }

        let flow = self.flow(key);
        let line = match (flow.cost.is_known(), Class::of(hope), terms.shape) {
            (true, Class::Short, _) | (false, _, Shape::Single) => Line::Short,
            _ if flow.fresh == 0 => Line::Trial,

            _ => Line::Long,
        };
        self.tickets += 1;
        let place = task.take_place(self.tickets);
        let items = 0..terms.shape.items();
        // Only fresh entries count towards a full queue, and can lose their place in it.
        let state = if essential { State::Begun } else { State::Fresh };
        self.enqueue(key, line, Entry { task, place, items, stride: 1, state });
    }

    pub(in crate::pool) fn check_lane(&self, lane: LaneId) -> Result<(), Failure> {
        match self.lanes[lane].stuck {
            stuck if stuck < self.lanes[lane].max_stuck => Ok(()),
            stuck => Err(Failure::WorkerUnavailable(format!(
                "{stuck} of this worker's jobs ignored their deadlines and have not returned \
                 (ACTORPOOL_MAX_STUCK_THREADS); call another replica"
            ))),
        }
    }

    fn share_for(&mut self, caller: &Arc<Caller>, now: Moment) -> usize {
        if let Some(&index) = self.share_of.get(&caller.id) {
            self.shares[index].last_seen = now;
            return index;
        }
        if self.shares.len().is_multiple_of(64) {
            // Most idle callers have gone for good, and only their estimates are worth keeping.
            let idle = self.shares.iter_mut().filter(|(_, share)| share.is_idle());
            idle.for_each(|(_, share)| share.free_queues());
        }
        if self.shares.len() > MAX_IDLE_CALLERS && self.shares.len().is_multiple_of(1024) {
            self.forget_idle_callers();
        }
        let index = self.shares.insert(Share::new(caller.clone(), now));
        self.share_of.insert(caller.id, index);
        index
    }

    fn forget_idle_callers(&mut self) {
        let benched = |index| self.benched.iter().any(|(key, _)| key.share == index);
        let mut idle: Vec<_> = (self.shares.iter())
            .filter(|&(index, share)| share.is_idle() && !benched(index))
            .map(|(index, share)| (share.last_seen, index))
            .collect();
        idle.sort_unstable();
        for &(_, index) in idle.iter().rev().skip(MAX_IDLE_CALLERS) {
            self.share_of.remove(&self.shares.remove(index).caller.id);
        }
    }

    /// Whether a newcomer on `lane` would find a core free.
    fn has_idle_core(&self, lane: LaneId) -> bool {
        let lane = &self.lanes[lane];
        lane.running + (lane.items as usize) < lane.max_cores && self.spare_cores() > 0
    }

    fn check_backlog(
        &mut self,
        key: FlowKey,
        hope: Nanos,
        terms: &Terms,
        now: Moment,
    ) -> Result<(), Failure> {
        let has = terms.deadline - now;
        // Estimates scatter: admitting up to the deadline itself halves the work that is on time.
        let allowed = has / 5 * 4;
        let class = Class::of(hope);
        // No forecast exceeds this, and it spares most jobs the arithmetic.
        let at_worst = (self.backlog + hope).saturating_mul(2 * (self.waiting.len() as u64 + 2));
        if (class == Class::Short && at_worst <= allowed) || self.has_idle_core(terms.lane) {
            return Ok(());
        }
        let Some(needs) =
            self.forecast(key, class, terms, allowed, now).filter(|&needs| needs > allowed)
        else {
            return Ok(());
        };
        if self.flow(key).items() == 0 && self.flow(key).started == 0 {
            self.edit(key, |flow| flow.cost.doubt());
        }
        Err(Failure::Overloaded(Overload::Backlog { needs, has }))
    }

    /// A burst from a new caller is admitted before its cost is known. Now that it is, this refuses
    /// the jobs that would be late even if all were as cheap as the cheapest so far.
    pub(super) fn refuse_hopeless(&mut self, key: FlowKey, now: Moment) {
        let flow = self.flow(key);
        let (each, cores) = (flow.cost.floor(), self.lanes[flow.lane].max_cores as u64);
        while !self.flow(key).batches
            && let Some((index, place)) = self.flow(key)[Line::Short].last_fresh()
        {
            let (needs, has) = ((index as u64 / cores + 1) * each, place.deadline - now);
            if needs <= has || (index as u64) < cores {
                break;
            }
            let entry = self.dequeue(key, |flow| flow[Line::Short].remove(index));
            self.ended.push((entry.task, Failure::Overloaded(Overload::Backlog { needs, has })));
        }
    }

    /// While the queue is full, the caller that holds most loses its least urgent task.
    fn make_room(&mut self, newcomer: usize, bytes: usize) -> Result<(), Failure> {
        while let Some(overload) = self.shortage(bytes) {
            let size = |holding: Holding| match overload {
                Overload::Queue => holding.tasks,
                _ => holding.bytes,
            };
            let holds = |&share: &usize| size(self.shares[share].queued);
            let own = holds(&newcomer) + size(Holding { tasks: 1, bytes });
            let largest = (own * 2 < size(self.queued))
                .then(|| self.waiting.iter().map(|rank| rank.share).max_by_key(holds))
                .flatten();
            match largest.filter(|share| holds(share) > own) {
                Some(loser) => self.evict(loser, Failure::Overloaded(overload)),
                None => return Err(Failure::Overloaded(overload)),
            }
        }
        Ok(())
    }

    /// What the queue lacks for one more task of `bytes`.
    fn shortage(&self, bytes: usize) -> Option<Overload> {
        // Tasks that a free core is about to take are not waiting.
        let waiting = self.queued.tasks.checked_sub(self.cores - self.running)?;
        if waiting >= self.max_queued.tasks {
            Some(Overload::Queue)
        } else {
            let too_large = waiting > 0 && self.queued.bytes + bytes > self.max_queued.bytes;
            too_large.then_some(Overload::CallMemory)
        }
    }

    fn evict(&mut self, share: usize, failure: Failure) {
        let flows = self.shares[share].flows.iter().enumerate();
        let (flow, line, (index, _)) = flows
            .flat_map(|(index, flow)| {
                Line::ALL.map(|line| Some((index, line, flow[line].last_fresh()?)))
            })
            .flatten()
            .max_by_key(|&(.., (_, place))| place)
            .expect("the loser holds a task that has not begun");
        let entry = self.dequeue(FlowKey { share, flow }, |flow| flow[line].remove(index));
        self.ended.push((entry.task, failure));
    }
}
