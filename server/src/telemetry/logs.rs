//! The log on standard error, as text or as JSON, and what a panic may say in it.

use std::{
    backtrace::{Backtrace, BacktraceStatus},
    io::{IsTerminal, stderr},
    panic::PanicHookInfo,
};

use tracing::Subscriber;
use tracing_appender::non_blocking::{NonBlockingBuilder, WorkerGuard};
use tracing_subscriber::{EnvFilter, fmt::MakeWriter, util::SubscriberInitExt};

use super::{bad_variable, variable};
use crate::{StartError, failure::printable, jobs::in_worker_code, throttle::Throttle};

/// Only a variable, because the log begins before the file of settings is read.
pub(crate) const FORMAT_VARIABLE: &str = "ACTORPOOL_LOG_FORMAT";

const MAX_WAITING_LINES: usize = 4096;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Format {
    Text,
    Json,
}

impl Format {
    fn from_variable() -> Result<Self, StartError> {
        match variable(FORMAT_VARIABLE).map(|it| it.to_lowercase()).as_deref() {
            None | Some("text") => Ok(Self::Text),
            Some("json") => Ok(Self::Json),
            Some(other) => Err(bad_variable(FORMAT_VARIABLE, other, "text or json")),
        }
    }

    fn subscriber(
        self,
        filter: EnvFilter,
        writer: impl for<'a> MakeWriter<'a> + Send + Sync + 'static,
    ) -> Box<dyn Subscriber + Send + Sync> {
        let builder = tracing_subscriber::fmt().with_env_filter(filter).with_writer(writer);
        match self {
            Self::Text => {
                Box::new(builder.with_ansi(stderr().is_terminal()).with_target(false).finish())
            }
            Self::Json => Box::new(builder.json().flatten_event(true).finish()),
        }
    }
}

/// A program that has set up `tracing` itself keeps its subscriber. Dropping the result flushes.
pub(crate) fn set_up() -> Result<WorkerGuard, StartError> {
    let format = Format::from_variable()?;
    // `warning` would be read as the name of a crate. Without a level of its own, a filter gets ours.
    let filter =
        EnvFilter::builder().parse(format!("info,{}", variable("RUST_LOG").unwrap_or_default()));
    let (filter, mistake) = match filter {
        Ok(filter) => (filter, None),
        Err(mistake) => (EnvFilter::new("info"), Some(mistake)),
    };
    // A log driver that stalls must cost lines, not probes and connections.
    let (writer, flush) = NonBlockingBuilder::default()
        .buffered_lines_limit(MAX_WAITING_LINES)
        .thread_name("log")
        .finish(stderr());
    let is_ours = format.subscriber(filter, writer).try_init().is_ok();
    if let Some(mistake) = mistake.filter(|_| is_ours) {
        tracing::warn!("RUST_LOG is ignored: {mistake}");
    }

    let (usual, in_workers) = (std::panic::take_hook(), Throttle::default());
    std::panic::set_hook(Box::new(move |panic| {
        if in_worker_code() {
            log_worker_panic(panic, &in_workers);
        } else if is_ours && format == Format::Json {
            at_once(|| log_other_panic(panic));
        } else {
            usual(panic);
        }
    }));
    Ok(flush)
}

/// Says why the program ends, whatever `RUST_LOG` says.
pub(crate) fn last_words(error: &StartError) {
    match Format::from_variable() {
        Ok(Format::Json) => at_once(|| tracing::error!("{error}")),
        _ => eprintln!("error: {error}"),
    }
}

/// Writes JSON past the filter and the queue, since the program is about to end.
fn at_once(log: impl FnOnce()) {
    tracing::subscriber::with_default(
        Format::Json.subscriber(EnvFilter::new("error"), stderr),
        log,
    );
}

/// A message that was put together at run time may quote an input, so only the caller gets that.
fn log_worker_panic(panic: &PanicHookInfo, throttle: &Throttle) {
    let Some(left_out) = throttle.pass() else { return };
    let location = panic.location().map(tracing::field::display);
    match panic.payload().downcast_ref::<&'static str>() {
        Some(text) => {
            tracing::error!(location, left_out, "a worker panicked: {}", printable(text, 1024));
        }
        None => tracing::error!(location, left_out, "a worker panicked; its caller has the cause"),
    }
}

fn log_other_panic(panic: &PanicHookInfo) {
    let backtrace =
        Some(Backtrace::capture()).filter(|it| it.status() == BacktraceStatus::Captured);
    let (backtrace, thread) = (backtrace.map(tracing::field::display), std::thread::current());
    tracing::error!(thread = thread.name(), backtrace, "{panic}");
}
