//! The command line.

use std::{
    num::{NonZeroU32, NonZeroUsize},
    path::PathBuf,
    time::Duration,
};

use clap::{ArgAction, Parser, builder::BoolishValueParser};
use mooring_limits::MemoryLimit;
use mooring_syntax::parse_duration;
use mooring_telemetry::TelemetryFlags;
use mooring_tls::GatewayTlsFlags;
use tonic::transport::Endpoint;

use crate::{
    runtime::{scope::namespace, settings::Settings},
    state::Controller,
    webhooks::WebhookFlags,
};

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
        default_value = mooring_proto::DEFAULT_ADDRESS
    )]
    #[arg(value_parser = mooring_proto::endpoint)]
    pub gateway: Endpoint,

    #[command(flatten)]
    pub gateway_tls: GatewayTlsFlags,

    /// The management cluster's kubeconfig. Without it: $KUBECONFIG, ~/.kube/config, then the
    /// pod's service account.
    #[arg(long, value_name = "FILE")]
    pub kubeconfig: Option<PathBuf>,

    /// YAML with the username and password for clusters that have no spec.identityRef. It is read
    /// again when it changes.
    #[arg(long, value_name = "FILE", default_value = "/etc/capv/credentials.yaml")]
    pub credentials_file: PathBuf,

    /// The most reads and writes a second on the management API, not counting watches, Events and the
    /// Lease. With or without it, at most 32 are under way at once, and one more for each namespace.
    #[arg(long, value_name = "COUNT")]
    pub kube_api_qps: Option<NonZeroU32>,

    /// How many calls may go at once before --kube-api-qps applies.
    #[arg(long, value_name = "COUNT", default_value = "200", requires = "kube_api_qps")]
    pub kube_api_burst: NonZeroU32,

    /// How often each workload cluster's API is probed and its Node Leases read. A probe is
    /// given half this time, and at least 2 s.
    #[arg(long, value_name = "TIME", default_value = "10s", value_parser = parse_duration)]
    pub workload_probe_interval: Duration,

    #[command(flatten)]
    pub memory: MemoryLimit,

    #[command(flatten)]
    pub concurrency: Concurrency,

    #[command(flatten)]
    pub election: ElectionFlags,

    #[command(flatten)]
    pub settings: Settings,

    #[command(flatten)]
    pub webhooks: WebhookFlags,

    #[command(flatten)]
    pub telemetry: TelemetryFlags,
}

#[derive(Debug, clap::Args)]
#[command(next_help_heading = "Concurrency")]
pub struct Concurrency {
    /// How many objects each controller works on at once, for each vCenter. A cluster that has none
    /// under way does not wait for another's.
    #[arg(long, value_name = "COUNT", default_value = "32")]
    concurrency: NonZeroUsize,

    /// Overrides --concurrency for VSphereClusters alone.
    #[arg(long, value_name = "COUNT")]
    vspherecluster_concurrency: Option<NonZeroUsize>,

    /// Overrides --concurrency for VSphereMachines alone.
    #[arg(long, value_name = "COUNT")]
    vspheremachine_concurrency: Option<NonZeroUsize>,

    /// Overrides --concurrency for VSphereVMs alone.
    #[arg(long, value_name = "COUNT")]
    vspherevm_concurrency: Option<NonZeroUsize>,

    /// Overrides --concurrency for VSphereClusterIdentities alone.
    #[arg(long, value_name = "COUNT")]
    vsphereclusteridentity_concurrency: Option<NonZeroUsize>,

    /// Overrides --concurrency for VSphereDeploymentZones alone.
    #[arg(long, value_name = "COUNT")]
    vspheredeploymentzone_concurrency: Option<NonZeroUsize>,
}

impl Concurrency {
    pub fn of(&self, controller: Controller) -> usize {
        let own = match controller {
            Controller::Cluster => self.vspherecluster_concurrency,
            Controller::Machine => self.vspheremachine_concurrency,
            Controller::Vm => self.vspherevm_concurrency,
            Controller::Identity => self.vsphereclusteridentity_concurrency,
            Controller::Zone => self.vspheredeploymentzone_concurrency,
            // In turn, so that the clusters on one connection share a search.
            Controller::OrphanVms | Controller::LeftVms => return 1,
            _ => None,
        };
        own.unwrap_or(self.concurrency).get()
    }
}

#[derive(Debug, clap::Args)]
#[command(next_help_heading = "Leader election")]
pub struct ElectionFlags {
    /// Whether to hold a Lease, so that only one replica acts.
    #[arg(long, value_name = "BOOL", action = ArgAction::Set, default_value_t = true)]
    #[arg(num_args = 0..=1, default_missing_value = "true", value_parser = BoolishValueParser::new())]
    pub leader_elect: bool,

    /// The Lease's name. The default is CAPV's, so that in one namespace the two never act at once.
    #[arg(long, value_name = "NAME", default_value = mooring_api::defaults::LEASE_NAME)]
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

    /// How long the leader goes on trying to list or watch some kind of object, before it exits so
    /// that another replica can lead.
    #[arg(long, value_name = "TIME", default_value = "1m", value_parser = parse_duration)]
    pub stale_cache_timeout: Duration,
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
