//! `mooring release`.

use std::process::ExitCode;

use anyhow::{Context, Result, bail};
use futures::future::join_all;
use kube::ResourceExt;
use mooring_api::{
    external::capi::{self, Machine},
    stored::{
        annotations::{self, RELEASE_MACHINES},
        policy::Policy,
    },
    v1beta2::VSphereCluster,
};

use crate::{
    kubernetes::{
        Annotated, Family, Fleet, Group, Guard, KubeFlags, Management, plain_name, title,
    },
    output::{Consent, Format, print_changes},
};

/// The reconciler writes the VSphereCluster's annotations too.
const MAX_CONFLICTS: usize = 10;

#[derive(clap::Args)]
pub struct Release {
    /// The name of a Machine, or of a Node that has none.
    name: String,

    /// The cluster, if several have a Node of that name.
    #[arg(long, value_name = "NAME")]
    cluster: Option<String>,

    #[command(flatten)]
    consent: Consent,

    #[command(flatten)]
    kube: KubeFlags,
}

impl Release {
    pub async fn run(self, format: Format) -> Result<ExitCode> {
        let management = self.kube.connect().await?;
        let name = plain_name(&self.name);
        let fleet = Fleet::read(&management, Some(&management.namespace)).await?;
        let mut groups = fleet.groups();
        groups.retain(|group| {
            self.cluster.as_ref().is_none_or(|wanted| group.is_named(wanted.trim()))
        });

        let found = groups
            .iter()
            .find_map(|group| Some((group, Family::named(&group.families, name)?.machine?)));
        let change = match found {
            Some((group, machine)) if capi::is_deleting(machine) => {
                self.skip_drain(&management, group, machine).await?
            }
            Some((group, machine)) => {
                let loss = "Once its VM counts as gone, the Machine is deleted and replaced. If it has drifted and the cluster replaces such workers, it is drained now.";
                self.pass_brake(&management, group, &machine.name_any(), loss).await?
            }
            None => {
                let group = group_with_node(&management, &groups, name).await?;
                self.pass_brake(
                    &management,
                    group,
                    name,
                    "Once its VM counts as gone, the Node is deleted.",
                )
                .await?
            }
        };
        print_changes(format, &[change])?;
        Ok(ExitCode::SUCCESS)
    }

    async fn skip_drain(
        &self,
        management: &Management,
        group: &Group<'_>,
        machine: &Machine,
    ) -> Result<String> {
        let name = machine.name_any();
        let mut consequences = vec![
            format!("{name} is being deleted. Its Node will not be drained, nor its volumes waited for."),
            "If its VM is serving, its pods stop with no eviction, whatever their disruption budgets say.".into(),
        ];
        if annotations::has(machine, capi::CONTROL_PLANE_HOOK) {
            consequences
                .push("KubeadmControlPlane's hook stays, and may still hold the deletion.".into());
        }
        self.consent.obtain(&consequences, &format!("Release {name}?"))?;
        management.note_command(group, "release", &name).await;
        let excludes = capi::EXCLUDE_DRAIN_AND_VOLUME_WAIT.map(|key| (key, "true"));
        Ok(match management.annotate(machine, &excludes, Guard::SameObject).await? {
            Annotated::Done => {
                format!("{} is released from the drain and the wait for volumes", title(machine))
            }
            _ => format!("{} is gone already", title(machine)),
        })
    }

    async fn pass_brake(
        &self,
        management: &Management,
        group: &Group<'_>,
        name: &str,
        loss: &str,
    ) -> Result<String> {
        let cluster = group
            .vsphere_cluster
            .with_context(|| format!("the cluster {:?} has no VSphereCluster", group.name))?;
        let mut consequences = vec![
            format!("{name} will be repaired in spite of any brake. {loss}"),
            "If that VM in fact runs where vCenter cannot see it, it runs on, and nothing manages it.".into(),
        ];
        if !Policy::of(cluster).replace {
            consequences.push(format!(
                "The cluster only reports until its annotation {} is `replace`.",
                annotations::REPAIR
            ));
        }
        self.consent.obtain(&consequences, &format!("Release {name}?"))?;

        management.note_command(group, "release", name).await;
        for _ in 0..MAX_CONFLICTS {
            let cluster: VSphereCluster =
                management.get(&group.namespace, &cluster.name_any()).await?;
            let mut released = Policy::of(&cluster).released;
            released.insert(name.to_owned());
            let list = Vec::from_iter(released).join(",");
            if management.annotate(&cluster, &[(RELEASE_MACHINES, &list)], Guard::Unchanged).await?
                == Annotated::Done
            {
                return Ok(format!(
                    "{name} is listed in {RELEASE_MACHINES} of {}",
                    title(&cluster)
                ));
            }
        }
        bail!("{} keeps changing; try again", title(cluster))
    }
}

/// A name that nothing has is refused: listing it would release nothing, and say that it had.
async fn group_with_node<'g, 'a>(
    management: &Management,
    groups: &'g [Group<'a>],
    name: &str,
) -> Result<&'g Group<'a>> {
    let askable = groups.iter().filter(|group| group.has_workload_api());
    let (mut holders, mut unread) = (Vec::new(), String::new());
    for (group, nodes) in
        join_all(askable.map(async |group| (group, group.nodes(management).await))).await
    {
        match nodes {
            Ok(nodes) if nodes.iter().any(|node| node.name_any() == name) => holders.push(group),
            Ok(_) => {}
            Err(error) => {
                unread.push_str(&format!("; the Nodes of {} cannot be read: {error:#}", group.name))
            }
        }
    }
    match holders[..] {
        [group] => Ok(group),
        [] => {
            bail!("found no Machine or Node {name:?} in namespace {}{unread}", management.namespace)
        }
        _ => bail!("several clusters have a Node {name:?}; choose one with --cluster"),
    }
}
