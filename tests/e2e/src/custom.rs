//! A team's own binary: the test workers, two that write to the log, and with `OWN_SUBSCRIBER`
//! set, a `tracing` subscriber of its own.

use actorpool::{Error, Job};
use actorpool_e2e::{Echo, Step};

fn speak(step: Step, _: &Job) -> Result<Echo, Error> {
    tracing::info!(value = step.value, "the worker speaks");
    Ok(Echo::default())
}

fn stray(_: Step, _: &Job) -> Result<Echo, Error> {
    let _ = std::thread::spawn(|| panic!("on a thread\nof its own")).join();
    Ok(Echo::default())
}

fn main() -> std::process::ExitCode {
    if std::env::var_os("OWN_SUBSCRIBER").is_some() {
        let builder = tracing_subscriber::fmt().with_writer(std::io::stderr);
        builder.with_ansi(false).with_file(true).init();
    }
    actorpool::run(actorpool_e2e::registry().function("Speak", speak).function("Stray", stray))
}
