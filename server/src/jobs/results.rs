//! A batch's results, put back in order and already encoded.

use std::collections::BTreeMap;

use actorpool_proto::v1::FailedRange;

use super::runner::OUTPUT_KEY;
use crate::failure::{Failure, Reason};

/// Only this many ranges of failures carry a message.
const MAX_MESSAGES: usize = 100;

/// Smaller neighbours are joined, so that a reply is not sent as a host of tiny frames.
const PIECE_BYTES: usize = 64 << 10;

/// The most that a range without a message takes on the wire.
const RANGE_BYTES: usize = 40;

pub(super) const EMPTY_RESULT: [u8; 2] = [OUTPUT_KEY, 0];

/// The results of neighbouring items.
#[derive(Default)]
pub(super) struct Chunk {
    pub first: u32,
    pub count: u32,
    /// One `results` field for each item.
    pub bytes: Vec<u8>,
    failures: Ranges,
}

impl Chunk {
    pub(super) fn starting_at(first: u32) -> Self {
        Self { first, ..Self::default() }
    }

    pub(super) fn push_result(&mut self, field: &[u8]) {
        self.bytes.extend_from_slice(field);
        self.count += 1;
    }

    pub(super) fn push_failures(&mut self, count: u32, failure: &Failure) {
        let (first, reason) = (self.first + self.count, failure.reason());
        self.failures.push(first, count, reason, || failure.message());
        self.bytes.extend(std::iter::repeat_n(EMPTY_RESULT, count as usize).flatten());
        self.count += count;
    }

    /// What it adds to the reply, at most.
    pub(super) fn reply_bytes(&self) -> usize {
        self.bytes.len() + self.failures.list.len() * RANGE_BYTES + self.failures.message_bytes
    }
}

#[derive(Default)]
struct Ranges {
    list: Vec<Range>,
    message_bytes: usize,
}

struct Range {
    first: u32,
    count: u32,
    reason: Reason,
    message: String,
}

impl Ranges {
    fn push(&mut self, first: u32, count: u32, reason: Reason, message: impl FnOnce() -> String) {
        match self.list.last_mut() {
            Some(last) if last.first + last.count == first && last.reason == reason => {
                last.count += count;
            }
            _ => {
                let message =
                    if self.list.len() < MAX_MESSAGES { message() } else { String::new() };
                self.message_bytes += message.len();
                self.list.push(Range { first, count, reason, message });
            }
        }
    }
}

#[derive(Default)]
pub(crate) struct Results {
    /// All items below this have their result.
    pub(super) complete: u32,
    pieces: Vec<Vec<u8>>,
    failures: Ranges,
    /// Chunks that wait for an earlier one.
    early: BTreeMap<u32, Chunk>,
    /// What all of these add to the reply, at most, and how many items they cover.
    bytes: usize,
    covered: u32,
}

impl Results {
    /// The size of the reply to `items` items, were `chunk` the last to get results.
    pub(super) fn reply_bytes_with(&self, chunk: &Chunk, items: u32) -> usize {
        let missing = (items - self.covered - chunk.count) as usize;
        let failures = self.failures.list.len() * RANGE_BYTES + self.failures.message_bytes;
        self.bytes + failures + chunk.reply_bytes() + missing * EMPTY_RESULT.len()
    }

    pub(super) fn insert(&mut self, chunk: Chunk) {
        self.covered += chunk.count;
        if chunk.first != self.complete {
            self.bytes += chunk.reply_bytes();
            self.early.insert(chunk.first, chunk);
            return;
        }
        self.append(chunk);
        while let Some(chunk) = self.early.remove(&self.complete) {
            self.bytes -= chunk.reply_bytes();
            self.append(chunk);
        }
    }

    fn append(&mut self, chunk: Chunk) {
        self.complete += chunk.count;
        self.bytes += chunk.bytes.len();
        for Range { first, count, reason, message } in chunk.failures.list {
            self.failures.push(first, count, reason, || message);
        }
        match self.pieces.last_mut() {
            Some(last) if last.len() + chunk.bytes.len() <= PIECE_BYTES => last.extend(chunk.bytes),
            _ => self.pieces.push(chunk.bytes),
        }
    }

    /// Gives `failure` to each of `items` items that has no result.
    pub(super) fn fill(&mut self, items: u32, failure: &Failure) {
        while self.complete < items {
            let end = self.early.keys().next().copied().unwrap_or(items);
            let mut gap = Chunk::starting_at(self.complete);
            gap.push_failures(end - self.complete, failure);
            self.insert(gap);
        }
    }

    /// The reason and the number of items of each range of failures.
    pub(crate) fn failures(&self) -> impl Iterator<Item = (Reason, u32)> {
        self.failures.list.iter().map(|range| (range.reason, range.count))
    }

    /// The encoded `results` fields, in pieces, and the `failures`.
    pub(crate) fn into_reply(self) -> (Vec<Vec<u8>>, impl Iterator<Item = FailedRange>) {
        let ranges = self.failures.list.into_iter().map(|range| FailedRange {
            first: range.first,
            count: range.count,
            code: range.reason.code.into(),
            reason: range.reason.name.into(),
            message: range.message,
        });
        (self.pieces, ranges)
    }
}
