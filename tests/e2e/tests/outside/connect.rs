//! Real buf and curl over Connect, against grpcurl over gRPC. `buf curl` sends binary protobuf
//! whatever it is given, so curl stands for JSON.

use std::process::Command;

use actorpool_e2e::Process;
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::{grpcurl, program, run};

const MAX_ITEMS: usize = 200;

/// A reply without what differs from call to call, or a code, a message and a reason.
type Outcome = Result<Value, [String; 3]>;

#[derive(Debug, Clone, Copy)]
enum Tool {
    Grpcurl,
    Buf(&'static [&'static str]),
    Curl(&'static str),
}

/// A tool with a server to itself.
struct Session {
    tool: Tool,
    server: Process,
    folder: TempDir,
}

impl Session {
    async fn start(tool: Tool) -> Self {
        let server = program().set("MAX_BATCH_ITEMS", MAX_ITEMS).start().await;
        let session = Self { tool, server, folder: tempfile::tempdir().unwrap() };
        // Over Connect, buf cannot ask for it: reflection is a stream.
        grpcurl::grpcurl(&session.server, &["-protoset-out", &session.schema()], &["list"])
            .unwrap();
        session
    }

    fn schema(&self) -> String {
        self.folder.path().join("schema.binpb").display().to_string()
    }

    fn call(&self, method: &str, request: &Value) -> Outcome {
        let url = format!("http://{}/actorpool.{method}", self.server.address());
        let operands = ["-d", &request.to_string(), &url];
        let outcome = match self.tool {
            Tool::Grpcurl => {
                let (options, method) =
                    (["-format-error", "-d", operands[1]], format!("actorpool.{method}"));
                let reply = grpcurl::grpcurl(&self.server, &options, &[&method]);
                reply.map(|reply| crate::json(&reply)).map_err(|error| grpc_error(&error))
            }
            Tool::Buf(options) => {
                let connect = ["curl", "--protocol", "connect", "--schema", &self.schema()];
                let reply = run(Command::new("buf").args(connect).args(options).args(operands));
                reply.map(|it| crate::json(&it)).map_err(|it| connect_error(&crate::json(&it)))
            }
            Tool::Curl(version) => {
                let options = ["-sS", version, "-H", "content-type: application/json"];
                let reply = run(Command::new("curl").args(options).args(operands)).unwrap();
                let reply = crate::json(&reply);
                if reply.get("code").is_some() { Err(connect_error(&reply)) } else { Ok(reply) }
            }
        };
        outcome.map(comparable)
    }
}

fn grpc_error(text: &str) -> [String; 3] {
    let error = crate::json(text);
    let code = tonic::Code::from(error["code"].as_i64().unwrap() as i32);
    describe(&format!("{code:?}"), &error["message"], &error["details"][0])
}

fn connect_error(error: &Value) -> [String; 3] {
    describe(error["code"].as_str().unwrap(), &error["message"], &error["details"][0]["debug"])
}

fn describe(code: &str, message: &Value, info: &Value) -> [String; 3] {
    let text = |value: &Value| value.as_str().unwrap().into();
    [code.replace('_', "").to_lowercase(), text(message), text(&info["reason"])]
}

/// Also makes 2 and 2.0 one number.
fn comparable(value: Value) -> Value {
    const VARYING: [&str; 4] = ["queueMicros", "runMicros", "actorId", "address"];
    match value {
        Value::Number(number) => number.as_f64().into(),
        Value::Array(elements) => elements.into_iter().map(comparable).collect(),
        Value::Object(members) => (members.into_iter())
            .filter(|(key, _)| !VARYING.contains(&&**key))
            .map(|(key, value)| (key, comparable(value)))
            .collect(),
        other => other,
    }
}

/// Each with the reason that it fails for, if it does.
fn calls() -> Vec<(String, Value, Option<&'static str>)> {
    let mut calls = Vec::new();
    let mut add = |method: &str, request, reason| calls.push((method.into(), request, reason));
    for (worker, input, context, _) in grpcurl::cases() {
        let mut single = json!({"input": input});
        let mut batch = json!({"items": vec![input; MAX_ITEMS]});
        if let Some(context) = context {
            (single["context"], batch["context"]) = (context.clone(), context);
        }
        add(&format!("workers.{worker}/Dispatch"), single, None);
        add(&format!("workers.{worker}/ForkJoin"), batch, None);
    }
    let terrain = json!({"input": {"seed": 1, "width": 64, "height": 64, "grid": {}}});
    add("workers.GenerateTerrain/Dispatch", terrain, None);
    add("workers.FindPath/ShareContext", json!({"context": {"rows": [".#."]}}), None);
    add(
        "workers.Probe/ForkJoin",
        json!({"items": [{}, {"fail": true}], "allow_partial": true}),
        None,
    );
    add("v1.Pool/ListWorkers", json!({}), None);

    add("workers.Probe/Dispatch", json!({"input": {"panic": true}}), Some("WORKER_PANICKED"));
    add("workers.Probe/ForkJoin", json!({"items": [{}, {"fail": true}]}), Some("WORKER_FAILED"));
    add("workers.Probe/ForkJoin", json!({"work_percent": 101}), Some("BAD_INPUT"));
    add(
        "workers.Probe/ForkJoin",
        json!({"items": vec![json!({}); MAX_ITEMS + 1]}),
        Some("TOO_LARGE"),
    );
    let unshared = json!({"context_id": "0".repeat(32)});
    add("workers.FindPath/Dispatch", unshared, Some("CONTEXT_NOT_FOUND"));
    add("v1.Pool/Dispatch", json!({"worker": "Nobody"}), Some("UNKNOWN_WORKER"));

    add("actors.Counter/Ask", json!({"name": "a"}), Some("ACTOR_NOT_FOUND"));
    add("actors.Counter/Spawn", json!({"name": "a", "props": {"start": 40}}), None);
    add("actors.Counter/Spawn", json!({"name": "a"}), Some("ACTOR_EXISTS"));
    for method in ["Tell", "Ask"] {
        add(&format!("actors.Counter/{method}"), json!({"name": "a", "message": {"add": 1}}), None);
    }
    add("actors.Counter/Stop", json!({"name": "a"}), None);
    calls
}

#[tokio::test]
async fn buf_and_curl_get_the_results_and_the_errors_that_grpcurl_gets() {
    let (calls, grpc) = (calls(), Session::start(Tool::Grpcurl).await);
    let expected = Vec::from_iter(calls.iter().map(|(method, request, reason)| {
        let outcome = grpc.call(method, request);
        assert_eq!(
            outcome.as_ref().err().map(|error| &*error[2]),
            *reason,
            "{method}: {outcome:?}"
        );
        outcome
    }));
    for tool in [
        Tool::Buf(&[]),
        Tool::Buf(&["--http2-prior-knowledge"]),
        Tool::Curl("--http1.1"),
        Tool::Curl("--http2-prior-knowledge"),
    ] {
        let session = Session::start(tool).await;
        for ((method, request, _), expected) in calls.iter().zip(&expected) {
            assert_eq!(&session.call(method, request), expected, "{tool:?} calls {method}");
        }
    }
}
