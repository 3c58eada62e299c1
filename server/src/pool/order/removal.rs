//! Work that leaves the line without running: cancelled, expired or benched.

use super::{Entry, FlowKey, Line, Order, Slice, State};
use crate::{
    clock::Moment,
    failure::Failure,
    pool::{SeatId, Task},
};

impl Order {
    /// Forgets a task that has ended.
    pub(in crate::pool) fn withdraw(&mut self, task: &Task) {
        let Some(&share) = self.share_of.get(&task.terms.caller.id) else { return };
        let Some(flow) = self.shares[share].find_flow(&task.terms) else { return };
        while let Some(entry) = self.remove_any(FlowKey { share, flow }, task) {
            self.release(&entry);
        }
    }

    /// Ends every waiting task whose deadline has passed.
    pub(in crate::pool) fn expire(&mut self, now: Moment) {
        self.unbench();
        if now >= self.next_expiry {
            self.end_until(now, |entry| Failure::DeadlinePassed(entry.stage()));
        }
    }

    /// Ends every waiting task.
    pub(in crate::pool) fn clear(&mut self, failure: &Failure) {
        self.unbench();
        self.end_until(Moment::NEVER, |_| failure.clone());
    }

    /// Sets a task aside from `first` on, so that free cores do not pick it again and again.
    pub(super) fn bench(&mut self, slice: Slice, first: u32) {
        self.benched.push((slice.key, slice.entry(first..slice.items.end, State::Begun)));
        while let Some(entry) = self.remove_any(slice.key, &slice.task) {
            self.benched.push((slice.key, entry));
        }
    }

    fn unbench(&mut self) {
        while let Some((key, entry)) = self.benched.pop() {
            self.enqueue(key, Line::Long, entry);
        }
    }

    fn remove_any(&mut self, key: FlowKey, task: &Task) -> Option<Entry> {
        let find = |line| Some((line, self.flow(key)[line].find(task.place())?));
        let (line, index) = Line::ALL.into_iter().find_map(find)?;
        Some(self.dequeue(key, |flow| flow[line].remove(index)))
    }

    fn end_until(&mut self, until: Moment, failure: impl Fn(&Entry) -> Failure) {
        self.next_expiry = Moment::NEVER;
        let shares: Vec<_> = self.waiting.iter().map(|rank| rank.share).collect();
        for share in shares {
            for flow in 0..self.shares[share].flows.len() {
                let key = FlowKey { share, flow };
                for line in Line::ALL {
                    while let Some(front) = self.flow(key)[line].front() {
                        if front.place.deadline > until {
                            self.next_expiry = self.next_expiry.min(front.place.deadline);
                            break;
                        }
                        let entry = self.dequeue(key, |flow| flow[line].remove(0));
                        self.release(&entry);
                        let failure = failure(&entry);
                        self.ended.push((entry.task, failure));
                    }
                }
            }
        }
    }

    fn release(&mut self, entry: &Entry) {
        if let State::Paused { seat, .. } = entry.state {
            self.leaving.push_back((seat, entry.task.terms.lane));
        }
    }

    pub(super) fn next_leaving(&mut self) -> Option<SeatId> {
        let index = self.leaving.iter().position(|&(_, lane)| self.lanes[lane].has_room())?;
        self.leaving.remove(index).map(|(seat, _)| seat)
    }
}
