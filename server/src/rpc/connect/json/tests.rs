//! prost-reflect on whole messages is the oracle.

use std::{cell::Cell, sync::Arc};

use prost::Message;
use prost_reflect::{DynamicMessage, MessageDescriptor};
use serde_json::{Value, json};

use super::*;
use crate::{
    memory::{Account, Budget, Charge},
    rpc::connect::buffer::Payer,
};

const PROTO: &str = r#"
    syntax = "proto3";
    import "google/protobuf/struct.proto";
    import "google/protobuf/wrappers.proto";
    enum Side { LEFT = 0; RIGHT = 1; }
    message Range { uint32 first = 1; uint32 count = 2; int32 code = 3; string reason = 4; string message = 5; }
    message Results { repeated All results = 1; repeated Range failures = 2; uint64 queue_micros = 3; }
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
      Numbers numbers = 16;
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

fn buffer(budget: usize) -> Buffer {
    let charge = Arc::new(Charge::empty(&Account::new(&Budget::for_calls(budget))));
    Buffer::new(Payer::growing(&charge), "it", usize::MAX)
}

fn to_wire(message: &MessageDescriptor, text: &str) -> Result<Vec<u8>, Failure> {
    read("it", &Schema::new(message), text.as_bytes(), usize::MAX, buffer(1 << 30), &|| Ok(()))
        .map(Buffer::into_unpaid)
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
fn parts_give_the_same_bytes_and_the_same_text_as_the_whole() {
    let (message, mut rng, mut taken_apart) = (all(), fastrand::Rng::with_seed(1), 0);
    for _ in 0..400 {
        let text = random(&mut rng, 3).to_string();
        let json = &mut serde_json::Deserializer::from_str(&text);
        let whole = DynamicMessage::deserialize(message.clone(), json).unwrap();
        let wire = to_wire(&message, &text).unwrap();
        assert!(wire == whole.encode_to_vec(), "{text}");

        taken_apart += usize::from(wire.len() > UNPAID_PART_BYTES);
        let written = write(&Schema::new(&message), &[wire.into()], buffer(1 << 30), &|| Ok(())).unwrap();
        let expected = serde_json::to_string(&whole).unwrap() + "\n";
        assert_eq!(str::from_utf8(&written).unwrap(), expected);
    }
    assert!(taken_apart > 100, "{taken_apart}");
}

#[test]
fn every_spelling_of_every_scalar_is_read_and_written_as_prost_reflect_does() {
    const SPELLINGS: &str = r#"0 -0 0.0 -0.0 1 -1 1.0 1e2 1.5 127 128 2147483647 2147483648
        -2147483648 -2147483649 4294967295 4294967296 16777217 9223372036854775807 1e-50 -1e-50
        18446744073709551615 -9223372036854775808 1152921573326323713 3.5e38 0.1 true false null
        "" "1" "-1" "+1" "1.5" "NaN" "Infinity" "-Infinity" "RIGHT" "AQID" "\u0031" "é\n" "true""#;
    let message = all().parent_pool().get_message_by_name("Numbers").unwrap();
    let mut accepted = 0;
    for (field, spelling) in message
        .fields()
        .flat_map(|field| SPELLINGS.split_whitespace().map(move |it| (field.clone(), it)))
    {
        let value = if field.is_list() { format!("[{spelling},7]") } else { spelling.into() };
        let text = format!(r#"{{"{}":{value}}}"#, field.name());
        let json = &mut serde_json::Deserializer::from_str(&text);
        let (ours, whole) = (to_wire(&message, &text), DynamicMessage::deserialize(message.clone(), json));
        assert_eq!(ours.as_ref().ok(), whole.as_ref().map(Message::encode_to_vec).as_ref().ok(), "{text}");

        let (Ok(wire), Ok(whole)) = (ours, whole) else { continue };
        let written = write(&Schema::new(&message), &[wire.into()], buffer(1 << 20), &|| Ok(()));
        let expected = serde_json::to_string(&whole).unwrap() + "\n";
        assert_eq!(str::from_utf8(&written.unwrap()).unwrap(), expected);
        accepted += 1;
    }
    assert!(accepted > 300, "{accepted}");
}

#[test]
fn a_oneof_takes_one_member_and_null_is_none() {
    let message = all();
    let both = to_wire(&message, r#"{"flag": false, "chosen": {}}"#).unwrap_err();
    assert!(both.message().ends_with("give `flag` or `chosen`, not both"), "{both}");
    let nulls = r#"{"flag": null, "chosen": {}, "child": null, "texts": null, "byNumber": null}"#;
    assert_eq!(to_wire(&message, nulls), to_wire(&message, r#"{"chosen": {}}"#));
}

#[test]
fn endless_nesting_is_refused() {
    let failure = to_wire(&all(), &r#"{"child":"#.repeat(100_000)).unwrap_err();
    assert!(failure.message().contains("recursion limit"), "{failure}");
}

#[test]
fn a_value_that_cannot_be_taken_apart_is_paid_for_as_a_tree() {
    let (message, numbers) = (all(), vec![1; 20_000]);
    let within = |value: Value| {
        read("it", &Schema::new(&message), value.to_string().as_bytes(), usize::MAX, buffer(1 << 20), &|| Ok(()))
            .err()
    };
    assert_eq!(within(json!({"varints": numbers})), None);
    assert_eq!(within(json!({"free": {"list": numbers}})).unwrap().reason().name, "TOO_LARGE");
}

#[test]
fn every_long_list_reaches_checkpoints_and_stops_at_one() {
    let message = all();
    for (field, element) in [("children", json!({})), ("varints", json!(1)), ("texts", json!(""))] {
        let text = json!({"child": {field: vec![element; 50_000]}}).to_string();
        let reached = Cell::new(0);
        let stop_at_the_40th = || match reached.replace(reached.get() + 1) % 40 {
            39 => Err(Failure::Cancelled),
            _ => Ok(()),
        };
        let wire = read("it", &Schema::new(&message), text.as_bytes(), 1, buffer(1 << 30), &stop_at_the_40th);
        let pieces = [to_wire(&message, &text).unwrap().into()];
        let text = write(&Schema::new(&message), &pieces, buffer(1 << 30), &stop_at_the_40th);
        assert_eq!([wire.err(), text.err()], [const { Some(Failure::Cancelled) }; 2], "{field}");
        assert_eq!(reached.get(), 80);
    }
}

#[test]
fn an_integer_that_a_float_would_round_is_refused() {
    for number in ["9007199254740993.0", "-9223372036854775809", "1e17"] {
        let refusal = to_wire(&all(), &format!(r#"{{"big_number": {number}}}"#)).unwrap_err();
        assert!(refusal.message().contains("too large to be exact"), "{refusal}");
    }
    assert!(to_wire(&all(), r#"{"big_number": 9007199254740993, "ratio": 1e17}"#).is_ok());
}

#[test]
fn a_partial_batch_keeps_the_results_that_were_written_in_time() {
    let message = all().parent_pool().get_message_by_name("Results").unwrap();
    let failed = |first| json!({"first": first, "count": 1, "reason": "BAD_INPUT"});
    let whole = json!({
        "results": [{"words": "a"}, {}, {"words": "b"}, {}, {"words": "c"}],
        "failures": [failed(1), failed(3)],
        "queueMicros": "7",
    });
    let pieces = [to_wire(&message, &whole.to_string()).unwrap().into()];
    let written = |late| {
        let looks = Cell::new(0);
        let is_late = || looks.replace(looks.get() + 1) >= late;
        let text = write_partial(&Schema::new(&message), &pieces, buffer(1 << 20), &|| Ok(()), is_late);
        serde_json::from_slice::<Value>(&text.unwrap()).unwrap()
    };
    assert_eq!(written(3), whole);

    let cut = written(1);
    assert_eq!(cut["results"], json!([{"words": "a"}, {}, {}, {}, {}]));
    let [kept, late] = &cut["failures"].as_array().unwrap()[..] else { panic!("{cut}") };
    assert_eq!(kept, &failed(1));
    assert_eq!(
        json!([late["first"], late["count"], late["reason"]]),
        json!([2, 3, "DEADLINE_PASSED"])
    );
}
