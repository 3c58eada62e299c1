//! Tells that failed, for whoever listens. A listener that falls behind only learns how many it
//! missed.

use std::sync::{
    Arc, Weak,
    atomic::{AtomicU64, Ordering::Relaxed},
};

use actorpool_proto::v1::{DeadLetter, DeadLettersResponse};
use bytes::Bytes;
use parking_lot::Mutex;
use prost::Message;
use tokio::sync::Notify;

use super::{Actor, Sender};
use crate::{
    failure::{Failure, Overload, printable},
    memory::Charge,
};

const MAX_LISTENERS: usize = 64;
const MAX_BACKLOG_BYTES: usize = 8 << 20;
const MAX_QUOTED_BYTES: usize = 4 << 10;

/// Most clients take no message over 4 MiB.
const MAX_RESPONSE_BYTES: usize = 1 << 20;

#[derive(Default)]
pub(crate) struct DeadLetters {
    count: AtomicU64,
    listeners: Mutex<Vec<Weak<Listener>>>,
}

pub(crate) struct Listener {
    prefix: String,
    backlog: Mutex<Backlog>,
    /// Covers the backlog.
    charge: Charge,
    changed: Notify,
}

#[derive(Default)]
struct Backlog {
    /// Encoded responses, of which the last may still grow.
    responses: std::collections::VecDeque<Vec<u8>>,
    missed: u64,
    closed: bool,
}

impl DeadLetters {
    pub(crate) fn count(&self) -> u64 {
        self.count.load(Relaxed)
    }

    pub(crate) fn listen(&self, prefix: String, charge: Charge) -> Result<Arc<Listener>, Failure> {
        let mut listeners = self.listeners.lock();
        listeners.retain(|listener| listener.strong_count() > 0);
        if listeners.len() >= MAX_LISTENERS {
            return Err(Failure::Overloaded(Overload::Listeners(MAX_LISTENERS)));
        }
        let listener =
            Listener { prefix, backlog: Mutex::default(), charge, changed: Notify::new() };
        let listener = Arc::new(listener);
        listeners.push(Arc::downgrade(&listener));
        Ok(listener)
    }

    /// `addressed` gives the fields that say whom it was from and for.
    pub(crate) fn publish(
        &self,
        message: &[u8],
        failure: &Failure,
        addressed: impl FnOnce() -> DeadLetter,
    ) {
        self.count.fetch_add(1, Relaxed);
        let listeners: Vec<_> = self.listeners.lock().iter().filter_map(Weak::upgrade).collect();
        if listeners.is_empty() {
            return;
        }
        let letter = DeadLetter {
            message: (message.len() <= MAX_QUOTED_BYTES).then(|| Bytes::copy_from_slice(message)),
            message_size: message.len() as u32,
            reason: failure.reason().name.into(),
            cause: printable(failure, 256),
            ..addressed()
        };
        // Encoded responses add up to one that holds all their letters.
        let response = DeadLettersResponse { letters: vec![letter], missed: 0 };
        let (name, encoded) = (&response.letters[0].name, response.encode_to_vec());
        listeners.iter().filter(|it| name.starts_with(&it.prefix)).for_each(|it| it.push(&encoded));
    }

    /// Ends the streams after what they hold.
    pub(crate) fn close(&self) {
        for listener in self.listeners.lock().iter().filter_map(Weak::upgrade) {
            listener.backlog.lock().closed = true;
            listener.changed.notify_one();
        }
    }
}

impl Listener {
    fn push(&self, letter: &[u8]) {
        let backlog = &mut *self.backlog.lock();
        // After one miss all are missed until it is reported, so the gap has one place.
        let fits = backlog.missed == 0
            && self.charge.bytes() + letter.len() <= MAX_BACKLOG_BYTES
            && self.charge.admit(letter.len()).is_ok();
        match backlog.responses.back_mut() {
            _ if !fits => backlog.missed += 1,
            Some(last) if last.len() < MAX_RESPONSE_BYTES => last.extend(letter),
            _ => backlog.responses.push_back(letter.into()),
        }
        self.changed.notify_one();
    }

    /// The next encoded response, or `None` once the server has no more to tell.
    pub(crate) async fn next(&self) -> Option<Vec<u8>> {
        loop {
            {
                let mut backlog = self.backlog.lock();
                if let Some(response) = backlog.responses.pop_front() {
                    drop(self.charge.split_off(response.len()));
                    return Some(response);
                } else if backlog.missed > 0 {
                    let missed = std::mem::take(&mut backlog.missed);
                    return Some(
                        DeadLettersResponse { letters: Vec::new(), missed }.encode_to_vec(),
                    );
                } else if backlog.closed {
                    return None;
                }
            }
            self.changed.notified().await;
        }
    }
}

impl Actor {
    /// Reports a letter for this actor as dead.
    pub(super) fn bury(&self, sender: &Sender, message: &[u8], delivered: bool, failure: &Failure) {
        self.actors.dead_letters.publish(message, failure, || DeadLetter {
            name: self.name.to_string(),
            actor_id: self.id.to_string(),
            sender: sender.actor().map(|actor| actor.name.to_string()).unwrap_or_default(),
            delivered,
            ..DeadLetter::default()
        });
    }
}
