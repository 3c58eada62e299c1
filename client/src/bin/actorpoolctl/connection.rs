//! How to reach the servers.

use std::{path::PathBuf, time::Duration};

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
    pub server: String,
    /// The name under which the servers account this work
    #[arg(long, global = true, env = "ACTORPOOLCTL_CALLER")]
    #[arg(value_name = "NAME", default_value = "actorpoolctl")]
    caller: String,
    /// A bearer token. Other users can see a command's options, so prefer the variable or a file
    #[arg(long, global = true, env = "ACTORPOOLCTL_TOKEN", hide_env_values = true)]
    #[arg(allow_hyphen_values = true)]
    token: Option<String>,
    /// A file whose first token is sent
    #[arg(long, global = true, env = "ACTORPOOLCTL_TOKEN_FILE", value_name = "FILE")]
    token_file: Option<PathBuf>,
    /// Speak TLS, and trust the system's authorities. Each --tls-* option implies it
    #[arg(long, global = true, env = "ACTORPOOLCTL_TLS")]
    #[arg(value_parser = clap::builder::BoolishValueParser::new())]
    tls: bool,
    /// Trust the authorities in this PEM file instead
    #[arg(long, global = true, env = "ACTORPOOLCTL_TLS_CA", value_name = "FILE")]
    tls_ca: Option<PathBuf>,
    /// The name in the servers' certificates, if it is not the host in --server
    #[arg(long, global = true, env = "ACTORPOOLCTL_TLS_SERVER_NAME", value_name = "NAME")]
    tls_server_name: Option<String>,
    /// A client certificate, in PEM
    #[arg(long, global = true, env = "ACTORPOOLCTL_TLS_CERT", value_name = "FILE")]
    tls_cert: Option<PathBuf>,
    /// The key of that certificate, if it is not in the same file
    #[arg(long, global = true, env = "ACTORPOOLCTL_TLS_KEY", value_name = "FILE")]
    tls_key: Option<PathBuf>,
}

impl ConnectionOptions {
    pub(crate) async fn connect(&self) -> Result<Client, Failure> {
        self.connect_with(|builder| builder).await
    }

    pub(crate) async fn connect_with(
        &self,
        adjust: impl FnOnce(Builder) -> Builder,
    ) -> Result<Client, Failure> {
        adjust(self.builder()?).connect().await.map_err(Failure::of_setup)
    }

    fn builder(&self) -> Result<Builder, Failure> {
        let mut builder = Client::builder(&self.server).caller(&self.caller);
        builder = self.token.iter().fold(builder, Builder::token);
        builder = self.token_file.iter().fold(builder, Builder::token_file);
        builder = self.tls_ca.iter().fold(builder, Builder::tls_ca);
        builder = self.tls_server_name.iter().fold(builder, Builder::tls_server_name);
        match (&self.tls_cert, &self.tls_key) {
            (Some(cert), key) => Ok(builder.tls_identity(cert, key.as_ref().unwrap_or(cert))),
            (None, Some(_)) => Err(Failure::mistake("--tls-key needs --tls-cert too")),
            (None, None) if self.tls => Ok(builder.tls()),
            (None, None) => Ok(builder),
        }
    }
}
