use actorpool_e2e::Rig;

use crate::{MAP, run::*};

const QUERIES: &str = r#"{"start": {"x": 0}, "goal": {"x": 1}, "nearest_approach": true}
{"start": {"x": 0}, "goal": {"x": 2}}
"#;

/// Runs a batch on these two files.
async fn plan(rig: &Rig, map: &[u8], queries: &[u8]) -> Ended {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("map.json"), map).unwrap();
    std::fs::write(folder.path().join("q.jsonl"), queries).unwrap();
    let mut batch = ctl(rig, &["batch", "FindPath", "q.jsonl", "--context", "map.json"]);
    batch.0.current_dir(&folder);
    batch.run().await
}

/// What `cat` makes of files that each have a byte-order mark and one line.
fn joined(text: &str) -> String {
    text.lines().map(|line| format!("\u{feff}{line}\r\n")).collect()
}

#[tokio::test]
async fn files_as_people_save_them_give_the_same_result() {
    let rig = Rig::start(1).await;
    let clean = plan(&rig, MAP.as_bytes(), QUERIES.as_bytes()).await.ok();
    let lines = json_lines(&clean);
    assert_eq!(lines[0]["waypoints"], serde_json::json!([{"x": 0, "y": 0}]));
    assert_eq!(lines[1]["length"], 4.0);
    let forms: [fn(&str) -> Vec<u8>; 9] = [
        |text| joined(text).into(),
        |text| joined(text).encode_utf16().flat_map(u16::to_le_bytes).collect(),
        |text| format!("\u{feff}{text}").into(),
        |text| format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect(),
        |text| format!("\n \n{text}\n").replace('\n', "\r\n\r\n").into(),
        |text| text.trim_end().into(),
        |text| text.replace("nearest_approach", "nearestApproach").into(),
        |text| text.replace(", ", ",\n\t").into(),
        |text| format!("[\n{}\n]", text.trim_end().replace('\n', ",\n")).into(),
    ];
    for (index, save) in forms.iter().enumerate() {
        assert_eq!(plan(&rig, &save(MAP), &save(QUERIES)).await.ok(), clean, "form {index}");
    }
}

#[tokio::test]
async fn a_mistake_is_named_by_file_line_and_field() {
    let rig = Rig::start(1).await;
    for (queries, words) in [
        (
            "\r\n{\"goal\": {\"x\": -1}}",
            "q.jsonl:2:17: field `goal.x`: the number is outside the range",
        ),
        (
            "[\n {\n  \"goal\": {\"z\": 1}}]",
            "q.jsonl:3:14: field `goal`: there is no field \"z\"; the fields are: x, y",
        ),
        (
            "{\"moves\": 4\n{}",
            "q.jsonl:2:1: expected `,` or `}`, in the item that starts on line 1",
        ),
        ("\n[", "q.jsonl:2:2: the array has no closing `]`"),
        ("// Guards\n{}", "q.jsonl:1:1: JSON allows no comments"),
        ("{\"moves\": NaN}", "field `moves`: not JSON: no value starts with 'N'"),
        ("{\"moves\": \"N/A\"}", "field `moves`: expected a whole number"),
        ("{\"moves\": 4,}", "q.jsonl:1:13: JSON allows no comma before a closing bracket"),
        ("{\"moves\": 4, \"moves\": 8}", "`moves` is given twice"),
        ("null", "q.jsonl:1:1: null is no item"),
        ("7", "q.jsonl:1:1: invalid type: integer `7`"),
    ] {
        plan(&rig, MAP.as_bytes(), queries.as_bytes()).await.fails(2, words);
    }
    let map = b"{\"rows\": [\n\"..\",\n3]}";
    plan(&rig, map, b"").await.fails(2, "map.json:3:1: field `rows[1]`: invalid type");
    let terrain = ctl(&rig, &["call", "GenerateTerrain", r#"{"persistence": "N/A"}"#]);
    terrain.run().await.fails(2, "field `persistence`: expected a number");
}

#[tokio::test]
async fn deep_nesting_and_a_huge_value_get_a_short_refusal() {
    let rig = Rig::start(1).await;
    let deep = format!("{{\"goal\": {}", "[".repeat(200_000));
    let huge = format!("{{\"smooth\": \"{}\"}}", "é".repeat(200_000));
    for queries in [deep, huge] {
        let ended = plan(&rig, MAP.as_bytes(), queries.as_bytes()).await.fails(2, "q.jsonl:1:");
        assert!(ended.err.len() < 3000);
    }
}

#[tokio::test]
async fn an_integer_arrives_exactly_or_is_refused() {
    let rig = Rig::start(1).await;
    let call = |number: &str| ctl(&rig, &["call", "Step"]).feed(format!("{{\"value\": {number}}}"));
    for (number, value) in [
        ("1e3", 1000),
        ("4503599627370495.0", (1 << 52) - 1),
        ("9007199254740993", (1 << 53) + 1),
        ("\"18446744073709551615\"", u64::MAX),
    ] {
        assert_eq!(echoes(&call(number).await.ok()), [Some(value)]);
    }
    for number in ["9007199254740993.0", "1.2345678901234567891E19", "18446744073709551616"] {
        let place = format!("<stdin>:1:{}", 10 + number.len());
        call(number)
            .await
            .fails(2, &format!("{place}: field `value`: the number is too large to be exact"));
    }
}
