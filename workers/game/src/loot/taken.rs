//! The tickets that a roll without repeats has already drawn.

use std::{num::NonZeroU32, ops::Range};

/// Runs of tickets in a search tree, so that a draw costs the logarithm of the number of draws
/// whatever the table's size. The runs arrive in random order, which keeps the tree shallow.
#[derive(Default)]
pub(super) struct Taken {
    /// The root is first.
    nodes: Vec<Node>,
    count: u64,
}

struct Node {
    start: u64,
    length: u64,
    /// The number of tickets in the earlier subtree.
    earlier: u64,
    /// The earlier subtree and the later one.
    children: [Option<NonZeroU32>; 2],
}

impl Taken {
    pub(super) fn count(&self) -> u64 {
        self.count
    }

    /// The ticket that has `rank` free ones before it, and is free itself.
    pub(super) fn skip(&self, rank: u64) -> u64 {
        let mut ticket = rank;
        let mut next = self.nodes.first();
        while let Some(node) = next {
            let later = ticket + node.earlier >= node.start;
            if later {
                ticket += node.earlier + node.length;
            }
            next = node.children[usize::from(later)].map(|child| &self.nodes[child.get() as usize]);
        }
        ticket
    }

    pub(super) fn insert(&mut self, run: Range<u64>) {
        let length = run.end - run.start;
        if let Some(new) = NonZeroU32::new(self.nodes.len() as u32) {
            let mut at = 0;
            while at != new.get() {
                let node = &mut self.nodes[at as usize];
                let later = run.start > node.start;
                if !later {
                    node.earlier += length;
                }
                at = node.children[usize::from(later)].get_or_insert(new).get();
            }
        }
        self.nodes.push(Node { start: run.start, length, earlier: 0, children: [None; 2] });
        self.count += length;
    }
}
