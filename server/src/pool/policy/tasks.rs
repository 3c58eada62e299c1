//! A task's way from admission to its end. It knows nothing of threads.

use std::sync::Arc;

use super::{
    SHORT, TICK, WINDOW,
    admission::{CANDIDATES, Test},
    backlog::{Backlog, EntryId, POOL},
    cores::{Cores, Needs},
    entry::{Entry, Phase},
    history::{History, Queued},
    ranking::{Ranking, Trial},
    traffic::Traffic,
};
use crate::{
    clock::{MICROSECOND, Moment, Nanos},
    failure::{Failure, Overload, Stage},
    pool::{CallerLoad, Config, Task},
};

/// A review visits every task, so reviews are this far apart for each, and take little of the time.
const REVIEW_PAUSE_PER_TASK: Nanos = 4 * MICROSECOND;

pub(in crate::pool) struct Tasks {
    /// Those that have been given up, for the owner to tell outside its lock.
    pub ended: Vec<(Arc<Task>, Failure)>,
    pub queued: Queued,
    max_queued: Queued,
    pub(super) backlog: Backlog,
    pub(super) history: History,
    pub(super) traffic: Traffic,
    pub(super) ranking: Ranking,
    pub(super) cores: Cores,
    arrivals: u64,
    /// No task stops before this.
    pub next_deadline: Moment,
    next_review: Moment,
}

impl Tasks {
    pub(super) fn new(config: &Config, least_memory: usize) -> Self {
        Self {
            ended: Vec::new(),
            queued: Queued::default(),
            // The other half of the memory is for the jobs that have started.
            max_queued: Queued { tasks: config.max_queued, bytes: config.memory / 2 },
            backlog: Backlog::new(config),
            history: History::default(),
            traffic: Traffic::default(),
            ranking: Ranking { cores: config.cores as u64, least_memory, ..Ranking::default() },
            cores: Cores::new(config),
            arrivals: 0,
            next_deadline: Moment::NEVER,
            next_review: Moment::default(),
        }
    }

    /// Queues a task, or ends it. `may_pause` says whether one more trial may end in a pause.
    pub(super) fn admit(&mut self, task: Arc<Task>, may_pause: bool, now: Moment) {
        let stops_at = task.terms.stops_at();
        if now >= stops_at {
            return self.ended.push((task, Failure::DeadlinePassed(Stage::Queued)));
        }
        (self.arrivals, self.next_deadline) = (self.arrivals + 1, self.next_deadline.min(stops_at));
        task.set_entry_id(self.backlog.entries.vacant_key());
        let keys = self.history.open(&task.terms, now);
        let id = self.backlog.entries.insert(Entry::new(task, keys, self.arrivals));
        self.count_queued(id, 1);

        if self.backlog.entries[id].is_urgent() {
            self.ranking.urgent_work_until = now + 2 * WINDOW;
        }
        self.promote(id, Trial::IfInDoubt, now);
        self.make_room(id, now);
        // Even a flow of long tasks gets some trials, or a short one could never show itself.
        if may_pause {
            self.promote(id, Trial::IfLong, now);
        }
    }

    fn promote(&mut self, id: EntryId, trial: Trial, now: Moment) {
        if let Some(entry) = self.backlog.entries.get_mut(id).filter(|it| it.promotion.is_none()) {
            self.ranking.promote(entry, trial, &mut self.history, now);
            self.update(id, now);
        }
    }

    /// Acts on a change to a task: removes it if none of its items is left, or else brings its rank
    /// and booking up to date and, when that is due, tests it. The test may refuse other tasks.
    pub(super) fn update(&mut self, id: EntryId, now: Moment) {
        let Self { backlog, history, .. } = self;
        let entry = &mut backlog.entries[id];
        let (keys, booked) = (entry.keys, entry.plan.booking.work);
        if entry.slices == 0 && entry.next_item().is_none() {
            history.rebook(keys, booked, 0, now);
            history.close(keys, entry.measured(), now);
            return backlog.remove(id);
        }
        entry.promotion.take_if(|promotion| entry.spent >= promotion.cpu);
        if now >= entry.due.at && !entry.task.terms.class.stops_at_deadline() {
            // Work that outlasts its deadline must not go on to rank before everything else.
            entry.due.at = now + TICK.max(now - entry.task.terms.arrived);
        }
        let is_newcomer = !entry.tested && entry.promotion.is_none() && entry.phase != Phase::Ended;
        if is_newcomer {
            let (_, work) = entry.cost(history.mean(keys, now));
            entry.due.behind = history.floods(keys, work, self.cores.count, now);
            entry.tested = true;
        }
        let needs_test = is_newcomer && entry.is_refusable();
        let plan = self.ranking.plan(entry, history, now);
        history.rebook(keys, booked, plan.booking.work, now);
        backlog.replan(id, plan);
        if needs_test && !self.has_idle_core(id, now) {
            let group = self.backlog.group_of(id);
            let is_in = group == POOL || self.shed(Some(id), group, now);
            is_in.then(|| self.shed(Some(id), POOL, now));
        }
    }

