use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

const CALLS_PER_RETRY: u32 = 10;

/// Enough for every call in flight on a replica that fails.
const FULL: u32 = 1000 * CALLS_PER_RETRY;

/// Keeps retries from multiplying the load on a fleet that is overloaded as a whole. Each call earns
/// a part of a retry.
pub(super) struct RetryBudget(AtomicU32);

impl RetryBudget {
    pub(super) fn new() -> Self {
        Self(AtomicU32::new(FULL))
    }

    pub(super) fn earn(&self) {
        let _ = self.0.fetch_update(Relaxed, Relaxed, |saved| (saved < FULL).then(|| saved + 1));
    }

    pub(super) fn spend(&self) -> bool {
        self.0.fetch_update(Relaxed, Relaxed, |saved| saved.checked_sub(CALLS_PER_RETRY)).is_ok()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn after_a_burst_one_call_in_ten_is_retried() {
        let budget = RetryBudget::new();
        (0..5000).for_each(|_| budget.earn());
        assert_eq!(std::iter::repeat_with(|| budget.spend()).take_while(|&ok| ok).count(), 1000);
        let retried = (0..100).inspect(|_| budget.earn()).filter(|_| budget.spend());
        assert_eq!(retried.count(), 10);
    }
}
