//! The binary: its settings, its log and its refusals to start.

use std::net::TcpListener;

use actorpool_e2e::*;

use crate::server;

#[track_caller]
fn assert_names(log: &str, words: &[&str]) {
    assert!(words.iter().all(|word| log.contains(word)), "{words:?} are not all in: {log}");
    assert!(!log.contains("panicked"), "{log}");
}

fn taken_port() -> (TcpListener, u16) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    (listener, port)
}

#[tokio::test]
async fn the_log_gives_the_addresses_the_parallelism_with_its_reason_and_a_call() {
    let server = server().start().await;
    let status = server.status().await;
    let expected = format!("{}: {}", status.parallelism, status.parallelism_reason);
    assert_eq!(server.logged("parallelism ").await, expected);
    assert_eq!(status.parallelism as usize, std::thread::available_parallelism().unwrap().get());
    assert_names(&server.logged("try: curl").await, &[&server.address().to_string()]);
    assert_eq!(get(server.admin_address().await, "/readyz").await.0, 200);
}

#[tokio::test]
async fn the_parallelism_variable_is_clamped() {
    let cpus = rustix::thread::sched_getaffinity(None).unwrap().count();
    for (text, cores) in [("1", 1), ("0", 1), ("-3", 1), ("100000", cpus)] {
        let status = server().set("PARALLELISM", text).start().await.status().await;
        assert_eq!(status.parallelism, cores, "{text}");
        assert_names(&status.parallelism_reason, &["ACTORPOOL_PARALLELISM", text]);
    }
}

#[tokio::test]
async fn a_parallelism_that_is_no_integer_and_an_unknown_variable_are_only_warnings() {
    let server = server().set("PARALLELISM", "1500m").set("PORT", "tcp").start().await;
    assert_names(&server.log(), &["WARN", "1500m", "ACTORPOOL_PORT"]);
    let detected = std::thread::available_parallelism().unwrap().get();
    assert_eq!(server.status().await.parallelism as usize, detected);
}

#[tokio::test]
async fn variables_override_the_file() {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, "call_memory = '5MiB'\ncontext_memory = '6MiB'").unwrap();
    let server = server().config(file.path()).set("CONTEXT_MEMORY", "7MiB").start().await;
    let status = server.status().await;
    assert_eq!(
        (status.call_budget_bytes, status.contexts.unwrap().budget_bytes),
        (5 << 20, 7 << 20)
    );
}

#[tokio::test]
async fn a_port_in_use_is_named_with_its_setting() {
    let (_taken, port) = taken_port();
    let address = format!("127.0.0.1:{port}");
    for setting in ["LISTEN", "ADMIN_LISTEN"] {
        let log = server().set(setting, &address).refusal().await;
        assert_names(&log, &[&address, "in use", &format!("ACTORPOOL_{setting}")]);
    }
}

#[tokio::test]
async fn a_bad_setting_is_named_before_a_port_is_bound() {
    let (_taken, port) = taken_port();
    let server = || server().set("LISTEN", format!("127.0.0.1:{port}"));
    for (setting, value, words) in [
        ("MAX_QUEUED", "many", "ACTORPOOL_MAX_QUEUED"),
        ("DEFAULT_DEADLINE", "10", "with its unit"),
        ("MAX_CONNECTIONS", "0", "at least 1"),
        ("WORKERS__NOBODY__MAX_CORES", "1", "FindPath"),
    ] {
        assert_names(&server().set(setting, value).refusal().await, &[words]);
    }

    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("settings.toml");
    assert_names(&server().config(&file).refusal().await, &["cannot read", "settings.toml"]);
    std::fs::write(&file, "max_queud = 1").unwrap();
    assert_names(&server().config(&file).refusal().await, &["max_queud", "settings.toml"]);
}

#[tokio::test]
async fn listening_beyond_loopback_must_be_asked_for() {
    // The port is taken, so that not even the permitted server opens one to the network.
    let (_taken, port) = taken_port();
    let exposed = || server().set("LISTEN", format!("0.0.0.0:{port}"));
    assert_names(&exposed().refusal().await, &["loopback", "ACTORPOOL_ALLOW_ANONYMOUS=true"]);
    assert_names(&exposed().set("ALLOW_ANONYMOUS", true).refusal().await, &["in use"]);
}

#[tokio::test]
async fn a_batch_of_panics_does_not_flood_the_log() {
    let mut server = server().start().await;
    let items = batch("Probe", vec![ProbeRequest { panic: true, ..Default::default() }; 1000]);
    server.fork_join(ForkJoinRequest { allow_partial: true, ..items }).await.unwrap();
    server.signal(rustix::process::Signal::TERM);
    server.exit().await;
    assert!((1..20).contains(&server.log().matches("asked to panic").count()), "{}", server.log());
}
