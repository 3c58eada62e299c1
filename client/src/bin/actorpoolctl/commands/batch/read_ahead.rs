//! Parses input on a thread of its own, while the servers work on what came before.

use std::sync::Arc;

use indicatif::ProgressBar;
use tokio::{
    runtime::Handle,
    sync::{OwnedSemaphorePermit, Semaphore, mpsc},
};

use super::rounds::MAX_ITEMS;
use crate::{
    failure::Failure,
    input::{Item, Items},
};

const MAX_BYTES: usize = 16 << 20;

struct Parsed {
    item: Result<Item, Failure>,
    /// Whether the item is a failure after which nothing can be read.
    is_fatal: bool,
    _room: OwnedSemaphorePermit,
}

pub(super) struct ReadAhead {
    parsed: mpsc::Receiver<Parsed>,
    fatal: Option<Failure>,
}

impl ReadAhead {
    /// Keeps the length of `progress` at the number of items that `file_bytes` seem to hold.
    pub(super) fn start(mut items: Items, file_bytes: Option<u64>, progress: ProgressBar) -> Self {
        let (sender, parsed) = mpsc::channel(MAX_ITEMS);
        tokio::task::spawn_blocking(move || {
            let (room, mut count) = (Arc::new(Semaphore::new(MAX_BYTES)), 0);
            while let Some(item) = items.next() {
                count += 1;
                if let (Some(all), Some(read)) = (file_bytes, items.bytes_read()) {
                    progress
                        .set_length((count as f64 * (all as f64 / read as f64).max(1.0)) as u64);
                }
                let bytes =
                    item.as_ref().map_or_else(|it| it.message.len(), |it| it.payload.0.len());
                let room = Arc::clone(&room).acquire_many_owned(bytes.min(MAX_BYTES) as u32);
                let _room = Handle::current().block_on(room).expect("nothing closes the semaphore");
                if sender
                    .blocking_send(Parsed { item, is_fatal: items.has_ended(), _room })
                    .is_err()
                {
                    return;
                }
            }
            progress.set_length(count);
        });
        Self { parsed, fatal: None }
    }

    /// Waits for one item, and gives up to `most` of those that are there. A slow pipe thus gets
    /// each result without sending more.
    pub(super) async fn take(&mut self, most: usize) -> Option<Vec<Result<Item, Failure>>> {
        let mut round = Vec::new();
        self.parsed.recv_many(&mut round, most).await;
        if let Some(last) = round.pop_if(|last| last.is_fatal) {
            self.fatal = last.item.err();
        }
        (!round.is_empty()).then(|| round.into_iter().map(|parsed| parsed.item).collect())
    }

    /// Whether the input was read to its end.
    pub(super) fn finish(self) -> Result<(), Failure> {
        self.fatal.map_or(Ok(()), Err)
    }
}
