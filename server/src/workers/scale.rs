//! Weighs a payload before prost decodes it: two bytes on the wire can become a hundred in memory.

use std::ops::Range;

use actorpool_codec::wire::{Fields, Value};
use foldhash::HashMap;
use prost_reflect::{FieldDescriptor, Kind, MessageDescriptor};

use crate::failure::{Failure, Limit};

/// A payload this small cannot grow enough to matter.
const UNWEIGHED_BYTES: usize = 32 << 10;

/// A decoded payload may be this many times the size of the largest message.
const MAX_GROWTH: usize = 4;

/// Where prost gives up too.
const MAX_DEPTH: usize = 100;

/// The size of a `Vec` or a `String`.
const HANDLE_BYTES: usize = 24;

/// The layout of one message type and of all that it contains.
pub(crate) struct Scale {
    /// The root comes first.
    layouts: Vec<Layout>,
    max_bytes: usize,
}

#[derive(Default)]
struct Layout {
    bytes: usize,
    /// In order of number.
    fields: Vec<(u32, Element)>,
}

#[derive(Clone, Copy)]
enum Element {
    Message { layout: usize },
    Text,
    Number { bytes: usize, varint: bool },
}

impl Scale {
    pub(crate) fn new(root: &MessageDescriptor, max_message_bytes: usize) -> Self {
        let max_bytes = max_message_bytes.saturating_mul(MAX_GROWTH);
        let mut scale = Self { layouts: Vec::new(), max_bytes };
        scale.add(root, &mut HashMap::default());
        scale
    }

    fn add(&mut self, message: &MessageDescriptor, known: &mut HashMap<String, usize>) -> usize {
        if let Some(&index) = known.get(message.full_name()) {
            return index;
        }
        let index = self.layouts.len();
        known.insert(message.full_name().into(), index);
        self.layouts.push(Layout::default());

        let mut layout = Layout::default();
        for field in message.fields() {
            let element = self.element(&field, known);
            layout.bytes += match element {
                _ if field.is_list() || field.is_map() => HANDLE_BYTES,
                Element::Message { layout } => self.layouts[layout].bytes + 8,
                Element::Text => HANDLE_BYTES,
                Element::Number { bytes, .. } => bytes,
            };
            layout.fields.push((field.number(), element));
        }
        layout.fields.sort_by_key(|&(number, _)| number);
        self.layouts[index] = layout;
        index
    }

    fn element(&mut self, field: &FieldDescriptor, known: &mut HashMap<String, usize>) -> Element {
        let (bytes, varint) = match field.kind() {
            Kind::Message(message) => {
                return Element::Message { layout: self.add(&message, known) };
            }
            Kind::String | Kind::Bytes => return Element::Text,
            Kind::Bool => (1, true),
            Kind::Int32 | Kind::Uint32 | Kind::Sint32 | Kind::Enum(_) => (4, true),
            Kind::Int64 | Kind::Uint64 | Kind::Sint64 => (8, true),
            Kind::Float | Kind::Fixed32 | Kind::Sfixed32 => (4, false),
            Kind::Double | Kind::Fixed64 | Kind::Sfixed64 => (8, false),
        };
        Element::Number { bytes, varint }
    }

    /// Refuses a payload that would be too large once decoded, and reserves memory for any other.
    #[inline]
    pub(crate) fn check(
        &self,
        payload: &[u8],
        reserve: &dyn Fn(usize) -> Result<(), Failure>,
    ) -> Result<(), Failure> {
        if payload.len() <= UNWEIGHED_BYTES {
            return Ok(());
        }
        let weight = self.weigh(payload, 0..payload.len(), 0, MAX_DEPTH);
        if weight > self.max_bytes {
            let limit = Limit::DecodedSize(self.max_bytes);
            return Err(Failure::TooLarge { what: "the payload, once decoded,", limit });
        }
        reserve(weight)
    }

    /// Counts up to the first malformed field, at which the decoder stops as well.
    fn weigh(&self, payload: &[u8], range: Range<usize>, layout: usize, depth: usize) -> usize {
        let layout = &self.layouts[layout];
        let mut weight = layout.bytes;
        for (number, value) in Fields::new(payload, range).map_while(Result::ok) {
            let Ok(index) = layout.fields.binary_search_by_key(&number, |&(number, _)| number)
            else {
                continue;
            };
            weight += match (layout.fields[index].1, value) {
                (Element::Message { layout }, Value::Bytes(range)) if depth > 0 => {
                    self.weigh(payload, range, layout, depth - 1)
                }
                (Element::Message { layout }, _) => self.layouts[layout].bytes,
                (Element::Text, Value::Bytes(range)) => HANDLE_BYTES + range.len(),
                (Element::Number { bytes, varint: true }, Value::Bytes(packed)) => {
                    bytes * payload[packed].iter().filter(|&&byte| byte < 0x80).count()
                }
                (_, Value::Bytes(packed)) => packed.len(),
                _ => 8,
            };
            if weight > self.max_bytes {
                break;
            }
        }
        weight
    }
}
