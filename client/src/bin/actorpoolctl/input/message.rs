//! Turns one JSON value into a protobuf message, or says where it is wrong.

use actorpool_client::Encoded;
use prost::Message;
use prost_reflect::{DynamicMessage, MessageDescriptor};
use serde_path_to_error::{Path, Segment, Track};

use super::{
    Source, exact,
    split::{Position, Value},
};
use crate::failure::{Failure, Place};

const ROUNDED: &str =
    "the number would be rounded; give a 64-bit integer as plain digits within its type's range";

pub(super) fn encode(
    value: &Value,
    kind: &MessageDescriptor,
    source: &Source,
) -> Result<Encoded, Failure> {
    let (mut json, mut track) = (serde_json::Deserializer::from_slice(&value.text), Track::new());
    let tracked = serde_path_to_error::Deserializer::new(&mut json, &mut track);
    let error = match DynamicMessage::deserialize(kind.clone(), tracked) {
        Ok(_) if let Some(path) = exact::rounded_field(&value.text, kind) => {
            let place = Place { field: field_name(&path), ..source.place(value.start) };
            return Err(Failure::mistake(ROUNDED).at(place));
        }
        Ok(message) => return Ok(Encoded(message.encode_to_vec().into())),
        Err(error) => error,
    };

    let path = track.path();
    let within = format!(" at line {} column {}", error.line(), error.column());
    let mut message = plainly(error.to_string().trim_end_matches(&within), value);
    if message.starts_with("unrecognized field name")
        && let Some(holder) = message_at(kind, &path)
    {
        let fields: Vec<_> = holder.fields().map(|field| field.name().to_owned()).collect();
        message += &format!("; {} has: {}", holder.name(), fields.join(", "));
    }
    // A line that lacks its closing brace is only found out on the next one.
    if !error.is_data() && error.line() > 1 {
        message += &format!(", in the item that starts on line {}", value.start.line);
    }
    let place = source.place(position(value.start, &error));
    Err(Failure::mistake(message).at(Place { field: field_name(&path), ..place }))
}

/// Says what the parsers' tersest messages mean for the file.
fn plainly(message: &str, value: &Value) -> String {
    // Text that is not JSON ends with the byte that showed it.
    match (message, value.text.last()) {
        ("expected value" | "key must be a string", Some(b'#' | b'/')) => {
            "JSON allows no comments".into()
        }
        ("expected value", Some(byte)) => {
            format!("not JSON: no value starts with '{}'", byte.escape_ascii())
        }
        ("expected ident", _) => "not JSON: text needs double quotes".into(),
        ("trailing comma", _) => "JSON allows no comma before a closing bracket".into(),
        ("invalid digit found in string", _) => "expected a whole number".into(),
        ("invalid float literal", _) => "expected a number".into(),
        ("out of range integral type conversion attempted", _) => {
            "the number is outside the range of the field's type".into()
        }
        _ => message.replace("expected a map", "expected an object"),
    }
}

/// serde_json counts from the start of the value, and gives line 0 if it does not know.
fn position(start: Position, error: &serde_json::Error) -> Position {
    let column = error.column().max(1) as u64;
    match error.line() as u64 {
        0 | 1 => Position { column: start.column + column - 1, ..start },
        line => Position { line: start.line + line - 1, column },
    }
}

/// Such as `goals[2].x`. A key that could not be read is shown by the path as `?`.
fn field_name(path: &Path) -> Option<String> {
    Some(path.to_string().trim_end_matches(['.', '?']).to_owned()).filter(|name| !name.is_empty())
}

fn message_at(root: &MessageDescriptor, path: &Path) -> Option<MessageDescriptor> {
    path.iter().try_fold(root.clone(), |holder, segment| {
        let Segment::Map { key } = segment else { return Some(holder) };
        let field = match holder.is_map_entry() {
            true => holder.map_entry_value_field(),
            false => {
                holder.get_field_by_json_name(key).or_else(|| holder.get_field_by_name(key))?
            }
        };
        field.kind().as_message().cloned()
    })
}
