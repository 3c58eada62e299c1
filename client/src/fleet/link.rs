//! A connection that is ready for jobs, and how busy we have made it.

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
use tokio::time::Instant;

use super::{Connection, Dialer, Target, stream::JobStream};
use crate::{Error, Result};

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
    /// Until then, other replicas are preferred.
    shunned_until: Mutex<Option<Instant>>,
}

impl Link {
    pub(super) async fn open(
        dialer: &Dialer,
        target: &Target,
        address: SocketAddr,
    ) -> Result<Arc<Self>> {
        let unreachable = |why: &dyn std::fmt::Display| {
            Error::unreachable(format_args!("cannot connect to {address}: {why}"))
        };
        let connection = dialer.dial(target, address).await.map_err(|error| unreachable(&error))?;
        let opened = async {
            let mut pool =
                PoolClient::new(connection.clone()).max_decoding_message_size(usize::MAX);
            let status = pool.get_status(GetStatusRequest {}).await?.into_inner();
            let stream = JobStream::open(pool, status.max_message_bytes as usize).await?;
            Ok((status, stream))
        };
        let (status, stream) = opened.await.map_err(|error: Error| match error.reason() {
            "CONNECTION_LOST" | "UNREACHABLE" | "UNKNOWN" => unreachable(&error.message()),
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
            shunned_until: Mutex::new(None),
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

    pub(super) async fn until_closed(&self) {
        self.stream.until_closed().await;
    }

    /// Counts `items` towards its load until the result is dropped.
    pub(crate) fn carrying(&self, items: usize) -> impl Drop {
        struct Carrying<'a>(&'a AtomicUsize, usize);
        impl Drop for Carrying<'_> {
            fn drop(&mut self) {
                self.0.fetch_sub(self.1, Relaxed);
            }
        }
        self.unary_items.fetch_add(items, Relaxed);
        Carrying(&self.unary_items, items)
    }

    pub(super) fn shun_for(&self, time: Duration) {
        *self.shunned_until.lock() = Some(Instant::now() + time);
    }

    /// Lower is better. A replica that others keep busy answers slowly, so our jobs pile up on it.
    pub(super) fn rank(&self) -> (bool, usize) {
        let mut shunned_until = self.shunned_until.lock();
        shunned_until.take_if(|until| *until <= Instant::now());
        let items = self.unary_items.load(Relaxed) + self.stream.unanswered();
        (shunned_until.is_some(), (items << 10) / self.cores)
    }
}
