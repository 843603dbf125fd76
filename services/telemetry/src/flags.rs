//! The flags that both services share.

use std::net::{SocketAddr, ToSocketAddrs};

use tracing_subscriber::filter::{LevelFilter, Targets};

#[derive(Debug, Clone, clap::Args)]
#[command(next_help_heading = "Telemetry")]
pub struct TelemetryFlags {
    /// Where to serve /metrics, /healthz and /readyz over plain HTTP. ":PORT" means every
    /// interface. Not served if left out.
    #[arg(long, value_name = "HOST:PORT", value_parser = listen_address)]
    pub diagnostics_address: Option<SocketAddr>,

    /// A second address that serves only /healthz and /readyz, for probes.
    #[arg(long, value_name = "HOST:PORT", value_parser = listen_address)]
    pub health_addr: Option<SocketAddr>,

    /// How to write log lines to standard error.
    #[arg(long, value_enum, ignore_case = true, default_value = "json")]
    pub log_format: LogFormat,

    /// The least severe level to log (error, warn, info, debug or trace), with optional
    /// overrides by module, as in "info,kube=debug".
    #[arg(long, value_name = "LEVEL", default_value = "info", value_parser = log_level)]
    pub log_level: Targets,
}

#[derive(Debug, Clone, Copy, clap::ValueEnum)]
pub enum LogFormat {
    /// One JSON object a line.
    Json,
    /// For reading in a terminal.
    Text,
}

/// Parses an address to listen on: `host:port`, or `:port` for every interface.
pub fn listen_address(text: &str) -> Result<SocketAddr, String> {
    let text = text.trim();
    let full = if text.starts_with(':') { format!("0.0.0.0{text}") } else { text.to_owned() };
    let mut addresses = full.to_socket_addrs().map_err(|e| format!("{e}; write HOST:PORT"))?;
    addresses.next().ok_or_else(|| "the host has no address".to_owned())
}

fn log_level(text: &str) -> Result<Targets, String> {
    // `Targets` would take a mistyped level for a module name, and then log nothing.
    let text = text.trim();
    let bare = text.split(',').filter(|directive| !directive.contains('='));
    for level in bare {
        if level.is_empty() || level.parse::<LevelFilter>().is_err() {
            return Err(format!("{level:?} is not one of error, warn, info, debug and trace"));
        }
    }
    text.parse().map_err(|error| format!("{error}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_bare_port_means_every_interface() {
        assert_eq!(listen_address(":8443").unwrap().to_string(), "0.0.0.0:8443");
        assert_eq!(listen_address("[::1]:9\n").unwrap().to_string(), "[::1]:9");
        assert!(listen_address("8443").unwrap_err().contains("HOST:PORT"));
    }

    #[test]
    fn a_mistyped_level_is_refused() {
        assert!(log_level("inof").unwrap_err().contains("inof"));
        let levels = log_level("WARN,kube=debug").unwrap();
        assert!(levels.would_enable("kube::client", &tracing::Level::DEBUG));
        assert!(!levels.would_enable("tonic", &tracing::Level::INFO));
    }
}
