//! `mooring doctor`: `observe` reads, `examine` judges with no I/O, and `report` prints.

mod capv;
mod causes;
mod examine;
mod finding;
mod forecast;
mod machine;
mod observe;
mod report;
mod rollout;
#[cfg(test)]
mod tests;

pub use self::report::ClusterReport;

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
    kubernetes::{Fleet, Group, KubeFlags, Management, qualified_name},
    output::{Format, print_json},
};

const CLUSTERS_AT_ONCE: usize = 16;

#[derive(clap::Args)]
pub struct Doctor {
    #[command(flatten)]
    scope: Scope,
    /// List what stands in the way of going back to CAPV, in place of the usual findings.
    #[arg(long)]
    to_capv: bool,
}

/// Which clusters to examine.
#[derive(clap::Args)]
pub struct Scope {
    /// The Cluster, as NAME or NAMESPACE/NAME. All in the namespace if left out.
    cluster: Option<String>,
    /// Clusters in every namespace.
    #[arg(short = 'A', long, conflicts_with = "namespace")]
    all_namespaces: bool,
    #[command(flatten)]
    pub settings: Settings,
    #[command(flatten)]
    pub kube: KubeFlags,
}

#[derive(clap::Args)]
pub struct Settings {
    /// How long a wait with no deadline of its own may last before it needs a person.
    #[arg(long, value_name = "TIME", default_value = "20m", value_parser = parse_duration)]
    patience: Duration,
    /// The reconciler's --leader-election-id, whose Lease shows whether it runs.
    #[arg(long, value_name = "NAME", default_value = mooring_api::defaults::LEASE_NAME)]
    leader_election_id: String,
}

impl Doctor {
    pub async fn run(self, flags: &GatewayFlags, format: Format) -> Result<ExitCode> {
        let (scope, management) = (&self.scope, self.scope.kube.connect().await?);
        // With none of our objects, nothing stands in the way of an uninstall, even if Cluster API has gone first.
        let is_uninstall = self.to_capv && scope.all_namespaces && scope.cluster.is_none();
        let is_unused = is_uninstall && management.has_none_of_ours().await?;
        let fleet = if is_unused { Fleet::default() } else { scope.read(&management).await? };
        let groups =
            if is_uninstall { fleet.groups() } else { scope.groups(&management, &fleet)? };
        let report = if self.to_capv {
            let observer =
                Observer::new(&management, Some(flags), &scope.settings.leader_election_id).await;
            let examined = stream::iter(&groups).map(async |group| {
                let mut seen = observer.observe(group, Timestamp::now()).await;
                let holdings = Holdings::read(group, &management, &mut seen.blind_spots).await;
                examine::report(group, &seen, way_back::findings(group, &seen, &holdings))
            });
            Report::new(examined.buffered(CLUSTERS_AT_ONCE).collect().await)
        } else {
            scope.settings.examine(&management, Some(flags), &fleet, &groups).await
        };
        match format {
            Format::Json => print_json(&report)?,
            Format::Table => report.print(Timestamp::now())?,
        }
        Ok(report.exit_code())
    }
}

impl Scope {
    /// `None` stands for every namespace.
    pub fn namespace<'a>(&'a self, management: &'a Management) -> Option<&'a str> {
        let typed = self.cluster.as_deref().and_then(|name| qualified_name(name).0);
        typed.or((!self.all_namespaces).then_some(&management.namespace))
    }

    pub async fn read(&self, management: &Management) -> Result<Fleet> {
        let namespace = self.namespace(management);
        Ok(Fleet::read(management, namespace).await?.with_plans(management, namespace).await)
    }

    pub fn groups<'f>(&self, management: &Management, fleet: &'f Fleet) -> Result<Vec<Group<'f>>> {
        let mut groups = fleet.groups();
        let name = self.cluster.as_deref().map(|typed| qualified_name(typed).1);
        let is_exact = groups.iter().any(|group| Some(&*group.name) == name);
        groups.retain(|group| {
            name.is_none_or(|name| if is_exact { group.name == name } else { group.is_named(name) })
        });
        // Silence would read as health.
        if groups.is_empty() {
            let which = name.map(|name| format!(" {name:?}")).unwrap_or_default();
            let place = self
                .namespace(management)
                .map_or("any namespace".into(), |name| format!("namespace {name}; try -n or -A"));
            bail!("there is no vSphere cluster{which} in {place}");
        }
        Ok(groups)
    }
}

impl Settings {
    /// Without the gateway's flags it reads only the management cluster.
    pub async fn examine(
        &self,
        management: &Management,
        flags: Option<&GatewayFlags>,
        fleet: &Fleet,
        groups: &[Group<'_>],
    ) -> Report {
        let observer = Observer::new(management, flags, &self.leader_election_id).await;
        let clock = Clock { now: Timestamp::now(), overdue_after: self.patience };
        let examined = stream::iter(groups).map(async |group| {
            let mut seen = observer.observe(group, clock.now).await;
            seen.blind_spots.extend(fleet.unread.iter().cloned());
            examine::cluster(group, &seen, clock)
        });
        Report::new(examined.buffered(CLUSTERS_AT_ONCE).collect().await)
    }
}
