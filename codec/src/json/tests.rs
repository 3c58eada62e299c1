//! prost-reflect on whole messages is the oracle.

mod fuzz;

use prost::Message;
use prost_reflect::{DynamicMessage, MessageDescriptor, SerializeOptions};
use serde_json::{Value, json};

use super::*;

const PROTO: &str = r#"
    syntax = "proto3";
    import "google/protobuf/any.proto";
    import "google/protobuf/duration.proto";
    import "google/protobuf/struct.proto";
    import "google/protobuf/timestamp.proto";
    import "google/protobuf/wrappers.proto";
    enum Side { LEFT = 0; RIGHT = 1; }
    message All {
      All child = 1;
      repeated All children = 2;
      sint64 big_number = 3;
      optional double ratio = 4;
      string text = 5 [json_name = "words"];
      bytes blob = 6;
      repeated int32 varints = 7;
      repeated double doubles = 8;
      repeated uint32 loose = 9 [packed = false];
      repeated string texts = 10;
      repeated Side sides = 11;
      map<int32, All> by_number = 12;
      oneof choice { bool flag = 13; All chosen = 14; }
      google.protobuf.Struct free = 15;
      repeated float floats = 16;
      uint64 seed = 17;
      google.protobuf.Timestamp time = 18;
      google.protobuf.Duration span = 19;
      google.protobuf.Any any = 20;
      Numbers numbers = 21;
      map<string, uint64> seeds = 22;
      google.protobuf.Int64Value wide = 23;
      repeated google.protobuf.BytesValue wrapped = 300;
    }
    message Numbers {
      int32 a = 1; uint32 b = 2; sint32 c = 3; fixed32 d = 4; sfixed32 e = 5; int64 f = 6; uint64 g = 7;
      sint64 h = 8; fixed64 i = 9; sfixed64 j = 10; float k = 11; double l = 12; bool m = 13; Side n = 14;
      optional float o = 15; repeated float p = 16; repeated sint64 q = 17; string r = 18; bytes s = 19;
    }"#;

fn all() -> MessageDescriptor {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("all.proto"), PROTO).unwrap();
    let mut compiler = protox::Compiler::new([folder.path()]).unwrap();
    compiler.open_file("all.proto").unwrap().descriptor_pool().get_message_by_name("All").unwrap()
}

fn to_wire(message: &MessageDescriptor, text: &str) -> Result<Vec<u8>, Error> {
    read(&Schema::new(message), text.as_bytes(), usize::MAX, &mut Unlimited)
}

fn to_text(message: &MessageDescriptor, wire: &[u8], defaults: Defaults) -> String {
    String::from_utf8(write(&Schema::new(message), &[wire], defaults, &mut Unlimited).unwrap())
        .unwrap()
}

/// Stops at the last of its checkpoints, or when asked for more than its memory.
struct Miser {
    checkpoints: usize,
    memory: usize,
}

impl Host for Miser {
    fn checkpoint(&mut self) -> Result<(), Stopped> {
        self.checkpoints -= 1;
        if self.checkpoints > 0 { Ok(()) } else { Err(Stopped) }
    }

    fn grow(&mut self, output: &mut Vec<u8>, more: usize) -> Result<(), Stopped> {
        self.hold(output.len() + more).map(|()| output.reserve(more))
    }

    fn hold(&mut self, bytes: usize) -> Result<(), Stopped> {
        if bytes <= self.memory { Ok(()) } else { Err(Stopped) }
    }
}

