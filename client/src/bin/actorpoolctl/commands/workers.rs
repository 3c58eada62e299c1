//! `actorpoolctl workers`.

use actorpool_proto::v1::{ActorKindInfo, WorkerInfo, WorkerState};

use crate::{
    connection::{ConnectionOptions, LOOKUP_TIME},
    failure::{Exit, Failure},
    output::{Output, json_line, print, table},
    schema::Json,
};

/// List the workers and the kinds of actor, with their message types
#[derive(clap::Args)]
pub(crate) struct Workers {}

impl Workers {
    pub(crate) async fn run(
        self,
        connection: &ConnectionOptions,
        output: Output,
    ) -> Result<Exit, Failure> {
        let client = connection.connect().await?;
        let list = client.workers(LOOKUP_TIME).await.map_err(Failure::of_setup)?;
        if output.json {
            print(&json_line(&Json::report(&list)?)?)?;
        } else {
            let heading = ["WORKER", "STATE", "INPUT", "OUTPUT", "CONTEXT", "DESCRIPTION"];
            let workers = table(heading, list.workers.iter().map(worker_row));
            let heading = ["ACTOR KIND", "PROPS", "MESSAGE", "REPLY", "CONTEXT", "DESCRIPTION"];
            let kinds = table(heading, list.actor_kinds.iter().map(kind_row));
            print(&format!("{}\n", (workers + &kinds).trim_end()))?;
        }
        Ok(Exit::Success)
    }
}

fn worker_row(worker: &WorkerInfo) -> [String; 6] {
    let (state, remark) = match worker.state() {
        WorkerState::Ready => ("ready", &worker.description),
        WorkerState::Starting => ("starting", &worker.description),
        WorkerState::Unavailable => ("unavailable", &worker.state_cause),
        WorkerState::Unspecified => ("unknown", &worker.description),
    };
    let [input, output, context] =
        [&worker.input_type, &worker.output_type, &worker.context_type].map(|it| short(it));
    [&worker.name, state, input, output, context, remark].map(str::to_owned)
}

fn kind_row(kind: &ActorKindInfo) -> [String; 6] {
    let [props, message, reply, context] =
        [&kind.props_type, &kind.message_type, &kind.reply_type, &kind.context_type]
            .map(|it| short(it));
    [&kind.name, props, message, reply, context, &kind.description].map(str::to_owned)
}

/// A type's name without its package.
fn short(name: &str) -> &str {
    name.rsplit('.').next().filter(|it| !it.is_empty()).unwrap_or("-")
}
