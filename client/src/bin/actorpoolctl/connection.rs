//! How to reach the servers.

use std::time::Duration;

use actorpool_client::{Builder, Client};

use crate::failure::Failure;

/// The deadline of a question about the server itself, which it answers without running a job.
pub(crate) const LOOKUP_TIME: Duration = Duration::from_secs(10);

#[derive(clap::Args)]
#[command(next_help_heading = "Connection")]
pub(crate) struct ConnectionOptions {
    /// The server, or several with commas between them. A name stands for all of its addresses
    // The server warns of every variable that starts with ACTORPOOL_ and is no setting.
    #[arg(long, short, global = true, env = "ACTORPOOLCTL_SERVER")]
    #[arg(value_name = "HOST:PORT", default_value = "127.0.0.1:50051")]
    server: String,
    /// The name under which the servers account this work
    #[arg(long, global = true, env = "ACTORPOOLCTL_CALLER")]
    #[arg(value_name = "NAME", default_value = "actorpoolctl")]
    caller: String,
}

impl ConnectionOptions {
    pub(crate) async fn connect(&self) -> Result<Client, Failure> {
        self.connect_with(|builder| builder).await
    }

    pub(crate) async fn connect_with(
        &self,
        adjust: impl FnOnce(Builder) -> Builder,
    ) -> Result<Client, Failure> {
        let builder = Client::builder(&self.server).caller(&self.caller);
        adjust(builder).connect().await.map_err(Failure::of_setup)
    }
}
