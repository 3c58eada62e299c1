//! `actorpoolctl load`.

mod report;

use std::time::{Duration, Instant};

use actorpool_client::{Encoded, load::OpenLoop};
use clap::value_parser;
use futures_util::TryFutureExt;
use indicatif::ProgressBar;

use self::report::Tally;
use crate::{
    connection::ConnectionOptions,
    failure::{Exit, Failure},
    input::Items,
    output::{Output, json_line, print},
    target::TargetOptions,
};

const MAX_INPUTS: usize = 1_000_000;
const MAX_INPUT_MIB: usize = 256;
/// A generator that is further behind than this is not offering the rate that was asked for.
const MAX_LAG: Duration = Duration::from_secs(1);

/// Send jobs at a given rate, whether or not they are answered, and report outcomes and latency
#[derive(clap::Args)]
pub(crate) struct Load {
    #[command(flatten)]
    target: TargetOptions,
    /// The mean number of jobs in a second, up to a million. They take the input's items in turn
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..=1_000_000))]
    rate: u32,
    /// Each job's deadline, counted from when it was due
    #[arg(long, value_name = "TIME", value_parser = crate::time)]
    deadline: Duration,
    /// For how long to send. Ctrl-C ends it early, with a report
    #[arg(long, value_name = "TIME", default_value = "10s", value_parser = crate::time)]
    duration: Duration,
    /// The most jobs without an answer, up to a million. Beyond it, jobs are counted and not sent
    #[arg(long, value_name = "N", default_value_t = 10_000)]
    #[arg(value_parser = value_parser!(u32).range(1..=1_000_000))]
    max_open: u32,
}

impl Load {
    pub(crate) async fn run(
        self,
        connection: &ConnectionOptions,
        output: Output,
    ) -> Result<Exit, Failure> {
        // A retry would hide a refusal, and add to the rate.
        let client = connection.connect_with(|builder| builder.retries(false)).await?;
        let (target, items) = self.target.prepare(&client).await?;
        let inputs = self.read(items)?;

        let mut inputs = inputs.iter().cycle();
        let call = |due: Instant, _: &mut _| {
            let input = inputs.next().expect("there is an input");
            target.worker.dispatch(input, due + self.deadline).map_ok(drop)
        };
        let load = OpenLoop {
            per_second: self.rate.into(),
            time: self.duration,
            max_open: self.max_open as usize,
            max_lag: self.deadline.min(MAX_LAG),
        };
        let (mut tally, start, spinner) =
            (Tally::new(self.deadline), Instant::now(), self.spinner());
        let time = tokio::select! {
            ran = load.run(call, |arrival| tally.record(arrival)) => {
                ran.map(|()| self.duration).map_err(Failure::system)?
            }
            Ok(()) = tokio::signal::ctrl_c() => start.elapsed().min(self.duration),
        };
        spinner.finish_and_clear();

        let report = tally.report(time);
        print(&if output.json { json_line(&report)? } else { report.to_string() })?;
        Ok(if report.is_all_ok() { Exit::Success } else { Exit::Failed })
    }

    /// The whole input, so that reading it takes no time from the generator.
    fn read(&self, items: Items) -> Result<Vec<Encoded>, Failure> {
        let (none, mut inputs, mut bytes) = (items.none(), Vec::new(), 0);
        for item in items {
            let payload = item?.payload;
            bytes += payload.0.len();
            if inputs.len() == MAX_INPUTS || bytes > MAX_INPUT_MIB << 20 {
                let limit =
                    format!("`load` takes at most {MAX_INPUTS} items or {MAX_INPUT_MIB} MiB");
                return Err(self.target.input.mistake(limit));
            }
            inputs.push(payload);
        }
        if inputs.is_empty() { Err(none) } else { Ok(inputs) }
    }

    fn spinner(&self) -> ProgressBar {
        let time = humantime::format_duration(self.duration);
        let message = format!("sending {} jobs a second for {time}", self.rate);
        let spinner = ProgressBar::new_spinner().with_message(message);
        spinner.enable_steady_tick(Duration::from_millis(200));
        spinner
    }
}
