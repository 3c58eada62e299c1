//! Prints the addresses of each `host:port` that it is given.

use std::net::ToSocketAddrs;

fn main() -> std::io::Result<()> {
    for name in std::env::args().skip(1) {
        name.to_socket_addrs()?.for_each(|address| println!("{address}"));
    }
    Ok(())
}
