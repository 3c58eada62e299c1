//! How many items to send at a time.

use std::time::Duration;

pub(super) const MAX_ITEMS: usize = 8192;
const FIRST_ITEMS: usize = 64;
const OUTPUT_BYTES: usize = 8 << 20;

/// Large enough to keep every core busy, and small enough to end well within the deadline.
pub(super) struct RoundSize {
    items: usize,
    deadline: Duration,
}

impl RoundSize {
    pub(super) fn new(deadline: Duration) -> Self {
        Self { items: FIRST_ITEMS, deadline }
    }

    pub(super) fn items(&self) -> usize {
        self.items
    }

    /// Learns from a round of `items` that took `time` and printed `bytes`.
    pub(super) fn adjust(&mut self, items: usize, time: Duration, bytes: usize) {
        let by_time = match time {
            _ if time > self.deadline / 2 => items / 2,
            _ if time < self.deadline / 16 => self.items.max(2 * items),
            _ => self.items,
        };
        let by_bytes = OUTPUT_BYTES / (bytes / items).max(1);
        self.items = by_time.min(by_bytes).clamp(1, MAX_ITEMS);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The size at which rounds settle, with a deadline of a minute.
    fn settled(item_time: Duration, item_bytes: usize) -> usize {
        let mut size = RoundSize::new(Duration::from_secs(60));
        for _ in 0..20 {
            let items = size.items();
            size.adjust(items, item_time * items as u32, item_bytes * items);
        }
        size.items()
    }

    #[test]
    fn rounds_follow_the_cost_of_their_items() {
        assert_eq!(settled(Duration::from_micros(1), 10), MAX_ITEMS);
        assert_eq!(settled(Duration::from_millis(10), 10), 512);
        assert_eq!(settled(Duration::from_secs(5), 10), 4);
        assert_eq!(settled(Duration::from_micros(1), 1 << 20), 8);
        assert_eq!(settled(Duration::from_secs(50), 20 << 20), 1);
    }
}
