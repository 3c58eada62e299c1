//! `actorpoolctl batch`: any number of items, sent in rounds so that memory stays bounded.

mod read_ahead;
mod rounds;

use std::{io::IsTerminal, time::Duration};

use actorpool_client::{Code, Encoded, Error};
use indicatif::{ProgressBar, ProgressStyle};
use tokio::time::Instant;

use self::{read_ahead::ReadAhead, rounds::RoundSize};
use crate::{
    connection::ConnectionOptions,
    failure::{Exit, Failure},
    input::{Item, Source},
    output::{Output, print},
    target::{Target, TargetOptions},
};

/// Run every item of JSON Lines or a JSON array, and print a line for each, in order
#[derive(clap::Args)]
pub(crate) struct Batch {
    #[command(flatten)]
    target: TargetOptions,
    /// Print `null` for an item that fails and go on, instead of stopping there
    #[arg(long, short)]
    keep_going: bool,
    /// The most time that one item may take. The whole batch has no limit
    #[arg(long, value_name = "TIME", default_value = "60s", value_parser = crate::time)]
    deadline: Duration,
}

impl Batch {
    pub(crate) async fn run(
        self,
        connection: &ConnectionOptions,
        output: Output,
    ) -> Result<Exit, Failure> {
        let (target, items) = self.target.prepare(&connection.connect().await?).await?;
        let progress = progress_bar(&self.target.input);
        let mut input = ReadAhead::start(items, self.target.input.bytes(), progress.clone());
        let mut size = RoundSize::new(self.deadline);
        let mut results = Results { output, progress, lines: String::new(), exit: Exit::Success };

        while let Some(round) = input.take(size.items()).await {
            let (start, items) = (Instant::now(), round.len());
            let ran = self.run_round(&target, round, &mut results).await;
            size.adjust(items, start.elapsed(), results.lines.len());
            results.flush()?;
            ran?;
        }
        input.finish().map(|()| results.exit)
    }

    async fn run_round(
        &self,
        target: &Target,
        round: Vec<Result<Item, Failure>>,
        results: &mut Results,
    ) -> Result<(), Failure> {
        let wanted = round.iter().take_while(|item| self.keep_going || item.is_ok());
        let payloads: Vec<_> = wanted.flatten().map(|item| item.payload.clone()).collect();
        let mut outcomes = self.outcomes(target, &payloads).await.into_iter();
        for item in round {
            let line = match item {
                Ok(item) => {
                    let outcome = outcomes.next().expect("each item that was sent has one");
                    result_line(target, outcome)
                        .map_err(|failure| failure.at(self.target.input.place(item.start)))
                }
                Err(mistake) => Err(mistake),
            };
            match line {
                Ok(line) => results.push(&line),
                // Without a server, every further item would only wait and fail.
                Err(failure) if self.keep_going && failure.exit != Exit::Unavailable => {
                    results.push_failure(&failure)?;
                }
                Err(failure) => return Err(failure),
            }
        }
        Ok(())
    }

    /// Items share their call's deadline and memory, so those that these fail go again in halves.
    /// Those after a failure that ends the batch stay in doubt.
    async fn outcomes(&self, target: &Target, payloads: &[Encoded]) -> Vec<Result<Encoded, Error>> {
        let mut outcomes = match target.worker.fork_join_partial(payloads, self.deadline).await {
            Ok(outcomes) => outcomes,
            Err(error) => vec![Err(error); payloads.len()],
        };
        let (mut doubtful, mut follows_a_failure) = (Vec::new(), false);
        for (index, outcome) in outcomes.iter().enumerate() {
            let Err(error) = outcome else { continue };
            if payloads.len() > 1 && in_doubt(error, follows_a_failure) {
                doubtful.push(index);
            } else if !self.keep_going {
                break;
            }
            follows_a_failure = true;
        }
        for half in doubtful.chunks(doubtful.len().div_ceil(2).max(1)) {
            let again: Vec<_> = half.iter().map(|&index| payloads[index].clone()).collect();
            let again = Box::pin(self.outcomes(target, &again)).await;
            let ends_the_batch = !self.keep_going && again.iter().any(Result::is_err);
            half.iter().zip(again).for_each(|(&index, outcome)| outcomes[index] = outcome);
            if ends_the_batch {
                break;
            }
        }
        outcomes
    }
}

/// Whether an item's own outcome is still unknown. Only a call's first failure is sure to have a
/// message of its own.
fn in_doubt(error: &Error, follows_a_failure: bool) -> bool {
    match error.code() {
        Code::DeadlineExceeded | Code::ResourceExhausted => true,
        Code::Unavailable => false,
        _ => follows_a_failure,
    }
}

fn result_line(target: &Target, outcome: Result<Encoded, Error>) -> Result<String, Failure> {
    let reply = outcome.map_err(|error| Failure::of_job(&error))?;
    target.line_of(&reply)
}

/// Prints around the progress bar.
struct Results {
    output: Output,
    progress: ProgressBar,
    lines: String,
    exit: Exit,
}

impl Results {
    fn push(&mut self, line: &str) {
        self.lines += line;
        self.progress.inc(1);
    }

    fn push_failure(&mut self, failure: &Failure) -> Result<(), Failure> {
        self.exit = self.exit.max(failure.exit);
        self.push("null\n");
        // On a terminal, the error then stands next to its line.
        if self.output.is_interactive() {
            self.flush()?;
        }
        self.progress.suspend(|| self.output.report(failure));
        Ok(())
    }

    fn flush(&mut self) -> Result<(), Failure> {
        self.progress.suspend(|| print(&std::mem::take(&mut self.lines)))
    }
}

impl Drop for Results {
    fn drop(&mut self) {
        self.progress.finish_and_clear();
    }
}

/// It shows only if standard error is a terminal, and never over what a person is typing.
fn progress_bar(source: &Source) -> ProgressBar {
    if matches!(source, Source::Stdin) && std::io::stdin().is_terminal() {
        return ProgressBar::hidden();
    }
    let template = match source.bytes() {
        Some(_) => "{wide_bar} {human_pos} of {human_len} items, {eta} left",
        None => "{spinner} {human_pos} items in {elapsed}",
    };
    let style = ProgressStyle::with_template(template).expect("the templates are valid");
    let bar = ProgressBar::no_length().with_style(style);
    bar.enable_steady_tick(Duration::from_millis(200));
    bar
}
