//! The cache of contexts, and who gives way when it is full.

use std::{
    collections::BinaryHeap,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
    time::Duration,
};

use actorpool_proto::v1::ContextsStatus;
use foldhash::HashMap;
use opentelemetry::metrics::Meter;
use parking_lot::Mutex;
use tokio::sync::SetOnce;

use super::{ContextId, Kind, Stored};
use crate::{
    Settings,
    clock::{Moment, Nanos, SECOND},
    failure::{Failure, Limit, Overload, quotable},
    metrics::PreparationFigures,
};

/// Bounds the time that choosing what to evict takes.
const MAX_CONTEXTS: usize = 16_384;

/// A context that calls keep naming is in use, even between two ticks.
const IN_USE_FOR: Nanos = SECOND;

/// Unused patched contexts are evicted once patched ones hold this part of the budget, so that a
/// steady run of patches neither fills the store nor pushes whole maps out.
const PATCHED_PART: usize = 4;

pub(crate) struct Store {
    budget: usize,
    used: Arc<AtomicUsize>,
    state: Mutex<State>,
    pub(super) prepare_timeout: Duration,
    pub(super) figures: PreparationFigures,
}

#[derive(Default)]
struct State {
    entries: HashMap<ContextId, Entry>,
    misses: u64,
    evictions: u64,
}

struct Entry {
    stored: Arc<Stored>,
    last_used: Moment,
    times_named: u32,
    lineage: Lineage,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Lineage {
    Whole,
    Patched,
    /// Patched, and then patched in turn: most likely a past state of some match. These go first.
    Superseded,
}

impl Entry {
    fn in_use(&self, now: Moment) -> bool {
        Arc::strong_count(&self.stored) > 1
            || (self.times_named > 1 && now - self.last_used < IN_USE_FOR)
    }
}

/// The part of the budget that one context holds, for as long as its memory exists.
pub(super) struct Room {
    used: Arc<AtomicUsize>,
    bytes: AtomicUsize,
}

impl Room {
    pub(super) fn bytes(&self) -> usize {
        self.bytes.load(Relaxed)
    }

    fn set(&self, bytes: usize) {
        let before = self.bytes.swap(bytes, Relaxed);
        self.used.fetch_add(bytes.wrapping_sub(before), Relaxed);
    }
}

impl Drop for Room {
    fn drop(&mut self) {
        self.set(0);
    }
}

impl Store {
    pub(crate) fn new(settings: &Settings, meter: &Meter) -> Self {
        Self {
            budget: settings.context_memory,
            used: Arc::default(),
            state: Mutex::default(),
            prepare_timeout: settings.prepare_timeout,
            figures: PreparationFigures::new(meter),
        }
    }

    /// The context that a call names for `user`, a worker or a kind of actor that takes a `kind`.
    #[inline]
    pub(crate) fn find_of(
        &self,
        kind: &Arc<Kind>,
        user: &str,
        id: &[u8],
        now: Moment,
    ) -> Result<Arc<Stored>, Failure> {
        if id.is_empty() {
            return Err(Failure::BadInput(format!(
                "{user} needs a context: give the `context_id` of a shared {}, or one inline as \
                 `context`",
                kind.code.source_type
            )));
        }
        let stored = self.find(id, now)?;
        if !Arc::ptr_eq(&stored.kind, kind) {
            return Err(Failure::BadInput(format!(
                "context_id names a context of type {}, but {user} takes one of type {}",
                stored.kind.code.name, kind.code.name
            )));
        }
        Ok(stored)
    }

    fn find(&self, id: &[u8], now: Moment) -> Result<Arc<Stored>, Failure> {
        let parsed = ContextId::parse(id);
        let mut state = self.state.lock();
        let Some(entry) = parsed.and_then(|id| state.entries.get_mut(&id)) else {
            state.misses += 1;
            return Err(Failure::ContextNotFound(quotable(id)));
        };
        // The jobs of one message on a stream count as one call.
        entry.times_named = entry.times_named.saturating_add((now != entry.last_used).into());
        entry.last_used = now;
        Ok(entry.stored.clone())
    }

