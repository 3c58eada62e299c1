//! What the chart makes of values, with no cluster.

use std::process::Command;

use crate::tools::*;

fn helm(arguments: &str) -> Command {
    let mut helm = command(&format!("helm {arguments}"));
    helm.current_dir(DEPLOY);
    helm
}

#[test]
fn both_modes_pass_the_linter() {
    for mode in ["jobs", "actors"] {
        helm(&format!("lint --strict ./chart --set mode={mode}")).run();
    }
}

#[test]
fn bad_values_are_refused_by_name() {
    for (values, words) in [
        ("mode=both", "/mode"),
        ("replica=3", "'replica' not allowed"),
        ("replicas=-1", "/replicas"),
        ("image.digest=latest", "/image/digest"),
        ("drain.timeoutSeconds=15s", "/drain/timeoutSeconds"),
        ("resources.requests.cpu=0", "/resources/requests/cpu"),
        ("resources.requests.cpu=null", "/resources/requests"),
        ("resources.limits.memory=null", "/resources/limits"),
        ("resources.limits.memory=512m", "/resources/limits/memory"),
        ("resources.limits.cpu=2", "throttling freezes"),
        ("otlp.endpoint=collector:4318", "/otlp/endpoint"),
        ("autoscaling.minReplicas=11", "above autoscaling.maxReplicas"),
        ("auth.tokens=false", "anyone could run jobs"),
        ("auth.allowAnonymous=true", "needs auth.tokens=false"),
        ("tls.clientCaSecretName=callers", "needs tls.secretName"),
        ("preload.contexts.FindPath={arena.json}", "needs preload.volume"),
        ("settings.drain_timeout=1h", "see the value `drain`"),
        ("extraEnv[0].name=ACTORPOOL_ACTORS", "under `settings`"),
        ("monitoring.alerts=alerts.yaml", "--set-file"),
        ("monitoring.dashboard=dashboard.json", "--set-file"),
    ] {
        let refusal = helm("template ./chart --set").arg(values).attempt().expect_err(values).err;
        assert!(refusal.contains(words), "{values}: {refusal}");
    }
}

#[test]
fn values_reach_the_manifests() {
    let digest = format!("sha256:{}", "0".repeat(64));
    for (arguments, words) in [
        ("--set image.repository=team/game,image.tag=v3", "image: \"team/game:v3\""),
        (&format!("--set image.digest={digest}"), &*format!("image: \"actorpool@{digest}\"")),
        ("--set autoscaling.enabled=false,replicas=4", "replicas: 4"),
        ("--set nodeSelector.pool=compute", "      nodeSelector:\n        pool: compute"),
        ("--set auth.tokens=false,auth.allowAnonymous=true", "ACTORPOOL_ALLOW_ANONYMOUS"),
        ("--set monitoring.serviceMonitor=true", "kind: ServiceMonitor"),
        ("--set-file monitoring.alerts=alerts.yaml", "alert: ActorpoolTicksLate"),
        ("--set-file monitoring.dashboard=dashboard.json", "Are ticks late?"),
    ] {
        let manifests = helm(&format!("template ./chart {arguments}")).run().out;
        assert!(manifests.contains(words), "{arguments}: {manifests}");
    }
}
