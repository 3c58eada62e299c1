//! Waiting work, earliest deadline first.

use std::{collections::VecDeque, ops::Range, sync::Arc};

use crate::{
    clock::{Moment, Nanos},
    pool::{SeatId, Task, task::Place},
};

/// Items of one task that wait for a core. A batch may have several entries.
pub(super) struct Entry {
    pub task: Arc<Task>,
    pub place: Place,
    pub items: Range<u32>,
    /// How many items the next slice takes.
    pub stride: u32,
    pub state: State,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum State {
    /// No core has touched the task.
    Fresh,
    /// The rest of a task that has had a slice.
    Begun,
    /// One item, half done on a thread that has lent its core.
    Paused { seat: SeatId, attained: Nanos, heavy: bool },
}

/// Sorted rather than a heap: deadlines arrive nearly in order, so inserting is cheap, and
/// admission needs to know how much lies before a given deadline.
#[derive(Default)]
pub(super) struct Queue {
    entries: VecDeque<Entry>,
    items: u64,
}

impl Queue {
    pub(super) fn items(&self) -> u64 {
        self.items
    }

    pub(super) fn front(&self) -> Option<&Entry> {
        self.entries.front()
    }

    pub(super) fn insert(&mut self, entry: Entry) {
        let key = |entry: &Entry| (entry.place, entry.items.start);
        self.items += entry.items.len() as u64;
        if self.entries.back().is_none_or(|last| key(last) < key(&entry)) {
            self.entries.push_back(entry);
        } else {
            let index = self.entries.partition_point(|other| key(other) < key(&entry));
            self.entries.insert(index, entry);
        }
    }

    pub(super) fn remove(&mut self, index: usize) -> Entry {
        let entry = self.entries.remove(index).expect("the index comes from this queue");
        self.items -= entry.items.len() as u64;
        // A flood must not leave its capacity behind.
        if self.entries.is_empty() && self.entries.capacity() > 4096 {
            self.entries = VecDeque::new();
        }
        entry
    }

    /// Takes one stride of items from the front.
    pub(super) fn take_slice(&mut self) -> Entry {
        let front = &mut self.entries[0];
        if front.items.len() <= front.stride as usize {
            return self.remove(0);
        }
        let items = front.items.start..front.items.start + front.stride;
        front.items.start = items.end;
        self.items -= u64::from(front.stride);
        let state = std::mem::replace(&mut front.state, State::Begun);
        Entry { task: front.task.clone(), items, state, ..*front }
    }

    /// The index of an entry of the task at `place`.
    pub(super) fn find(&self, place: Place) -> Option<usize> {
        self.entries.binary_search_by_key(&place, |entry| entry.place).ok()
    }

    /// The entries of the task at `place`.
    pub(super) fn at(&mut self, place: Place) -> impl Iterator<Item = &mut Entry> {
        let first = self.entries.partition_point(|entry| entry.place < place);
        self.entries.range_mut(first..).take_while(move |entry| entry.place == place)
    }

    /// The index and place of the last entry that has not begun.
    pub(super) fn last_fresh(&self) -> Option<(usize, Place)> {
        let index = self.entries.iter().rposition(|entry| entry.state == State::Fresh)?;
        Some((index, self.entries[index].place))
    }

    /// How many items would go before a newcomer with this deadline.
    pub(super) fn items_before(&self, deadline: Moment) -> u64 {
        if self.entries.back().is_none_or(|last| last.place.deadline <= deadline) {
            return self.items;
        }
        let count = self.entries.partition_point(|entry| entry.place.deadline <= deadline);
        if self.items == self.entries.len() as u64 {
            return count as u64;
        }
        self.entries.range(..count).map(|entry| entry.items.len() as u64).sum()
    }
}