fn random(rng: &mut fastrand::Rng, depth: usize) -> Value {
    let mut object = serde_json::Map::new();
    for _ in 0..rng.usize(..6) {
        let many = 0..[0, 1, 3, 900][rng.usize(..4)];
        let few = 0..many.end.min(3);
        let (key, value) = match rng.usize(if depth == 0 { 4 } else { 0 }..15) {
            0 => ("child", random(rng, depth - 1)),
            1 => ("children", few.map(|_| random(rng, depth - 1)).collect()),
            2 => ("byNumber", json!({rng.i32(..).to_string(): random(rng, depth - 1)})),
            3 => ("chosen", random(rng, depth - 1)),
            4 => ("big_number", json!(rng.i64(..).to_string())),
            5 => ("ratio", json!(rng.f64() * f64::from(rng.u8(..2)))),
            6 => ("words", json!("é\",\n".repeat(many.end))),
            7 => ("blob", json!("AQID".repeat(many.end))),
            8 => ("varints", many.map(|_| rng.i32(..) >> rng.u8(..32)).collect()),
            9 => ("doubles", many.map(|_| rng.f64()).collect()),
            10 => ("loose", many.map(|_| rng.u32(..3)).collect()),
            11 => ("texts", many.map(|_| ",".repeat(rng.usize(..3))).collect()),
            12 => ("sides", many.map(|_| ["LEFT", "RIGHT"][rng.usize(..2)]).collect()),
            13 => ("free", json!({"list": Vec::from_iter(many.map(|_| rng.bool()))})),
            _ => ("wrapped", many.map(|_| "AQ==").collect()),
        };
        object.insert(key.into(), value);
    }
    object.into()
}

#[test]
fn nested_messages_give_the_same_bytes_and_the_same_text_as_a_tree() {
    let (message, mut rng, mut large) = (all(), fastrand::Rng::with_seed(1), 0);
    for _ in 0..400 {
        let text = random(&mut rng, 3).to_string();
        let json = &mut serde_json::Deserializer::from_str(&text);
        let whole = DynamicMessage::deserialize(message.clone(), json).unwrap();
        let wire = to_wire(&message, &text).unwrap();
        assert!(wire == whole.encode_to_vec(), "{text}");

        large += usize::from(wire.len() > 1024);
        let expected = serde_json::to_string(&whole).unwrap() + "\n";
        assert_eq!(to_text(&message, &wire, Defaults::LeftOut), expected);
    }
    assert!(large > 100, "{large}");
}

