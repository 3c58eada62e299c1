//! Calls, watches and loads actorpool servers from a shell.

mod commands;
mod connection;
mod failure;
mod input;
mod output;
mod schema;
mod target;

use std::{process::ExitCode, time::Duration};

use clap::{Parser, Subcommand};

use self::{
    commands::{batch::Batch, call::Call, load::Load, status::Status, workers::Workers},
    connection::ConnectionOptions,
    failure::{Exit, Failure},
    output::Output,
};

const EXIT_CODES: &str = "Exit codes: 0 success, 1 a job failed, 2 a mistake in the command or in \
                          a file, 3 a server is unavailable.";

/// Calls, watches and loads actorpool servers.
#[derive(Parser)]
#[command(version, name = "actorpoolctl", after_help = EXIT_CODES)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
    /// Print reports and errors as JSON, one to a line
    #[arg(long, global = true, display_order = 100)]
    json: bool,
    #[command(flatten)]
    connection: ConnectionOptions,
}

#[derive(Subcommand)]
enum Command {
    Status(Status),
    Workers(Workers),
    Call(Call),
    Batch(Batch),
    Load(Load),
}

fn main() -> ExitCode {
    let Arguments { command, json, connection } = Arguments::parse();
    let output = Output { json };
    let runtime = tokio::runtime::Runtime::new().map_err(Failure::system);
    let ended = runtime.and_then(|runtime| {
        let ended = runtime.block_on(run(command, &connection, output));
        // A thread may still be waiting for standard input or for a name server.
        runtime.shutdown_background();
        ended
    });
    let exit = ended.unwrap_or_else(|failure| {
        output.report(&failure);
        failure.exit
    });
    ExitCode::from(exit as u8)
}

async fn run(
    command: Command,
    connection: &ConnectionOptions,
    output: Output,
) -> Result<Exit, Failure> {
    match command {
        Command::Status(status) => status.run(connection, output).await,
        Command::Workers(workers) => workers.run(connection, output).await,
        Command::Call(call) => call.run(connection, output).await,
        Command::Batch(batch) => batch.run(connection, output).await,
        Command::Load(load) => load.run(connection, output).await,
    }
}

/// Parses an option that is a length of time.
fn time(text: &str) -> Result<Duration, &'static str> {
    let allowed = Duration::from_micros(1)..=Duration::from_secs(24 * 60 * 60);
    (humantime::parse_duration(text).ok().filter(|time| allowed.contains(time)))
        .ok_or("must be a time with its unit, such as 250ms or 10s, from 1us to 24h")
}
