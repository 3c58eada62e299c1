//! The one kind of thing that the pool runs.

use std::{
    hash::{BuildHasher, RandomState},
    sync::{
        Arc, LazyLock,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
    task::Waker,
};

use super::{Turn, sync::AtomicU32};
use crate::{
    clock::{Moment, Wait},
    failure::Failure,
};

/// Whom work is counted for. When not all of it fits, those that use most are refused first.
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
/// counted by lane. Each worker has one.
pub(crate) type LaneId = usize;

/// All that the scheduler knows about a task.
pub(crate) struct Terms {
    pub caller: Arc<Caller>,
    pub lane: LaneId,
    pub arrived: Moment,
    pub deadline: Moment,
    pub class: Class,
    /// What it holds while it is queued.
    pub bytes: usize,
}

impl Terms {
    /// When it is ended if it has not finished.
    #[inline]
    pub(crate) fn stops_at(&self) -> Moment {
        if self.class.stops_at_deadline() { self.deadline } else { Moment::NEVER }
    }
}

/// What a task is. All classes share one order, and differ in what may be done to them.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Class {
    Job,
    /// At least one item. A `partial` batch is worth running even if it cannot all finish.
    Batch {
        items: u32,
        max_slice: u32,
        partial: bool,
    },
    /// A request's JSON.
    Conversion,
    /// A context, for a call that waits until `wanted_by`. It goes on if the call leaves.
    Preparation {
        patch: bool,
        wanted_by: Moment,
    },
    /// An actor's messages. It is `slow` if the last was not short. A turn that is `for_an_ask` may
    /// be refused until it starts, which refuses the Ask.
    Turn {
        slow: bool,
        for_an_ask: bool,
    },
    /// The JSON of an actor's reply. The actor has changed, so it is written however late.
    ActorReply,
    /// The server's own work, or the end of work that has been done.
    Duty,
}

impl Class {
    #[inline]
    pub(crate) fn items(self) -> u32 {
        if let Self::Batch { items, .. } = self { items } else { 1 }
    }

    /// Whether it is new work, which the limits of the queue and of its lane may turn away.
    pub(crate) fn is_new_work(self) -> bool {
        !matches!(self, Self::Turn { .. } | Self::ActorReply | Self::Duty)
    }

    pub(crate) fn stops_at_deadline(self) -> bool {
        !matches!(self, Self::Preparation { .. } | Self::Turn { .. } | Self::ActorReply)
    }

    /// Workers are pure, so an item may be stopped and run again.
    pub(crate) fn can_restart(self) -> bool {
        matches!(self, Self::Job | Self::Batch { .. })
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

pub(crate) struct Task<W: ?Sized = dyn Work> {
    pub terms: Terms,
    /// The items from this index on are no longer wanted. It guards no other memory.
    wanted: AtomicU32,
    pub wait: Wait,
    /// Where the policy keeps it. Used only under the pool's lock.
    entry_id: AtomicUsize,
    pub work: W,
}

impl<W: Work> Task<W> {
    pub(crate) fn new(terms: Terms, work: W) -> Arc<Self> {
        Arc::new(Self {
            wanted: AtomicU32::new(terms.class.items()),
            wait: Wait::default(),
            entry_id: AtomicUsize::new(0),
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

    pub(super) fn entry_id(&self) -> usize {
        self.entry_id.load(Relaxed)
    }

    pub(super) fn set_entry_id(&self, id: usize) {
        self.entry_id.store(id, Relaxed);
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
