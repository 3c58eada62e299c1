//! The image in ACTORPOOL_TEST_IMAGE, started as the chart says.

use std::{fs, process::Command};

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::{api_server::ApiServer, kubelet::Pod, tools::*};

const STATUS: &str = "v1.Pool/GetStatus";
const HOST: &str = "actorpool.game.svc";

fn start<'a>(server: &'a ApiServer, workload: &str, mut values: Value) -> Pod<'a> {
    let image =
        std::env::var("ACTORPOOL_TEST_IMAGE").expect("ACTORPOOL_TEST_IMAGE names the image");
    let (repository, tag) = image.rsplit_once(':').expect("the image has a tag");
    values["image"] = json!({"repository": repository, "tag": tag});
    assert_eq!(server.release(&values), "");
    let pod = Pod::start(server, workload);
    assert!(!pod.log().contains("is ignored"), "a variable is not understood");
    pod
}

fn anonymous() -> Value {
    json!({"tokens": false, "allowAnonymous": true})
}

fn curl(pod: &Pod, scheme: &str, token: Option<&str>, method: &str, request: &Value) -> Command {
    let mut curl = command(&format!(
        "curl --silent --show-error --fail-with-body --noproxy * --max-time 30 --connect-to ::{}
         --header content-type:application/json {scheme}://{HOST}/actorpool.{method}",
        pod.address("grpc")
    ));
    curl.args(token.map(|token| ["--oauth2-bearer", token]).into_iter().flatten());
    curl.args(["--data", &request.to_string()]);
    curl
}

/// The reply, or the code of the failure.
fn call(pod: &Pod, token: Option<&str>, method: &str, request: Value) -> Result<Value, String> {
    let outcome = curl(pod, "http", token, method, &request).attempt();
    outcome.map(|reply| reply.json()).map_err(|failure| text(&failure.json()["code"]).into())
}

#[test]
fn a_pod_for_jobs_follows_its_resources_and_takes_rotated_tokens() {
    let server = ApiServer::start();
    let resources = json!({"requests": {"cpu": "500m"}, "limits": {"memory": "384Mi"}});
    let pod = start(&server, "deployment", json!({"resources": resources}));
    let (old, new) =
        (server.secret("actorpool-tokens", "tokens").trim().to_owned(), "n".repeat(43));
    let status = |token| call(&pod, token, STATUS, json!({}));

    assert_eq!(status(None).unwrap_err(), "unauthenticated");
    assert_eq!(status(Some(&new)).unwrap_err(), "unauthenticated");
    let report = status(Some(&old)).unwrap();
    assert_eq!(report["parallelismReason"], "ACTORPOOL_PARALLELISM is 1");
    assert_eq!(report["callBudgetBytes"], (128 << 20).to_string(), "{report}");
    assert_eq!(call(&pod, Some(&old), "v1.Actors/List", json!({})).unwrap_err(), "unimplemented");

    server.put("Secret", "actorpool-tokens", json!({"tokens": format!("{old}\n{new}\n")}));
    pod.sync_volumes();
    eventually(|| status(Some(&new)).is_ok());
    status(Some(&old)).unwrap();
    server.put("Secret", "actorpool-tokens", json!({"tokens": new}));
    pod.sync_volumes();
    eventually(|| status(Some(&old)).is_err());

    pod.terminate();
    assert_eq!(pod.exit_code(), "0");
}

