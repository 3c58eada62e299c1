//! Handing out slices, and learning from those that come back.

use super::{Class, Entry, FlowKey, Line, Next, Order, SLICE, Slice, State};
use crate::{
    clock::{Moment, Nanos},
    failure::{Failure, Overload, Stage},
    pool::Shape,
};

/// A batch starts with one item to a slice, since its worker's past says little about its inputs,
/// and its slices grow at most this fast.
const MAX_GROWTH: u32 = 16;

/// How far a slice got.
#[derive(Debug, Clone, Copy)]
pub(in crate::pool) struct Progress {
    /// The first item that it did not start.
    pub next: u32,
    /// Its last item was cut short, so its time is only a lower bound.
    pub stopped: bool,
    /// The next item should not run just now.
    pub benched: bool,
}

impl Order {
    /// What a free core should do.
    pub(in crate::pool) fn next(&mut self, now: Moment) -> Option<Next> {
        loop {
            if let Some(seat) = self.next_leaving() {
                return Some(Next::Resume(seat));
            }
            let (key, line) = self.pick(|_, _, _| true)?;
            if let Some(next) = self.take(key, line, now) {
                return Some(next);
            }
        }
    }

    /// Takes the front of a queue, or discards it if it should not run after all.
    pub(super) fn take(&mut self, key: FlowKey, line: Line, now: Moment) -> Option<Next> {
        let flow = self.flow(key);
        let front = flow[line].front()?;
        if !matches!(front.state, State::Paused { .. })
            && let Err(failure) = self.worth_starting(key, front, now)
        {
            let entry = self.dequeue(key, |flow| flow[line].remove(0));
            self.ended.extend(failure.map(|failure| (entry.task, failure)));
            return None;
        }

        let Entry { task, place, items, state, .. } =
            self.dequeue(key, |flow| flow[line].take_slice());
        if let State::Paused { seat, .. } = state {
            return Some(Next::Resume(seat));
        }
        let flow = &mut self.shares[key.share].flows[key.flow];
        flow.started += 1;
        flow.last_started = place.deadline;
        let expected = flow.cost.is_known().then(|| flow.cost.mean() * items.len() as u64);
        let mut slice = Slice {
            task,
            items,
            heavy: false,
            expected,
            key,
            place,
            class: if line == Line::Long { Class::Long } else { Class::Short },
            prepaid: 0,
            attained: 0,
            billed_until: now,
            held_since: now,
        };
        self.occupy_core(&mut slice, now);
        Some(Next::Start(slice))
    }

    /// The error is what to tell the task, unless it no longer wants these items.
    fn worth_starting(
        &self,
        key: FlowKey,
        entry: &Entry,
        now: Moment,
    ) -> Result<(), Option<Failure>> {
        let terms = &entry.task.terms;
        if !entry.task.wants(entry.items.start) {
            return Err(None);
        }
        if now >= terms.deadline {
            return Err(Some(Failure::DeadlinePassed(entry.stage())));
        }
        if !self.lanes[terms.lane].essential {
            self.check_lane(terms.lane)?;
        }
        // A job that has waited its chance away would only make the next one late too.
        let (needs, has) = (self.flow(key).cost.floor(), terms.deadline - now);
        let had_a_chance = needs < terms.deadline - terms.arrived;
        let contested = || self.spare_cores() < 0 || self.lanes[terms.lane].items > 1;
        if needs > has && had_a_chance && matches!(terms.shape, Shape::Single) && contested() {
            return Err(Some(Failure::Overloaded(Overload::Backlog { needs, has })));
        }
        Ok(())
    }

    /// The slice has ended, and its core is free. What it did not start goes back in line.
    pub(in crate::pool) fn finish(&mut self, mut slice: Slice, progress: Progress, now: Moment) {
        self.bill(&mut slice, now);
        self.vacate_core(&slice);
        let done = progress.next - slice.items.start;
        let each = slice.attained / Nanos::from(done.max(1));
        let settled = self.edit(slice.key, |flow| {
            flow.started -= 1;
            let telling = done > 0 && (!progress.stopped || each > flow.cost.mean());
            if telling {
                flow.cost.measure(slice.attained, done);
            }
            telling && flow.cost.has_just_settled()
        });
        if settled {
            self.refuse_hopeless(slice.key, now);
        }
        if progress.benched {
            return self.bench(slice, progress.next);
        }
        self.hand_back(&mut slice, progress.next);
        if done > 0 {
            self.set_pace(&slice, each, done);
        }
    }

