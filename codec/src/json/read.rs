//! JSON to protobuf, in one pass. Fields come out in order of number whatever their order in the
//! text, so that a context has the id that it has over gRPC.

use std::fmt::{self, Display};

use prost::encoding::WireType;
use prost_reflect::{FieldDescriptor, Kind};
use serde::de::{self, DeserializeSeed, Deserializer, MapAccess, SeqAccess, Unexpected, Visitor};
use serde_json::value::RawValue;

use super::{
    Error, Host, MessageId, Mistake, Schema, keys,
    output::Output,
    scalar::Scalar,
    schema::{Count, Field, Form},
    tree,
};
use crate::wire::records;

const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

/// The protobuf of the message in `text`. Its own lists may have `max_items` elements.
pub fn read(
    schema: &Schema,
    text: &[u8],
    max_items: usize,
    host: &mut dyn Host,
) -> Result<Vec<u8>, Error> {
    let text = text.strip_prefix(BYTE_ORDER_MARK).unwrap_or(text);
    if text.trim_ascii().is_empty() {
        return Ok(Vec::new());
    }
    let mut output = Output::new(host);
    if let Some(root) = &schema.special_root {
        let kind = Kind::Message(root.clone());
        output
            .with_tree(&kind, text.len(), |output| output.put(&tree::read(root, &kind, text)?))?;
        return Ok(output.bytes);
    }
    let (given, path, last) = (Vec::new(), String::new(), text.as_ptr().addr());
    let mut reader =
        Reader { output, schema, max_items, depth: 0, given, failure: None, path, last };
    let mut json = serde_json::Deserializer::from_slice(text);
    let root = Shape::Object(schema.fields(MessageId::ROOT));
    let read = Node(&mut reader, root).deserialize(&mut json);
    let Err(error) = read.and_then(|_| json.end()) else { return Ok(reader.output.bytes) };

    let mistake = match reader.failure {
        Some(Error::Invalid(mistake)) => {
            let mut lines =
                text[..reader.last - text.as_ptr().addr()].rsplit(|&byte| byte == b'\n');
            let column = lines.next().map_or(0, <[u8]>::len);
            Mistake { line: 1 + lines.count(), column, ..*mistake }
        }
        Some(other) => return Err(other),
        None => tree::mistake(&error),
    };
    let field = reader.path.trim_start_matches('.').into();
    Err(Error::Invalid(Box::new(Mistake { field, ..mistake })))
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
    failure: Option<Error>,
    /// Where it stopped. It is put together on the way out.
    path: String,
    /// The address at which the last key or plain value ends.
    last: usize,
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
            let field = self.attempt(|reader| keys::find(fields, reader.reach(key)))?;
            let start = self.len();
            let read = self.member(field, &mut members);
            self.within(read, format_args!(".{}", field.name))?;
            let len = self.len() - start;
            self.attempt(|reader| keys::check_unique(field, len, &reader.given[first..]))?;

            let later = self.given[first..].iter().filter(|(other, _)| other.number > field.number);
            let place = start - later.map(|(_, len)| len).sum::<usize>();
            if place < start {
                self.output.bytes[place..].rotate_right(len);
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
                self.enclosed(field, |reader| members.next_value_seed(Node(reader, object)))
                    .map(drop)
            }
            (Count::One, _) => {
                let value = members.next_value::<&RawValue>()?;
                self.attempt(|reader| reader.value(field, value))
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
                let read = reader
                    .attempt(|it| it.check_index(index).and_then(|()| it.value(field, value)));
                reader.within(read, format_args!("[{index}]"))?;
                index += 1;
            }
            Ok(index > 0)
        };
        if field.is_packed { self.enclosed(field, read) } else { read(self) }.map(drop)
    }

    /// An entry at a time, which also keeps their order.
    fn map<'de, A: MapAccess<'de>>(
        &mut self,
        field: &Field,
        mut entries: A,
    ) -> Result<(), A::Error> {
        while let Some((key, value)) = entries.next_entry::<&RawValue, &RawValue>()? {
            let entry = ["{", key.get(), ":", self.reach(value), "}"];
            self.attempt(|reader| reader.part(&field.descriptor, &entry))?;
        }
        Ok(())
    }

    /// Converts a value of `field`, or an element if it is a list.
    #[inline]
    fn value(&mut self, field: &Field, json: &RawValue) -> Result<(), Error> {
        let json = self.reach(json);
        if let Form::Scalar(Kind::Bytes) = field.form {
            let start = self.len();
            self.output.key(field.number, WireType::LengthDelimited)?;
            if self.output.decode_base64(json)? {
                return Ok(());
            }
            self.output.bytes.truncate(start);
        } else if let Form::Scalar(kind) = &field.form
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
        match field.count {
            Count::List => self.part(&field.descriptor, &["[", json, "]"]),
            _ => self.part(&field.descriptor, &[json]),
        }
    }

    /// Has prost-reflect convert a value of `field`, given as `texts` in a row. Of a packed list it
    /// writes the bare elements.
    fn part(&mut self, field: &FieldDescriptor, texts: &[&str]) -> Result<(), Error> {
        let (kind, bytes) = (field.kind(), texts.iter().map(|text| text.len()).sum());
        self.output.with_tree(&kind, bytes, |output| {
            let text = [&["{\"", field.name(), "\":"], texts, &["}"]].concat().concat();
            let wire = tree::read(field.parent_message(), &kind, text.as_bytes())?;
            match records(&wire).next() {
                Some(Ok(packed)) if field.is_packed() => output.put(packed.content),
                _ => output.put(&wire),
            }
        })
    }

    #[inline]
    fn reach<'de>(&mut self, json: &'de RawValue) -> &'de str {
        self.last = json.get().as_bytes().as_ptr_range().end.addr();
        json.get()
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
            _ if !found => self.output.bytes.truncate(before),
            short @ ..0x80 => self.output.bytes[start - 1] = short as u8,
            long => {
                self.output.bytes[start - 1] = long as u8 | 0x80;
                self.attempt(|reader| reader.output.varint(long as u64 >> 7))?;
                let added = self.len() - start - long;
                self.output.bytes[start..].rotate_right(added);
            }
        }
        Ok(found)
    }

    /// The one list of a request itself is its batch.
    fn check_index(&self, index: usize) -> Result<(), Error> {
        if self.depth > 1 || index < self.max_items {
            return Ok(());
        }
        Err(Error::TooManyItems)
    }

    fn len(&self) -> usize {
        self.output.bytes.len()
    }

    #[inline]
    fn attempt<T, E: de::Error>(
        &mut self,
        step: impl FnOnce(&mut Self) -> Result<T, Error>,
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
