//! Which keys an object may have.

use super::{Error, invalid, schema::Field};
use crate::text::quotable;

/// The field that `key` names in either spelling. `key` is JSON, with its quotes.
#[inline]
pub(super) fn find<'a>(fields: &'a [Field], key: &str) -> Result<&'a Field, Error> {
    let named = |name: &str| {
        let by_json_name = fields.iter().find(|field| field.json_name == name);
        by_json_name.or_else(|| fields.iter().find(|field| field.name == name))
    };
    let name = &key[1..key.len() - 1];
    if let Some(field) = named(name) {
        return Ok(field);
    }
    let name = serde_json::from_str(key).unwrap_or_else(|_| name.to_owned());
    named(&name).ok_or_else(|| {
        let names: Vec<_> = fields.iter().map(|field| &*field.name).collect();
        let names = if names.is_empty() { "none".into() } else { names.join(", ") };
        let name = quotable(name.as_bytes());
        invalid(format_args!("there is no field \"{name}\"; the fields are: {names}"))
    })
}

/// `len` is 0 for a field that was `null`, which leaves its oneof free.
#[inline]
pub(super) fn check_unique(
    field: &Field,
    len: usize,
    given: &[(&Field, usize)],
) -> Result<(), Error> {
    let name = &field.name;
    for &(other, other_len) in given {
        if other.number == field.number {
            return Err(invalid(format_args!("`{name}` is given twice")));
        }
        if field.oneof.is_some() && other.oneof == field.oneof && len > 0 && other_len > 0 {
            return Err(invalid(format_args!("give `{}` or `{name}`, not both", other.name)));
        }
    }
    Ok(())
}
