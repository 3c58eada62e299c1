//! Reads the fields of a request, and refuses those of the wrong type or in excess.

use std::ops::Range;

use actorpool_codec::wire::{Fields, Malformed, Value};
use bytes::Bytes;

use crate::failure::Failure;

/// No honest request has this many fields besides its items, and reading them takes time.
const MAX_PLAIN_FIELDS: usize = 256;

pub(super) type Span = Range<usize>;

/// Decodes a request that has no repeated field. Its payloads stay where they are.
pub(super) fn decode<M: prost::Message + Default>(bytes: Bytes) -> Result<M, Failure> {
    if bytes.len() > 2 * MAX_PLAIN_FIELDS {
        read(&bytes, 0..bytes.len(), |_, _| Ok(()))?;
    }
    M::decode(bytes)
        .map_err(|error| Failure::bad_input(format_args!("the request is not valid: {error}")))
}

#[inline]
pub(super) fn read(
    bytes: &[u8],
    range: Span,
    mut visit: impl FnMut(u32, Value) -> Result<(), Failure>,
) -> Result<(), Failure> {
    let mut count = 0;
    for field in Fields::new(bytes, range) {
        let (number, value) = plain_field(field, &mut count)?;
        visit(number, value)?;
    }
    Ok(())
}

#[inline]
pub(super) fn plain_field(
    field: Result<(u32, Value), Malformed>,
    count: &mut usize,
) -> Result<(u32, Value), Failure> {
    *count += 1;
    match field {
        Err(malformed) => Err(unreadable(malformed)),
        Ok((_, Value::Group)) => Err(unreadable("it is not valid proto3, for it holds a group")),
        Ok(_) if *count > MAX_PLAIN_FIELDS => {
            Err(unreadable(format_args!("it has more than {MAX_PLAIN_FIELDS} fields")))
        }
        Ok(field) => Ok(field),
    }
}

#[inline]
pub(super) fn span(field: &str, value: Value) -> Result<Span, Failure> {
    if let Value::Bytes(span) = value { Ok(span) } else { Err(wrong_type(field)) }
}

#[inline]
pub(super) fn varint(field: &str, value: Value) -> Result<u64, Failure> {
    if let Value::Varint(number) = value { Ok(number) } else { Err(wrong_type(field)) }
}

pub(super) fn wrong_type(field: &str) -> Failure {
    unreadable(format_args!("`{field}` has the wrong protobuf type"))
}

#[cold]
fn unreadable(cause: impl std::fmt::Display) -> Failure {
    Failure::BadInput(format!("cannot read the request: {cause}"))
}
