//! Real grpcurl, with no .proto files.

use std::process::Command;

use actorpool_e2e::Process;
use serde_json::{Value, json};

use crate::{paste, run, server};

pub(crate) fn grpcurl(
    server: &Process,
    options: &[&str],
    operands: &[&str],
) -> Result<String, String> {
    let mut command = Command::new("grpcurl");
    run(command.arg("-plaintext").args(options).arg(server.address().to_string()).args(operands))
}

pub(crate) fn call(server: &Process, method: &str, request: Value) -> Result<Value, String> {
    let reply = grpcurl(server, &["-d", &request.to_string()], &[&format!("actorpool.{method}")]);
    reply.map(|reply| crate::json(&reply))
}

#[tokio::test]
async fn it_lists_and_describes_every_service() {
    let server = server().await;
    let listed = grpcurl(&server, &[], &["list"]).unwrap();
    for service in listed.lines() {
        assert!(grpcurl(&server, &[], &["describe", service]).unwrap().contains("rpc "));
    }
    assert!(listed.lines().any(|service| service == "actorpool.v1.Pool"), "{listed}");

    for worker in server.workers().await {
        let service = format!("actorpool.workers.{}", worker.name);
        assert!(listed.lines().any(|line| line == service), "{listed}");
        let described = grpcurl(&server, &[], &["describe", &service]).unwrap();
        assert!(described.contains(&worker.description), "{described}");
        let request = format!("{service}DispatchRequest");
        let described = grpcurl(&server, &[], &["describe", &request]).unwrap();
        assert!(described.contains(&format!("{} input", worker.input_type)), "{described}");
    }
}

/// For each worker its name, an input, its context and the output.
pub(crate) fn cases() -> Vec<(&'static str, Value, Option<Value>, Value)> {
    let grid = || Some(json!({"rows": [".#.", "..."]}));
    let sample = json!({"x": 0.5, "y": 0.5});
    vec![
        (
            "CheckMoves",
            json!({"rules": {"max_speed": 1}, "samples": [sample]}),
            grid(),
            json!({"valid": true, "state": {"last": sample, "cell": {}}}),
        ),
        ("CountPrimes", json!({"up_to": 1000}), None, json!({"count": "168"})),
        (
            "FieldOfView",
            json!({"from": {}, "as_text": true}),
            grid(),
            json!({"width": 3, "height": 2, "rows": [".#?", ".??"]}),
        ),
        (
            "FindPath",
            json!({"start": {"y": 1}, "goal": {"x": 2, "y": 1}}),
            grid(),
            json!({"reached": true, "length": 2, "waypoints": [{"y": 1}, {"x": 2, "y": 1}]}),
        ),
        (
            "FlowField",
            json!({"goals": [{}], "max_cost": 1}),
            grid(),
            json!({"runs": [{"length": 1}, {"y": 1, "length": 1}], "costs": [0, 1], "directions": "CAY="}),
        ),
        (
            "GenerateTerrain",
            json!({"seed": 1, "width": 1, "height": 1}),
            None,
            json!({"heights": [0.12292676]}),
        ),
        ("LineOfSight", json!({"from": {}, "to": {"x": 2}}), grid(), json!({"visible": false})),
        ("Probe", json!({"value": 7}), None, json!({"value": "7"})),
        (
            "Raycast",
            json!({"from": {"z": 1}, "to": {"z": 2}}),
            Some(json!({"vertices": [0, 0, 0, 1, 0, 0, 0, 1, 0], "indices": [0, 1, 2]})),
            json!({"clear": true}),
        ),
        (
            "RollLoot",
            json!({"table": "bag"}),
            Some(json!({"tables": [{"name": "bag", "entries": [{"item": "gold"}]}]})),
            json!({"drops": [{"item": "gold", "quantity": 1}]}),
        ),
        (
            "ScoreCover",
            json!({"cell": {}}),
            grid(),
            json!({"score": 0.2, "walls": 1, "neighbours": 5}),
        ),
    ]
}

