//! Puts a server together, and takes it through its life.

use std::{
    io,
    net::SocketAddr,
    sync::Arc,
    thread::JoinHandle,
    time::{Duration, Instant},
};

use actorpool_worker::Registry;
use futures_util::future::join_all;
use tokio::{net::TcpListener, time::timeout};
use tokio_util::sync::CancellationToken;

use crate::{
    Settings,
    life::Phase,
    metrics,
    net::{self, IoThreads},
    replica::Replica,
    rpc::{Front, Health},
    telemetry::{Telemetry, failures::FailureLog},
    workers::{self, StartHook},
};

/// How long callers get to read their last replies and hang up.
const FAREWELL: Duration = Duration::from_millis(500);

/// Why a server did not start.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum StartError {
    /// A setting is unknown, unreadable or out of range.
    #[error("{0}")]
    Setting(String),
    /// A worker's name, messages or context type cannot be served.
    #[error("{0}")]
    Registry(String),
    /// A port cannot be bound.
    #[error("cannot listen on {address}: {source}. Set {setting} to use another address")]
    Listen {
        /// The address that was tried.
        address: SocketAddr,
        /// The variable that sets it.
        setting: &'static str,
        /// What the system said.
        source: io::Error,
    },
    /// The system refused a thread or a descriptor.
    #[error("cannot start: {0}")]
    System(#[from] io::Error),
}

/// A running server, for tests and for programs that handle their own settings, logs and signals.
/// It runs on threads of its own. Dropping it drains it, and blocks until that is done.
#[must_use]
pub struct Server {
    address: SocketAddr,
    admin_address: SocketAddr,
    stop: CancellationToken,
    control: Option<JoinHandle<()>>,
}

impl Server {
    /// Checks everything, binds both ports and starts serving. Start hooks may still be running
    /// when it returns; calls wait for them.
    pub fn start(mut registry: Registry, settings: Settings) -> Result<Self, StartError> {
        settings.check()?;
        if settings.diagnostics {
            registry = actorpool_diagnostics::register(registry);
        }
        let telemetry = Telemetry::new(settings.otlp)?;
        let (metrics, tracer) = (telemetry.metrics.clone(), telemetry.tracer.clone());
        let (replica, hooks) = Replica::new(registry, settings, &metrics.meter(), tracer)?;
        let (front, health) = Front::new(&replica)?;
        let listener = net::bind(replica.settings.listen, "ACTORPOOL_LISTEN")?;
        let admin = net::bind(replica.settings.admin_listen, "ACTORPOOL_ADMIN_LISTEN")?;
        let (address, admin_address) = (listener.local_addr()?, admin.local_addr()?);

        let io = IoThreads::start(&replica, front)?;
        metrics::observe(&metrics.meter(), &replica, io.metrics());
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let (listener, admin) = {
            let _on_the_control_thread = runtime.enter();
            (TcpListener::from_std(listener)?, TcpListener::from_std(admin)?)
        };
        runtime.spawn(net::admin::serve(admin, replica.clone(), metrics));

        let actors = replica.actors.clone();
        runtime.spawn(async move { actors.alarms.ring().await });

        let stop = CancellationToken::new();
        let life = live(replica.clone(), hooks, health, io, listener, stop.clone());
        let builder = std::thread::Builder::new().name("control".into());
        let control = builder.spawn(move || {
            let mut failures = FailureLog::new(&replica);
            runtime.block_on(async {
                tokio::select! { () = life => {}, _ = failures.keep() => {} }
            });
            // The last metrics are read from the replica, which is still there.
            drop((failures, telemetry));
        })?;
        Ok(Self { address, admin_address, stop, control: Some(control) })
    }

    /// Where it serves gRPC.
    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// Where it serves metrics and probes.
    pub fn admin_address(&self) -> SocketAddr {
        self.admin_address
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.stop.cancel();
        let _ = self.control.take().map(JoinHandle::join);
    }
}

async fn live(
    replica: Arc<Replica>,
    hooks: Vec<StartHook>,
    health: Health,
    io: IoThreads,
    listener: TcpListener,
    stop: CancellationToken,
) {
    let Replica { life, settings, pool, actors, .. } = &*replica;
    health.set(false).await;
    let serve = async {
        if stop.run_until_cancelled(warm_up(&replica, hooks)).await == Some(true) {
            life.enter(Phase::Serving);
            health.set(true).await;
        }
        stop.cancelled().await;
        life.enter(Phase::Leaving);
        actors.directory.refuse_callers();
        health.set(false).await;
        let actors_served = timeout(settings.actor_drain_time, actors.directory.until_empty());
        let _ = tokio::join!(tokio::time::sleep(settings.drain_delay), actors_served);
    };
    tokio::select! {
        () = serve => {}
        _ = io.accept_from(listener) => {}
    }

    life.enter(Phase::Draining);
    let draining_since = Instant::now();
    actors.stop_all();
    let drained = async {
        actors.directory.until_empty().await;
        actors.dead_letters.close();
        life.calls.wait().await;
    };
    if timeout(settings.drain_timeout, drained).await.is_err() {
        tracing::warn!("failing the calls and actors that outlasted ACTORPOOL_DRAIN_TIMEOUT");
    }
    actors.close();
    pool.close();
    health.end_watches().await;
    let time_left = settings.drain_timeout.saturating_sub(draining_since.elapsed());
    let reading_time = life.reading_time().min(time_left);
    let _ = timeout(FAREWELL.max(reading_time), life.connections.wait()).await;
}

/// Whether every worker has started and every preloaded context is ready.
async fn warm_up(replica: &Replica, hooks: Vec<StartHook>) -> bool {
    let mut ready = start_workers(replica, hooks).await;
    // No more at once than there are cores, so that each has its whole time limit.
    for preloads in replica.preloads.chunks(replica.settings.parallelism.cores()) {
        ready &= !join_all(preloads.iter().map(|it| it.prepare(replica))).await.contains(&false);
    }
    ready
}

/// Whether all of them started.
async fn start_workers(replica: &Replica, hooks: Vec<StartHook>) -> bool {
    let submit = workers::start_all(hooks, replica.catalog.start_lane, &replica.pool);
    let outcomes = join_all(replica.catalog.workers.iter().map(async |worker| {
        let started = worker.started.wait().await.as_ref();
        started
            .inspect_err(|failure| tracing::error!("{failure}; the server stays not ready"))
            .is_ok()
    }));
    tokio::join!(submit, outcomes).1.into_iter().all(|started| started)
}
