//! JSON to protobuf, in one pass. Fields come out in order of number whatever their order in the
//! text, so that a context has the id that it has over gRPC.

use std::fmt::{self, Display};

use prost::{Message, encoding::WireType};
use prost_reflect::{DynamicMessage, FieldDescriptor};
use serde::de::{self, DeserializeSeed, Deserializer, MapAccess, SeqAccess, Unexpected, Visitor};
use serde_json::value::RawValue;

use super::{Buffer, Checkpoint, Output, keys, scalar::Scalar, schema::{Count, Field, Form, Schema}};
use crate::{
    failure::{Failure, Limit, printable},
    wire::{Fields, Value},
};

const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

/// Appends the message in `text` to `wire`. Its own lists may have `max_items` elements.
pub(in crate::rpc::connect) fn read(
    what: &str,
    schema: &Schema,
    text: &[u8],
    max_items: usize,
    wire: Buffer,
    checkpoint: Checkpoint,
) -> Result<Buffer, Failure> {
    let text = text.strip_prefix(BYTE_ORDER_MARK).unwrap_or(text);
    if text.trim_ascii().is_empty() {
        return Ok(wire);
    }
    let output = Output::new(wire, checkpoint);
    let (given, path) = Default::default();
    let mut reader = Reader { output, schema, max_items, depth: 0, given, failure: None, path };
    let mut json = serde_json::Deserializer::from_slice(text);
    let read = Node(&mut reader, Shape::Object(schema.root())).deserialize(&mut json);
    let Err(error) = read.and_then(|_| json.end()) else { return Ok(reader.output.buffer) };

    let cause = match reader.failure {
        Some(Failure::BadInput(cause)) => cause,
        Some(failure) => return Err(failure),
        None if error.is_data() => error.to_string(),
        None if str::from_utf8(text).is_err() => "it is not JSON in UTF-8".into(),
        None => format!("it is not valid JSON: {error}"),
    };
    let path = printable(reader.path.trim_start_matches('.'), 256);
    let at = if path.is_empty() { "" } else { " at " };
    Err(Failure::bad_input(format_args!("cannot read {what}{at}{path}: {cause}")))
}

struct Reader<'a> {
    output: Output<'a>,
    schema: &'a Schema,
    max_items: usize,
    /// The objects that are open.
    depth: usize,
    /// Their fields so far, each with the number of its bytes.
    given: Vec<(&'a Field, usize)>,
    /// Why it stopped, which serde's errors cannot carry.
    failure: Option<Failure>,
    /// Where it stopped. It is put together on the way out.
    path: String,
}

