//! Reads the unary requests of `actorpool/v1/pool.proto` in place. Payloads are only located.

use std::ops::Range;

use actorpool_codec::wire::{Fields, Value};
use bytes::Bytes;

use super::fields::{Span, plain_field, read, span, varint, wrong_type};
use crate::failure::{Failure, Limit};

/// An I/O thread scans this many items before it lets other calls go on.
const ITEMS_PER_STEP: usize = 32 << 10;

/// A DispatchRequest, ForkJoinRequest or ShareContextRequest.
#[derive(Default)]
pub(super) struct Envelope {
    pub bytes: Bytes,
    worker: Span,
    /// A job's input, or a patch.
    pub input: Span,
    /// A job's context, or the base of a patch.
    context_id: Span,
    context: Option<Span>,
    pub items: Vec<Range<u32>>,
    /// The batch has more items than were read.
    too_many_items: Option<Limit>,
    pub chunk_size: u32,
    pub allow_partial: bool,
    pub work_percent: u32,
}

impl Envelope {
    pub(super) fn dispatch(bytes: Bytes) -> Result<Self, Failure> {
        let mut envelope = Self::default();
        read(&bytes, 0..bytes.len(), |number, value| {
            match number {
                2 => envelope.input = span("input", value)?,
                1 | 3 | 4 => envelope.set_target(number, value)?,
                _ => {}
            }
            Ok(())
        })?;
        Ok(Self { bytes, ..envelope })
    }

    pub(super) fn share_context(bytes: Bytes) -> Result<Self, Failure> {
        let mut envelope = Self::default();
        read(&bytes, 0..bytes.len(), |number, value| {
            match number {
                1 => envelope.worker = span("worker", value)?,
                2 => envelope.context = Some(span("context", value)?),
                3 => envelope.context_id = span("base_id", value)?,
                4 => envelope.input = span("patch", value)?,
                _ => {}
            }
            Ok(())
        })?;
        match (
            envelope.context.is_some(),
            envelope.context_id.is_empty(),
            envelope.input.is_empty(),
        ) {
            (_, true, true) => _ = envelope.context.get_or_insert(0..0),
            (false, false, _) => {}
            _ => return Err(Failure::bad_input("give `context`, or else `base_id` with `patch`")),
        }
        Ok(Self { bytes, ..envelope })
    }

    pub(super) async fn fork_join(bytes: Bytes, max_items: usize) -> Result<Self, Failure> {
        let mut envelope = Self::default();
        let mut fields = Fields::new(&bytes, 0..bytes.len());
        let mut items = Vec::with_capacity((bytes.len() / 2).min(ITEMS_PER_STEP));
        let mut plain_fields = 0;
        loop {
            let step_end = (items.len() + ITEMS_PER_STEP).min(max_items + 1);
            match fields.take_run(2, &mut items, step_end) {
                _ if items.len() > max_items => {
                    envelope.too_many_items = Some(Limit::BatchItems(max_items));
                    break;
                }
                true => tokio::task::yield_now().await,
                false => {
                    let Some(field) = fields.next() else { break };
                    let (number, value) = plain_field(field, &mut plain_fields)?;
                    envelope.set_batch_field(number, value)?;
                }
            }
        }
        // Only the spans in use are charged for.
        if items.capacity() > 2 * items.len() {
            items.shrink_to_fit();
        }
        Ok(Self { bytes, items, ..envelope })
    }

    fn set_batch_field(&mut self, number: u32, value: Value) -> Result<(), Failure> {
        match number {
            1 | 3 | 4 => self.set_target(number, value)?,
            2 => return Err(wrong_type("items")),
            5 => self.chunk_size = varint("chunk_size", value)? as u32,
            6 => self.allow_partial = varint("allow_partial", value)? != 0,
            7 => self.work_percent = varint("work_percent", value)? as u32,
            _ => {}
        }
        Ok(())
    }

    fn set_target(&mut self, number: u32, value: Value) -> Result<(), Failure> {
        match number {
            1 => self.worker = span("worker", value)?,
            3 => self.context_id = span("context_id", value)?,
            _ => self.context = Some(span("context", value)?),
        }
        Ok(())
    }

    pub(super) fn check_item_count(&self) -> Result<(), Failure> {
        self.too_many_items
            .map_or(Ok(()), |limit| Err(Failure::TooLarge { what: "the batch", limit }))
    }

    pub(super) fn worker(&self) -> &[u8] {
        &self.bytes[self.worker.clone()]
    }

    pub(super) fn context_id(&self) -> &[u8] {
        &self.bytes[self.context_id.clone()]
    }

    pub(super) fn has_inline_context(&self) -> bool {
        self.context.is_some()
    }

    pub(super) fn inline_context(&self) -> Option<Bytes> {
        self.context.clone().map(|span| self.bytes.slice(span))
    }
}
