//! Bytes that are charged to a call before they are allocated, and for as long as they live.

use std::{
    ops::{Deref, DerefMut},
    sync::Arc,
};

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

pub(super) struct Buffer {
    bytes: Vec<u8>,
    paid: Option<Paid>,
    payer: Payer,
    /// What a refusal calls it.
    what: &'static str,
    max_len: usize,
}

impl Buffer {
    pub(super) fn new(payer: Payer, what: &'static str, max_len: usize) -> Self {
        Self { bytes: Vec::new(), paid: None, payer, what, max_len }
    }

    #[inline]
    pub(super) fn reserve(&mut self, more: usize) -> Result<(), Failure> {
        if more <= self.bytes.capacity() - self.len() { Ok(()) } else { self.grow(more) }
    }

    #[cold]
    fn grow(&mut self, more: usize) -> Result<(), Failure> {
        let (needed, capacity) = (self.len().saturating_add(more), self.bytes.capacity());
        if needed > self.max_len {
            return Err(Failure::TooLarge {
                what: self.what,
                limit: Limit::MessageSize(self.max_len),
            });
        }
        let capacity = needed.max(capacity + capacity / 2 + 256).min(self.max_len);
        // The old room is given back only after the move.
        let paid = self.payer.pay(capacity)?;
        self.bytes.reserve_exact(capacity - self.len());
        self.paid = Some(paid);
        Ok(())
    }

    #[inline]
    pub(super) fn put(&mut self, bytes: &[u8]) -> Result<(), Failure> {
        self.reserve(bytes.len())?;
        self.bytes.extend_from_slice(bytes);
        Ok(())
    }

    pub(super) fn truncate(&mut self, len: usize) {
        self.bytes.truncate(len);
    }

    pub(super) fn shrink_to_fit(&mut self) {
        self.bytes.shrink_to_fit();
    }

    /// Pays for memory that is needed beside it.
    pub(super) fn pay_beside(&self, bytes: usize) -> Result<Paid, Failure> {
        self.payer.pay(bytes)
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

impl DerefMut for Buffer {
    fn deref_mut(&mut self) -> &mut [u8] {
        &mut self.bytes
    }
}

impl AsRef<[u8]> for Buffer {
    fn as_ref(&self) -> &[u8] {
        self
    }
}