    /// Whether a core is idle for the task, or it is the only one. Refusing it would help nobody.
    fn has_idle_core(&self, id: EntryId, now: Moment) -> bool {
        self.backlog.entries.len() == 1 || (self.cores.free > 0 && self.may_start(id, now))
    }

    /// Whether the next slice of a task may take a core.
    pub(super) fn may_start(&self, id: EntryId, now: Moment) -> bool {
        let Entry { task, plan, .. } = &self.backlog.entries[id];
        let can_meet =
            |needs| self.cores.can_meet(needs, self.queued.bytes, self.urgent_cores(now));
        self.cores.room[task.terms.lane] > 0
            && (plan.needs == Needs::default() || can_meet(plan.needs))
    }

    /// Those to keep from work that cannot pause.
    fn urgent_cores(&self, now: Moment) -> usize {
        let has_ticks = now < self.ranking.urgent_work_until;
        if has_ticks { self.traffic.forecast(now).urgent_cores() as usize + 1 } else { 0 }
    }

    /// Refuses tasks until the rest of `group` would be on time. False if the newcomer has gone.
    fn shed(&mut self, newcomer: Option<EntryId>, group: usize, now: Moment) -> bool {
        let all_cores = self.cores.count;
        let cores = match self.backlog.groups[group].queue.values().next().filter(|_| group != POOL)
        {
            Some(&first) => {
                let Entry { task, plan, .. } = &self.backlog.entries[first];
                self.cores.usable(task.terms.lane, plan.needs, self.urgent_cores(now))
            }
            None => all_cores,
        };
        let (forecast, mut after) = (&self.traffic.forecast(now), None);
        loop {
            let Self { backlog, history, .. } = &*self;
            let test = Test { backlog, history, forecast, group, cores, all_cores, newcomer };
            let Some(miss) = test.first_miss(after) else { return true };
            let victims = test.victims(&miss);
            victims.iter().for_each(|&id| self.refuse(id, miss.overload, now));
            if newcomer.is_some_and(|id| victims == [id]) {
                return false;
            }
            after = Some(miss.due);
        }
    }

    /// While the queue is over a limit, one of the last in line goes: that whose caller holds most.
    fn make_room(&mut self, newcomer: EntryId, now: Moment) {
        // Tasks that a free core is about to take are not waiting.
        while let waiting @ 1.. = self.queued.tasks.saturating_sub(self.cores.free) {
            let Self { backlog: Backlog { entries, groups, .. }, history, .. } = &*self;
            let is_full = waiting > self.max_queued.tasks;
            let is_too_large = waiting > 1 && self.queued.bytes > self.max_queued.bytes;
            let may_go = |id: &EntryId| {
                entries
                    .get(*id)
                    .is_some_and(|it| it.phase == Phase::Fresh && it.task.terms.class.is_new_work())
            };
            if !(is_full || is_too_large) || !may_go(&newcomer) {
                return;
            }
            let holds = |&id: &EntryId| {
                let Queued { tasks, bytes } = history.callers[entries[id].keys.caller].queued;
                if is_full { tasks } else { bytes }
            };
            let last = groups.iter().flat_map(|it| it.queue.values().rev().take(CANDIDATES));
            let victim = last.copied().filter(may_go).chain([newcomer]).max_by_key(holds);
            let overload = if is_full { Overload::Queue } else { Overload::CallMemory };
            self.refuse(victim.unwrap_or(newcomer), overload, now);
        }
    }

    fn refuse(&mut self, id: EntryId, overload: Overload, now: Moment) {
        let Entry { keys, plan, spent, .. } = self.backlog.entries[id];
        self.history.profiles[keys.profile].refused.add(plan.booking.work, now);
        self.history.profiles[keys.profile].wasted.add(spent, now);
        self.end(id, Some(Failure::Overloaded(overload)), now);
    }

    /// `failure` is what to tell the task, unless it has its outcome. It goes when its slices are back.
    fn end(&mut self, id: EntryId, failure: Option<Failure>, now: Moment) {
        self.ended.extend(failure.map(|failure| (self.backlog.entries[id].task.clone(), failure)));
        self.enter(id, Phase::Ended);
        self.backlog.entries[id].drop_waiting_items();
        self.update(id, now);
    }

    pub(super) fn enter(&mut self, id: EntryId, phase: Phase) {
        if std::mem::replace(&mut self.backlog.entries[id].phase, phase) == Phase::Fresh {
            self.count_queued(id, -1);
        }
    }

