//! JSON to protobuf, in one pass. Fields come out in order of number whatever their order in the
//! text, so that a context has the id that it has over gRPC.

use std::fmt::{self, Display};

use prost::{
    Message,
    encoding::{WireType, encode_key, encode_varint},
};
use prost_reflect::{DynamicMessage, FieldDescriptor, MessageDescriptor};
use serde::de::{self, DeserializeSeed, Deserializer, MapAccess, SeqAccess, Unexpected, Visitor};
use serde_json::value::RawValue;

use super::{Buffer, Checkpoint, Output, PART_BYTES, growth, keys, nested};
use crate::{
    failure::{Failure, Limit, printable},
    wire::{Fields, Value},
};

const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

/// Appends the `message` in `text` to `wire`. Its own lists may have `max_items` elements.
pub(in crate::rpc::connect) fn read(
    what: &str,
    message: &MessageDescriptor,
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
    let mut reader = Reader { output, max_items, depth: 0, failure: None, path: String::new() };
    let mut json = serde_json::Deserializer::from_slice(text);
    let read = Node(&mut reader, Shape::Object(message)).deserialize(&mut json);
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
    max_items: usize,
    /// The objects that are open.
    depth: usize,
    /// Why it stopped, which serde's errors cannot carry.
    failure: Option<Failure>,
    /// Where it stopped. It is put together on the way out.
    path: String,
}

#[derive(Clone, Copy)]
enum Shape<'a> {
    Object(&'a MessageDescriptor),
    List(&'a FieldDescriptor),
    Map(&'a FieldDescriptor),
}

/// Reads one value of that shape, and gives whether it was other than `null`.
struct Node<'a, 'b>(&'a mut Reader<'b>, Shape<'a>);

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
            Shape::Object(message) => self.0.object(message, members)?,
            Shape::Map(field) => self.0.map(field, members)?,
            Shape::List(_) => {
                return Err(de::Error::invalid_type(Unexpected::Other("object"), &self));
            }
        }
        Ok(true)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut elements: A) -> Result<bool, A::Error> {
        match self.1 {
            Shape::List(field) => match nested(field) {
                Some(message) => self.0.list_of_messages(field, &message, elements)?,
                None => self.0.list_of_values(field, elements)?,
            },
            // Lua cannot tell an empty object from an empty array, and writes both as `[]`.
            _ if elements.next_element::<&RawValue>()?.is_none() => {}
            _ => return Err(de::Error::invalid_type(Unexpected::Other("array"), &self)),
        }
        Ok(true)
    }
}

