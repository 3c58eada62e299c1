use std::mem;

use super::tiles::Spot;
use crate::geometry::{Cost, DIAGONAL};

const WIDTH: Cost = 1 << 28;
/// A step raises an estimate by its cost, and by at most as much again if it leads away.
const RING: usize = ((2 * 256 * DIAGONAL / WIDTH) as usize).next_power_of_two();

/// A priority queue for many estimates that lie close together: a ring of stacks, each half a step
/// wide. The newest spot of a stack comes first, which carries a search straight on through ties.
pub(super) struct Buckets {
    /// A stack that is not in use has no capacity, so a push needs only one check.
    ring: Box<[Vec<Spot>; RING]>,
    in_use: [u64; RING / 64],
    spare: Vec<Vec<Spot>>,
    /// The bucket being emptied. It counts on past the ring's end.
    lowest: u64,
    /// Of all the stacks together.
    capacity: usize,
}

impl Default for Buckets {
    fn default() -> Self {
        let ring = Box::new([const { Vec::new() }; RING]);
        Self { ring, in_use: [0; _], spare: Vec::new(), lowest: 0, capacity: 0 }
    }
}

impl Buckets {
    /// Empties the queue for estimates from `first` on.
    pub(super) fn clear(&mut self, first: Cost) {
        for word in 0..self.in_use.len() {
            while self.in_use[word] != 0 {
                self.release(word * 64 + self.in_use[word].trailing_zeros() as usize);
            }
        }
        self.lowest = first / WIDTH;
    }

    #[inline(always)]
    pub(super) fn push(&mut self, estimate: Cost, spot: Spot) {
        // A rounded lower bound can leave an estimate just below the last one popped.
        let slot = (estimate / WIDTH).max(self.lowest) as usize % RING;
        let stack = &mut self.ring[slot];
        if stack.len() != stack.capacity() { stack.push(spot) } else { self.grow(slot, spot) }
    }

    /// Takes a spot from the lowest bucket, and moves on to no bucket that is all above `limit`.
    #[inline(always)]
    pub(super) fn pop(&mut self, limit: Cost) -> Option<Spot> {
        self.ring[self.lowest as usize % RING].pop().or_else(|| self.advance(limit))
    }

    pub(super) fn size(&self) -> usize {
        size_of_val(&*self.ring) + self.capacity * size_of::<Spot>()
    }

    #[inline(never)]
    fn grow(&mut self, slot: usize, spot: Spot) {
        let stack = &mut self.ring[slot];
        if stack.is_empty() {
            *stack = self.spare.pop().unwrap_or_default();
            self.in_use[slot / 64] |= 1 << (slot % 64);
        }
        self.capacity -= stack.capacity();
        stack.push(spot);
        self.capacity += stack.capacity();
    }

    #[inline(never)]
    fn advance(&mut self, limit: Cost) -> Option<Spot> {
        self.release(self.lowest as usize % RING);
        for _ in 0..=self.in_use.len() {
            let slot = self.lowest as usize % RING;
            let ahead = self.in_use[slot / 64] >> (slot % 64);
            if ahead != 0 {
                self.lowest += u64::from(ahead.trailing_zeros());
                let stack = &mut self.ring[self.lowest as usize % RING];
                return stack.pop().filter(|_| self.lowest <= limit / WIDTH);
            }
            self.lowest = (self.lowest | 63) + 1;
        }
        None
    }

    #[inline(always)]
    fn release(&mut self, slot: usize) {
        self.in_use[slot / 64] &= !(1 << (slot % 64));
        let mut stack = mem::take(&mut self.ring[slot]);
        if stack.capacity() > 0 {
            stack.clear();
            self.spare.push(stack);
        }
    }
}
