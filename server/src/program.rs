//! The whole program around a registry: arguments, settings, logs and signals.

use std::{path::PathBuf, process::ExitCode};

use actorpool_worker::Registry;
use clap::Parser;
use tokio::signal::unix::{SignalKind, signal};

use crate::{Server, Settings, StartError, health_check, telemetry::logs};

/// Serves compute jobs over gRPC and HTTP. ACTORPOOL_* variables override the settings in the file.
#[derive(Parser)]
#[command(version, name = "actorpool")]
struct Arguments {
    /// A TOML file of settings
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// Serve nothing, but exit with 0 if the server that runs with these settings is ready, else 1
    #[arg(long)]
    health_check: bool,
}

impl Arguments {
    fn settings(&self) -> Result<Settings, StartError> {
        let variables = std::env::vars_os()
            .map(|(key, value)| (key.to_string_lossy().into(), value.to_string_lossy().into()));
        Settings::load(self.config.as_deref(), variables)
    }
}

/// Serves `registry` until SIGTERM or Ctrl-C, and then drains. A second signal ends the drain.
///
/// It reads `--config FILE` and the `ACTORPOOL_*` and `OTEL_*` variables, and logs to standard
/// error as `RUST_LOG` says, unless the program has set up `tracing` itself.
pub fn run(registry: Registry) -> ExitCode {
    let arguments = Arguments::parse();
    if arguments.health_check {
        return arguments.settings().map_or_else(fail, |it| health_check::run(it.admin_listen));
    }
    let runtime = tokio::runtime::Builder::new_current_thread().enable_io().build();
    let served = runtime.map_err(StartError::from).and_then(|runtime| {
        let served = runtime.block_on(serve(registry, arguments));
        runtime.shutdown_background();
        served
    });
    served.unwrap_or_else(fail)
}

fn fail(error: StartError) -> ExitCode {
    logs::last_words(&error);
    ExitCode::FAILURE
}

async fn serve(registry: Registry, arguments: Arguments) -> Result<ExitCode, StartError> {
    let _flush_at_the_end = logs::set_up()?;
    let (mut terminate, mut interrupt) =
        (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    let mut next_signal = async || {
        tokio::select! { _ = terminate.recv() => {}, _ = interrupt.recv() => {} }
    };
    let settings = Settings { otlp: true, ..arguments.settings()? };
    let parallelism = settings.parallelism.clone();
    let access = settings.access.clone();
    let counts_primes = registry.names().any(|name| name == "CountPrimes");

    let server = Server::start(registry, settings)?;
    let address = server.address();
    tracing::info!("listening on {address}; metrics and probes on {}", server.admin_address());
    tracing::info!("parallelism {}: {}", parallelism.cores(), parallelism.reason());
    let (request, method) = match counts_primes {
        true => (r#"{"input": {"up_to": 1000000}}"#, "workers.CountPrimes/Dispatch"),
        false => ("{}", "v1.Pool/ListWorkers"),
    };
    let target = access.curl_target(address);
    tracing::info!(
        "try: curl -H 'content-type: application/json' -d '{request}' {target}/actorpool.{method}"
    );

    next_signal().await;
    tracing::info!("draining; signal again to stop at once");
    tokio::select! {
        _ = tokio::task::spawn_blocking(|| drop(server)) => Ok(ExitCode::SUCCESS),
        () = next_signal() => Ok(ExitCode::FAILURE),
    }
}
