//! The cores that a server takes, and the reason that it gives, under the engine's CPU limits.

use actorpool_containers::*;

const MASK: &str = "the CPUs in the affinity mask";
const QUOTA: &str = "the cgroup's CPU quota in whole cores; the affinity mask has 2";

/// On two CPUs, so that the answers are the same on every machine.
fn quota(cpus: f64) -> Limits {
    Limits { cpus: Some(cpus), ..cpuset("0,1") }
}

fn cpuset(cpus: &'static str) -> Limits {
    Limits { cpuset: Some(cpus), ..Limits::default() }
}

/// Checks both the status and the log, and gives the log. An empty variable counts as unset.
async fn assert_takes(limits: Limits, variable: &str, cores: u32, reason: &str) -> String {
    let server = Server::start(&Network::unique(), limits, &[("PARALLELISM", variable)]).await;
    let status = server.status().await;
    assert_eq!((status.parallelism, &*status.parallelism_reason), (cores, reason));
    let line = format!("parallelism {cores}: {reason}");
    until("the parallelism is logged", async || server.log().await.contains(&line)).await;
    server.log().await
}

#[tokio::test]
async fn a_quota_is_rounded_down_to_at_least_one_core() {
    assert_takes(quota(0.5), "", 1, QUOTA).await;
    assert_takes(quota(1.5), "", 1, QUOTA).await;
}

#[tokio::test]
async fn a_cpuset_gives_its_cpus() {
    assert_takes(cpuset("1"), "", 1, MASK).await;
    assert_takes(cpuset("0,1"), "", 2, MASK).await;
}

#[tokio::test]
async fn a_cpuset_below_the_quota_is_the_reason() {
    assert_takes(Limits { cpuset: Some("0"), ..quota(1.5) }, "", 1, MASK).await;
}

#[tokio::test]
async fn the_variable_may_pass_a_quota() {
    assert_takes(quota(0.5), "2", 2, "ACTORPOOL_PARALLELISM is 2").await;
    assert_takes(quota(1.5), "2", 2, "ACTORPOOL_PARALLELISM is 2").await;
}

#[tokio::test]
async fn the_variable_is_clamped_to_between_one_and_the_cpuset() {
    assert_takes(cpuset("1"), "2", 1, &format!("ACTORPOOL_PARALLELISM is 2, lowered to {MASK}"))
        .await;
    assert_takes(cpuset("0,1"), "0", 1, "ACTORPOOL_PARALLELISM is 0, raised to the minimum").await;
}

#[tokio::test]
async fn a_variable_that_is_no_integer_leaves_the_quota_in_force_with_a_warning() {
    let log = assert_takes(quota(1.5), "1500m", 1, QUOTA).await;
    assert!(log.lines().any(|line| line.contains("WARN") && line.contains("1500m")), "{log}");
}
