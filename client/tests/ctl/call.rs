use actorpool_e2e::{Gate, Rig};
use serde_json::json;

use crate::{MAP, QUERY, run::*};

#[tokio::test]
async fn a_worker_that_only_the_server_knows_is_called_with_json() {
    let rig = Rig::start(1).await;
    let input = r#"{"value": 18446744073709551615, "reply_bytes": 1}"#;
    let out = ctl(&rig, &["call", "Step"]).feed(input).await.ok();
    assert_eq!(out, "{\"value\":\"18446744073709551615\",\"padding\":\"/w==\",\"table\":\"0\"}\n");
}

#[tokio::test]
async fn a_context_is_shared_first() {
    let rig = Rig::start(1).await;
    let out = ctl(&rig, &["call", "FindPath", QUERY, "--context", "-"]).feed(MAP).await.ok();
    assert_eq!(json_lines(&out)[0]["length"], 4.0);
}

#[tokio::test]
async fn mistakes_in_the_command_are_named() {
    let rig = Rig::start(1).await;
    for (arguments, words) in [
        (&["FindPth", "{}"][..], "FindPath"),
        (&["FindPath", QUERY], "needs a context (actorpool.game.v1.Grid): give it with --context"),
        (&["Step", "{}", "--context", MAP], "Step takes no --context"),
        (&["FindPath", "--context", "-"], "cannot both be standard input"),
        (&["Step", "absent.json"], "absent.json: No such file"),
        (&["Step"], "<stdin>: is empty"),
        (&["Step", "{} {}"], "<argument>:1:4: this is a second item"),
        (&["Step", "{}", "--deadline", "5"], "a time with its unit"),
    ] {
        ctl(&rig, &[&["call"], arguments].concat()).run().await.fails(2, words);
    }
}

#[tokio::test]
async fn a_refused_context_names_its_source() {
    let rig = Rig::start(1).await;
    let call = ctl(&rig, &["call", "FindPath", QUERY, "--context", "-"]);
    call.feed(r#"{"rows": ["..", "."]}"#).await.fails(1, "<stdin>:1:1: BAD_INPUT: ");
}

#[tokio::test]
async fn a_failure_is_json_for_a_script() {
    let rig = Rig::start(1).await;
    let ended = ctl(&rig, &["call", "Step", "--json"]).feed("\n{\"fail\": \"no\"}").await;
    let expected = json!({"file": "<stdin>", "line": 2, "column": 1, "reason": "WORKER_FAILED", "message": "no"});
    assert_eq!((ended.code, &*ended.out, json_lines(&ended.err)), (1, "", vec![expected]));
}

#[tokio::test]
async fn text_from_a_server_or_a_file_cannot_steer_the_terminal() {
    let rig = Rig::start(1).await;
    let call = |input| ctl(&rig, &["call", "Step", input]).run();
    call(r#"{"fail": "a\u202eb"}"#).await.fails(1, r"a\u{202e}b");
    call(r#"{"\u001b[2J": 1}"#).await.fails(2, r#""\u{1b}[2J""#);
}

#[tokio::test]
async fn a_missed_deadline_is_reported_as_one() {
    let (rig, gate) = (Rig::start(1).await, Gate::shut());
    let input = json!({"gate": gate.polite(0).gate, "checkpoints": true}).to_string();
    let call = ctl(&rig, &["call", "Step", &input, "--deadline", "100ms"]);
    call.run().await.fails(1, "DEADLINE_PASSED");
}

#[tokio::test]
async fn the_flag_wins_over_the_variable_and_an_absent_server_is_named() {
    let rig = Rig::start(1).await;
    let (absent, _port) = absent_server();
    ctl(&rig, &["call", "Step", "{}", "--server", &absent]).run().await.fails(3, &absent);
}
