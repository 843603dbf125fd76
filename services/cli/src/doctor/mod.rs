//! `mooring doctor`: `observe` reads, `examine` judges with no I/O, and `report` prints.

mod capv;
mod examine;
mod finding;
mod forecast;
mod machine;
mod observe;
mod report;
#[cfg(test)]
mod tests;

use std::{process::ExitCode, time::Duration};

use anyhow::{Result, bail};
use futures::{StreamExt, stream};
use jiff::Timestamp;
use mooring_syntax::parse_duration;

use self::{
    capv::way_back::{self, Holdings},
    finding::Clock,
    observe::Observer,
    report::Report,
};
use crate::{
    gateway::GatewayFlags,
    kubernetes::{Fleet, KubeFlags},
    output::{Format, print_json},
};

const CLUSTERS_AT_ONCE: usize = 16;
const NEEDS_A_PERSON: u8 = 3;

#[derive(clap::Args)]
pub struct Doctor {
    /// The Cluster to examine. All in the namespace if left out.
    cluster: Option<String>,

    /// Examine clusters in every namespace.
    #[arg(short = 'A', long, conflicts_with = "namespace")]
    all_namespaces: bool,

    /// List what stands in the way of going back to CAPV, in place of the usual findings.
    #[arg(long)]
    to_capv: bool,

    /// How long a wait with no deadline of its own may last before it needs a person.
    #[arg(long, value_name = "TIME", default_value = "20m", value_parser = parse_duration)]
    patience: Duration,

    /// The reconciler's --leader-election-id, whose Lease shows whether it runs.
    #[arg(long, value_name = "NAME", default_value = mooring_api::defaults::LEASE_NAME)]
    leader_election_id: String,

    #[command(flatten)]
    kube: KubeFlags,
}

impl Doctor {
    pub async fn run(self, flags: &GatewayFlags, format: Format) -> Result<ExitCode> {
        let management = self.kube.connect().await?;
        let namespace = (!self.all_namespaces).then_some(management.namespace.as_str());
        // With none of our objects, nothing stands in the way of an uninstall, even if Cluster API has gone first.
        let is_uninstall = self.to_capv && self.all_namespaces && self.cluster.is_none();
        let is_unused = is_uninstall && management.has_none_of_ours().await?;
        let fleet =
            if is_unused { Fleet::default() } else { Fleet::read(&management, namespace).await? };
        let mut groups = fleet.groups();
        groups.retain(|group| self.cluster.as_ref().is_none_or(|name| name.trim() == group.name));
        // Silence would read as health.
        if groups.is_empty() && !is_uninstall {
            let which = self.cluster.as_ref().map(|name| format!(" {name:?}")).unwrap_or_default();
            let place = namespace
                .map_or("any namespace".into(), |name| format!("namespace {name}; try -n or -A"));
            bail!("there is no vSphere cluster{which} in {place}");
        }

        let observer = Observer::new(&management, flags, &self.leader_election_id).await;
        let clock = Clock { now: Timestamp::now(), overdue_after: self.patience };
        let examined = stream::iter(&groups)
            .map(async |group| {
                let mut seen = observer.observe(group, clock.now).await;
                if !self.to_capv {
                    return examine::cluster(group, &seen, clock);
                }
                let holdings = Holdings::read(group, &management, &mut seen.blind_spots).await;
                examine::report(group, &seen, way_back::findings(group, &seen, &holdings))
            })
            .buffered(CLUSTERS_AT_ONCE);
        let report = Report::new(examined.collect().await);
        match format {
            Format::Json => print_json(&report)?,
            Format::Table => report.print(clock.now)?,
        }
        Ok(ExitCode::from(if report.needs_person { NEEDS_A_PERSON } else { 0 }))
    }
}
