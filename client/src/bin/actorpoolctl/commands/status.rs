//! `actorpoolctl status`.

use std::time::Duration;

use actorpool_client::Client;
use actorpool_proto::v1::{GetStatusResponse, RunningJob, WorkerStatus};
use bytesize::ByteSize;
use serde::Serialize;
use tokio::time::MissedTickBehavior;

use crate::{
    connection::ConnectionOptions,
    failure::{Exit, Failure},
    output::{Output, json_line, micros, print, printable, table},
    schema::Json,
};

const MIN_INTERVAL: Duration = Duration::from_millis(10);

/// Show what each replica is doing
#[derive(clap::Args)]
pub(crate) struct Status {
    /// Show it again and again, until Ctrl-C [default: every 1s]
    #[arg(long, short, value_name = "INTERVAL", value_parser = crate::time)]
    #[arg(num_args = 0..=1, default_missing_value = "1s")]
    watch: Option<Duration>,
    /// How long to wait for a replica's answer
    #[arg(long, value_name = "TIME", default_value = "2s", value_parser = crate::time)]
    deadline: Duration,
}

/// A replica's line of JSON.
#[derive(Serialize)]
struct Line<'a> {
    address: &'a str,
    #[serde(flatten)]
    answer: Answer,
}

#[derive(Serialize)]
#[serde(rename_all = "lowercase")]
enum Answer {
    Status(Json),
    Error(Failure),
}

impl Status {
    pub(crate) async fn run(
        self,
        connection: &ConnectionOptions,
        output: Output,
    ) -> Result<Exit, Failure> {
        let Some(interval) = self.watch else {
            let (screen, exit) = self.screen(&connection.connect().await?, output).await?;
            return print(&format!("{}\n", screen.trim_end())).map(|()| exit);
        };
        let mut ticks = tokio::time::interval(interval.max(MIN_INTERVAL));
        ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
        let client = loop {
            ticks.tick().await;
            match connection.connect().await {
                Err(failure) if failure.exit == Exit::Unavailable => {
                    redraw(&show(&connection.server, Err(failure), output)?, output)?;
                }
                connected => break connected?,
            }
        };
        loop {
            redraw(&self.screen(&client, output).await?.0, output)?;
            ticks.tick().await;
        }
    }

    /// What each replica says, and whether all are ready.
    async fn screen(&self, client: &Client, output: Output) -> Result<(String, Exit), Failure> {
        let (mut screen, mut exit) = (String::new(), Exit::Success);
        for (address, status) in client.statuses(self.deadline).await {
            if !status.as_ref().is_ok_and(GetStatusResponse::ready) {
                exit = Exit::Unavailable;
            }
            screen += &show(&address.to_string(), status.map_err(Failure::of_setup), output)?;
        }
        Ok((screen, exit))
    }
}

fn redraw(screen: &str, output: Output) -> Result<(), Failure> {
    if output.is_interactive() {
        console::Term::stdout().clear_screen().map_err(Failure::system)?;
    }
    print(screen)
}

fn show(
    address: &str,
    status: Result<GetStatusResponse, Failure>,
    output: Output,
) -> Result<String, Failure> {
    match (status, output.json) {
        (Ok(status), false) => Ok(summary(address, &status) + &tables(&status)),
        (Err(failure), false) => {
            Ok(printable(&format!("{address}: no answer: {failure}")) + "\n\n")
        }
        (Ok(status), true) => {
            json_line(&Line { address, answer: Answer::Status(Json::report(&status)?) })
        }
        (Err(failure), true) => json_line(&Line { address, answer: Answer::Error(failure) }),
    }
}

fn summary(address: &str, status: &GetStatusResponse) -> String {
    let GetStatusResponse {
        replica,
        version,
        running,
        parallelism,
        parallelism_reason,
        queued,
        paused,
        stuck,
        ..
    } = status;
    let ready = if status.ready() { "ready" } else { "not ready" };
    let share = |used, budget| format!("{} of {}", ByteSize(used), ByteSize(budget));
    let memory = share(status.call_bytes, status.call_budget_bytes);
    let mut lines = vec![
        format!("{address}: {ready}, on {replica}, version {version}"),
        format!("  cores     {running} of {parallelism} in use ({parallelism_reason})"),
        format!("  jobs      {queued} queued, {paused} paused, {stuck} stuck"),
        format!("  calls     {memory}; connections: {}", status.connections),
    ];
    lines.extend(status.contexts.iter().map(|it| {
        let memory = share(it.bytes, it.budget_bytes);
        format!(
            "  contexts  {memory}; {} ready, {} preparing, {} missed, {} evicted",
            it.count, it.preparing, it.misses, it.evictions
        )
    }));
    lines.extend(status.actors.iter().map(|it| {
        let memory = share(it.bytes, it.budget_bytes);
        format!("  actors    {memory}; {} live; dead letters: {}", it.count, it.dead_letters)
    }));
    lines.iter().map(|line| printable(line) + "\n").collect::<String>() + "\n"
}

fn tables(status: &GetStatusResponse) -> String {
    let used = |title, all: &[WorkerStatus]| {
        let heading = [title, "CALLS", "OK", "RUNNING", "CORE TIME", "FAILURES"];
        table(heading, all.iter().filter(|it| it.accepted > 0).map(worker_row))
    };
    let callers = (status.busiest_callers.iter())
        .map(|it| [it.name.clone(), micros(it.recent_run_micros), it.queued.to_string()]);
    [
        used("WORKER", &status.workers),
        used("ACTOR KIND", status.actors.as_ref().map_or(&[], |actors| &actors.kinds)),
        table(["CALLER", "RECENT CORE TIME", "QUEUED"], callers),
        table(["OLDEST JOB", "CALLER", "AGE", "STATE"], status.oldest_jobs.iter().map(job_row)),
    ]
    .concat()
}

fn worker_row(worker: &WorkerStatus) -> [String; 6] {
    let failures = worker.outcomes.iter().filter(|&(reason, &count)| reason != "OK" && count > 0);
    let mut failures: Vec<_> =
        failures.map(|(reason, count)| format!("{reason} {count}")).collect();
    failures.sort();
    [
        worker.name.clone(),
        worker.accepted.to_string(),
        worker.outcomes.get("OK").unwrap_or(&0).to_string(),
        worker.running.to_string(),
        micros(worker.run_micros),
        failures.join(", "),
    ]
}

fn job_row(job: &RunningJob) -> [String; 4] {
    let state = match job {
        RunningJob { stuck: true, .. } => "stuck",
        RunningJob { paused: true, .. } => "paused",
        _ => "running",
    };
    [job.worker.clone(), job.caller.clone(), micros(job.age_micros), state.into()]
}