#[derive(Clone, Copy)]
enum Shape<'a> {
    Object(&'a [Field]),
    List(&'a Field),
    Map(&'a Field),
}

/// Reads one value of that shape, and gives whether it was other than `null`.
struct Node<'a, 'b>(&'a mut Reader<'b>, Shape<'b>);

impl<'de> DeserializeSeed<'de> for Node<'_, '_> {
    type Value = bool;

    fn deserialize<D: Deserializer<'de>>(self, json: D) -> Result<bool, D::Error> {
        json.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Node<'_, '_> {
    type Value = bool;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(if let Shape::List(_) = self.1 { "an array" } else { "an object" })
    }

    fn visit_unit<E>(self) -> Result<bool, E> {
        Ok(false)
    }

    /// serde's own error would quote all of the string.
    fn visit_str<E: de::Error>(self, _: &str) -> Result<bool, E> {
        Err(E::invalid_type(Unexpected::Other("string"), &self))
    }

    fn visit_map<A: MapAccess<'de>>(self, members: A) -> Result<bool, A::Error> {
        match self.1 {
            Shape::Object(fields) => self.0.object(fields, members)?,
            Shape::Map(field) => self.0.map(field, members)?,
            Shape::List(_) => {
                return Err(de::Error::invalid_type(Unexpected::Other("object"), &self));
            }
        }
        Ok(true)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut elements: A) -> Result<bool, A::Error> {
        match self.1 {
            Shape::List(field) => match field.form {
                Form::Message(message) => {
                    self.0.list_of_messages(field, self.0.schema.fields(message), elements)?;
                }
                _ => self.0.list_of_values(field, elements)?,
            },
            // Lua cannot tell an empty object from an empty array, and writes both as `[]`.
            _ if elements.next_element::<&RawValue>()?.is_none() => {}
            _ => return Err(de::Error::invalid_type(Unexpected::Other("array"), &self)),
        }
        Ok(true)
    }
}

impl<'a> Reader<'a> {
    fn object<'de, A: MapAccess<'de>>(
        &mut self,
        fields: &'a [Field],
        mut members: A,
    ) -> Result<(), A::Error> {
        let first = self.given.len();
        self.depth += 1;
        while let Some(key) = members.next_key::<&RawValue>()? {
            let field = self.attempt(|_| keys::find(fields, key.get()))?;
            let start = self.len();
            let read = self.member(field, &mut members);
            self.within(read, format_args!(".{}", field.name))?;
            let len = self.len() - start;
            self.attempt(|reader| keys::check_unique(field, len, &reader.given[first..]))?;

            let later = self.given[first..].iter().filter(|(other, _)| other.number > field.number);
            let place = start - later.map(|(_, len)| len).sum::<usize>();
            if place < start {
                self.output.buffer[place..].rotate_right(len);
            }
            self.given.push((field, len));
        }
        self.given.truncate(first);
        self.depth -= 1;
        Ok(())
    }

    fn member<'de, A: MapAccess<'de>>(
        &mut self,
        field: &'a Field,
        members: &mut A,
    ) -> Result<(), A::Error> {
        match (field.count, &field.form) {
            (Count::List, _) => members.next_value_seed(Node(self, Shape::List(field))).map(drop),
            (Count::Map, _) => members.next_value_seed(Node(self, Shape::Map(field))).map(drop),
            (Count::One, &Form::Message(message)) => {
                let object = Shape::Object(self.schema.fields(message));
                self.enclosed(field, |reader| members.next_value_seed(Node(reader, object))).map(drop)
            }
            (Count::One, _) => {
                let value = members.next_value::<&RawValue>()?;
                self.attempt(|reader| reader.value(field, value.get()))
            }
        }
    }

    fn list_of_messages<'de, A: SeqAccess<'de>>(
        &mut self,
        field: &Field,
        fields: &'a [Field],
        mut elements: A,
    ) -> Result<(), A::Error> {
        for index in 0.. {
            let read = self.enclosed(field, |reader| {
                match elements.next_element_seed(Node(reader, Shape::Object(fields)))? {
                    None => Ok(false),
                    Some(true) => reader.attempt(|it| it.check_index(index)).map(|()| true),
                    Some(false) => Err(de::Error::invalid_type(Unexpected::Unit, &"an object")),
                }
            });
            if !self.within(read, format_args!("[{index}]"))? {
                break;
            }
        }
        Ok(())
    }

    fn list_of_values<'de, A: SeqAccess<'de>>(
        &mut self,
        field: &Field,
        mut elements: A,
    ) -> Result<(), A::Error> {
        let mut read = |reader: &mut Self| {
            let mut index = 0;
            while let Some(value) = elements.next_element::<&RawValue>()? {
                reader.attempt(|it| it.check_index(index).and_then(|()| it.value(field, value.get())))?;
                index += 1;
            }
            Ok(index > 0)
        };
        if field.is_packed { self.enclosed(field, read) } else { read(self) }.map(drop)
    }

    /// An entry at a time, which also keeps their order.
    fn map<'de, A: MapAccess<'de>>(&mut self, field: &Field, mut entries: A) -> Result<(), A::Error> {
        while let Some((key, value)) = entries.next_entry::<&RawValue, &RawValue>()? {
            let entry = ["{", key.get(), ":", value.get(), "}"];
            self.attempt(|reader| reader.part(&field.descriptor, &entry))?;
        }
        Ok(())
    }

    /// Converts a value of `field`, or an element if it is a list.
    #[inline]
    fn value(&mut self, field: &Field, json: &str) -> Result<(), Failure> {
        if let Form::Scalar(kind) = &field.form
            && let Some(value) = Scalar::parse(kind, json)
        {
            if value.is_default() && !field.keeps_default {
                return Ok(());
            }
            if !field.is_packed {
                self.output.key(field.number, value.wire_type())?;
            }
            return self.output.encode(value);
        }
        check_exact(&field.descriptor, json)?;
        match field.count {
            Count::List => self.part(&field.descriptor, &["[", json, "]"]),
            _ => self.part(&field.descriptor, &[json]),
        }
    }

    /// Has prost-reflect convert a value of `field`, given as `texts` in a row. Of a packed list it
    /// writes the bare elements.
    fn part(&mut self, field: &FieldDescriptor, texts: &[&str]) -> Result<(), Failure> {
        let bytes = texts.iter().map(|text| text.len()).sum();
        let _paid = self.output.pay_for_part(field, bytes)?;
        let mut text = String::with_capacity(bytes + field.name().len() + 5);
        text.extend(["{\"", field.name(), "\":"].iter().chain(texts).chain(&["}"]).copied());

        let json = &mut serde_json::Deserializer::from_str(&text);
        let message = DynamicMessage::deserialize(field.parent_message().clone(), json);
        let wire = message.map_err(without_position)?.encode_to_vec();
        match Fields::new(&wire, 0..wire.len()).next() {
            Some(Ok((_, Value::Bytes(packed)))) if field.is_packed() => {
                self.output.put(&wire[packed])
            }
            _ => self.output.put(&wire),
        }
    }

    /// Makes what `read` writes a value of `field`, if it says that it found one.
    #[inline]
    fn enclosed<E: de::Error>(
        &mut self,
        field: &Field,
        read: impl FnOnce(&mut Self) -> Result<bool, E>,
    ) -> Result<bool, E> {
        let before = self.len();
        // Most values are short enough for a length of one byte.
        self.attempt(|reader| {
            reader.output.key(field.number, WireType::LengthDelimited)?;
            reader.output.put(&[0])
        })?;
        let start = self.len();
        let found = read(self)?;
        match self.len() - start {
            _ if !found => self.output.buffer.truncate(before),
            short @ ..0x80 => self.output.buffer[start - 1] = short as u8,
            long => {
                self.output.buffer[start - 1] = long as u8 | 0x80;
                self.attempt(|reader| reader.output.varint(long as u64 >> 7))?;
                let added = self.len() - start - long;
                self.output.buffer[start..].rotate_right(added);
            }
        }
        Ok(found)
    }

    /// The one list of a request itself is its batch.
    fn check_index(&self, index: usize) -> Result<(), Failure> {
        if self.depth > 1 || index < self.max_items {
            return Ok(());
        }
        Err(Failure::TooLarge { what: "the batch", limit: Limit::BatchItems(self.max_items) })
    }

    fn len(&self) -> usize {
        self.output.buffer.len()
    }

    #[inline]
    fn attempt<T, E: de::Error>(
        &mut self,
        step: impl FnOnce(&mut Self) -> Result<T, Failure>,
    ) -> Result<T, E> {
        step(self).map_err(|failure| {
            self.failure = Some(failure);
            E::custom("stopped")
        })
    }

    #[inline]
    fn within<T, E>(&mut self, read: Result<T, E>, place: impl Display) -> Result<T, E> {
        read.inspect_err(|_| self.path.insert_str(0, &place.to_string()))
    }
}

/// A number that is not written as a 64-bit integer is read as a float, which would round a seed.
fn check_exact(field: &FieldDescriptor, text: &str) -> Result<(), Failure> {
    use prost_reflect::Kind::*;
    let is_rounded = matches!(field.kind(), Int64 | Uint64 | Sint64 | Fixed64 | Sfixed64)
        && text.parse::<u64>().is_err()
        && text.parse::<i64>().is_err()
        && text.parse::<f64>().is_ok_and(|number| number.abs() >= (1_u64 << 53) as f64);
    if is_rounded {
        return Err(Failure::bad_input(format_args!(
            "{text} is too large to be exact; give a 64-bit integer as plain digits"
        )));
    }
    Ok(())
}

/// A position in a part means nothing to the caller.
fn without_position(error: serde_json::Error) -> Failure {
    let text = error.to_string().replace(
        "out of range integral type conversion attempted",
        "the number is outside the range of the field's type",
    );
    Failure::bad_input(text.rsplit_once(" at line ").map_or(&*text, |(cause, _)| cause))
}