#[test]
fn a_pod_for_actors_gives_its_stable_name_and_serves_them_while_it_drains() {
    let server = ApiServer::start();
    let token = "t".repeat(43);
    server.put("Secret", "ours", json!({"game": token}));
    let values = json!({
        "mode": "actors",
        "auth": {"existingSecret": "ours", "secretKey": "game"},
        "drain": {"delaySeconds": 0, "actorSeconds": 120},
        "settings": {
            "diagnostics": true,
            "max_queued": 1_000_000,
            "workers": {"FindPath": {"max_cores": 1, "default_deadline": "50ms"}},
        },
    });
    let pod = start(&server, "statefulset", values);
    server.kubectl("get secret actorpool-tokens").attempt().unwrap_err();
    let call = |method, request| call(&pod, Some(&token), method, request).unwrap();

    let spawned = call("actors.Counter/Spawn", json!({"name": "score", "props": {"start": 40}}));
    assert_eq!(spawned["address"], "actorpool-0.actorpool-pods.game.svc.cluster.local:50051");

    pod.terminate();
    eventually(|| !pod.passes("readinessProbe"));
    assert!(pod.passes("livenessProbe"));
    let asked = call("actors.Counter/Ask", json!({"name": "score", "message": {"add": 2}}));
    assert_eq!(asked["reply"]["total"], "42");
    call("v1.Actors/Stop", json!({"name": "score"}));
    assert_eq!(pod.exit_code(), "0");
}

#[test]
fn a_pod_takes_its_certificates_from_secrets() {
    let (server, folder) = (ApiServer::start(), TempDir::new().unwrap());
    let request = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -noenc -days 1";
    let openssl = |rest: &str| command(&format!("{request} {rest}")).current_dir(&folder).run();
    openssl("-subj /CN=ca -keyout ca.key -out ca.crt");
    for name in ["tls", "caller"] {
        openssl(&format!(
            "-subj /CN={name} -keyout {name}.key -out {name}.crt -CA ca.crt -CAkey ca.key
             -addext basicConstraints=CA:FALSE -addext subjectAltName=DNS:{HOST}"
        ));
    }
    let read = |name| fs::read_to_string(folder.path().join(name)).unwrap();
    server.put("Secret", "own", json!({"tls.crt": read("tls.crt"), "tls.key": read("tls.key")}));
    server.put("Secret", "callers", json!({"ca.crt": read("ca.crt")}));

    let tls = json!({"secretName": "own", "clientCaSecretName": "callers"});
    let pod = start(&server, "deployment", json!({"tls": tls, "auth": {"tokens": false}}));
    let mut curl = curl(&pod, "https", None, STATUS, &json!({}));
    curl.current_dir(&folder).args(["--cacert", "ca.crt"]).attempt().unwrap_err();
    let status = curl.args(["--cert", "caller.crt", "--key", "caller.key"]).run().json();
    assert_eq!(status["ready"], true);
}

#[test]
fn a_pod_is_warm_when_it_turns_ready() {
    let server = ApiServer::start();
    let maps = json!({"a.json": r#"{"rows": [".#."]}"#, "b.json": r#"{"rows": ["..."]}"#});
    server.put("ConfigMap", "maps", maps);
    let preload = json!({
        "volume": {"configMap": {"name": "maps"}},
        "contexts": {"FindPath": ["a.json", "b.json"]},
    });
    let pod = start(&server, "deployment", json!({"preload": preload, "auth": anonymous()}));
    assert_eq!(call(&pod, None, STATUS, json!({})).unwrap()["contexts"]["count"], 2);
}

#[test]
fn a_pod_logs_json_and_leaves_in_time_though_its_collector_is_dead() {
    let server = ApiServer::start();
    server.put("Secret", "collector", json!({"headers": "x-team=game"}));
    // The container's own loopback, where nothing listens.
    let otlp = json!({"endpoint": "http://127.0.0.1:4318", "headersSecretName": "collector"});
    let drain = json!({"delaySeconds": 0, "timeoutSeconds": 5});
    let values = json!({"otlp": otlp, "logFormat": "json", "drain": drain, "auth": anonymous()});
    let pod = start(&server, "deployment", values);
    pod.terminate();
    assert_eq!(pod.exit_code(), "0");
    let log = pod.log();
    assert!(log.contains("listening on"));
    assert!(log.lines().all(|line| serde_json::from_str::<Value>(line).is_ok()));
}
