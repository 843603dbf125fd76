//! The command line.

use std::{net::SocketAddr, path::PathBuf, time::Duration};

use mooring_syntax::parse_duration;
use mooring_telemetry::{TelemetryFlags, listen_address};

use crate::access::{Limits, local_user};

/// Owns every vSphere session, watch and task, and serves them over gRPC.
#[derive(Debug, clap::Parser)]
#[command(name = "vcenter-gateway", version)]
pub struct Flags {
    /// Where to serve gRPC. Beyond loopback, that needs --tls-dir or --allow-plaintext.
    #[arg(long, value_name = "HOST:PORT", default_value = mooring_proto::DEFAULT_ADDRESS, value_parser = listen_address)]
    pub listen: SocketAddr,

    /// A YAML file of vCenter connections, and of clients and what they may do.
    #[arg(long, value_name = "FILE")]
    pub config: Option<PathBuf>,

    /// Add the connection "govc", from GOVC_URL, GOVC_USERNAME, GOVC_PASSWORD, GOVC_INSECURE,
    /// GOVC_TLS_CA_CERTS and GOVC_TLS_KNOWN_HOSTS.
    #[arg(long)]
    pub govc: bool,

    /// Require mutual TLS. The directory has the gateway's tls.crt and tls.key, and the ca.crt
    /// that clients' certificates chain to. They are read again when they change.
    #[arg(long, value_name = "DIRECTORY")]
    pub tls_dir: Option<PathBuf>,

    /// Serve anyone with no TLS, beyond loopback too. Whoever reaches the port may then do everything.
    #[arg(long, conflicts_with = "tls_dir")]
    pub allow_plaintext: bool,

    /// Without TLS, only the user who started the gateway and root are served. This adds others,
    /// separated by commas: each is a uid, or a file whose owner is meant.
    #[arg(long, value_name = "USERS", value_delimiter = ',', value_parser = local_user::parse)]
    #[arg(conflicts_with_all = ["tls_dir", "allow_plaintext"])]
    pub local_user: Vec<u32>,

    #[command(flatten)]
    pub options: Options,

    #[command(flatten)]
    pub telemetry: TelemetryFlags,
}

#[derive(Debug, Clone, Copy, clap::Args)]
#[command(next_help_heading = "Limits")]
pub struct Options {
    /// How many clones may run at once in each vCenter. The rest are queued.
    #[arg(long, value_name = "N", default_value_t = 20, value_parser = clap::value_parser!(u16).range(1..))]
    pub max_concurrent_clones: u16,

    /// How long a connection stays logged in with no call, watch or operation.
    #[arg(long, value_name = "DURATION", default_value = "10m", value_parser = parse_duration)]
    pub idle_timeout: Duration,

    /// How long one vCenter call may take.
    #[arg(long, value_name = "DURATION", default_value = "30s", value_parser = parse_duration)]
    pub vcenter_timeout: Duration,

    /// How often a vCenter with no news must say so, in whole seconds. One that has gone
    /// silent is noticed after this plus --vcenter-timeout.
    #[arg(long, value_name = "DURATION", default_value = "45s", value_parser = parse_duration)]
    pub vcenter_heartbeat: Duration,

    /// How long to wait before trying a refused user name and password again. vCenter locks
    /// an account after 5 failures in 3 minutes.
    #[arg(long, value_name = "DURATION", default_value = "2m", value_parser = parse_duration)]
    pub login_retry_interval: Duration,

    /// How long a gRPC call may take. Watches, waits and the operations that a call starts
    /// are not limited by it.
    #[arg(long, value_name = "DURATION", default_value = "1m", value_parser = parse_duration)]
    pub request_timeout: Duration,

    #[command(flatten)]
    pub limits: Limits,
}
