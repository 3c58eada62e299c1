//! Converting by way of prost-reflect's tree, and its errors in plain words.

use prost::Message;
use prost_reflect::{DynamicMessage, Kind, MessageDescriptor, SerializeOptions};

use super::{Defaults, Error, Mistake, exact, invalid};

/// The protobuf of a `message` whose one value is of the kind `holding`.
pub(super) fn read(
    message: &MessageDescriptor,
    holding: &Kind,
    text: &[u8],
) -> Result<Vec<u8>, Error> {
    let json = &mut serde_json::Deserializer::from_slice(text);
    let tree = DynamicMessage::deserialize(message.clone(), &mut *json)
        .and_then(|tree| json.end().map(|()| tree))
        .map_err(|error| Error::Invalid(Box::new(mistake(&error))))?;
    if !matches!(holding, Kind::String | Kind::Bytes) && exact::has_rounded(text, message) {
        return Err(invalid(
            "the number is too large to be exact; give a 64-bit integer as plain digits within its \
             type's range",
        ));
    }
    Ok(tree.encode_to_vec())
}

pub(super) fn write(
    message: &MessageDescriptor,
    wire: &[u8],
    defaults: Defaults,
) -> Result<Vec<u8>, Error> {
    let tree = DynamicMessage::decode(message.clone(), wire).map_err(invalid)?;
    let options = SerializeOptions::new().skip_default_fields(defaults == Defaults::LeftOut);
    let mut json = serde_json::Serializer::new(Vec::new());
    tree.serialize_with_options(&mut json, &options).map_err(invalid)?;
    Ok(json.into_inner())
}

pub(super) fn mistake(error: &serde_json::Error) -> Mistake {
    let (line, column, text) = (error.line(), error.column(), error.to_string());
    let cause = match text.trim_end_matches(&format!(" at line {line} column {column}")) {
        "trailing comma" => "JSON allows no comma before a closing bracket".into(),
        "invalid digit found in string" => "expected a whole number".into(),
        "invalid float literal" => "expected a number".into(),
        "out of range integral type conversion attempted" => {
            "the number is outside the range of the field's type".into()
        }
        other => other.replace("expected a map", "expected an object"),
    };
    Mistake { cause, field: String::new(), line, column, is_syntax: !error.is_data() }
}
