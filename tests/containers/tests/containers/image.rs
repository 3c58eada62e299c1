//! What the Dockerfile promises.

use actorpool_containers::*;
use testcontainers::{
    ContainerRequest, GenericImage, ImageExt,
    core::{WaitFor, wait::ExitWaitStrategy},
    runners::AsyncRunner,
};

async fn server(network: &Network, settings: &[(&str, &str)]) -> Server {
    Server::start(network, Limits::default(), settings).await
}

/// The exit code, and all that it printed.
async fn run(request: impl Into<ContainerRequest<GenericImage>>, on: &Network) -> (i64, String) {
    let request = (request.into().with_network(&on.0))
        .with_host_config_modifier(|host| host.publish_all_ports = Some(false))
        .with_ready_conditions(vec![WaitFor::exit(ExitWaitStrategy::new())]);
    let ended = request.start().await.unwrap();
    let printed = [ended.stdout_to_vec().await.unwrap(), ended.stderr_to_vec().await.unwrap()];
    (ended.exit_code().await.unwrap().unwrap(), String::from_utf8(printed.concat()).unwrap())
}

#[test]
fn it_is_under_30_mb() {
    let bytes: u64 = inspect(&std::env::var("IMAGE").unwrap(), ".Size").parse().unwrap();
    assert!(bytes < 30_000_000, "it has {bytes} bytes");
}

#[tokio::test]
async fn the_server_does_not_run_as_root() {
    let server = server(&Network::unique(), &[]).await;
    assert_eq!(server.inspect(".Config.User"), "65532:65532");
    assert_eq!(server.process_status("Uid:"), ["65532"; 4]);
    assert_eq!(server.process_status("Gid:"), ["65532"; 4]);
}

#[tokio::test]
async fn it_refuses_to_serve_anyone_unless_told_to() {
    let (code, log) = run(image("IMAGE"), &Network::unique()).await;
    assert!(code == 1 && log.contains("ACTORPOOL_ALLOW_ANONYMOUS=true"), "{code}: {log}");
}

#[tokio::test]
async fn the_health_check_follows_readiness_on_the_port_that_is_set() {
    let settings = [("ADMIN_LISTEN", "0.0.0.0:9000"), ("DRAIN_DELAY", "5m")];
    let server = server(&Network::unique(), &settings).await;
    until("it is healthy", async || server.inspect(".State.Health.Status") == "healthy").await;

    // Not SIGTERM, after which the engine would end its checks.
    docker(&["kill", "--signal", "INT", server.container.id()]);
    let failed = r#""ExitCode":1,"Output":"error: the server at 127.0.0.1:9000"#;
    until("a check fails", async || server.inspect("json .State.Health").contains(failed)).await;
    assert!(server.inspect("json .State.Health").contains("is not ready: shutting down"));
}

#[tokio::test]
async fn the_health_check_fails_where_no_server_runs() {
    let (code, log) = run(image("IMAGE").with_cmd(["--health-check"]), &Network::unique()).await;
    assert!(code == 1 && log.contains("does not answer"), "{code}: {log}");
}

#[tokio::test]
async fn the_static_server_resolves_names() {
    let network = Network::unique();
    let server = server(&network, &[]).await;
    let check = (image("IMAGE").with_cmd(["--health-check"]))
        .with_env_var("ACTORPOOL_ADMIN_LISTEN", format!("{}:9464", Server::NAME));
    assert_eq!(run(check, &network).await, (0, String::new()), "{}", server.log().await);
}

#[tokio::test]
async fn the_same_dockerfile_builds_another_workspace_s_binary() {
    let network = Network::unique();
    let server = server(&network, &[]).await;
    let names = [format!("{}:50051", Server::NAME), "localhost:1".into()];
    let (code, printed) = run(image("OWN_IMAGE").with_cmd(names), &network).await;
    assert_eq!(code, 0, "{printed}");
    for address in [server.address().await.to_string(), "127.0.0.1:1".into()] {
        assert!(printed.lines().any(|line| line == address), "{address} is not in {printed}");
    }
}
