//! The memory that calls in flight, or actors, hold. A [`Charge`] lives in whatever holds the bytes, so every
//! way out of a call gives them back.

use std::sync::{
    Arc,
    atomic::{AtomicUsize, Ordering::Relaxed},
};

use crate::failure::{Failure, Limit, Overload};

pub(crate) struct Budget {
    limit: usize,
    used: AtomicUsize,
    /// How its refusals read.
    full: Overload,
    exceeded: fn(usize) -> Failure,
}

impl Budget {
    pub(crate) fn for_calls(limit: usize) -> Arc<Self> {
        Self::new(limit, Overload::CallMemory, |limit| Failure::TooLarge {
            what: "the memory that this call needs",
            limit: Limit::CallMemory(limit),
        })
    }

    pub(crate) fn for_actors(limit: usize) -> Arc<Self> {
        Self::new(limit, Overload::ActorMemory, |limit| Failure::TooLarge {
            what: "the memory that this actor needs",
            limit: Limit::ActorMemory(limit),
        })
    }

    fn new(limit: usize, full: Overload, exceeded: fn(usize) -> Failure) -> Arc<Self> {
        Arc::new(Self { limit, used: AtomicUsize::new(0), full, exceeded })
    }

    pub(crate) fn limit(&self) -> usize {
        self.limit
    }

    pub(crate) fn used(&self) -> usize {
        self.used.load(Relaxed)
    }
}

/// One connection's part of a budget, or one mailbox's.
pub(crate) struct Account {
    budget: Arc<Budget>,
    held: AtomicUsize,
}

impl Account {
    pub(crate) fn new(budget: &Arc<Budget>) -> Arc<Self> {
        Arc::new(Self { budget: budget.clone(), held: AtomicUsize::new(0) })
    }

    pub(crate) fn held(&self) -> usize {
        self.held.load(Relaxed)
    }
}

/// Bytes counted against an account until this is dropped.
pub(crate) struct Charge {
    account: Arc<Account>,
    bytes: AtomicUsize,
}

impl Charge {
    pub(crate) fn empty(account: &Arc<Account>) -> Self {
        Self { account: account.clone(), bytes: AtomicUsize::new(0) }
    }

    /// An empty charge on the same account.
    pub(crate) fn sibling(&self) -> Self {
        Self::empty(&self.account)
    }

    pub(crate) fn bytes(&self) -> usize {
        self.bytes.load(Relaxed)
    }

    /// Counts the bytes of new work, unless they do not fit or the connection's other calls already
    /// hold more than is free. So the connection that holds most is refused first.
    pub(crate) fn admit(&self, bytes: usize) -> Result<(), Failure> {
        self.take(bytes, 1)
    }

    /// Counts more bytes for work that was admitted. Finishing that frees memory, so it is refused
    /// much later, but still before one connection's unread results can fill the budget.
    pub(crate) fn grow(&self, bytes: usize) -> Result<(), Failure> {
        self.take(bytes, 8)
    }

    /// The connection's other calls may hold `times_free` times as much as is free.
    fn take(&self, bytes: usize, times_free: usize) -> Result<(), Failure> {
        let Account { budget, held } = &*self.account;
        if self.bytes().saturating_add(bytes) > budget.limit {
            return Err((budget.exceeded)(budget.limit));
        }
        let needs_free = bytes.max(held.load(Relaxed).saturating_sub(self.bytes()) / times_free);
        let fits = |used| (used + needs_free <= budget.limit).then_some(used + bytes);
        if budget.used.fetch_update(Relaxed, Relaxed, fits).is_err() {
            return Err(Failure::Overloaded(budget.full));
        }
        // Once for each MiB that a charge reaches, so that small calls pay nothing.
        #[cfg(feature = "mimalloc")]
        if (self.bytes() + bytes) >> 20 > self.bytes() >> 20 {
            crate::slack::keep_within_room();
        }
        held.fetch_add(bytes, Relaxed);
        self.bytes.fetch_add(bytes, Relaxed);
        Ok(())
    }

    /// Counts bytes that already exist and cannot be refused.
    pub(crate) fn force(&self, bytes: usize) {
        self.account.budget.used.fetch_add(bytes, Relaxed);
        self.account.held.fetch_add(bytes, Relaxed);
        self.bytes.fetch_add(bytes, Relaxed);
    }

    /// Grows or shrinks it to `bytes`.
    pub(crate) fn resize(&self, bytes: usize) -> Result<(), Failure> {
        if bytes > self.bytes() {
            return self.grow(bytes - self.bytes());
        }
        drop(self.split_off(self.bytes() - bytes));
        Ok(())
    }

    pub(crate) fn clear(&self) {
        drop(self.split_off(self.bytes()));
    }

    /// Moves `bytes`, which must be part of this charge, to a new one.
    pub(crate) fn split_off(&self, bytes: usize) -> Self {
        self.bytes.fetch_sub(bytes, Relaxed);
        Self { account: self.account.clone(), bytes: AtomicUsize::new(bytes) }
    }
}

impl Drop for Charge {
    fn drop(&mut self) {
        let bytes = *self.bytes.get_mut();
        if bytes > 0 {
            self.account.held.fetch_sub(bytes, Relaxed);
            self.account.budget.used.fetch_sub(bytes, Relaxed);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn charged(account: &Arc<Account>, bytes: usize) -> Result<Charge, Failure> {
        let charge = Charge::empty(account);
        charge.admit(bytes).map(|()| charge)
    }

    #[test]
    fn a_greedy_connection_leaves_room_for_another() {
        let budget = Budget::for_calls(1000);
        let (greedy, other) = (Account::new(&budget), Account::new(&budget));
        let held: Vec<_> = std::iter::from_fn(|| charged(&greedy, 10).ok()).collect();
        assert_eq!(budget.used(), 510);
        assert!(charged(&other, 490).is_ok());
        drop(held);
        assert_eq!(budget.used(), 0);
    }

    #[test]
    fn admitted_work_goes_on_when_new_work_is_refused() {
        let account = Account::new(&Budget::for_calls(1000));
        let _backlog = charged(&account, 600).unwrap();
        let job = Charge::empty(&account);
        assert!(job.admit(10).is_err() && job.grow(10).is_ok());
    }

    #[test]
    fn one_call_may_use_the_whole_budget_and_no_more() {
        let charge = charged(&Account::new(&Budget::for_calls(1000)), 900).unwrap();
        assert_eq!(charge.grow(100), Ok(()));
        assert_eq!(charge.grow(1).unwrap_err().reason().name, "TOO_LARGE");
    }
}
