//! `actorpoolctl call`.

use std::time::Duration;

use crate::{
    connection::ConnectionOptions,
    failure::{Exit, Failure},
    output::{Output, indented, print},
    target::TargetOptions,
};

/// Run one job, with JSON in and out
#[derive(clap::Args)]
pub(crate) struct Call {
    #[command(flatten)]
    target: TargetOptions,
    /// The job's deadline
    #[arg(long, value_name = "TIME", default_value = "10s", value_parser = crate::time)]
    deadline: Duration,
}

impl Call {
    pub(crate) async fn run(
        self,
        connection: &ConnectionOptions,
        output: Output,
    ) -> Result<Exit, Failure> {
        let (target, items) = self.target.prepare(&connection.connect().await?).await?;
        let item = items.only("`call` takes one; use `batch`")?;
        let reply = (target.worker.dispatch(&item.payload, self.deadline).await)
            .map_err(|error| Failure::of_job(&error).at(self.target.input.place(item.start)))?;
        let line = target.line_of(&reply)?;
        print(&if output.is_interactive() { indented(&line)? } else { line })?;
        Ok(Exit::Success)
    }
}
