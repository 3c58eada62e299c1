//! Bytes that are charged to a call before they are allocated, and for as long as they live.

use std::{ops::Deref, sync::Arc};

use crate::{
    failure::{Failure, Limit},
    memory::Charge,
};

/// Adds to the call's one charge, so that a call which can never fit is told so.
#[derive(Clone)]
pub(super) struct Payer {
    charge: Arc<Charge>,
    take: fn(&Charge, usize) -> Result<(), Failure>,
}

impl Payer {
    pub(super) fn admitting(charge: &Arc<Charge>) -> Self {
        Self { charge: charge.clone(), take: Charge::admit }
    }

    pub(super) fn growing(charge: &Arc<Charge>) -> Self {
        Self { charge: charge.clone(), take: Charge::grow }
    }

    pub(super) fn forcing(charge: &Arc<Charge>) -> Self {
        let take = |charge: &Charge, bytes| {
            charge.force(bytes);
            Ok(())
        };
        Self { charge: charge.clone(), take }
    }

    fn pay(&self, bytes: usize) -> Result<Paid, Failure> {
        (self.take)(&self.charge, bytes)?;
        Ok(Paid { charge: self.charge.clone(), bytes })
    }
}

/// Dropping it gives the bytes back.
pub(super) struct Paid {
    charge: Arc<Charge>,
    bytes: usize,
}

impl Drop for Paid {
    fn drop(&mut self) {
        drop(self.charge.split_off(self.bytes));
    }
}

/// The charge for one buffer, which grows with it.
pub(super) struct Room {
    paid: Option<Paid>,
    payer: Payer,
    /// What a refusal calls the buffer.
    what: &'static str,
    max_len: usize,
}

impl Room {
    pub(super) fn new(payer: Payer, what: &'static str, max_len: usize) -> Self {
        Self { paid: None, payer, what, max_len }
    }

    pub(super) fn grow(&mut self, bytes: &mut Vec<u8>, more: usize) -> Result<(), Failure> {
        let (needed, capacity) = (bytes.len().saturating_add(more), bytes.capacity());
        if needed <= capacity {
            return Ok(());
        }
        if needed > self.max_len {
            let limit = Limit::MessageSize(self.max_len);
            return Err(Failure::TooLarge { what: self.what, limit });
        }
        let capacity = needed.max(capacity + capacity / 2 + 256).min(self.max_len);
        // The old room is given back only after the move.
        let paid = self.payer.pay(capacity)?;
        bytes.reserve_exact(capacity - bytes.len());
        self.paid = Some(paid);
        Ok(())
    }

    /// Pays for memory that is needed beside the buffer.
    pub(super) fn pay_beside(&self, bytes: usize) -> Result<Paid, Failure> {
        self.payer.pay(bytes)
    }
}

pub(super) struct Buffer {
    bytes: Vec<u8>,
    room: Room,
}

impl Buffer {
    /// `bytes` have grown only through `room`.
    pub(super) fn filled(bytes: Vec<u8>, room: Room) -> Self {
        Self { bytes, room }
    }

    pub(super) fn reserve(&mut self, more: usize) -> Result<(), Failure> {
        self.room.grow(&mut self.bytes, more)
    }

    pub(super) fn put(&mut self, bytes: &[u8]) -> Result<(), Failure> {
        self.reserve(bytes.len())?;
        self.bytes.extend_from_slice(bytes);
        Ok(())
    }

    pub(super) fn into_unpaid(self) -> Vec<u8> {
        self.bytes
    }
}

impl Deref for Buffer {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.bytes
    }
}

impl AsRef<[u8]> for Buffer {
    fn as_ref(&self) -> &[u8] {
        self
    }
}
