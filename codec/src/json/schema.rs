//! What a conversion needs to know of a message, looked up once. A descriptor counts references
//! and hashes names at every step, which costs more than converting a number.

use foldhash::HashMap;
use prost_reflect::{FieldDescriptor, Kind, MessageDescriptor, Syntax};

/// A type of message and all that it contains.
pub struct Schema {
    /// The root, if it has a JSON of its own.
    pub(super) special_root: Option<MessageDescriptor>,
    /// The root comes first. The fields of each are in order of number.
    messages: Vec<Vec<Field>>,
}

pub(super) struct Field {
    pub descriptor: FieldDescriptor,
    pub number: u32,
    pub name: String,
    pub json_name: String,
    /// What is written before its values, such as `"rows":[`.
    pub opening: String,
    pub closing: &'static str,
    pub count: Count,
    pub is_packed: bool,
    /// Even its default value is on the wire.
    pub keeps_default: bool,
    pub oneof: Option<i32>,
    pub form: Form,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Count {
    One,
    List,
    Map,
}

pub(super) enum Form {
    Scalar(Kind),
    /// It is converted field by field.
    Message(MessageId),
    /// It has a JSON of its own, which prost-reflect knows.
    Special,
}

/// One of the types in a [`Schema`].
#[derive(Clone, Copy)]
pub struct MessageId(usize);

impl MessageId {
    /// The one that the schema was made for.
    pub const ROOT: Self = Self(0);
}

impl Schema {
    /// Of `root`.
    pub fn new(root: &MessageDescriptor) -> Self {
        let special_root = is_special(root).then(|| root.clone());
        let mut schema = Self { special_root, messages: Vec::new() };
        schema.add(root, &mut HashMap::default());
        schema
    }

    /// The type in this field of the root, if that is a message which is written as an object.
    pub fn message_in(&self, number: u32) -> Option<MessageId> {
        match self.fields(MessageId::ROOT).iter().find(|field| field.number == number)?.form {
            Form::Message(message) => Some(message),
            _ => None,
        }
    }

    pub(super) fn fields(&self, message: MessageId) -> &[Field] {
        &self.messages[message.0]
    }

    fn add(
        &mut self,
        message: &MessageDescriptor,
        known: &mut HashMap<String, MessageId>,
    ) -> MessageId {
        if let Some(&id) = known.get(message.full_name()) {
            return id;
        }
        let id = MessageId(self.messages.len());
        known.insert(message.full_name().into(), id);
        self.messages.push(Vec::new());
        self.messages[id.0] = message.fields().map(|field| self.field(field, known)).collect();
        id
    }

    fn field(&mut self, field: FieldDescriptor, known: &mut HashMap<String, MessageId>) -> Field {
        let (count, open, closing) = match &field {
            field if field.is_list() => (Count::List, "[", "]"),
            field if field.is_map() => (Count::Map, "{", "}"),
            _ => (Count::One, "", ""),
        };
        Field {
            number: field.number(),
            name: field.name().into(),
            json_name: field.json_name().into(),
            opening: format!("{}:{open}", serde_json::Value::from(field.json_name())),
            closing,
            count,
            is_packed: field.is_packed(),
            keeps_default: count != Count::One || field.supports_presence(),
            oneof: field.field_descriptor_proto().oneof_index,
            form: match field.kind() {
                Kind::Message(message) if is_special(&message) => Form::Special,
                Kind::Message(message) => Form::Message(self.add(&message, known)),
                Kind::Enum(it) if it.full_name() == "google.protobuf.NullValue" => Form::Special,
                kind => Form::Scalar(kind),
            },
            descriptor: field,
        }
    }
}

/// Maps, well-known types, and proto2's groups and extensions.
fn is_special(message: &MessageDescriptor) -> bool {
    message.is_map_entry()
        || message.package_name() == "google.protobuf"
        || (message.parent_file().syntax() == Syntax::Proto2
            && (message.extensions().len() > 0 || message.fields().any(|it| it.is_group())))
}
