//! Turns one JSON value into a protobuf message, or says where it is wrong.

use actorpool_client::Encoded;
use actorpool_codec::json::{self, Error, Mistake, Schema, Unlimited};

use super::{
    Source,
    split::{Position, Value},
};
use crate::failure::{Failure, Place};

pub(super) fn encode(value: &Value, schema: &Schema, source: &Source) -> Result<Encoded, Failure> {
    // It is what `batch` prints for a failure, and must not pass for an empty item.
    if value.text == b"null" {
        let failure = Failure::mistake("null is no item; an empty one is `{}`");
        return Err(failure.at(source.place(value.start)));
    }
    let mistake = match json::read(schema, &value.text, usize::MAX, &mut Unlimited) {
        Ok(wire) => return Ok(Encoded(wire.into())),
        Err(Error::Invalid(mistake)) => mistake,
        Err(other) => unreachable!("{other}, though nothing limits it"),
    };
    let mut message = plainly(&mistake.cause, value);
    // A line that lacks its closing brace is only found out on the next one.
    if mistake.is_syntax && mistake.line > 1 {
        message += &format!(", in the item that starts on line {}", value.start.line);
    }
    let place = source.place(position(value.start, &mistake));
    let field = Some(mistake.field).filter(|field| !field.is_empty());
    Err(Failure::mistake(message).at(Place { field, ..place }))
}

/// Says what the parser's tersest messages mean for the file.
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
        _ => message.into(),
    }
}

/// A mistake counts from the start of the value, and has line 0 if that is all it knows.
fn position(start: Position, mistake: &Mistake) -> Position {
    let column = mistake.column.max(1) as u64;
    match mistake.line as u64 {
        0 | 1 => Position { column: start.column + column - 1, ..start },
        line => Position { line: start.line + line - 1, column },
    }
}
