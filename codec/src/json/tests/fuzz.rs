//! Fuzzes reading JSON, and writing what was read.

use std::sync::LazyLock;

use actorpool_fuzz::{Choices, check};
use prost_reflect::Kind;

use super::*;

static ALL: LazyLock<MessageDescriptor> = LazyLock::new(all);
static SCHEMA: LazyLock<Schema> = LazyLock::new(|| Schema::new(&ALL));

/// Split at white space.
const INTEGERS: &str = r#"0 1 -1 7.0 "7" 1e2 -0 127 128 2147483647 "-2147483648" 4294967296
    9007199254740993 9007199254740993.0 "18446744073709551615" 1.5"#;
const FLOATS: &str = r#"0 -0.0 0.1 "1.5" 1e38 1e39 1e308 1e309 5e-324 "NaN" "-Infinity" 16777217"#;
const STRINGS: &str = r#""" "a" "é" "," "\"" "\u0000" "\ud83d\ude00" "\ud83d" "]" "\\""#;
const BYTES: &str = r#""" "AQ==" "AQ" "AQID" "-_8" "+/8=" "A""#;
const TIMES: &str = r#""1970-01-01T00:00:00Z" "9999-12-31T23:59:59.999999999Z"
    "0001-01-01T00:00:00+23:59" "2016-12-31T23:59:60Z""#;
const DURATIONS: &str = r#""0s" "-0.5s" "1.000000001s" "315576000000s" "-9223372036854775808s""#;
const ANYS: &str = r#"{"@type":"/All","flag":true} {"words":"a","@type":"x/All"} {"@type":"/x"} {}
    {"@type":"/google.protobuf.Duration","value":"1s"}"#;
const FREE: &str = r#"{} {"a":null} {"a":[1,"b",{"c":[true]}]} {"a":1e400}"#;
const MISFITS: &str = r#"null null [] {} [null] true "" 0 [[]]"#;

fn word(choices: &mut Choices, words: &str) -> String {
    choices.pick(&Vec::from_iter(words.split_whitespace())).into()
}

fn object(choices: &mut Choices, message: &MessageDescriptor, depth: u32) -> String {
    let fields = Vec::from_iter(message.fields());
    let members = choices.list(depth.min(3), |choices| {
        let field = &fields[choices.below(fields.len() as u32) as usize];
        let key = match (choices.below(8), field.json_name().split_at(1)) {
            (7, (first, rest)) => format!("\\u{:04x}{rest}", first.as_bytes()[0]),
            (4.., _) => field.name().into(),
            _ => field.json_name().into(),
        };
        let value = if choices.one_in(16) {
            word(choices, MISFITS)
        } else if field.is_map() {
            let kind = field.kind().as_message().unwrap().map_entry_value_field().kind();
            let entry =
                |it: &mut Choices| format!("\"{}\":{}", it.below(3), value(it, &kind, depth));
            format!("{{{}}}", choices.list(2, entry).join(","))
        } else if field.is_list() {
            let some = choices.list(3, |it| value(it, &field.kind(), depth)).join(",");
            // A long list needs a longer length.
            let copies = if choices.one_in(12) { 1 + 2100 / (some.len() + 1) } else { 1 };
            format!("[{}]", vec![some; copies].join(" ,"))
        } else {
            value(choices, &field.kind(), depth)
        };
        format!("\"{key}\": {value}")
    });
    format!("{{{}}}", members.join(","))
}

fn value(choices: &mut Choices, kind: &Kind, depth: u32) -> String {
    let words = match kind {
        Kind::Message(message) => match message.name() {
            "All" | "Numbers" => return object(choices, message, depth - 1),
            "Int64Value" => INTEGERS,
            "Timestamp" => TIMES,
            "Duration" => DURATIONS,
            "Any" => ANYS,
            "Struct" => FREE,
            _ => BYTES,
        },
        Kind::Enum(_) => r#""LEFT" "RIGHT" 1 9 "UP""#,
        Kind::Bool => "true false",
        Kind::Float | Kind::Double => FLOATS,
        Kind::String => STRINGS,
        Kind::Bytes => BYTES,
        _ => INTEGERS,
    };
    word(choices, words)
}

/// Unlike the message itself, this equals itself with a NaN, and has its maps in order.
fn comparable(message: &DynamicMessage) -> Option<Value> {
    serde_json::to_value(message).ok()
}

#[test]
fn fuzz_json() {
    check(3000, |choices| {
        let text = object(choices, &ALL, 4);
        let text = choices.damage(text, 4);
        let ours = read(&SCHEMA, &text, usize::MAX, &mut Unlimited);
        let json = &mut serde_json::Deserializer::from_slice(&text);
        let whole = DynamicMessage::deserialize(ALL.clone(), &mut *json);
        let whole = whole.and_then(|whole| json.end().map(|()| whole));
        let text = String::from_utf8_lossy(&text);

        let (wire, whole) = match (ours, whole) {
            (Ok(wire), Ok(whole)) => (wire, whole),
            (Ok(_), Err(error)) => {
                let bare = text.replace(char::is_whitespace, "");
                let is_excused = ["", "null"].contains(&&*bare)
                    || bare.starts_with('\u{feff}')
                    || bare.contains("[]")
                    || error.to_string().contains("recursion limit");
                assert!(is_excused, "{text}: {error}");
                return true;
            }
            (Err(failure), whole) => {
                const OUR_RULES: [&str; 2] = ["is given twice", "too large to be exact"];
                let is_ours = OUR_RULES.iter().any(|rule| failure.to_string().contains(rule));
                assert!(is_ours || whole.is_err(), "{text}: {failure}");
                assert!(matches!(failure, Error::Invalid(_)));
                return false;
            }
        };
        // prost's limit on nesting is lower than serde's.
        let Ok(expected) = DynamicMessage::decode(ALL.clone(), &*whole.encode_to_vec()) else {
            return false;
        };
        let expected = comparable(&expected);
        let decoded = DynamicMessage::decode(ALL.clone(), &*wire).unwrap();
        assert_eq!(comparable(&decoded), expected, "{text}");

        let written = write(&SCHEMA, &[&wire], Defaults::LeftOut, &mut Unlimited).ok();
        let reread = |text: &[u8]| serde_json::from_slice::<Value>(text).unwrap();
        let expected = serde_json::to_vec(&decoded).ok();
        assert_eq!(written.as_deref().map(reread), expected.as_deref().map(reread), "{text}");
        true
    });
}
