//! Reads a DispatchStreamRequest in place.

use actorpool_codec::wire::{Fields, Value};
use bytes::Bytes;

use crate::{
    failure::Failure,
    rpc::fields::{Span, plain_field, read, span, varint, wrong_type},
};

/// A StreamJob. The spans lie in the message that carried it.
#[derive(Default)]
pub(in crate::rpc) struct StreamJob {
    pub id: u64,
    pub worker: Span,
    pub input: Span,
    pub context_id: Span,
    pub timeout_micros: u64,
    pub key: u64,
    pub traceparent: Span,
}

pub(in crate::rpc) enum Command {
    Start(StreamJob),
    Cancel(u64),
    /// A field that this pass does not read.
    Nothing,
}

/// A DispatchStreamRequest, read a command at a time: first its jobs, then its cancellations.
pub(in crate::rpc) struct Commands {
    pub bytes: Bytes,
    position: usize,
    /// The first pass has met a `cancel` field, at this position.
    first_cancel: Option<usize>,
    cancelling: bool,
    /// The rest of a packed `cancel` field.
    packed_ids: Span,
}

impl Commands {
    pub(in crate::rpc) fn new(bytes: Bytes) -> Self {
        Self { bytes, position: 0, first_cancel: None, cancelling: false, packed_ids: 0..0 }
    }

    pub(in crate::rpc) fn next(&mut self) -> Result<Option<Command>, Failure> {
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
