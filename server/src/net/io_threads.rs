//! The threads that serve connections. Each has a runtime of its own and keeps its connections, so
//! a call never moves between them.

use std::{io, net::SocketAddr, sync::Arc};

use tokio::{
    net::{TcpListener, TcpStream},
    runtime::RuntimeMetrics,
};
use tokio_util::sync::CancellationToken;

use super::{accept, connection, driver::IoThread};
use crate::{
    replica::Replica,
    rpc::{Front, Link},
    throttle::Throttle,
};

/// One I/O thread keeps about this many cores busy with jobs of some tens of microseconds.
const CORES_PER_THREAD: usize = 8;

/// Dropping it closes every connection and ends the threads.
pub(crate) struct IoThreads {
    threads: Vec<IoThread>,
    stop: CancellationToken,
    replica: Arc<Replica>,
    front: Arc<Front>,
}

impl IoThreads {
    pub(crate) fn start(replica: &Arc<Replica>, front: Front) -> io::Result<Self> {
        let settings = &replica.settings;
        let count =
            settings.io_threads.unwrap_or(settings.parallelism.cores().div_ceil(CORES_PER_THREAD));
        let mut started = Self {
            threads: Vec::new(),
            stop: CancellationToken::new(),
            replica: replica.clone(),
            front: Arc::new(front),
        };
        for _ in 0..count {
            started.threads.push(IoThread::start(replica.clone(), started.stop.clone())?);
        }
        Ok(started)
    }

    pub(crate) fn metrics(&self) -> Vec<RuntimeMetrics> {
        self.threads.iter().map(|thread| thread.runtime.metrics()).collect()
    }

    pub(crate) async fn accept_from(&self, listener: TcpListener) -> ! {
        let (failures, refusals) = (Throttle::default(), Throttle::default());
        loop {
            let (socket, peer) = accept(&listener, &failures).await;
            let limit = self.replica.settings.max_connections;
            if self.replica.life.connections.len() >= limit {
                if let Some(left_out) = refusals.pass() {
                    tracing::warn!(
                        left_out,
                        "refusing connections beyond {limit} (ACTORPOOL_MAX_CONNECTIONS)"
                    );
                }
            } else if let Err(error) = self.hand_over(socket, peer) {
                tracing::debug!(%error, "a connection failed");
            }
        }
    }

    fn hand_over(&self, socket: TcpStream, peer: SocketAddr) -> io::Result<()> {
        socket.set_nodelay(true)?;
        let thread = self.threads.iter().min_by_key(|thread| thread.connections.len());
        let thread = thread.expect("there is at least one I/O thread");
        let socket = {
            let socket = socket.into_std()?;
            let _on_that_thread = thread.runtime.enter();
            TcpStream::from_std(socket)?
        };
        let link = Link::new(peer, socket.local_addr()?, thread.courier.clone(), &self.replica);
        let max_age = self.replica.settings.max_connection_age;
        let serve = connection::serve(socket, self.front.clone(), link, max_age);
        thread
            .connections
            .spawn_on(self.replica.life.connections.track_future(serve), &thread.runtime);
        Ok(())
    }
}

impl Drop for IoThreads {
    fn drop(&mut self) {
        self.stop.cancel();
        self.threads.iter().for_each(IoThread::wait_until_stopped);
    }
}
