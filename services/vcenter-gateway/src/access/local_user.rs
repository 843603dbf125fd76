//! Which user of this machine is calling, over loopback.

use std::{net::SocketAddr, os::unix::fs::MetadataExt};

use procfs::net::{TcpState, tcp, tcp6};
use tokio::net::TcpStream;

/// The kernel's list can skip an entry while others come and go.
const ATTEMPTS: usize = 3;

/// The owner of the client's socket.
pub fn at_other_end(socket: &TcpStream) -> Option<u32> {
    let plain = |address: SocketAddr| (address.ip().to_canonical(), address.port());
    let ends = (plain(socket.peer_addr().ok()?), plain(socket.local_addr().ok()?));
    let all = (0..ATTEMPTS).flat_map(|_| [tcp, tcp6]).flat_map(|list| list().unwrap_or_default());
    // A socket that its owner has closed is listed as root's.
    let mut open = all.filter(|entry| entry.state == TcpState::Established && entry.inode != 0);
    open.find(|entry| (plain(entry.local_address), plain(entry.remote_address)) == ends)
        .map(|entry| entry.uid)
}

/// Reads a uid, or the path of a file whose owner is meant.
pub fn parse(text: &str) -> Result<u32, String> {
    let text = text.trim();
    text.parse().or_else(|_| {
        let file = std::fs::metadata(text).map_err(|error| {
            format!("it is not a uid, and it cannot be read as a file: {error}")
        })?;
        Ok(file.uid())
    })
}

#[cfg(test)]
mod tests {
    use tokio::net::TcpListener;

    use super::*;

    #[tokio::test]
    async fn a_client_is_known_only_while_it_holds_its_socket() {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let client = TcpStream::connect(listener.local_addr().unwrap()).await.unwrap();
        let (server, _) = listener.accept().await.unwrap();
        assert_eq!(at_other_end(&server), Some(nix::unistd::geteuid().as_raw()));
        drop(client);
        assert_eq!(at_other_end(&server), None);
    }
}
