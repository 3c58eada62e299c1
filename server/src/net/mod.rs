//! Listeners, connections and the threads that serve them. tonic's own server is not used: its
//! timeout layer answers CANCELLED, it drops aged connections without GOAWAY, its shutdown can wait
//! for ever, and its accept loop spins at the descriptor limit.

pub(crate) mod admin;
mod connection;
mod cork;
mod driver;
mod io_threads;

use std::{net::SocketAddr, time::Duration};

use socket2::{Domain, Socket, Type};
use tokio::net::{TcpListener, TcpStream};

pub(crate) use self::{connection::STREAM_WINDOW_BYTES, io_threads::IoThreads};
use crate::{StartError, throttle::Throttle};

const ACCEPT_BACKOFF: Duration = Duration::from_millis(100);

/// `setting` is the variable that gave the address.
pub(crate) fn bind(
    address: SocketAddr,
    setting: &'static str,
) -> Result<std::net::TcpListener, StartError> {
    let listen = || {
        let socket = Socket::new(Domain::for_address(address), Type::STREAM, None)?;
        socket.set_reuse_address(true)?;
        socket.set_nonblocking(true)?;
        socket.bind(&address.into())?;
        // A whole fleet may reconnect at once.
        socket.listen(4096)?;
        Ok(socket.into())
    };
    listen().map_err(|source| StartError::Listen { address, setting, source })
}

/// Waits out errors, such as running out of descriptors.
async fn accept(listener: &TcpListener, warnings: &Throttle) -> (TcpStream, SocketAddr) {
    loop {
        match listener.accept().await {
            Ok(accepted) => return accepted,
            Err(error) if error.kind() == std::io::ErrorKind::ConnectionAborted => {}
            Err(error) => {
                if let Some(left_out) = warnings.pass() {
                    tracing::warn!(%error, left_out, "cannot accept connections");
                }
                tokio::time::sleep(ACCEPT_BACKOFF).await;
            }
        }
    }
}
