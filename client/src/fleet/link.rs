//! A connection that is ready for jobs, and what we know of the replica behind it.

use std::{
    net::SocketAddr,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
    time::Duration,
};

use actorpool_proto::v1::{GetStatusRequest, actors_client::ActorsClient, pool_client::PoolClient};
use parking_lot::Mutex;
use tokio::{
    sync::Notify,
    time::{Instant, sleep},
};

use super::{Connection, Dialer, Target, stream::JobStream};
use crate::{Error, Result, access::tls_refusal};

/// How often a replica that is not ready is asked again.
const READY_POLL: Duration = Duration::from_millis(200);

/// The least time between two questions to a replica that is in doubt.
const DOUBT_POLL: Duration = Duration::from_millis(5);

pub(crate) struct Link {
    pub connection: Connection,
    pub stream: JobStream,
    /// Tells the process behind it from every other, which an address does not.
    pub instance: u64,
    pub max_message_bytes: usize,
    pub max_batch_items: usize,
    pub cores: usize,
    /// The items of the open unary calls.
    unary_items: AtomicUsize,
    health: Mutex<Health>,
    doubted: Notify,
}

struct Health {
    ready: bool,
    /// A unary call has been given up, and nothing has been heard since. The replica may be frozen.
    in_doubt: bool,
    /// Until when it is avoided for a worker, or with an empty name, for all.
    shunned: Vec<(String, Instant)>,
}

/// A call goes to a link of the best standing.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Standing {
    Good,
    Shunned,
    InDoubt,
    NotReady,
}

impl Link {
    pub(super) async fn open(
        dialer: &Dialer,
        target: &Target,
        address: SocketAddr,
    ) -> Result<Arc<Self>> {
        let failed = |why: &str| match tls_refusal(why) {
            Some(meaning) => Error::unauthenticated(format_args!(
                "cannot connect to {address}: {meaning} ({why})"
            )),
            None => Error::unreachable(format_args!("cannot connect to {address}: {why}")),
        };
        let connection =
            dialer.dial(target, address).await.map_err(|it| failed(&it.to_string()))?;
        let opened = async {
            let mut pool =
                PoolClient::new(connection.clone()).max_decoding_message_size(usize::MAX);
            let status = pool.get_status(GetStatusRequest {}).await?.into_inner();
            let stream = JobStream::open(pool, status.max_message_bytes as usize).await?;
            Ok((status, stream))
        };
        let (status, stream) = opened.await.map_err(|error: Error| match error.reason() {
            "CONNECTION_LOST" | "UNREACHABLE" | "UNKNOWN" => {
                failed(connection.failure().unwrap_or(error.message()))
            }
            _ => error,
        })?;
        Ok(Arc::new(Self {
            connection,
            stream,
            instance: status.instance,
            max_message_bytes: status.max_message_bytes as usize,
            max_batch_items: (status.max_batch_items as usize).max(1),
            cores: (status.parallelism as usize).max(1),
            unary_items: AtomicUsize::new(0),
            health: Mutex::new(Health {
                ready: status.ready(),
                in_doubt: false,
                shunned: Vec::new(),
            }),
            doubted: Notify::new(),
        }))
    }

    /// The server holds its replies to its own limit.
    pub(crate) fn pool(&self) -> PoolClient<Connection> {
        PoolClient::new(self.connection.clone()).max_decoding_message_size(usize::MAX)
    }

    pub(crate) fn actors(&self) -> ActorsClient<Connection> {
        ActorsClient::new(self.connection.clone()).max_decoding_message_size(usize::MAX)
    }

    pub(crate) fn is_open(&self) -> bool {
        self.stream.is_open()
    }

    /// Keeps what we know up to date, and returns when the link has closed.
    pub(super) async fn tend(&self) {
        let ask_when_unsure = async {
            loop {
                if self.health.lock().ready {
                    self.doubted.notified().await;
                } else {
                    sleep(READY_POLL).await;
                }
                if self.is_ready(tonic::Request::new(GetStatusRequest {})).await.is_err() {
                    return self.stream.close();
                }
                sleep(DOUBT_POLL).await;
            }
        };
        tokio::select! { () = self.stream.until_closed() => {}, () = ask_when_unsure => {} }
    }

    /// Asks the replica.
    pub(crate) async fn is_ready(&self, request: tonic::Request<GetStatusRequest>) -> Result<bool> {
        let ready = self.pool().get_status(request).await?.into_inner().ready();
        let mut health = self.health.lock();
        if std::mem::replace(&mut health.ready, ready) && !ready {
            self.doubted.notify_one();
        }
        health.in_doubt = false;
        Ok(ready)
    }

    /// Counts `items` towards its load during a unary `call`.
    pub(crate) async fn carry<T>(&self, items: usize, call: impl Future<Output = T>) -> T {
        struct Carried<'a> {
            link: &'a Link,
            items: usize,
            ended: bool,
        }
        impl Drop for Carried<'_> {
            fn drop(&mut self) {
                self.link.unary_items.fetch_sub(self.items, Relaxed);
                if !self.ended {
                    self.link.health.lock().in_doubt = true;
                    self.link.doubted.notify_one();
                }
            }
        }

        self.unary_items.fetch_add(items, Relaxed);
        let mut carried = Carried { link: self, items, ended: false };
        let outcome = call.await;
        carried.ended = true;
        outcome
    }

    /// An empty `worker` means all.
    pub(super) fn shun(&self, worker: &str, time: Duration) {
        let shunned = &mut self.health.lock().shunned;
        shunned.retain(|(name, _)| name != worker);
        shunned.push((worker.into(), Instant::now() + time));
    }

    pub(crate) fn standing(&self, worker: &str) -> Standing {
        let Health { ready, in_doubt, shunned } = &mut *self.health.lock();
        shunned.retain(|(_, until)| *until > Instant::now());
        match () {
            () if !*ready => Standing::NotReady,
            () if *in_doubt => Standing::InDoubt,
            () if shunned.iter().any(|(name, _)| name.is_empty() || name == worker) => {
                Standing::Shunned
            }
            () => Standing::Good,
        }
    }

    /// A replica that others keep busy answers slowly, so our jobs pile up on it.
    pub(super) fn load(&self) -> usize {
        ((self.unary_items.load(Relaxed) + self.stream.unanswered()) << 10) / self.cores
    }
}
