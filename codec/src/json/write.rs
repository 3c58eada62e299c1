//! Protobuf to JSON, field by field.

use foldhash::HashMap;
use prost_reflect::Kind;
use serde_json::value::RawValue;

use super::{
    Error, Host, MessageId, Schema, invalid,
    output::Output,
    schema::{Count, Field, Form},
    tree,
};
use crate::wire::{Record, records};

/// Where prost gives up too.
const MAX_DEPTH: usize = 100;

/// What becomes of a field that is zero or empty, and so is not on the wire.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Defaults {
    /// As protobuf's JSON usually has it.
    LeftOut,
    /// For scripts, which would read a missing field as null.
    Written,
}

/// The message in `pieces`, each of which holds whole fields, as one line.
pub fn write(
    schema: &Schema,
    pieces: &[&[u8]],
    defaults: Defaults,
    host: &mut dyn Host,
) -> Result<Vec<u8>, Error> {
    let mut writer = Writer::new(schema, defaults, host);
    match &schema.special_root {
        Some(root) => {
            let wire = pieces.concat();
            writer.output.with_tree(&Kind::Message(root.clone()), wire.len(), |output| {
                output.put(&tree::write(root, &wire, defaults)?)
            })?;
        }
        None => writer.message(MessageId::ROOT, pieces)?,
    }
    writer.text(b"\n")?;
    Ok(writer.finish())
}

/// Writes a text piece by piece. Every value is followed by a comma, which a closing bracket
/// replaces.
pub struct Writer<'a> {
    schema: &'a Schema,
    defaults: Defaults,
    output: Output<'a>,
    depth: usize,
}

impl<'a> Writer<'a> {
    /// Of an empty text.
    pub fn new(schema: &'a Schema, defaults: Defaults, host: &'a mut dyn Host) -> Self {
        Self { schema, defaults, output: Output::new(host), depth: 0 }
    }

    /// The text.
    pub fn finish(self) -> Vec<u8> {
        self.output.bytes
    }

    /// Appends JSON as it is.
    #[inline]
    pub fn text(&mut self, json: &[u8]) -> Result<(), Error> {
        self.output.put(json)
    }

    /// Appends a closing bracket, in place of the last comma if there is one.
    #[inline]
    pub fn close(&mut self, bracket: &[u8]) -> Result<(), Error> {
        self.output.bytes.pop_if(|last| *last == b',');
        self.text(bracket)
    }

    /// Appends a message as an object.
    pub fn message(&mut self, message: MessageId, pieces: &[&[u8]]) -> Result<(), Error> {
        if self.depth > MAX_DEPTH {
            return Err(invalid("it is nested too deeply"));
        }
        self.text(b"{")?;
        self.depth += 1;
        self.members(message, pieces)?;
        self.depth -= 1;
        self.close(b"}")
    }

    /// Appends the fields of a message, without its braces.
    #[inline]
    pub fn members(&mut self, message: MessageId, pieces: &[&[u8]]) -> Result<(), Error> {
        // The fields before this one are not on the wire.
        let mut next = 0;
        for field in self.schema.fields(message) {
            let start = self.len();
            if field.number >= next {
                next = self.field(field, pieces)?;
            }
            if self.defaults == Defaults::Written && self.len() == start {
                self.default_of(field)?;
            }
        }
        Ok(())
    }

    /// Returns the lowest number above the field's that is on the wire.
    #[inline]
    fn field(&mut self, field: &Field, pieces: &[&[u8]]) -> Result<u32, Error> {
        let (start, mut next) = (self.len(), u32::MAX);
        let first_value = start + field.opening.len();
        for piece in pieces {
            for record in records(piece) {
                self.output.step(1)?;
                let Record { number, whole, content } = record.map_err(invalid)?;
                if number != field.number {
                    next = if number > field.number { next.min(number) } else { next };
                    continue;
                }
                if self.len() == start {
                    self.text(field.opening.as_bytes())?;
                } else if field.count == Count::One {
                    // The last occurrence counts.
                    self.output.bytes.truncate(first_value);
                }
                match &field.form {
                    Form::Scalar(kind) => self.output.scalars(kind, content)?,
                    Form::Message(message) => {
                        self.message(*message, &[content])?;
                        self.text(b",")?;
                    }
                    Form::Special => self.special(field, whole)?,
                }
            }
        }

        if self.len() <= first_value {
            self.output.bytes.truncate(start);
        } else if field.count != Count::One {
            self.close(field.closing.as_bytes())?;
            self.text(b",")?;
        }
        Ok(next)
    }

    fn default_of(&mut self, field: &Field) -> Result<(), Error> {
        if field.count == Count::One && field.keeps_default {
            return Ok(());
        }
        self.text(field.opening.as_bytes())?;
        match &field.form {
            Form::Scalar(kind) if field.count == Count::One => self.output.zero(kind),
            _ if field.count == Count::One => self.text(b"null,"),
            _ => self.text(field.closing.as_bytes()).and_then(|()| self.text(b",")),
        }
    }

    /// Has prost-reflect convert a message of this one field, and keeps only its values.
    fn special(&mut self, field: &Field, record: &[u8]) -> Result<(), Error> {
        let (holder, defaults) = (field.descriptor.parent_message(), self.defaults);
        self.output.with_tree(&field.descriptor.kind(), record.len(), |output| {
            let text = tree::write(holder, record, defaults)?;
            let members: HashMap<String, &RawValue> =
                serde_json::from_slice(&text).map_err(invalid)?;
            let json = members.get(&field.json_name).map_or("", |json| json.get());
            let brackets = field.closing.len();
            match json.get(brackets..json.len().saturating_sub(brackets)) {
                None | Some("") => Ok(()),
                Some(values) => output.put(values.as_bytes()).and_then(|()| output.put(b",")),
            }
        })
    }

    fn len(&self) -> usize {
        self.output.bytes.len()
    }
}
