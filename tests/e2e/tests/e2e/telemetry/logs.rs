//! The log.

use serde_json::Value;

use super::*;

#[track_caller]
fn lines(log: &str) -> Vec<Value> {
    let parse = |line| serde_json::from_str(line).unwrap_or_else(|_| panic!("not JSON: {line}"));
    log.lines().map(parse).collect()
}

#[track_caller]
fn line_with<'a>(lines: &'a [Value], words: &str) -> &'a Value {
    let found = lines.iter().find(|line| line["message"].as_str().unwrap().contains(words));
    found.unwrap_or_else(|| panic!("{words:?} is not in {lines:#?}"))
}

#[tokio::test]
async fn in_json_every_line_is_json() {
    let program = custom().set("LOG_FORMAT", "json").set("PORT", 1).env("RUST_LOG", "a=b=c");
    let server = program.start().await;
    server.dispatch(job("Speak", echo(7))).await.unwrap();
    server.dispatch(job("Stray", ())).await.unwrap();
    server.step(panicking("no")).await.unwrap_err();
    let log = stop(server).await;

    let lines = lines(&log);
    assert_eq!(line_with(&lines, "ACTORPOOL_PORT")["level"], "WARN");
    assert_eq!(line_with(&lines, "RUST_LOG")["level"], "WARN");
    assert_eq!(line_with(&lines, "the worker speaks")["value"], 7);
    assert_eq!(line_with(&lines, "on a thread\nof its own")["level"], "ERROR");
    assert!(line_with(&lines, "a worker panicked")["location"].to_string().contains("workers.rs"));
    assert!(!log.contains("LOG_FORMAT"), "{log}");
}

#[tokio::test]
async fn a_refusal_to_start_is_in_the_format_that_was_asked_for() {
    let program = custom().set("LOG_FORMAT", "json").env("RUST_LOG", "off");
    let log = program.set("MAX_QUEUED", "many").refusal().await;
    assert_eq!(line_with(&lines(&log), "ACTORPOOL_MAX_QUEUED")["level"], "ERROR");
    let log = custom().set("LOG_FORMAT", "xml").refusal().await;
    assert!(log.contains("ACTORPOOL_LOG_FORMAT is \"xml\", but must be text or json"), "{log}");
}

#[tokio::test]
async fn a_program_keeps_its_own_subscriber() {
    let server = custom().env("OWN_SUBSCRIBER", "1").set("LOG_FORMAT", "json").start().await;
    server.dispatch(job("Speak", echo(7))).await.unwrap();
    assert!(server.logged("custom.rs: ").await.contains("the worker speaks value=7"));
}

#[tokio::test]
async fn no_level_logs_what_a_caller_sent() {
    let server = custom().env("RUST_LOG", "trace").start().await;
    let caller = server.with_header("authorization", "Bearer sesame");
    caller.step(panicking("sesame")).await.fails("WORKER_PANICKED", "sesame");
    caller.step(failing("sesame")).await.fails("WORKER_FAILED", "sesame");
    caller.dispatch(job("sesame", ())).await.fails("UNKNOWN_WORKER", "sesame");
    let log = stop(server).await;
    assert!(log.contains("a worker panicked") && !log.contains("sesame"), "{log}");
}

#[tokio::test]
async fn a_storm_of_failures_is_counted_in_a_few_lines() {
    let server = custom().set("LOG_FORMAT", "json").start().await;
    let mut stream = server.stream().await;
    stream.start((0..2000).map(|id| stream_job(id, "Step", panicking("no"))));
    stream.replies(2000).await;
    stream.finish().await;
    server.logged("work has failed").await;
    server.step(panicking("no")).await.unwrap_err();

    let lines = lines(&stop(server).await);
    let counts =
        lines.iter().filter(|it| it["worker"] == "Step" && it["reason"] == "WORKER_PANICKED");
    assert_eq!(counts.map(|line| line["calls"].as_u64().unwrap()).sum::<u64>(), 2001);
    assert!(lines.len() < 16, "{lines:#?}");
}

#[tokio::test]
async fn a_word_that_is_no_level_does_not_silence_the_log() {
    crate::server().env("RUST_LOG", "warning").start().await.logged("parallelism").await;
}

#[tokio::test]
async fn a_log_that_nobody_reads_holds_nothing_up() {
    let (_unread, pipe) = std::io::pipe().unwrap();
    let admin = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let mut command = std::process::Command::new(env!("CARGO_BIN_EXE_e2e-server"));
    // Each unknown variable is a warning. Together they fill the pipe before a port is bound.
    command.envs((0..2000).map(|number| (format!("ACTORPOOL_UNKNOWN_{number}"), "1")));
    command.env("ACTORPOOL_LISTEN", "127.0.0.1:0").env("ACTORPOOL_ADMIN_LISTEN", admin.to_string());
    let mut server = command.stderr(pipe).spawn().unwrap();

    let answered = std::panic::AssertUnwindSafe(async move {
        until(async || tokio::net::TcpStream::connect(admin).await.is_ok()).await;
        get(admin, "/livez").await.0
    });
    let answered = futures_util::FutureExt::catch_unwind(answered).await;
    server.kill().and_then(|()| server.wait()).unwrap();
    assert_eq!(answered.unwrap(), 200);
}