#[tokio::test]
async fn it_calls_each_worker_in_plain_json() {
    let server = server().await;
    let cases = cases();
    let registered = server.workers().await.into_iter().map(|worker| worker.name);
    assert!(registered.eq(cases.iter().map(|case| case.0)), "every worker needs a case");

    for (worker, input, context, output) in cases {
        let call = |method, request| call(&server, &format!("workers.{worker}/{method}"), request);
        let mut single = json!({"input": input});
        let mut several = json!({"items": [input, input]});
        if let Some(context) = context {
            let shared = call("ShareContext", json!({"context": context})).unwrap();
            (single["context"], several["context_id"]) = (context, shared["contextId"].clone());
        }
        assert_eq!(call("Dispatch", single).unwrap()["output"], output);
        assert_eq!(call("ForkJoin", several).unwrap()["results"], json!([output, output]));
    }
}

#[tokio::test]
async fn an_output_of_defaults_is_not_null_and_a_no_is_shown() {
    let server = server().await;
    let none = call(&server, "workers.CountPrimes/Dispatch", json!({"input": {"up_to": 1}}));
    assert_eq!(none.unwrap()["output"], json!({}));

    let walled = json!({"context": {"rows": [".#."]}, "input": {"start": {}, "goal": {"x": 2}}});
    let path = call(&server, "workers.FindPath/Dispatch", walled);
    assert_eq!(path.unwrap()["output"], json!({"reached": false}));
}

#[tokio::test]
async fn it_shows_a_failure_with_its_code_and_reason() {
    let server = server().await;
    let error = call(&server, "workers.Probe/Dispatch", json!({"input": {"panic": true}}));
    let error = error.unwrap_err();
    assert!(error.contains("Code: Internal"), "{error}");
    assert!(error.contains(r#""reason": "WORKER_PANICKED""#), "{error}");
}

#[tokio::test]
async fn it_calls_the_generic_service_and_health() {
    let server = server().await;
    let reply =
        call(&server, "v1.Pool/DispatchStream", json!({"jobs": [{"id": 5, "worker": "Probe"}]}));
    assert_eq!(reply.unwrap(), json!({"replies": [{"id": "5", "output": ""}]}));
    let health = grpcurl(&server, &[], &["grpc.health.v1.Health/Check"]).unwrap();
    assert_eq!(crate::json(&health), json!({"status": "SERVING"}));
}

#[tokio::test]
async fn it_exports_protos_that_buf_can_build() {
    let (server, folder) = (server().await, tempfile::tempdir().unwrap());
    grpcurl(&server, &["-proto-out-dir", folder.path().to_str().unwrap()], &["list"]).unwrap();
    for worker in server.workers().await {
        let file = format!("actorpool/workers/{}_typed.proto", worker.name);
        assert!(folder.path().join(file).is_file());
    }
    run(Command::new("buf").arg("build").current_dir(&folder)).unwrap();
}

#[tokio::test]
async fn the_call_in_the_start_up_log_works_as_pasted() {
    let server = server().await;
    let command = server.logged("try: ").await;
    assert!(command.contains(&server.address().to_string()), "{command}");
    assert_eq!(crate::json(&paste(&command).unwrap())["output"], json!({"count": "78498"}));
}

#[tokio::test]
async fn a_door_opens_for_every_grid_worker_under_a_new_id() {
    let server = server().await;
    let share = |request| {
        call(&server, "workers.FindPath/ShareContext", request).unwrap()["contextId"].clone()
    };
    let shut = share(json!({"context": {"rows": [".#."]}}));
    let open = share(json!({"base_id": shut, "patch": {"edits": [{"x": 1, "cost": 1}]}}));
    for (id, passable) in [(open, true), (shut, false)] {
        let ask = |worker, input| {
            let request = json!({"context_id": id, "input": input});
            call(&server, &format!("workers.{worker}/Dispatch"), request).unwrap()["output"].clone()
        };
        assert_eq!(ask("FindPath", json!({"start": {}, "goal": {"x": 2}}))["reached"], passable);
        assert_eq!(ask("LineOfSight", json!({"from": {}, "to": {"x": 2}}))["visible"], passable);
    }
}
