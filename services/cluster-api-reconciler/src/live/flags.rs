//! The command line.

use std::{num::NonZeroUsize, path::PathBuf, time::Duration};

use clap::{ArgAction, Parser, builder::BoolishValueParser};
use mooring_api::policy::parse_duration;
use mooring_telemetry::TelemetryFlags;
use tonic::transport::Endpoint;

use crate::settings::Settings;

/// Runs Mooring's Cluster API controllers for vSphere. It reaches vCenter only through
/// vcenter-gateway. Traces go to the OTLP/gRPC collector in OTEL_EXPORTER_OTLP_ENDPOINT, if set.
#[derive(Debug, Parser)]
#[command(version)]
pub struct Flags {
    /// The address of vcenter-gateway.
    #[arg(
        long,
        value_name = "HOST:PORT",
        env = "MOORING_GATEWAY",
        default_value = "127.0.0.1:50051"
    )]
    #[arg(value_parser = mooring_proto::endpoint)]
    pub gateway: Endpoint,

    /// The management cluster's kubeconfig. Without it: $KUBECONFIG, ~/.kube/config, then the
    /// pod's service account.
    #[arg(long, value_name = "FILE")]
    pub kubeconfig: Option<PathBuf>,

    /// Reconcile only the objects in this namespace. Empty means all namespaces.
    #[arg(long, value_name = "NAME", default_value = "", hide_default_value = true, value_parser = namespace)]
    pub namespace: String,

    /// How many objects each controller works on at once.
    #[arg(long, value_name = "COUNT", default_value = "32")]
    pub concurrency: NonZeroUsize,

    /// How often each workload cluster's API is probed and its Node Leases read. A probe is
    /// given half this time, and at least 2 s.
    #[arg(long, value_name = "TIME", default_value = "10s", value_parser = parse_duration)]
    pub workload_probe_interval: Duration,

    #[command(flatten)]
    pub election: ElectionFlags,

    #[command(flatten)]
    pub settings: Settings,

    #[command(flatten)]
    pub telemetry: TelemetryFlags,
}

#[derive(Debug, clap::Args)]
#[command(next_help_heading = "Leader election")]
pub struct ElectionFlags {
    /// Whether to hold a Lease, so that only one replica acts.
    #[arg(long, value_name = "BOOL", action = ArgAction::Set, default_value_t = true)]
    #[arg(num_args = 0..=1, default_missing_value = "true", value_parser = BoolishValueParser::new())]
    pub leader_elect: bool,

    /// The Lease's name. The default is CAPV's, so that in one namespace the two never act at once.
    #[arg(long, value_name = "NAME", default_value = "capv-controller-manager-runtime")]
    pub leader_election_id: String,

    /// The Lease's namespace. Without it: the pod's own, or the kubeconfig's.
    #[arg(long, value_name = "NAME", env = "POD_NAMESPACE", value_parser = namespace)]
    pub leader_election_namespace: Option<String>,

    /// How long a Lease that is not renewed keeps other replicas out.
    #[arg(long, value_name = "TIME", default_value = "15s", value_parser = parse_duration)]
    pub leader_elect_lease_duration: Duration,

    /// How long the leader goes on without a renewal before it exits.
    #[arg(long, value_name = "TIME", default_value = "10s", value_parser = parse_duration)]
    pub leader_elect_renew_deadline: Duration,

    /// How often the Lease is renewed, or tried for.
    #[arg(long, value_name = "TIME", default_value = "2s", value_parser = parse_duration)]
    pub leader_elect_retry_period: Duration,
}

impl Flags {
    /// Checks the flags that must fit each other.
    pub fn check(&self) -> anyhow::Result<()> {
        let election = &self.election;
        anyhow::ensure!(
            election.leader_elect_retry_period < election.leader_elect_renew_deadline
                && election.leader_elect_renew_deadline < election.leader_elect_lease_duration,
            "--leader-elect-retry-period must be below --leader-elect-renew-deadline, and that below --leader-elect-lease-duration"
        );
        anyhow::ensure!(
            self.workload_probe_interval < self.settings.node_lease_timeout,
            "--workload-probe-interval must be below --node-lease-timeout"
        );
        Ok(())
    }
}

fn namespace(text: &str) -> Result<String, String> {
    let name = text.trim();
    let legal = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-';
    match name.len() <= 63 && name.chars().all(legal) {
        true => Ok(name.to_owned()),
        false => Err("a namespace has up to 63 lower-case letters, digits and dashes".into()),
    }
}
