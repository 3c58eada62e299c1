//! Protobuf to JSON. A small message is one part, and a large one is taken apart by its fields.

use std::{fmt::Display, io};

use bytes::Bytes;
use prost::{
    Message,
    encoding::{WireType, encode_key, encode_varint},
};
use prost_reflect::{DynamicMessage, FieldDescriptor, Kind, MessageDescriptor};

use super::{Buffer, Checkpoint, Output, PART_BYTES, growth, nested};
use crate::{
    failure::Failure,
    wire::{Fields, Value},
};

/// Where prost gives up too.
const MAX_DEPTH: usize = 100;

/// Appends the `message` in `pieces`, each of which holds whole fields, to `text`.
pub(in crate::rpc::connect) fn write(
    message: &MessageDescriptor,
    pieces: &[Bytes],
    text: Buffer,
    checkpoint: Checkpoint,
) -> Result<Buffer, Failure> {
    let mut output = Output::new(text, checkpoint);
    output.message(message, &Vec::from_iter(pieces.iter().map(|piece| &**piece)), 0)?;
    output.put(b"\n")?;
    output.buffer.shrink_to_fit();
    Ok(output.buffer)
}

/// One occurrence of a field on the wire.
pub(super) struct Record<'a> {
    pub whole: &'a [u8],
    /// What follows its length, if it has one.
    pub content: Option<&'a [u8]>,
}

/// Every value is written with a comma after it, and a closing bracket replaces the last.
impl Output<'_> {
    pub(super) fn message(
        &mut self,
        message: &MessageDescriptor,
        pieces: &[&[u8]],
        depth: usize,
    ) -> Result<(), Failure> {
        let bytes: usize = pieces.iter().map(|piece| piece.len()).sum();
        if bytes <= PART_BYTES {
            return self.part(message, pieces);
        }
        if depth > MAX_DEPTH {
            return Err(unwritable("it is nested too deeply"));
        }
        self.put(b"{")?;
        for field in message.fields() {
            self.field(&field, pieces, depth)?;
        }
        self.close(b"}")
    }

    pub(super) fn field(
        &mut self,
        field: &FieldDescriptor,
        pieces: &[&[u8]],
        depth: usize,
    ) -> Result<(), Failure> {
        let (open, close) = match field {
            _ if field.is_list() => ("[", "]"),
            _ if field.is_map() => ("{", "}"),
            _ => ("", ""),
        };
        let key = format!("{}:{open}", serde_json::Value::from(field.json_name()));
        let (nested, start) = (nested(field), self.buffer.len());
        self.put(key.as_bytes())?;

        for record in pieces.iter().flat_map(|piece| records(piece)) {
            self.step(0)?;
            let (number, record) = record?;
            if number != field.number() {
                continue;
            }
            if open.is_empty() {
                // Of a single field, the last occurrence counts.
                self.buffer.truncate(start + key.len());
            }
            let margins = (key.len() + 1, close.len() + 1);
            match (&nested, record.content) {
                (Some(message), Some(content)) => {
                    self.message(message, &[content], depth + 1)?;
                    self.put(b",")?;
                }
                (None, Some(packed)) if field.is_list() && is_number(&field.kind()) => {
                    self.packed(field, packed, margins)?;
                }
                _ => self.values(field, record.whole, margins)?,
            }
        }

        if self.buffer.len() == start + key.len() {
            self.buffer.truncate(start);
            return Ok(());
        }
        self.close(close.as_bytes())?;
        self.put(b",")
    }

    fn packed(
        &mut self,
        field: &FieldDescriptor,
        mut packed: &[u8],
        margins: (usize, usize),
    ) -> Result<(), Failure> {
        use Kind::*;
        let is_fixed =
            matches!(field.kind(), Float | Double | Fixed32 | Fixed64 | Sfixed32 | Sfixed64);
        while !packed.is_empty() {
            let ends_an_element = |&len: &usize| is_fixed || packed[len - 1] < 0x80;
            let len = (PART_BYTES..packed.len()).find(ends_an_element).unwrap_or(packed.len());
            let (elements, rest) = packed.split_at(len);
            let mut record = Vec::with_capacity(len + 16);
            encode_key(field.number(), WireType::LengthDelimited, &mut record);
            encode_varint(len as u64, &mut record);
            record.extend_from_slice(elements);
            self.values(field, &record, margins)?;
            packed = rest;
        }
        Ok(())
    }

    /// Converts a message of this one field, and keeps what is inside `margins`: its values.
    fn values(
        &mut self,
        field: &FieldDescriptor,
        record: &[u8],
        (before, after): (usize, usize),
    ) -> Result<(), Failure> {
        let _paid = self.pay_for_part(record.len(), || growth(field))?;
        let start = self.buffer.len();
        self.part(field.parent_message(), &[record])?;
        // A default value leaves only the braces.
        let Some(len) = (self.buffer.len() - start).checked_sub(before + after) else {
            self.buffer.truncate(start);
            return Ok(());
        };
        self.buffer.copy_within(start + before..start + before + len, start);
        self.buffer.truncate(start + len);
        self.put(b",")
    }

    fn part(&mut self, message: &MessageDescriptor, pieces: &[&[u8]]) -> Result<(), Failure> {
        let mut tree = DynamicMessage::new(message.clone());
        pieces.iter().try_for_each(|&piece| tree.merge(piece)).map_err(unwritable)?;
        serde_json::to_writer(self, &tree)
            .map_err(|error| io::Error::from(error).downcast().unwrap_or_else(unwritable))
    }

    pub(super) fn close(&mut self, bracket: &[u8]) -> Result<(), Failure> {
        let len = self.buffer.strip_suffix(b",").unwrap_or(&self.buffer).len();
        self.buffer.truncate(len);
        self.put(bracket)
    }
}

pub(super) fn records(wire: &[u8]) -> impl Iterator<Item = Result<(u32, Record<'_>), Failure>> {
    let mut fields = Fields::new(wire, 0..wire.len());
    std::iter::from_fn(move || {
        let start = fields.position();
        Some(fields.next()?.map_err(unwritable).map(|(number, value)| {
            let content = if let Value::Bytes(span) = value { Some(&wire[span]) } else { None };
            (number, Record { whole: &wire[start..fields.position()], content })
        }))
    })
}

fn is_number(kind: &Kind) -> bool {
    !matches!(kind, Kind::String | Kind::Bytes | Kind::Message(_))
}

pub(super) fn unwritable(cause: impl Display) -> Failure {
    Failure::worker_failed(format_args!("cannot write the reply as JSON: {cause}"))
}
