//! Finds a 64-bit integer that was rounded.
//!
//! A number that is not plain digits within 64 bits is read as a float, and prost-reflect then takes
//! that for an integer. A seed would silently become another.

use prost_reflect::{DynamicMessage, MessageDescriptor};
use serde_json::Value;

/// From here up a float has lost its fraction, and soon stands for several integers.
const FIRST_INEXACT: f64 = (1_u64 << (f64::MANTISSA_DIGITS - 1)) as f64;

/// Whether `text`, which is a valid `message`, has such a number in an integer field.
pub(super) fn has_rounded(text: &[u8], message: &MessageDescriptor) -> bool {
    if !may_hold_a_large_number(text) {
        return false;
    }
    // Only a float takes NaN, so a second reading fails at such a field, be it in a list, a map or
    // a well-known type.
    serde_json::from_slice(text).is_ok_and(|mut json| {
        replace_inexact_with_nan(&mut json)
            && DynamicMessage::deserialize(message.clone(), json).is_err()
    })
}

/// Spares most values a second parsing. Such a number has an exponent, or 16 digits in a row.
fn may_hold_a_large_number(text: &[u8]) -> bool {
    text.windows(2).any(|pair| matches!(pair, [b'0'..=b'9', b'e' | b'E']))
        || text.split(|byte| !byte.is_ascii_digit()).any(|digits| digits.len() >= 16)
}

/// Whether there was any.
fn replace_inexact_with_nan(json: &mut Value) -> bool {
    let visit = |found: bool, inner| replace_inexact_with_nan(inner) || found;
    match json {
        Value::Array(elements) => elements.iter_mut().fold(false, visit),
        Value::Object(members) => members.values_mut().fold(false, visit),
        _ if json.is_f64() && json.as_f64().is_some_and(|it| it.abs() >= FIRST_INEXACT) => {
            *json = "NaN".into();
            true
        }
        _ => false,
    }
}
