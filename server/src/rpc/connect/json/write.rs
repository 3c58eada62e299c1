//! Protobuf to JSON, field by field.

use std::fmt::Display;

use bytes::Bytes;
use prost::Message;
use prost_reflect::DynamicMessage;

use super::{
    Buffer, Checkpoint, Output,
    schema::{Count, Field, Form, Schema},
};
use crate::{
    failure::Failure,
    wire::{Fields, Value},
};

/// Where prost gives up too.
const MAX_DEPTH: usize = 100;

/// Appends the message in `pieces`, each of which holds whole fields, to `text`.
pub(in crate::rpc::connect) fn write(
    schema: &Schema,
    pieces: &[Bytes],
    text: Buffer,
    checkpoint: Checkpoint,
) -> Result<Buffer, Failure> {
    let mut output = Output::new(text, checkpoint);
    let pieces = Vec::from_iter(pieces.iter().map(|piece| &**piece));
    output.message(schema, schema.root(), &pieces, 0)?;
    output.put(b"\n")?;
    output.buffer.shrink_to_fit();
    Ok(output.buffer)
}

/// One occurrence of a field on the wire.
pub(super) struct Record<'a> {
    pub whole: &'a [u8],
    /// What follows its key, and its length if it has one.
    pub content: &'a [u8],
}

/// Every value is written with a comma after it, and a closing bracket replaces the last.
impl Output<'_> {
    pub(super) fn message(
        &mut self,
        schema: &Schema,
        fields: &[Field],
        pieces: &[&[u8]],
        depth: usize,
    ) -> Result<(), Failure> {
        if depth > MAX_DEPTH {
            return Err(unwritable("it is nested too deeply"));
        }
        self.put(b"{")?;
        // The fields before this one are not on the wire.
        let mut next = 0;
        for field in fields {
            if field.number >= next {
                next = self.field(schema, field, pieces, depth)?;
            }
        }
        self.close(b"}")
    }

    /// Returns the lowest number above the field's that is on the wire.
    #[inline]
    pub(super) fn field(
        &mut self,
        schema: &Schema,
        field: &Field,
        pieces: &[&[u8]],
        depth: usize,
    ) -> Result<u32, Failure> {
        let (start, mut next) = (self.buffer.len(), u32::MAX);
        let first_value = start + field.opening.len();
        for piece in pieces {
            for record in records(piece) {
                self.step(1)?;
                let (number, record) = record?;
                if number != field.number {
                    next = if number > field.number { next.min(number) } else { next };
                    continue;
                }
                if self.buffer.len() == start {
                    self.put(field.opening.as_bytes())?;
                } else if field.count == Count::One {
                    // The last occurrence counts.
                    self.buffer.truncate(first_value);
                }
                match &field.form {
                    Form::Scalar(kind) => self.scalars(kind, record.content)?,
                    Form::Message(message) => {
                        self.message(schema, schema.fields(*message), &[record.content], depth + 1)?;
                        self.put(b",")?;
                    }
                    Form::Special => self.special(field, record.whole)?,
                }
            }
        }

        if self.buffer.len() <= first_value {
            self.buffer.truncate(start);
        } else if field.count != Count::One {
            self.close(field.closing.as_bytes())?;
            self.put(b",")?;
        }
        Ok(next)
    }

    /// Has prost-reflect convert a message of this one field, and keeps only its values.
    fn special(&mut self, field: &Field, record: &[u8]) -> Result<(), Failure> {
        let _paid = self.pay_for_part(&field.descriptor, record.len())?;
        let mut tree = DynamicMessage::new(field.descriptor.parent_message().clone());
        tree.merge(record).map_err(unwritable)?;
        let start = self.buffer.len();
        self.json(&tree)?;

        let (before, after) = (1 + field.opening.len(), field.closing.len() + 1);
        // A default value leaves only the braces.
        let Some(len) = (self.buffer.len() - start).checked_sub(before + after) else {
            self.buffer.truncate(start);
            return Ok(());
        };
        self.buffer.copy_within(start + before..start + before + len, start);
        self.buffer.truncate(start + len);
        self.put(b",")
    }

    #[inline]
    pub(super) fn close(&mut self, bracket: &[u8]) -> Result<(), Failure> {
        let len = self.buffer.strip_suffix(b",").unwrap_or(&self.buffer).len();
        self.buffer.truncate(len);
        self.put(bracket)
    }
}

#[inline]
pub(super) fn records(wire: &[u8]) -> impl Iterator<Item = Result<(u32, Record<'_>), Failure>> {
    let mut fields = Fields::new(wire, 0..wire.len());
    std::iter::from_fn(move || {
        let start = fields.position();
        Some(fields.next()?.map_err(unwritable).map(|(number, value)| {
            let whole = &wire[start..fields.position()];
            let content = match value {
                Value::Bytes(span) => &wire[span],
                _ => &whole[prost::encoding::key_len(number)..],
            };
            (number, Record { whole, content })
        }))
    })
}

#[cold]
pub(super) fn unwritable(cause: impl Display) -> Failure {
    Failure::worker_failed(format_args!("cannot write the reply as JSON: {cause}"))
}