    /// The context with this id, and whether it is new, so that the caller must prepare it.
    pub(super) fn find_or_add(
        &self,
        id: ContextId,
        kind: &Arc<Kind>,
        base: Option<ContextId>,
    ) -> (Arc<Stored>, bool) {
        let (mut state, now, mut is_new) = (self.state.lock(), Moment::now(), false);
        if let Some(base) = base.and_then(|base| state.entries.get_mut(&base))
            && base.lineage == Lineage::Patched
        {
            // It is in use again as soon as one more call names it.
            (base.lineage, base.times_named) = (Lineage::Superseded, base.times_named.min(1));
        }
        let lineage = if base.is_some() { Lineage::Patched } else { Lineage::Whole };
        let entry = state.entries.entry(id).or_insert_with(|| {
            is_new = true;
            let room = Room { used: self.used.clone(), bytes: AtomicUsize::new(0) };
            let stored = Stored { id, kind: kind.clone(), prepared: SetOnce::new(), room };
            Entry { stored: Arc::new(stored), last_used: now, times_named: 0, lineage }
        });
        entry.times_named = entry.times_named.saturating_add((!is_new).into());
        entry.last_used = now;
        (entry.stored.clone(), is_new)
    }

    /// Forgets a context whose preparation failed, so that it can be tried again.
    pub(super) fn remove(&self, stored: &Arc<Stored>) {
        let mut state = self.state.lock();
        if state.entries.get(&stored.id).is_some_and(|entry| Arc::ptr_eq(&entry.stored, stored)) {
            state.entries.remove(&stored.id);
        }
    }

    /// Gives a context room for `bytes` in all, evicting the least recently used if need be.
    /// Nothing is evicted for a context that is refused.
    pub(super) fn resize(&self, stored: &Stored, bytes: usize) -> Result<(), Failure> {
        if bytes > self.budget {
            let limit = Limit::ContextMemory(self.budget);
            return Err(Failure::TooLarge { what: "the memory that this context needs", limit });
        }
        let mut state = self.state.lock();
        let wanted = self.used.load(Relaxed) - stored.room.bytes() + bytes;
        let excess_count = state.entries.len().saturating_sub(MAX_CONTEXTS);
        let mut evicted = state.make_room(wanted.saturating_sub(self.budget), excess_count)?;
        stored.room.set(bytes);
        if state.entries.get(&stored.id).is_some_and(|entry| entry.lineage != Lineage::Whole) {
            evicted.extend(state.trim_patched(self.budget / PATCHED_PART));
        }
        // Freeing large contexts takes a while, and I/O threads want this lock.
        drop(state);
        drop(evicted);
        Ok(())
    }

    pub(crate) fn status(&self) -> ContextsStatus {
        let state = self.state.lock();
        let ready =
            state.entries.values().filter(|entry| entry.stored.prepared.initialized()).count();
        ContextsStatus {
            count: ready as u32,
            preparing: (state.entries.len() - ready) as u32,
            bytes: self.used.load(Relaxed) as u64,
            budget_bytes: self.budget as u64,
            misses: state.misses,
            evictions: state.evictions,
        }
    }
}

impl State {
    /// Removes at least `count` contexts that hold at least `bytes`, or none.
    fn make_room(&mut self, bytes: usize, count: usize) -> Result<Vec<Entry>, Failure> {
        match self.victims(bytes, count, |_| true) {
            (victims, true) => Ok(self.evict(&victims)),
            (_, false) => Err(Failure::Overloaded(Overload::ContextMemory)),
        }
    }

    fn trim_patched(&mut self, max_bytes: usize) -> Vec<Entry> {
        let patched = |entry: &Entry| entry.lineage != Lineage::Whole;
        let entries = self.entries.values().filter(|entry| patched(entry));
        let held: usize = entries.map(|entry| entry.stored.room.bytes()).sum();
        let (victims, _) = self.victims(held.saturating_sub(max_bytes), 0, patched);
        self.evict(&victims)
    }

    /// Unused contexts that would free `bytes` and `count` places, and whether they are enough.
    fn victims(
        &self,
        bytes: usize,
        count: usize,
        among: fn(&Entry) -> bool,
    ) -> (Vec<ContextId>, bool) {
        if bytes == 0 && count == 0 {
            return (Vec::new(), true);
        }
        let now = Moment::now();
        let mut unused: BinaryHeap<_> = (self.entries.values())
            .filter(|entry| among(entry) && !entry.in_use(now))
            .map(|entry| {
                let staleness = (entry.lineage == Lineage::Superseded, now - entry.last_used);
                (staleness, entry.stored.room.bytes(), entry.stored.id)
            })
            .collect();
        let (mut freed, mut victims) = (0, Vec::new());
        while freed < bytes || victims.len() < count {
            let Some((_, size, id)) = unused.pop() else { return (victims, false) };
            freed += size;
            victims.push(id);
        }
        (victims, true)
    }

    fn evict(&mut self, victims: &[ContextId]) -> Vec<Entry> {
        self.evictions += victims.len() as u64;
        let evicted: Vec<_> = victims.iter().filter_map(|id| self.entries.remove(id)).collect();
        evicted.iter().for_each(|entry| entry.stored.room.set(0));
        evicted
    }
}
