use std::{net::SocketAddr, ops::Deref, time::Duration};

use actorpool::{Parallelism, Registry, Server, Settings};
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::TcpStream,
};

use crate::*;

/// A server in this process, and a [`Client`] of it.
pub struct Rig {
    client: Client,
    admin: SocketAddr,
    server: Option<Server>,
}

/// Settings with free ports, diagnostics, and time for a busy machine.
pub fn settings(cores: usize) -> Settings {
    let mut settings = Settings::default();
    settings.listen.set_port(0);
    settings.admin_listen.set_port(0);
    settings.parallelism = Parallelism::exactly(cores.try_into().unwrap());
    settings.diagnostics = true;
    settings.default_deadline = 2 * PATIENCE;
    (settings.turn_timeout, settings.actor_drain_time) = (2 * PATIENCE, Duration::ZERO);
    (settings.call_memory, settings.context_memory) = (1 << 30, 1 << 30);
    settings
}

impl Rig {
    /// A ready server of the test [`registry`].
    pub async fn start(cores: usize) -> Self {
        Self::with(cores, |_| {}).await
    }

    /// The same with other settings.
    pub async fn with(cores: usize, adjust: impl FnOnce(&mut Settings)) -> Self {
        let mut settings = settings(cores);
        adjust(&mut settings);
        let rig = Self::serve(registry(), settings).await;
        rig.status_when(|status| status.ready() && status.running == 0).await;
        rig
    }

    /// A server that may not be ready yet.
    pub async fn serve(registry: Registry, settings: Settings) -> Self {
        let server = Server::start(registry, settings).unwrap();
        let client = Client::connect(server.address()).await;
        Self { client, admin: server.admin_address(), server: Some(server) }
    }

    /// Holds `cores` threads, on the worker `Other`, until the gate opens.
    pub async fn occupy(&self, cores: usize) -> Gate {
        let (gate, holder) = (Gate::shut(), self.named("holder"));
        for value in 0..cores as u64 {
            tokio::spawn(holder.dispatch(job("Other", gate.blocking(value))));
        }
        gate.reached_by(cores).await;
        gate
    }

    /// A bare HTTP/2 connection.
    pub async fn raw(&self) -> Raw {
        Raw::connect(self.address()).await
    }

    /// Where it serves metrics and probes.
    pub fn admin_address(&self) -> SocketAddr {
        self.admin
    }

    /// Fetches a page from the admin port.
    pub async fn admin(&self, path: &str) -> (u16, String) {
        get(self.admin, path).await
    }

    /// Starts the drain. The future waits for its end.
    pub fn drain(&mut self) -> impl Future<Output = ()> + use<> {
        let server = self.server.take();
        let draining = std::thread::spawn(|| drop(server));
        until(async move || draining.is_finished())
    }
}

impl Deref for Rig {
    type Target = Client;

    fn deref(&self) -> &Client {
        &self.client
    }
}

impl Drop for Rig {
    fn drop(&mut self) {
        // The drain waits for the clients, which run on this thread.
        drop(self.drain());
    }
}

/// The status and body of an HTTP/1.1 GET.
pub async fn get(address: SocketAddr, path: &str) -> (u16, String) {
    let mut socket = TcpStream::connect(address).await.unwrap();
    let request = format!("GET {path} HTTP/1.1\r\nHost: {address}\r\nConnection: close\r\n\r\n");
    socket.write_all(request.as_bytes()).await.unwrap();
    let mut response = String::new();
    patiently(socket.read_to_string(&mut response)).await.unwrap();
    let (head, body) = response.split_once("\r\n\r\n").unwrap();
    (head.split(' ').nth(1).unwrap().parse().unwrap(), body.into())
}
