//! What a real API server makes of the chart.

use serde_json::{Value, json};

use crate::{api_server::ApiServer, tools::*};

fn objects(server: &ApiServer) -> Vec<String> {
    let list = server.get(
        "deploy,sts,svc,hpa,pdb,netpol,secret,cm --selector app.kubernetes.io/instance=actorpool",
    );
    let name = |it: &Value| format!("{}/{}", text(&it["kind"]), text(&it["metadata"]["name"]));
    each(&list["items"]).map(name).collect()
}

/// Installs and upgrades with no warning, keeps the token, and gives the upgraded workload.
fn install_and_upgrade(server: &ApiServer, mode: &str, workload: &str) -> Value {
    assert_eq!(server.release(&json!({"mode": mode})), "");
    let token = server.secret("actorpool-tokens", "tokens");
    assert_eq!(token.strip_suffix('\n').map(str::len), Some(43), "a line can be appended");
    let before = server.admit(workload).unwrap();

    let drain = json!({"delaySeconds": 7, "actorSeconds": 100, "timeoutSeconds": 20});
    let values = json!({"mode": mode, "drain": drain, "settings": {"max_queued": 9}});
    assert_eq!(server.release(&values), "");
    assert_eq!(server.secret("actorpool-tokens", "tokens"), token);
    let after = server.admit(workload).unwrap();
    assert_ne!(before["metadata"]["annotations"], after["metadata"]["annotations"]);
    assert_eq!(after["spec"]["enableServiceLinks"], false);
    let resources = json!({
        "requests": {"cpu": "2", "memory": "2Gi"},
        "limits": {"memory": "2Gi"},
    });
    assert_eq!(after["spec"]["containers"][0]["resources"], resources);

    for service in each(&server.get("services")["items"]) {
        assert_eq!(service["spec"]["selector"], after["metadata"]["labels"]);
        let takes_unready_pods = service["spec"]["publishNotReadyAddresses"] == true;
        assert_eq!(takes_unready_pods, service["metadata"]["name"] == "actorpool-pods");
    }
    server.get(&format!("{workload}/actorpool"))["spec"].take()
}

#[test]
fn the_mode_for_jobs_installs_and_upgrades_at_the_restricted_level() {
    let server = ApiServer::start();
    let spec = install_and_upgrade(&server, "jobs", "deployment");
    assert_eq!(spec["template"]["spec"]["terminationGracePeriodSeconds"], 7 + 20 + 5);
    let expected = [
        "Deployment/actorpool",
        "Service/actorpool",
        "Service/actorpool-headless",
        "HorizontalPodAutoscaler/actorpool",
        "PodDisruptionBudget/actorpool",
        "NetworkPolicy/actorpool",
        "Secret/actorpool-tokens",
        "ConfigMap/actorpool",
    ];
    assert_eq!(objects(&server), expected);

    server.kubectl("scale deployment/actorpool --replicas 7").run();
    server.release(&json!({"networkPolicy": {"callers": []}}));
    assert_eq!(server.get("deployment/actorpool")["spec"]["replicas"], 7, "the autoscaler's");
    let only_scrapers = json!([{
        "from": [{"namespaceSelector": {}}],
        "ports": [{"port": "admin", "protocol": "TCP"}],
    }]);
    assert_eq!(server.get("netpol/actorpool")["spec"]["ingress"], only_scrapers);
}

#[test]
fn the_mode_for_actors_installs_and_upgrades_at_the_restricted_level() {
    let server = ApiServer::start();
    let spec = install_and_upgrade(&server, "actors", "statefulset");
    assert_eq!(spec["template"]["spec"]["terminationGracePeriodSeconds"], 100 + 20 + 5);
    assert_eq!(spec["serviceName"], "actorpool-pods");
    let expected = [
        "StatefulSet/actorpool",
        "Service/actorpool",
        "Service/actorpool-headless",
        "Service/actorpool-pods",
        "PodDisruptionBudget/actorpool",
        "NetworkPolicy/actorpool",
        "Secret/actorpool-tokens",
        "ConfigMap/actorpool",
    ];
    assert_eq!(objects(&server), expected);
}

#[test]
fn a_pod_below_the_restricted_level_is_warned_of_and_refused() {
    let server = ApiServer::start();
    let warnings = server.release(&json!({"securityContext": {"allowPrivilegeEscalation": true}}));
    assert!(warnings.contains("would violate PodSecurity"), "{warnings}");
    let refusal = server.admit("deployment").unwrap_err().err;
    assert!(refusal.contains("violates PodSecurity"), "{refusal}");
}

#[test]
fn rotated_tokens_outlast_an_upgrade_a_rollback_and_a_new_install() {
    let server = ApiServer::start();
    server.release(&json!({}));
    server.put("Secret", "actorpool-tokens", json!({"tokens": "rotated"}));
    server.release(&json!({"mode": "actors"}));
    server.helm("rollback actorpool 1").run();
    server.helm("uninstall actorpool").run();
    server.release(&json!({}));
    assert_eq!(server.secret("actorpool-tokens", "tokens"), "rotated");
}