impl Reader<'_> {
    fn object<'de, A: MapAccess<'de>>(
        &mut self,
        message: &MessageDescriptor,
        mut members: A,
    ) -> Result<(), A::Error> {
        // Each field so far, with the number of its bytes.
        let mut given: Vec<(FieldDescriptor, usize)> = Vec::new();
        self.depth += 1;
        while let Some(key) = members.next_key::<&RawValue>()? {
            let field = self.attempt(|_| keys::find(message, key.get()))?;
            let start = self.len();
            let read = self.member(&field, &mut members);
            self.within(read, format_args!(".{}", field.name()))?;
            let len = self.len() - start;
            self.attempt(|_| keys::check_unique(&field, len, &given))?;

            let later = given.iter().filter(|(other, _)| other.number() > field.number());
            let place = start - later.map(|(_, len)| len).sum::<usize>();
            self.output.buffer[place..].rotate_right(len);
            given.push((field, len));
        }
        self.depth -= 1;
        Ok(())
    }

    fn member<'de, A: MapAccess<'de>>(
        &mut self,
        field: &FieldDescriptor,
        members: &mut A,
    ) -> Result<(), A::Error> {
        if field.is_list() {
            members.next_value_seed(Node(self, Shape::List(field)))?;
        } else if field.is_map() {
            members.next_value_seed(Node(self, Shape::Map(field)))?;
        } else if let Some(message) = nested(field) {
            let start = self.len();
            if members.next_value_seed(Node(self, Shape::Object(&message)))? {
                self.attempt(|reader| reader.enclose(field, start))?;
            }
        } else {
            let value = members.next_value::<&RawValue>()?;
            self.attempt(|reader| reader.part(field, &[value.get()]))?;
        }
        Ok(())
    }

    fn list_of_messages<'de, A: SeqAccess<'de>>(
        &mut self,
        field: &FieldDescriptor,
        message: &MessageDescriptor,
        mut elements: A,
    ) -> Result<(), A::Error> {
        for index in 0.. {
            let start = self.len();
            let read = match elements.next_element_seed(Node(self, Shape::Object(message))) {
                Ok(None) => break,
                Ok(Some(true)) => self.attempt(|reader| {
                    reader.check_index(index).and_then(|()| reader.enclose(field, start))
                }),
                Ok(Some(false)) => Err(de::Error::invalid_type(Unexpected::Unit, &"an object")),
                Err(error) => Err(error),
            };
            self.within(read, format_args!("[{index}]"))?;
        }
        Ok(())
    }

    fn list_of_values<'de, A: SeqAccess<'de>>(
        &mut self,
        field: &FieldDescriptor,
        mut elements: A,
    ) -> Result<(), A::Error> {
        let start = self.len();
        let mut next = elements.next_element::<&RawValue>()?;
        let mut index = 0;
        while next.is_some() {
            let (mut texts, mut bytes) = (vec!["["], 0);
            while let Some(value) = next.filter(|_| bytes < PART_BYTES) {
                self.attempt(|reader| reader.check_index(index))?;
                texts.extend([value.get(), ","]);
                (index, bytes) = (index + 1, bytes + value.get().len() + 1);
                next = elements.next_element()?;
            }
            texts.pop();
            texts.push("]");
            self.attempt(|reader| reader.part(field, &texts))?;
        }
        if field.is_packed() && index > 0 {
            self.attempt(|reader| reader.enclose(field, start))?;
        }
        Ok(())
    }

    /// An entry at a time, which also keeps their order.
    fn map<'de, A: MapAccess<'de>>(
        &mut self,
        field: &FieldDescriptor,
        mut entries: A,
    ) -> Result<(), A::Error> {
        while let Some((key, value)) = entries.next_entry::<&RawValue, &RawValue>()? {
            self.attempt(|reader| reader.part(field, &["{", key.get(), ":", value.get(), "}"]))?;
        }
        Ok(())
    }

    /// Converts a value of `field`, given as `texts` in a row. Of a packed list it writes the
    /// bare elements.
    fn part(&mut self, field: &FieldDescriptor, texts: &[&str]) -> Result<(), Failure> {
        check_exact(field, texts)?;
        let bytes = texts.iter().map(|text| text.len()).sum();
        let _paid = self.output.pay_for_part(bytes, || growth(field))?;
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

    /// Makes what was written since `start` a value of `field`.
    fn enclose(&mut self, field: &FieldDescriptor, start: usize) -> Result<(), Failure> {
        let mut header = Vec::with_capacity(16);
        encode_key(field.number(), WireType::LengthDelimited, &mut header);
        encode_varint((self.len() - start) as u64, &mut header);
        self.output.put(&header)?;
        self.output.buffer[start..].rotate_right(header.len());
        Ok(())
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

    fn attempt<T, E: de::Error>(
        &mut self,
        step: impl FnOnce(&mut Self) -> Result<T, Failure>,
    ) -> Result<T, E> {
        step(self).map_err(|failure| {
            self.failure = Some(failure);
            E::custom("stopped")
        })
    }

    fn within<E>(&mut self, read: Result<(), E>, place: impl Display) -> Result<(), E> {
        read.inspect_err(|_| self.path.insert_str(0, &place.to_string()))
    }
}

/// A number that is not written as a 64-bit integer is read as a float, which would round a seed.
fn check_exact(field: &FieldDescriptor, texts: &[&str]) -> Result<(), Failure> {
    use prost_reflect::Kind::*;
    let is_rounded = |text: &&&str| {
        text.parse::<u64>().is_err()
            && text.parse::<i64>().is_err()
            && text.parse::<f64>().is_ok_and(|number| number.abs() >= (1_u64 << 53) as f64)
    };
    let is_wide = matches!(field.kind(), Int64 | Uint64 | Sint64 | Fixed64 | Sfixed64);
    match texts.iter().find(|text| is_wide && is_rounded(text)) {
        Some(text) => Err(Failure::bad_input(format_args!(
            "{text} is too large to be exact; give a 64-bit integer as plain digits"
        ))),
        None => Ok(()),
    }
}

/// A position in a part means nothing to the caller.
fn without_position(error: serde_json::Error) -> Failure {
    let text = error.to_string().replace(
        "out of range integral type conversion attempted",
        "the number is outside the range of the field's type",
    );
    Failure::bad_input(text.rsplit_once(" at line ").map_or(&*text, |(cause, _)| cause))
}
