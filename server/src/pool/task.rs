//! The one kind of thing that the pool runs.

use std::{
    hash::{BuildHasher, RandomState},
    sync::{
        Arc, LazyLock,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
    task::Waker,
};

use super::{Turn, sync::AtomicU32};
use crate::{
    clock::{Moment, Wait},
    failure::Failure,
};

/// Who shares CPU time fairly with whom.
#[derive(Debug)]
pub(crate) struct Caller {
    pub id: u64,
    pub name: Box<str>,
}

impl Caller {
    pub(crate) fn new(name: impl Into<Box<str>>) -> Self {
        static HASHER: LazyLock<RandomState> = LazyLock::new(RandomState::new);
        let name = name.into();
        Self { id: HASHER.hash_one(&name), name }
    }
}

/// An index into [`Config::lanes`](super::Config::lanes). Costs, core caps and stuck threads are
/// counted by lane; each worker has one.
pub(crate) type LaneId = usize;

/// All that the scheduler knows about a task.
pub(crate) struct Terms {
    pub caller: Arc<Caller>,
    pub lane: LaneId,
    pub arrived: Moment,
    pub deadline: Moment,
    pub shape: Shape,
    /// What it holds while it is queued.
    pub bytes: usize,
}

#[derive(Debug, Clone, Copy)]
pub(crate) enum Shape {
    Single,
    /// At least one item. A `partial` batch is worth running even if it cannot all finish.
    Batch {
        items: u32,
        max_slice: u32,
        partial: bool,
    },
}

impl Shape {
    pub(crate) fn items(self) -> u32 {
        match self {
            Self::Single => 1,
            Self::Batch { items, .. } => items,
        }
    }
}

/// Wakes whoever waits for an outcome. The pool rings it, and may first let a few more
/// microseconds of outcomes gather behind it.
pub(crate) type Bell = Option<Waker>;

/// What an item is given. Two items of one lane with equal inputs behave alike.
#[derive(PartialEq, Eq)]
pub(crate) struct Input<'a> {
    pub context: Option<u128>,
    pub bytes: &'a [u8],
}

pub(crate) trait Work: Send + Sync + 'static {
    /// Runs the items that `turn` hands out. Several threads may be in here at once, with
    /// different items. It must not panic.
    fn run(&self, turn: &Turn) -> Bell;

    /// Ends the work early. It may race with `run` or come twice: the first outcome stands.
    fn fail(&self, failure: Failure) -> Bell;

    fn input(&self, item: u32) -> Input<'_>;
}

/// Equal deadlines go in order of arrival.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Place {
    pub deadline: Moment,
    arrival: u64,
}

pub(crate) struct Task<W: ?Sized = dyn Work> {
    pub terms: Terms,
    /// The items from this index on are no longer wanted. It guards no other memory.
    wanted: AtomicU32,
    pub wait: Wait,
    /// Its number in the order of admission. Set once, under the pool's lock.
    arrival: AtomicU64,
    pub work: W,
}

impl<W: Work> Task<W> {
    pub(crate) fn new(terms: Terms, work: W) -> Arc<Self> {
        Arc::new(Self {
            wanted: AtomicU32::new(terms.shape.items()),
            wait: Wait::default(),
            arrival: AtomicU64::new(0),
            terms,
            work,
        })
    }
}

impl<W: Work + ?Sized> Task<W> {
    #[inline]
    pub(crate) fn wants(&self, item: u32) -> bool {
        item < self.wanted.load(Relaxed)
    }

    /// Its place in line. Cancelling many tasks is quickest in this order.
    pub(crate) fn place(&self) -> Place {
        Place { deadline: self.terms.deadline, arrival: self.arrival.load(Relaxed) }
    }

    pub(super) fn take_place(&self, arrival: u64) -> Place {
        self.arrival.store(arrival, Relaxed);
        self.place()
    }

    /// Items from `item` on do not start, and stop at their next checkpoint.
    pub(crate) fn abandon_from(&self, item: u32) {
        self.wanted.fetch_min(item, Relaxed);
    }

    pub(super) fn end(&self, failure: Failure) {
        // The outcome goes first, or a job stopped by this could report itself as merely cancelled.
        let bell = self.work.fail(failure);
        self.abandon_from(0);
        if let Some(bell) = bell {
            bell.wake();
        }
    }
}
