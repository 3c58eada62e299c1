//! A network between the client and a server, which a test can cut, freeze or point elsewhere.

use std::{net::SocketAddr, sync::Arc};

use parking_lot::Mutex;
use tokio::{
    io::copy_bidirectional,
    net::{TcpListener, TcpStream},
    task::JoinSet,
};
use tokio_util::{sync::CancellationToken, task::AbortOnDropHandle};

pub(super) struct Proxy {
    pub address: SocketAddr,
    state: Arc<Mutex<State>>,
    _accepting: AbortOnDropHandle<()>,
}

struct State {
    server: SocketAddr,
    connections: JoinSet<()>,
    frozen: CancellationToken,
}

impl Proxy {
    pub(super) async fn to(server: SocketAddr) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let address = listener.local_addr().unwrap();
        let state = State { server, connections: JoinSet::new(), frozen: CancellationToken::new() };
        let state = Arc::new(Mutex::new(state));
        let shared = state.clone();
        let accepting = tokio::spawn(async move {
            while let Ok((mut near, _)) = listener.accept().await {
                let mut state = shared.lock();
                let (server, frozen) = (state.server, state.frozen.clone());
                state.connections.spawn(async move {
                    let Ok(mut far) = TcpStream::connect(server).await else { return };
                    [&near, &far].iter().for_each(|socket| socket.set_nodelay(true).unwrap());
                    if frozen
                        .run_until_cancelled(copy_bidirectional(&mut near, &mut far))
                        .await
                        .is_none()
                    {
                        std::future::pending().await
                    }
                });
            }
        });
        Self { address, state, _accepting: AbortOnDropHandle::new(accepting) }
    }

    /// Closes the present connections.
    pub(super) fn cut(&self) {
        self.state.lock().connections.abort_all();
    }

    /// Keeps connections open, and carries nothing more.
    pub(super) fn freeze(&self) {
        self.state.lock().frozen.cancel();
    }

    /// For new connections.
    pub(super) fn point_at(&self, server: SocketAddr) {
        self.state.lock().server = server;
    }
}
