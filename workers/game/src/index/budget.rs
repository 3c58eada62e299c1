//! Counts work and memory. Limits on counts, unlike limits on time, fall alike on every machine.

use std::hint::black_box;

use actorpool_worker::{Error, Job};

use crate::{map::Walls, pace::Pace};

/// A unit of work is about a nanosecond, or one look at an edge.
pub(super) const MAX_WORK: usize = 1400 << 20;
pub(super) const MAX_MEMORY: usize = 94 << 20;

/// Why no index is built.
#[derive(Debug)]
pub(super) enum Halt {
    NotWorthIt,
    Stopped(Error),
}

impl From<Error> for Halt {
    fn from(error: Error) -> Self {
        Self::Stopped(error)
    }
}

/// What one build has used.
pub(super) struct Budget<'a> {
    job: &'a Job<'a>,
    pace: Pace,
    spent: usize,
    held: usize,
    /// The most that was ever held, since a job cannot give a reservation back.
    reserved: usize,
}

impl<'a> Budget<'a> {
    pub(super) fn new(job: &'a Job) -> Self {
        Self { job, pace: Pace::default(), spent: 0, held: 0, reserved: 0 }
    }

    pub(super) fn spent(&self) -> usize {
        self.spent
    }

    pub(super) fn held(&self) -> usize {
        self.held
    }

    #[inline]
    pub(super) fn spend(&mut self, work: usize) -> Result<(), Halt> {
        self.spent += work;
        if self.spent > MAX_WORK {
            return Err(Halt::NotWorthIt);
        }
        Ok(self.pace.spend(work as u32, self.job)?)
    }

    pub(super) fn hold(&mut self, bytes: usize) -> Result<(), Halt> {
        self.held += bytes;
        if self.held > MAX_MEMORY {
            return Err(Halt::NotWorthIt);
        }
        if self.held > self.reserved {
            // Rounding up saves a call for each of many small lists.
            let reserved = self.held.next_multiple_of(1 << 14);
            self.job.reserve(reserved - self.reserved)?;
            self.reserved = reserved;
        }
        Ok(())
    }

    /// An empty list with room for `capacity` items.
    pub(super) fn list<T>(&mut self, capacity: usize) -> Result<Vec<T>, Halt> {
        self.hold(capacity * size_of::<T>())?;
        Ok(Vec::with_capacity(capacity))
    }

    /// A list of `len` copies of `item`.
    pub(super) fn filled<T: Copy>(&mut self, item: T, len: usize) -> Result<Vec<T>, Halt> {
        let mut list = self.list(len)?;
        while list.len() < len {
            let more = (len - list.len()).min(4096);
            self.spend(more * size_of::<T>() / 2)?;
            list.resize(list.len() + more, item);
        }
        Ok(list)
    }

    pub(super) fn copy_of(&mut self, walls: &Walls) -> Result<Walls, Halt> {
        // The copy reserves for itself.
        self.held += walls.size();
        self.reserved += walls.size();
        Ok(walls.copy(self.job)?)
    }

    /// Makes room for `more` items at the end of a list.
    pub(super) fn grow<T>(&mut self, list: &mut Vec<T>, more: usize) -> Result<(), Halt> {
        if list.len() + more > list.capacity() {
            let capacity = list.len() + more.max(list.len() / 2);
            self.hold((capacity - list.capacity()) * size_of::<T>())?;
            list.reserve_exact(capacity - list.len());
        }
        Ok(())
    }

    pub(super) fn shrink<T>(&mut self, list: &mut Vec<T>) {
        self.held -= bytes(list);
        list.shrink_to_fit();
        self.held += bytes(list);
    }

    pub(super) fn free<T>(&mut self, list: Vec<T>) {
        self.held -= bytes(&list);
    }
}

/// The memory behind a list.
pub(super) fn bytes<T>(list: &Vec<T>) -> usize {
    list.capacity() * size_of::<T>()
}

/// glibc puts off merging small freed blocks until it is asked for a large one. After all the lists
/// of a graph that takes tens of milliseconds, so whoever frees many should ask every so often.
pub(super) fn merge_freed_blocks() {
    black_box(Vec::<u8>::with_capacity(4096));
}
