//! Reads the requests of `actorpool/v1/pool.proto` in place. Payloads are only located.

use std::ops::Range;

use actorpool_codec::wire::{Fields, Value};
use bytes::Bytes;

use crate::failure::{Failure, Limit};

/// No honest request has this many fields besides its items, and reading them takes time.
const MAX_PLAIN_FIELDS: usize = 256;

/// An I/O thread scans this many items before it lets other calls go on.
const ITEMS_PER_STEP: usize = 32 << 10;

type Span = Range<usize>;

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

/// Decodes a request that has no repeated field. Its payloads stay where they are.
pub(super) fn decode<M: prost::Message + Default>(bytes: Bytes) -> Result<M, Failure> {
    if bytes.len() > 2 * MAX_PLAIN_FIELDS {
        read(&bytes, 0..bytes.len(), |_, _| Ok(()))?;
    }
    M::decode(bytes)
        .map_err(|error| Failure::bad_input(format_args!("the request is not valid: {error}")))
}

/// A StreamJob. The spans lie in the message that carried it.
#[derive(Default)]
pub(super) struct StreamJob {
    pub id: u64,
    pub worker: Span,
    pub input: Span,
    pub context_id: Span,
    pub timeout_micros: u64,
    pub key: u64,
    pub traceparent: Span,
}

pub(super) enum Command {
    Start(StreamJob),
    Cancel(u64),
    /// A field that this pass does not read.
    Nothing,
}

/// A DispatchStreamRequest, read a command at a time: first its jobs, then its cancellations.
pub(super) struct Commands {
    pub bytes: Bytes,
    position: usize,
    /// The first pass has met a `cancel` field, at this position.
    first_cancel: Option<usize>,
    cancelling: bool,
    /// The rest of a packed `cancel` field.
    packed_ids: Span,
}

impl Commands {
    pub(super) fn new(bytes: Bytes) -> Self {
        Self { bytes, position: 0, first_cancel: None, cancelling: false, packed_ids: 0..0 }
    }

    pub(super) fn next(&mut self) -> Result<Option<Command>, Failure> {
        if !self.packed_ids.is_empty() {
            let mut ids = &self.bytes[self.packed_ids.clone()];
            let id = prost::encoding::decode_varint(&mut ids).map_err(|_| wrong_type("cancel"))?;
            self.packed_ids.start = self.packed_ids.end - ids.len();
            return Ok(Some(Command::Cancel(id)));
        }
        let mut fields = Fields::new(&self.bytes, self.position..self.bytes.len());
        let Some(field) = fields.next() else {
            let Some(position) = self.first_cancel.take() else { return Ok(None) };
            (self.position, self.cancelling) = (position, true);
            return Ok(Some(Command::Nothing));
        };
        let start = std::mem::replace(&mut self.position, fields.position());
        match (plain_field(field, &mut 0)?, self.cancelling) {
            ((1, value), false) => return self.job(span("jobs", value)?).map(Some),
            ((2, _), false) => _ = self.first_cancel.get_or_insert(start),
            ((2, Value::Bytes(ids)), true) => self.packed_ids = ids,
            ((2, value), true) => return Ok(Some(Command::Cancel(varint("cancel", value)?))),
            _ => {}
        }
        Ok(Some(Command::Nothing))
    }

    fn job(&self, range: Span) -> Result<Command, Failure> {
        let mut job = StreamJob::default();
        read(&self.bytes, range, |number, value| {
            match number {
                1 => job.id = varint("id", value)?,
                2 => job.worker = span("worker", value)?,
                3 => job.input = span("input", value)?,
                4 => job.context_id = span("context_id", value)?,
                5 => job.timeout_micros = varint("timeout_micros", value)?,
                6 => job.key = varint("key", value)?,
                7 => job.traceparent = span("traceparent", value)?,
                _ => {}
            }
            Ok(())
        })?;
        Ok(Command::Start(job))
    }
}

#[inline]
fn read(
    bytes: &[u8],
    range: Span,
    mut visit: impl FnMut(u32, Value) -> Result<(), Failure>,
) -> Result<(), Failure> {
    let mut count = 0;
    for field in Fields::new(bytes, range) {
        let (number, value) = plain_field(field, &mut count)?;
        visit(number, value)?;
    }
    Ok(())
}

#[inline]
fn plain_field(
    field: Result<(u32, Value), actorpool_codec::wire::Malformed>,
    count: &mut usize,
) -> Result<(u32, Value), Failure> {
    *count += 1;
    match field {
        Err(malformed) => Err(unreadable(malformed)),
        Ok((_, Value::Group)) => Err(unreadable("it is not valid proto3, for it holds a group")),
        Ok(_) if *count > MAX_PLAIN_FIELDS => {
            Err(unreadable(format_args!("it has more than {MAX_PLAIN_FIELDS} fields")))
        }
        Ok(field) => Ok(field),
    }
}

#[inline]
fn span(field: &str, value: Value) -> Result<Span, Failure> {
    if let Value::Bytes(span) = value { Ok(span) } else { Err(wrong_type(field)) }
}

#[inline]
fn varint(field: &str, value: Value) -> Result<u64, Failure> {
    if let Value::Varint(number) = value { Ok(number) } else { Err(wrong_type(field)) }
}

fn wrong_type(field: &str) -> Failure {
    unreadable(format_args!("`{field}` has the wrong protobuf type"))
}

#[cold]
fn unreadable(cause: impl std::fmt::Display) -> Failure {
    Failure::BadInput(format!("cannot read the request: {cause}"))
}
