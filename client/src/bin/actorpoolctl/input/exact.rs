//! Finds a 64-bit integer that was rounded.
//!
//! A number that is not plain digits within 64 bits is read as a float, and prost-reflect then takes
//! that for an integer. A seed would silently become another.

use prost_reflect::{DynamicMessage, MessageDescriptor};
use serde_json::Value;
use serde_path_to_error::{Path, Track};

/// From here up, a float stands for several integers.
const FIRST_INEXACT: f64 = (1_u64 << f64::MANTISSA_DIGITS) as f64;

/// Where in `text`, which is a valid `kind`, an integer field has such a number.
pub(super) fn rounded_field(text: &[u8], kind: &MessageDescriptor) -> Option<Path> {
    if !may_hold_a_large_number(text) {
        return None;
    }
    // Only a float takes NaN, so a second reading fails at the field that we look for, be it in a
    // list, a map or a well-known type.
    let mut json = serde_json::from_slice(text).ok()?;
    if !replace_inexact_with_nan(&mut json) {
        return None;
    }
    let mut track = Track::new();
    let tracked = serde_path_to_error::Deserializer::new(json, &mut track);
    DynamicMessage::deserialize(kind.clone(), tracked).err().map(|_| track.path())
}

/// Spares most items a second parsing. Such a number has an exponent, or 16 digits in a row.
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

#[cfg(test)]
mod tests {
    use prost_reflect::DescriptorPool;

    use super::*;

    #[test]
    fn only_an_integer_that_a_float_may_have_changed_is_found() {
        let mut pool = DescriptorPool::global();
        pool.decode_file_descriptor_set(actorpool_proto::DESCRIPTORS).unwrap();
        let found = |name, text: &str| {
            let kind = pool.get_message_by_name(name).unwrap();
            rounded_field(text.as_bytes(), &kind).map(|path| path.to_string())
        };
        let status = |text| found("actorpool.v1.GetStatusResponse", text);
        let in_a_map = r#"{"workers": [{"name": "1e19"}, {"outcomes": {"OK": 1e19}}]}"#;
        assert_eq!(status(in_a_map).unwrap(), "workers[1].outcomes.OK");
        assert!(found("google.protobuf.Int64Value", "-9223372036854775809").is_some());
        assert_eq!(found("google.protobuf.Int64Value", "-9223372036854775808"), None);
        assert_eq!(found("google.protobuf.DoubleValue", "1e300"), None);
        assert_eq!(found("google.protobuf.FloatValue", "1e30"), None);
    }
}
