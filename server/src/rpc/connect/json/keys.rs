//! Which keys an object may have.

use prost_reflect::{FieldDescriptor, MessageDescriptor};

use crate::failure::{Failure, quotable};

/// The field that `key` names in either spelling. `key` is JSON, with its quotes.
pub(super) fn find(message: &MessageDescriptor, key: &str) -> Result<FieldDescriptor, Failure> {
    let unescaped = key.contains('\\').then(|| serde_json::from_str::<String>(key).ok()).flatten();
    let name = unescaped.as_deref().unwrap_or(key.trim_matches('"'));
    message.get_field_by_json_name(name).or_else(|| message.get_field_by_name(name)).ok_or_else(
        || {
            let names: Vec<_> = message.fields().map(|field| field.name().to_owned()).collect();
            let names = if names.is_empty() { "none".into() } else { names.join(", ") };
            let name = quotable(name.as_bytes());
            Failure::BadInput(format!("there is no field \"{name}\"; the fields are: {names}"))
        },
    )
}

/// `len` is 0 for a field that was `null`, which leaves its oneof free.
pub(super) fn check_unique(
    field: &FieldDescriptor,
    len: usize,
    given: &[(FieldDescriptor, usize)],
) -> Result<(), Failure> {
    let (name, oneof) = (field.name(), field.containing_oneof().filter(|_| len > 0));
    for (other, other_len) in given {
        if other == field {
            return Err(Failure::BadInput(format!("`{name}` is given twice")));
        }
        if oneof.is_some() && *other_len > 0 && other.containing_oneof() == oneof {
            return Err(Failure::BadInput(format!(
                "give `{}` or `{name}`, not both",
                other.name()
            )));
        }
    }
    Ok(())
}
