use std::{hint::select_unpredictable, mem};

use crate::geometry::{Cell, Cost};

/// A priority queue with constant-time operations, for estimates that never fall below the last
/// one popped. It is a ring of buckets, each a quarter of a step wide. Within a bucket the newest
/// cell comes first, which carries a search straight on through ties.
#[derive(Default)]
pub(super) struct Queue {
    /// The newest link of each occupied bucket. The length is a power of two.
    heads: Vec<u32>,
    /// One bit per bucket.
    occupied: Vec<u64>,
    links: Vec<Link>,
    /// The first link that can be used again.
    free: u32,
    /// No cell is in a bucket below `lowest` or above `highest`. Both count on past the ring's end.
    lowest: u64,
    highest: u64,
}

#[derive(Clone, Copy)]
struct Link {
    cell: Cell,
    next: u32,
}

const END: u32 = u32::MAX;
const BUCKET_WIDTH: Cost = 1 << 27;

impl Queue {
    /// Empties the queue for estimates from `first` on, never more than `spread` apart at a time.
    pub(super) fn clear(&mut self, first: Cost, spread: Cost) {
        // The margin keeps the two ends of the ring from sharing a word of `occupied`.
        let buckets = (spread / BUCKET_WIDTH + 128).next_power_of_two() as usize;
        if self.heads.len() < buckets {
            (self.heads, self.occupied) = (vec![END; buckets], vec![0; buckets / 64]);
        }
        for word in self.lowest / 64..=self.highest / 64 {
            let word = self.slot(word * 64) / 64;
            self.occupied[word] = 0;
        }
        self.links.clear();
        self.free = END;
        (self.lowest, self.highest) = (first / BUCKET_WIDTH, first / BUCKET_WIDTH);
    }

    #[inline(always)]
    pub(super) fn push(&mut self, estimate: Cost, cell: Cell) {
        let bucket = estimate / BUCKET_WIDTH;
        self.highest = self.highest.max(bucket);
        let slot = self.slot(bucket);
        let (word, bit) = (&mut self.occupied[slot / 64], 1 << (slot % 64));
        let head = &mut self.heads[slot];
        let link = Link { cell, next: select_unpredictable(*word & bit == 0, END, *head) };
        *word |= bit;
        if let Some(spare) = self.links.get_mut(self.free as usize) {
            *head = mem::replace(&mut self.free, spare.next);
            *spare = link;
        } else {
            *head = self.links.len() as u32;
            self.links.push(link);
        }
    }

    /// Takes a cell from the lowest bucket, unless all estimates there are above `limit`.
    #[inline(always)]
    pub(super) fn pop(&mut self, limit: Cost) -> Option<Cell> {
        let last = self.highest.min(limit / BUCKET_WIDTH);
        loop {
            let slot = self.slot(self.lowest);
            let ahead = self.occupied[slot / 64] >> (slot % 64);
            if ahead != 0 {
                self.lowest += u64::from(ahead.trailing_zeros());
                break;
            }
            self.lowest = (self.lowest | 63) + 1;
            if self.lowest > last {
                break;
            }
        }
        if self.lowest > last {
            return None;
        }
        let slot = self.slot(self.lowest);
        let head = self.heads[slot];
        let link = &mut self.links[head as usize];
        let next = mem::replace(&mut link.next, mem::replace(&mut self.free, head));
        let cell = link.cell;
        self.heads[slot] = next;
        self.occupied[slot / 64] ^= u64::from(next == END) << (slot % 64);
        Some(cell)
    }

    pub(super) fn size(&self) -> usize {
        size_of_val(&*self.heads)
            + size_of_val(&*self.occupied)
            + self.links.capacity() * size_of::<Link>()
    }

    fn slot(&self, bucket: u64) -> usize {
        bucket as usize & (self.heads.len() - 1)
    }
}