#[test]
fn every_spelling_of_every_scalar_is_read_and_written_as_prost_reflect_does() {
    const SPELLINGS: &str = r#"0 -0 0.0 -0.0 1 -1 1.0 1e2 1.5 127 128 2147483647 2147483648
        -2147483648 -2147483649 4294967295 4294967296 16777217 9223372036854775807 1e-50 -1e-50
        18446744073709551615 -9223372036854775808 1152921573326323713 3.5e38 0.1 true false null
        "" "1" "-1" "+1" "1.5" "NaN" "Infinity" "-Infinity" "RIGHT" "AQID" "AQ==" "AQ" "-_8=" "====" "AQ==AQID" "\u0031" "é\n" "true""#;
    let message = all().parent_pool().get_message_by_name("Numbers").unwrap();
    let mut accepted = 0;
    for (field, spelling) in message
        .fields()
        .flat_map(|field| SPELLINGS.split_whitespace().map(move |it| (field.clone(), it)))
    {
        let value = if field.is_list() { format!("[{spelling},7]") } else { spelling.into() };
        let text = format!(r#"{{"{}":{value}}}"#, field.name());
        let json = &mut serde_json::Deserializer::from_str(&text);
        let (ours, whole) =
            (to_wire(&message, &text), DynamicMessage::deserialize(message.clone(), json));
        assert_eq!(
            ours.as_ref().ok(),
            whole.as_ref().map(Message::encode_to_vec).as_ref().ok(),
            "{text}"
        );

        let Ok(wire) = ours else { continue };
        let whole = DynamicMessage::decode(message.clone(), &*wire).unwrap();
        for defaults in [Defaults::LeftOut, Defaults::Written] {
            let options =
                SerializeOptions::new().skip_default_fields(defaults == Defaults::LeftOut);
            let mut expected = serde_json::Serializer::new(Vec::new());
            whole.serialize_with_options(&mut expected, &options).unwrap();
            let expected = String::from_utf8(expected.into_inner()).unwrap() + "\n";
            assert_eq!(to_text(&message, &wire, defaults), expected);
        }
        accepted += 1;
    }
    assert!(accepted > 300, "{accepted}");
}

#[test]
fn a_oneof_takes_one_member_and_null_is_none() {
    let message = all();
    let both = to_wire(&message, r#"{"flag": false, "chosen": {}}"#).unwrap_err();
    assert!(both.to_string().ends_with("give `flag` or `chosen`, not both"), "{both}");
    let nulls = r#"{"flag": null, "chosen": {}, "child": null, "texts": null, "byNumber": null}"#;
    assert_eq!(to_wire(&message, nulls), to_wire(&message, r#"{"chosen": {}}"#));
}

#[test]
fn endless_nesting_is_refused() {
    let failure = to_wire(&all(), &r#"{"child":"#.repeat(100_000)).unwrap_err();
    assert!(failure.to_string().contains("recursion limit"), "{failure}");
}

#[test]
fn a_value_that_cannot_be_taken_apart_is_paid_for_as_a_tree() {
    let (schema, numbers) = (Schema::new(&all()), vec![1; 20_000]);
    let within = |value: Value| {
        let host = &mut Miser { checkpoints: usize::MAX, memory: 1 << 20 };
        read(&schema, value.to_string().as_bytes(), usize::MAX, host).err()
    };
    assert_eq!(within(json!({"varints": numbers})), None);
    assert_eq!(within(json!({"free": {"list": numbers}})), Some(Error::Stopped));
}

#[test]
fn every_long_value_reaches_checkpoints_and_stops_at_one() {
    let (message, many) = (all(), |element: Value| json!(vec![element; 50_000]));
    for (field, value) in [
        ("children", many(json!({}))),
        ("varints", many(json!(1))),
        ("texts", many(json!(""))),
        ("blob", json!("AQID".repeat(1 << 18))),
    ] {
        let (schema, text) = (Schema::new(&message), json!({"child": {field: value}}).to_string());
        let host = || Miser { checkpoints: 40, memory: usize::MAX };
        let read = read(&schema, text.as_bytes(), 1, &mut host());
        let wire = to_wire(&message, &text).unwrap();
        let written = write(&schema, &[&wire], Defaults::LeftOut, &mut host());
        assert_eq!([read.err(), written.err()], [const { Some(Error::Stopped) }; 2], "{field}");
    }
}

#[test]
fn an_integer_that_a_float_would_round_is_refused_wherever_it_stands() {
    let message = all();
    for number in ["9007199254740993.0", "4503599627370497.5", "1e17"] {
        for text in [r#"{"big_number": N}"#, r#"{"seeds": {"a": N}}"#, r#"{"wide": N}"#] {
            let refusal = to_wire(&message, &text.replace('N', number)).unwrap_err();
            assert!(refusal.to_string().contains("too large to be exact"), "{refusal}");
        }
    }
    assert!(to_wire(&message, r#"{"big_number": -9223372036854775809}"#).is_err());
    assert!(to_wire(&message, r#"{"big_number": 9007199254740993, "ratio": 1e17}"#).is_ok());
}

#[test]
fn a_well_known_type_has_its_own_json_at_the_root_too() {
    let message = all().parent_pool().get_message_by_name("google.protobuf.Int64Value").unwrap();
    assert_eq!(to_wire(&message, "7").unwrap(), [8, 7]);
    assert_eq!(to_text(&message, &[8, 7], Defaults::Written), "\"7\"\n");
}

#[test]
fn defaults_are_written_within_a_map_too() {
    let message = all();
    let wire = to_wire(&message, r#"{"byNumber": {"4": {}}}"#).unwrap();
    let written: Value =
        serde_json::from_str(&to_text(&message, &wire, Defaults::Written)).unwrap();
    assert_eq!(written["byNumber"]["4"]["bigNumber"], "0");
}
