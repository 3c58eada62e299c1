//! The tests that need curl, grpcurl, buf, openssl and jaeger-all-in-one on the PATH, and the maps
//! in `MOVINGAI_DIR`. The manual's also need what `callers/run` does, and the binaries of
//! `cargo build --workspace`. Each fails if what it needs is missing.

mod connect;
mod grpcurl;
mod jaeger;
mod manual;
mod maps;
mod referee;

use std::process::Command;

use actorpool_e2e::{Process, Program};
use serde_json::Value;

fn program() -> Program {
    Program::at(env!("CARGO_BIN_EXE_e2e-server")).set("DIAGNOSTICS", true)
}

async fn server() -> Process {
    program().start().await
}

/// The standard output of a command that succeeds, or else its standard error.
fn run(command: &mut Command) -> Result<String, String> {
    let output = command.output().unwrap_or_else(|error| panic!("cannot run {command:?}: {error}"));
    let text = |bytes| String::from_utf8(bytes).unwrap();
    if output.status.success() { Ok(text(output.stdout)) } else { Err(text(output.stderr)) }
}

/// Runs commands as a person would paste them.
fn paste(script: &str) -> Result<String, String> {
    let folder = tempfile::tempdir().unwrap();
    run(Command::new("bash").args(["-eo", "pipefail", "-c", script]).current_dir(&folder))
}

#[track_caller]
fn json(text: &str) -> Value {
    serde_json::from_str(text).unwrap_or_else(|error| panic!("{error} in {text}"))
}
