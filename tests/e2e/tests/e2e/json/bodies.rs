//! Bodies as people and engines send them.

use actorpool_e2e::*;
use serde_json::json;

use super::{Http, assert_refused, outcome};

const FIND_PATH: &str = "workers.FindPath/Dispatch";

#[tokio::test]
async fn every_usual_spelling_gives_the_same_result() {
    let rig = Rig::start(1).await;
    let plain = r#"{"context": {"rows": ["..#"]}, "input": {"start": {}, "goal": {"x": 2}, "nearest_approach": true}}"#;
    for text in [
        plain.to_owned(),
        format!("\u{feff}{}\r\n", plain.replace(", ", ",\r\n\t")),
        plain.replace("nearest_approach", "nearestApproach"),
        plain.replace("goal", r"\u0067oal"),
        plain.replace('2', "2.0"),
        plain.replace('2', "\"2\""),
        plain.replace("{}", "[]"),
        plain.replace("{}", r#"{"x": null}"#),
    ] {
        let reply = Http::to(rig.address()).call(FIND_PATH, &text).await;
        assert_eq!(reply.unwrap()["output"]["waypoints"], json!([{}, {"x": 1}]), "{text}");
    }
}

#[tokio::test]
async fn an_empty_body_is_an_empty_message() {
    let rig = Rig::start(1).await;
    for text in ["", " \n", "\u{feff}", "{}", "[]", "null"] {
        let reply = Http::to(rig.address()).call("workers.Step/Dispatch", text).await;
        assert_eq!(reply.unwrap()["output"], json!({}), "{text:?}");
    }
}

#[tokio::test]
async fn the_content_type_may_name_utf_8_and_no_other_charset() {
    let rig = Rig::start(1).await;
    let post =
        |name| Http::to(rig.address()).with("content-type", name).post("workers.Step/Dispatch", "");
    for name in ["application/json; charset=utf-8", "Application/JSON;charset=\"UTF-8\""] {
        assert_eq!(post(name).await.status(), 200, "{name}");
    }
    for name in ["application/json; charset=utf-16", "application/connect+json"] {
        assert_refused(&post(name).await, 415, name);
    }
}

#[tokio::test]
async fn a_mistake_is_named_with_its_place() {
    let rig = Rig::start(1).await;
    let http = Http::to(rig.address());
    for (text, words) in [
        (
            r#"{"imput": {}}"#,
            r#"request: there is no field "imput"; the fields are: input, context_id"#,
        ),
        (r#"{"input": {"goal": {"z": 1}}}"#, r#"at input.goal: there is no field "z""#),
        (r#"{"input": {"goal": {"x": -1}}}"#, "at input.goal.x: "),
        (
            r#"{"input": {"goal": [1, 2]}}"#,
            "at input.goal: invalid type: array, expected an object",
        ),
        (
            r#"{"context": {"rows": "..."}}"#,
            "at context.rows: invalid type: string, expected an array",
        ),
        (r#"{"context": {"cells": "?"}}"#, "at context.cells: invalid base64"),
        (r#"{"contextId": "", "context_id": ""}"#, "`context_id` is given twice"),
        ("{\n\"input\": {},\n}", "no comma before a closing bracket at line 3"),
        ("{} {}", "trailing characters"),
        (r#"{"\u001b[2J": 1}"#, r"\u{1b}[2J"),
    ] {
        http.call(FIND_PATH, text).await.fails("BAD_INPUT", words);
    }
    outcome(&http.post(FIND_PATH, &b"\xff\xfe{\0}\0"[..]).await).fails("BAD_INPUT", "UTF-8");

    let mut items = vec![json!({"value": 1}); 5000];
    for (wrong, words) in
        [(json!({"value": true}), "items[4000].value: "), (json!(null), "items[4000]: ")]
    {
        items[4000] = wrong;
        http.call("workers.Step/ForkJoin", json!({"items": items})).await.fails("BAD_INPUT", words);
    }
    rig.settled().await;
}
