//! Loopback ports that stay ours while the program behind them restarts.

use std::{
    fmt,
    net::{Ipv4Addr, TcpListener, UdpSocket},
    ops::Range,
};

use anyhow::{Context, Result};

/// Below every system's ephemeral range, so that no outgoing connection takes one.
const RANGE: Range<u16> = 20_000..30_000;

/// A claimed TCP port. It displays as `127.0.0.1:N`.
pub struct Port {
    pub number: u16,
    /// Every lab on the machine claims a TCP port by binding its UDP twin,
    /// a lock that the system releases however the process ends.
    _claim: UdpSocket,
}

impl Port {
    pub fn claim() -> Result<Self> {
        // A random start keeps a new scenario off the ports that the last one's clients still dial.
        let start = uuid::Uuid::new_v4().as_fields().0 as usize % RANGE.len();
        RANGE
            .cycle()
            .skip(start)
            .take(RANGE.len())
            .find_map(Self::try_claim)
            .context("no free loopback port")
    }

    fn try_claim(number: u16) -> Option<Self> {
        let claim = UdpSocket::bind((Ipv4Addr::LOCALHOST, number)).ok()?;
        TcpListener::bind((Ipv4Addr::LOCALHOST, number)).ok()?;
        Some(Self { number, _claim: claim })
    }
}

impl fmt::Display for Port {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "127.0.0.1:{}", self.number)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_claimed_port_is_not_given_out_again() {
        let port = Port::claim().unwrap();
        assert!(Port::try_claim(port.number).is_none());
    }

    #[test]
    fn a_port_that_another_program_serves_is_passed_over() {
        let server = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap();
        assert!(Port::try_claim(server.local_addr().unwrap().port()).is_none());
    }
}
