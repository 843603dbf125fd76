//! What a running lab can be told.

use anyhow::{Result, ensure};
use clap::{Args, Subcommand, ValueEnum};
use mooring_lab::{
    Cluster, ClusterEnv, Service,
    kubernetes::{ApiProxy, Cut},
    vcenter::{Fault, FaultId, HostEvent},
};
use serde::{Deserialize, Serialize};

#[derive(Subcommand, Serialize, Deserialize)]
pub enum Order {
    /// Stop the lab
    Down,
    /// Partition a workload cluster's API from the management cluster
    Cut {
        cluster: String,
        /// Cut off Cluster API only, and let Mooring through
        #[arg(long)]
        cluster_api_only: bool,
    },
    /// End a partition
    Heal { cluster: String },
    /// Print the provider's vCenter calls so far, as JSON from method to count
    Calls,
    /// Make vCenter misbehave, or with no arguments list the faults in force
    Fault(FaultOrder),
    /// Make something happen to a host, such as DC0_C0_H1
    Host { host: String, event: HostEvent },
    /// Stop a service with SIGTERM
    Stop { service: ServiceName },
    /// Start a stopped service
    Start { service: ServiceName },
    /// Kill a service with SIGKILL, and start it again
    Kill { service: ServiceName },
}

#[derive(Args, Serialize, Deserialize)]
#[command(args_conflicts_with_subcommands = true, mut_arg("kind", |kind| kind.required(false)))]
pub struct FaultOrder {
    #[command(subcommand)]
    clear: Option<Clear>,
    #[command(flatten)]
    fault: Option<Fault>,
}

#[derive(Subcommand, Serialize, Deserialize)]
enum Clear {
    /// End one fault, or all
    Clear { id: Option<FaultId> },
}

#[derive(Clone, Copy, ValueEnum, Serialize, Deserialize)]
pub enum ServiceName {
    #[value(alias = "vcenter-gateway")]
    Gateway,
    #[value(alias = "cluster-api-reconciler")]
    Reconciler,
}

impl Order {
    /// Returns what to print.
    pub async fn carry_out(self, env: &ClusterEnv, cluster: &Cluster<'_>) -> Result<String> {
        let network = |name: &str| -> Result<&ApiProxy> {
            ensure!(
                name == cluster.name,
                "{name} has no API server in the lab; only {} has",
                cluster.name
            );
            Ok(&cluster.workload()?.network)
        };
        match self {
            Self::Down => {}
            Self::Cut { cluster, cluster_api_only } => {
                network(&cluster)?
                    .cut(if cluster_api_only { Cut::ClusterApi } else { Cut::Everyone })
                    .await?;
            }
            Self::Heal { cluster } => network(&cluster)?.heal().await?,
            Self::Calls => {
                return Ok(serde_json::to_string_pretty(&env.vcenter.calls().await?)? + "\n");
            }
            Self::Fault(order) => {
                match (order.clear, order.fault) {
                    (Some(Clear::Clear { id: Some(id) }), _) => env.vcenter.clear(id).await?,
                    (Some(Clear::Clear { id: None }), _) => env.vcenter.clear_all().await?,
                    (None, Some(fault)) => drop(env.vcenter.inject(fault).await?),
                    (None, None) => {}
                }
                return Ok(format!("{:#}\n", env.vcenter.faults().await?));
            }
            Self::Host { host, event } => env.vcenter.befall(&host, event).await?,
            Self::Stop { service } => service.of(env).stop().await?,
            Self::Start { service } => service.of(env).start().await?,
            Self::Kill { service } => {
                service.of(env).kill().await?;
                service.of(env).start().await?;
            }
        }
        Ok(String::new())
    }
}

impl ServiceName {
    fn of(self, env: &ClusterEnv) -> &Service {
        match self {
            Self::Gateway => &env.gateway,
            Self::Reconciler => &env.reconciler,
        }
    }
}
