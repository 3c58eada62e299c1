//! The `containers-caller` binary, at work on a network.

use actorpool_containers::*;
use testcontainers::{
    ImageExt,
    core::{AccessMode, Mount},
    runners::AsyncRunner,
};

pub(crate) struct Caller(Container);

impl Caller {
    /// The image is only an empty room for this machine's binary and the libraries that it needs.
    pub(crate) async fn start(network: &Network) -> Self {
        let lent = |from, to| Mount::bind_mount(from, to).with_access_mode(AccessMode::ReadOnly);
        let mut request = image("IMAGE")
            .with_entrypoint("/caller")
            .with_mount(lent(env!("CARGO_BIN_EXE_containers-caller"), "/caller"))
            .with_network(&network.0)
            .with_health_check(testcontainers::Healthcheck::none())
            .with_host_config_modifier(|host| host.publish_all_ports = Some(false));
        for libraries in ["/lib", "/lib64", "/usr/lib"] {
            if std::path::Path::new(libraries).exists() {
                request = request.with_mount(lent(libraries, libraries));
            }
        }
        Self(request.start().await.unwrap())
    }

    /// Waits until `count` more calls have ended, and gives every failure since the start.
    pub(crate) async fn failures_after(&self, count: usize) -> Vec<String> {
        let mut outcomes = self.outcomes().await;
        let wanted = outcomes.len() + count;
        until("more calls have ended", async || {
            outcomes = self.outcomes().await;
            outcomes.len() >= wanted
        })
        .await;
        outcomes.into_iter().filter(|outcome| outcome != "ok").collect()
    }

    async fn outcomes(&self) -> Vec<String> {
        let text = |bytes| String::from_utf8(bytes).unwrap();
        let runs = self.0.is_running().await.unwrap();
        assert!(runs, "the caller ended: {}", text(self.0.stderr_to_vec().await.unwrap()));
        text(self.0.stdout_to_vec().await.unwrap()).lines().map(Into::into).collect()
    }
}