    /// The slice's thread will not be back in time to matter. Its core is free.
    pub(in crate::pool) fn write_off(&mut self, slice: &mut Slice, now: Moment) {
        self.bill(slice, now);
        self.vacate_core(slice);
        self.edit(slice.key, |flow| flow.started -= 1);
        self.lanes[slice.task.terms.lane].stuck += 1;
        slice.expected = None;
    }

    /// Queues the slice's items from `first` on again.
    pub(super) fn hand_back(&mut self, slice: &mut Slice, first: u32) {
        if first < slice.items.end {
            self.enqueue(
                slice.key,
                slice.class.into(),
                slice.entry(first..slice.items.end, State::Begun),
            );
            slice.items.end = first;
        }
    }

    /// Sizes a batch's next slices from the `done` items just timed, and files it as long work if
    /// that is what it turns out to be.
    pub(super) fn set_pace(&mut self, slice: &Slice, each: Nanos, done: u32) {
        let Shape::Batch { items, max_slice, .. } = slice.task.terms.shape else { return };
        let fitting = (SLICE / each.max(1)) as u32;
        let stride = fitting.min(done.saturating_mul(MAX_GROWTH)).min(max_slice).max(1);
        let class = Class::of(each.saturating_mul((items - slice.items.end).into()));
        self.edit(slice.key, |flow| {
            // Only ever towards Long: the tail of a long batch must not get in short work's way.
            for from in [Line::Trial, Line::Short].into_iter().filter(|&line| line != class.into())
            {
                while let Some(index) = flow[from].find(slice.place) {
                    let entry = flow[from].remove(index);
                    flow[class].insert(entry);
                }
            }
            for class in Class::BOTH {
                flow[class].at(slice.place).for_each(|entry| entry.stride = stride);
            }
        });
    }

    pub(super) fn occupy_core(&mut self, slice: &mut Slice, now: Moment) {
        self.retake_core(slice);
        slice.begin_at(now);
        slice.prepaid = slice.expected.map_or(SLICE, |cost| cost.min(SLICE));
        self.shares[slice.key.share].served += slice.prepaid;
        self.rerank(slice.key.share);
    }

    pub(super) fn retake_core(&mut self, slice: &Slice) {
        self.running += 1;
        self.lanes[slice.task.terms.lane].running += 1;
    }

    pub(super) fn vacate_core(&mut self, slice: &Slice) {
        self.running -= 1;
        self.lanes[slice.task.terms.lane].running -= 1;
    }

    /// Charges the slice's caller and lane for the time since it was last billed.
    pub(super) fn bill(&mut self, slice: &mut Slice, now: Moment) {
        let time = now - slice.billed_until;
        slice.billed_until = slice.billed_until.max(now);
        slice.attained += time;
        self.lanes[slice.task.terms.lane].busy += time;

        self.usage.add(time, now);

        let share = &mut self.shares[slice.key.share];
        share.served = (share.served + time).saturating_sub(std::mem::take(&mut slice.prepaid));
        share.bill(slice.class, time, now);
        let (served, rivals) =
            (share.served, self.waiting.len() - usize::from(share.rank.is_some()));
        self.rerank(slice.key.share);

        // Virtual time also creeps on by itself. Otherwise a run of new callers, each joining at
        // the front, would starve the old ones.
        let least = self.waiting.first().map_or(served, |rank| rank.served);
        let crept = if rivals > 0 { time / (rivals as u64 + 1) } else { 0 };
        self.virtual_time = (self.virtual_time + crept).max(least);
    }
}

impl Slice {
    /// Leaves out the time that its thread took to wake, which says nothing about the job.
    pub(in crate::pool) fn begin_at(&mut self, now: Moment) {
        (self.billed_until, self.held_since) = (now, now);
    }

    pub(in crate::pool) fn held_for(&self, now: Moment) -> Nanos {
        now - self.held_since
    }

    pub(super) fn entry(&self, items: std::ops::Range<u32>, state: State) -> Entry {
        Entry { task: self.task.clone(), place: self.place, items, stride: 1, state }
    }
}

impl Entry {
    pub(super) fn stage(&self) -> Stage {
        if self.state == State::Fresh { Stage::Queued } else { Stage::Running }
    }
}
