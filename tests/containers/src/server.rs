use std::{net::SocketAddr, time::Duration};

use actorpool_client::Client;
use testcontainers::{ImageExt, NetworkAttachment, runners::AsyncRunner};

use crate::{Container, GetStatusResponse, Network, image, inspect, until};

/// What the engine allows a container. By default that is everything.
#[derive(Clone, Copy, Default)]
pub struct Limits {
    /// A CPU quota, as `--cpus` sets it.
    pub cpus: Option<f64>,
    /// As `--cpuset-cpus`.
    pub cpuset: Option<&'static str>,
    /// In bytes, with no swap.
    pub memory: Option<i64>,
}

/// A container that serves anyone on its network, with the diagnostic workers. It has no
/// capabilities, and its file system is read-only.
pub struct Server {
    /// For stopping, starting and pausing it.
    pub container: Container,
}

impl Server {
    /// The name that all servers on one network share.
    pub const NAME: &str = "actorpool";

    /// Starts one with `ACTORPOOL_{name}` set for each of `settings`, and waits until it is ready.
    pub async fn start(network: &Network, limits: Limits, settings: &[(&str, &str)]) -> Self {
        let request = image("IMAGE")
            .with_network(NetworkAttachment::new(&network.0).with_alias(Self::NAME))
            .with_readonly_rootfs(true)
            .with_cap_drop("ALL")
            .with_host_config_modifier(move |host| {
                host.publish_all_ports = Some(false);
                host.nano_cpus = limits.cpus.map(|cpus| (cpus * 1e9) as i64);
                host.cpuset_cpus = limits.cpuset.map(Into::into);
                (host.memory, host.memory_swap) = (limits.memory, limits.memory);
            });
        let settings =
            [("ALLOW_ANONYMOUS", "true"), ("DIAGNOSTICS", "true")].iter().chain(settings);
        let request = settings.fold(request, |request, (name, value)| {
            request.with_env_var(format!("ACTORPOOL_{name}"), *value)
        });
        let server = Self { container: request.start().await.unwrap() };
        server.ready().await;
        server
    }

    /// Waits until it is ready.
    pub async fn ready(&self) {
        let ready = async || self.try_status().await.is_ok_and(|status| status.ready());
        until("the server is ready", ready).await;
    }

    /// Where it serves. That may change when it restarts.
    pub async fn address(&self) -> SocketAddr {
        (self.container.get_bridge_ip_address().await.expect("the server runs"), 50051).into()
    }

    /// A client of this server alone, on a connection of its own.
    pub async fn client(&self) -> Client {
        Client::connect(self.address().await.to_string()).await.unwrap()
    }

    /// What `GetStatus` gives.
    pub async fn status(&self) -> GetStatusResponse {
        self.try_status().await.unwrap()
    }

    async fn try_status(&self) -> actorpool_client::Result<GetStatusResponse> {
        let client = Client::connect(self.address().await.to_string()).await?;
        client.statuses(Duration::from_secs(10)).await.remove(0).1
    }

    /// Its log so far.
    pub async fn log(&self) -> String {
        String::from_utf8(self.container.stderr_to_vec().await.unwrap()).unwrap()
    }

    /// What the engine says of it, such as `.State.OOMKilled`.
    pub fn inspect(&self, field: &str) -> String {
        inspect(self.container.id(), field)
    }

    /// The words after `key` in what `/proc` says of its process.
    pub fn process_status(&self, key: &str) -> Vec<String> {
        let path = format!("/proc/{}/status", self.inspect(".State.Pid"));
        let status = std::fs::read_to_string(path).unwrap();
        let line = status.lines().find_map(|line| line.strip_prefix(key)).unwrap();
        line.split_whitespace().map(Into::into).collect()
    }
}
