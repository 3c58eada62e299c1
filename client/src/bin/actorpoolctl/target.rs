//! The worker that `call`, `batch` and `load` send to, with its types and its context.

use std::{fmt::Display, time::Duration};

use actorpool_client::{Client, Encoded, Worker};
use actorpool_codec::json::{self, Defaults, Schema, Unlimited};

use crate::{
    failure::Failure,
    input::{Items, Source},
    output::harmless,
    schema::describe,
};

/// Indexing a large map takes far longer than a job on it.
const SHARE_TIME: Duration = Duration::from_secs(120);

#[derive(clap::Args)]
pub(crate) struct TargetOptions {
    /// A name that `actorpoolctl workers` lists
    worker: String,
    /// A file of JSON, the JSON itself, or - for standard input
    #[arg(default_value = "-")]
    pub input: Source,
    /// The worker's context, such as a map: a file of JSON, the JSON itself, or -
    #[arg(long, short, value_name = "FILE")]
    context: Option<Source>,
}

pub(crate) struct Target {
    pub worker: Worker<Encoded, Encoded>,
    output: Schema,
}

impl Target {
    /// Zeros are written too, or a script would read them as null.
    pub(crate) fn line_of(&self, result: &Encoded) -> Result<String, Failure> {
        let unwritable = |error: &dyn Display| {
            Failure::system(format!("cannot write the reply as JSON: {error}"))
        };
        let text = json::write(&self.output, &[&result.0], Defaults::Written, &mut Unlimited);
        let text = String::from_utf8(text.map_err(|error| unwritable(&error))?);
        text.map(harmless).map_err(|error| unwritable(&error))
    }
}

impl TargetOptions {
    /// Finds the worker, opens its input and shares its context.
    pub(crate) async fn prepare(&self, client: &Client) -> Result<(Target, Items), Failure> {
        if let (Source::Stdin, Some(Source::Stdin)) = (&self.input, &self.context) {
            return Err(Failure::mistake(
                "the input and the context cannot both be standard input",
            ));
        }
        let worker = client.worker(&self.worker).await.map_err(Failure::of_setup)?;
        let items = self.input.open(describe(client, &worker.info().input_type).await?)?;
        let output = Schema::new(&describe(client, &worker.info().output_type).await?);
        Ok((Target { worker: self.on_context(client, worker).await?, output }, items))
    }

    async fn on_context(
        &self,
        client: &Client,
        worker: Worker<Encoded, Encoded>,
    ) -> Result<Worker<Encoded, Encoded>, Failure> {
        let name = &self.worker;
        match (&self.context, worker.info().context_type.as_str()) {
            (None, "") => Ok(worker),
            (Some(_), "") => Err(Failure::mistake(format!("{name} takes no --context"))),
            (None, kind) => Err(Failure::mistake(format!(
                "{name} needs a context ({kind}): give it with --context FILE"
            ))),
            (Some(source), kind) => {
                let item = source.open(describe(client, kind).await?)?.only("a context is one")?;
                let shared = worker.share_context(&item.payload, SHARE_TIME).await;
                let failed = |error| Failure::of_job(&error).at(source.place(item.start));
                Ok(worker.on(&shared.map_err(failed)?))
            }
        }
    }
}
