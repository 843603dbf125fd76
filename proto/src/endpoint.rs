//! The gateway's address, as people write it in a flag or a variable.

use std::{error::Error, fmt, time::Duration};

use tonic::transport::{Endpoint, Uri};

/// Where the gateway listens, and its clients look for it, unless they are told otherwise.
pub const DEFAULT_ADDRESS: &str = "127.0.0.1:50051";

/// A gateway address that cannot be used.
#[derive(Debug)]
pub struct InvalidEndpoint(String);

impl fmt::Display for InvalidEndpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?} is not a gateway address; write host:port", self.0)
    }
}

impl Error for InvalidEndpoint {}

/// Parses `host:port`, or that as a URL. Its scheme does not decide on TLS.
/// The endpoint notices a dead peer
/// within half a minute, even under a watch that has nothing to say.
pub fn endpoint(address: &str) -> Result<Endpoint, InvalidEndpoint> {
    let invalid = || InvalidEndpoint(address.to_owned());
    let lower = address.trim().to_ascii_lowercase();
    let authority =
        lower.strip_prefix("http://").or(lower.strip_prefix("https://")).unwrap_or(&lower);
    let uri: Uri = format!("http://{authority}").parse().map_err(|_| invalid())?;
    if uri.port().is_none() || uri.path() != "/" || uri.host().is_none_or(str::is_empty) {
        return Err(invalid());
    }
    Ok(Endpoint::from(uri)
        .connect_timeout(Duration::from_secs(5))
        .http2_keep_alive_interval(Duration::from_secs(20))
        .keep_alive_timeout(Duration::from_secs(10)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn takes_an_address_as_people_type_it() {
        for typed in ["localhost:50051", "http://localhost:50051/", " HTTP://LocalHost:50051\r\n"] {
            assert_eq!(endpoint(typed).unwrap().uri(), "http://localhost:50051/", "{typed:?}");
        }
    }

    #[test]
    fn refuses_what_is_not_a_host_and_port() {
        for typed in ["", "localhost", ":50051", "ftp://localhost:1", "localhost:1/sdk", "a b:1"] {
            assert!(endpoint(typed).is_err(), "{typed:?}");
        }
    }
}