    /// Only new work counts towards a full queue.
    fn count_queued(&mut self, id: EntryId, change: isize) {
        let Entry { task, keys, .. } = &self.backlog.entries[id];
        let change = change * isize::from(task.terms.class.is_new_work());
        for Queued { tasks, bytes } in
            [&mut self.queued, &mut self.history.callers[keys.caller].queued]
        {
            *tasks = tasks.strict_add_signed(change);
            *bytes = bytes.strict_add_signed(change * task.terms.bytes as isize);
        }
    }

    /// Ends a task if it is past its deadline, and says whether it was.
    pub(super) fn expire(&mut self, id: EntryId, now: Moment) -> bool {
        let Entry { task, phase, .. } = &self.backlog.entries[id];
        let stage = if *phase == Phase::Fresh { Stage::Queued } else { Stage::Running };
        let is_late = now >= task.terms.stops_at();
        if is_late {
            self.end(id, Some(Failure::DeadlinePassed(stage)), now);
        }
        is_late
    }

    /// Ends what is past its deadline, applies the latest estimates, and refuses what they show to
    /// be late. Call it about every millisecond while there are tasks.
    pub(in crate::pool) fn review(&mut self, now: Moment) {
        if now >= self.next_deadline {
            self.next_deadline = Moment::NEVER;
            self.for_each(|tasks, id| {
                let stops_at = tasks.backlog.entries[id].task.terms.stops_at();
                if !tasks.expire(id, now) {
                    tasks.next_deadline = tasks.next_deadline.min(stops_at);
                }
            });
        }
        if now >= self.next_review {
            self.next_review = now + REVIEW_PAUSE_PER_TASK * self.backlog.entries.len() as u64;
            self.for_each(|tasks, id| {
                let Entry { phase, plan, promotion, tested, .. } = tasks.backlog.entries[id];
                let seemed_long = promotion.is_none() && plan.each.is_none_or(|each| each > SHORT);
                match phase {
                    // Its flow may have proved to be short since it came.
                    Phase::Fresh if seemed_long => tasks.promote(id, Trial::Never, now),
                    Phase::Fresh if !tested && plan.each.is_some() => {}
                    _ => tasks.update(id, now),
                }
            });
            for group in (0..self.backlog.groups.len()).rev() {
                if self.backlog.fronts().any(|id| !self.has_idle_core(id, now)) {
                    self.shed(None, group, now);
                }
            }
        }
    }

    /// Visits the tasks that have no outcome yet.
    fn for_each(&mut self, mut visit: impl FnMut(&mut Self, EntryId)) {
        for id in Vec::from_iter(self.backlog.entries.iter().map(|(id, _)| id)) {
            if self.backlog.entries.get(id).is_some_and(|entry| entry.phase != Phase::Ended) {
                visit(self, id);
            }
        }
    }

    fn find(&self, task: &Task) -> Option<EntryId> {
        let entry = self.backlog.entries.get(task.entry_id())?;
        std::ptr::addr_eq(&*entry.task, task).then_some(task.entry_id())
    }

    /// Forgets a task that has its outcome.
    pub(in crate::pool) fn withdraw(&mut self, task: &Task, now: Moment) {
        self.find(task).inspect(|&id| self.end(id, None, now));
    }

    /// Makes a task due no later than `due`.
    pub(in crate::pool) fn hasten(&mut self, task: &Task, due: Moment, now: Moment) {
        if let Some(id) = self.find(task) {
            self.backlog.entries[id].due.at = due.min(self.backlog.entries[id].due.at);
            self.update(id, now);
        }
    }

    /// Puts those that are held back in line.
    pub(in crate::pool) fn release_held(&mut self, now: Moment) {
        self.for_each(|tasks, id| {
            if tasks.backlog.entries[id].phase == Phase::Held {
                tasks.enter(id, Phase::Begun);
                tasks.update(id, now);
            }
        });
    }

    /// Fails the tasks for which `why` gives a failure.
    pub(in crate::pool) fn fail(&mut self, why: impl Fn(&Task) -> Option<Failure>, now: Moment) {
        self.for_each(|tasks, id| {
            if let failure @ Some(_) = why(&tasks.backlog.entries[id].task) {
                tasks.end(id, failure, now);
            }
        });
    }

    pub(in crate::pool) fn is_empty(&self) -> bool {
        self.backlog.entries.is_empty()
    }

    pub(in crate::pool) fn callers(&self, now: Moment) -> impl Iterator<Item = CallerLoad> {
        self.history.callers.iter().filter_map(move |(_, record)| {
            let (recent, queued) = (record.held.get(now), record.queued.tasks);
            Some(CallerLoad { caller: record.caller.clone()?, recent, queued })
        })
    }
}
