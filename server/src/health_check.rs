//! `--health-check`, for images that hold no curl: asks a running server whether it is ready.

use std::{
    io::{self, Read, Write},
    net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, TcpStream},
    process::ExitCode,
    time::Duration,
};

use crate::failure::printable;

const TIMEOUT: Duration = Duration::from_secs(2);
const MAX_RESPONSE_BYTES: u64 = 4096;

/// Succeeds if the server whose admin port listens on `admin_listen` is ready. Otherwise says why.
pub(crate) fn run(admin_listen: SocketAddr) -> ExitCode {
    let address = SocketAddr::new(reachable(admin_listen.ip()), admin_listen.port());
    let problem = match get_readyz(address) {
        Ok(response) if response.split(' ').nth(1) == Some("200") => return ExitCode::SUCCESS,
        Ok(response) => {
            let body = response.split_once("\r\n\r\n").map_or(&*response, |(_, body)| body);
            format!("is not ready: {}", printable(body.trim(), 200))
        }
        Err(error) if error.kind() == io::ErrorKind::WouldBlock => {
            format!("does not answer within {TIMEOUT:?}")
        }
        Err(error) => format!("does not answer: {error}"),
    };
    eprintln!("error: the server at {address} (ACTORPOOL_ADMIN_LISTEN) {problem}");
    ExitCode::FAILURE
}

fn reachable(listening: IpAddr) -> IpAddr {
    match listening {
        IpAddr::V4(Ipv4Addr::UNSPECIFIED) => Ipv4Addr::LOCALHOST.into(),
        IpAddr::V6(Ipv6Addr::UNSPECIFIED) => Ipv6Addr::LOCALHOST.into(),
        specific => specific,
    }
}

fn get_readyz(address: SocketAddr) -> io::Result<String> {
    let mut socket = TcpStream::connect_timeout(&address, TIMEOUT)?;
    socket.set_read_timeout(Some(TIMEOUT))?;
    socket.write_all(b"GET /readyz HTTP/1.0\r\n\r\n")?;
    io::read_to_string(socket.take(MAX_RESPONSE_BYTES))
}
