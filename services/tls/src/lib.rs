//! TLS whose certificates are renewed on disk, for servers and for the gateway's clients.
//!
//! Connections are few and long, so each new one reads the files. That needs no watch, and
//! works with the links that Kubernetes swaps.

mod client;
mod files;
pub mod issue;
mod peer;
mod server;
#[cfg(test)]
mod tests;

pub use client::{Dialer, GatewayTlsFlags};
pub use files::Files;
pub use peer::Peer;
pub use server::{Acceptor, TlsListener, TlsStream};
