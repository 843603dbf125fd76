//! `mooring host`.

use std::{collections::BTreeSet, process::ExitCode};

use anyhow::{Result, bail};
use cluster_api_reconciler::rules::spread::stops_control_plane;
use mooring_api::{
    external::capi::{KubeadmControlPlane, Machine},
    v1beta2::ConditionStatus,
};
use mooring_proto::v1::resource::Kind;
use serde::Serialize;

use crate::{
    gateway::GatewayFlags,
    kubernetes::{Family, Fleet, Group, KubeFlags, Management},
    output::{Format, print_json, print_line, print_table},
    resources,
};

const STOPS_A_CONTROL_PLANE: u8 = 3;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Lists the hosts, with their state and memory.
    List,
    /// Shows what each cluster would lose with a host. It searches every namespace, unless one is given.
    #[command(
        after_help = "Exit status: 3 if a control plane would stop, else 0; 1 or 2 on an error."
    )]
    Impact {
        /// The host's name in vCenter. The domain may be left out.
        host: String,
        #[command(flatten)]
        kube: KubeFlags,
    },
}

/// The JSON names are an interface: add to them, and rename none.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Impact {
    namespace: String,
    cluster: String,
    control_plane: Share,
    workers: Share,
    stops_control_plane: bool,
}

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
struct Share {
    on_host: Vec<String>,
    /// Of those on other hosts.
    not_ready: usize,
    total: usize,
}

impl Command {
    pub async fn run(self, flags: &GatewayFlags, format: Format) -> Result<ExitCode> {
        let Self::Impact { host, kube } = self else {
            return resources::list(flags, Kind::Host, format).await;
        };
        let management = kube.connect().await?;
        let fleet = Fleet::read(&management, kube.chosen_namespace()).await?.complete()?;
        let families = fleet.families();
        let host = named(&host, families.iter().filter_map(Family::host))?;

        let mut impacts = vec![];
        for group in fleet.groups() {
            if group.families.iter().any(|family| family.host() == Some(&host)) {
                impacts.push(Impact::of(
                    &group,
                    &host,
                    has_external_etcd(&management, &group).await?,
                ));
            }
        }
        impacts.sort_by_key(|impact| !impact.stops_control_plane);
        match format {
            Format::Json => print_json(&impacts)?,
            Format::Table => {
                let header = ["CLUSTER", "CONTROL PLANE", "WORKERS", "EFFECT", "MACHINES"];
                print_table(header, impacts.iter().map(Impact::row))?;
                print_line(&format!("These machines were last seen on {host}."))?;
            }
        }
        let is_fatal = impacts.iter().any(|impact| impact.stops_control_plane);
        Ok(ExitCode::from(if is_fatal { STOPS_A_CONTROL_PLANE } else { 0 }))
    }
}

/// The one of these hosts that a person means. A typing mistake must not read as "nothing is there".
pub fn named<'a>(typed: &str, hosts: impl Iterator<Item = &'a str>) -> Result<String> {
    let (typed, hosts) = (typed.trim(), BTreeSet::from_iter(hosts));
    let those = |part: fn(&str) -> &str| -> Vec<_> {
        hosts.iter().copied().filter(|host| part(host).eq_ignore_ascii_case(typed)).collect()
    };
    let exact = those(|host| host);
    let meant =
        if exact.is_empty() { those(|host| host.split('.').next().unwrap_or(host)) } else { exact };
    match meant[..] {
        [host] => Ok(host.to_owned()),
        [] if hosts.is_empty() => bail!("no machine is on {typed:?}, or on any other host"),
        [] => bail!(
            "no machine is on {typed:?}; there are some on {}",
            Vec::from_iter(hosts).join(", ")
        ),
        _ => bail!("{typed:?} could be any of {}", meant.join(", ")),
    }
}

async fn has_external_etcd(management: &Management, group: &Group<'_>) -> Result<bool> {
    let named = group.cluster.map(|cluster| &cluster.spec.control_plane_ref);
    let Some(named) = named.filter(|named| named.kind == "KubeadmControlPlane") else {
        return Ok(false);
    };
    let found: Vec<KubeadmControlPlane> =
        management.list_named(Some(&group.namespace), &named.name).await?;
    Ok(found.iter().any(KubeadmControlPlane::has_external_etcd))
}

impl Impact {
    fn of(group: &Group, host: &str, external_etcd: bool) -> Self {
        let (mut control_plane, mut workers) = <(Share, Share)>::default();
        for family in &group.families {
            let is_control_plane = family.machine.is_some_and(Machine::is_control_plane);
            let share = if is_control_plane { &mut control_plane } else { &mut workers };
            share.total += 1;
            if family.host() == Some(host) {
                share.on_host.push(family.name());
            } else if !family
                .machine
                .is_some_and(|it| it.condition_is(Machine::READY, ConditionStatus::True))
            {
                share.not_ready += 1;
            }
        }
        let Share { on_host, not_ready, total } = &control_plane;
        Self {
            stops_control_plane: !on_host.is_empty()
                && stops_control_plane(on_host.len() + not_ready, *total, external_etcd),
            namespace: group.namespace.clone(),
            cluster: group.name.clone(),
            control_plane,
            workers,
        }
    }

    fn row(&self) -> [String; 5] {
        let Self { control_plane, workers, .. } = self;
        let effect = if self.stops_control_plane {
            "The control plane stops"
        } else if !workers.on_host.is_empty()
            && workers.on_host.len() + workers.not_ready == workers.total
        {
            "No worker is left"
        } else {
            "It keeps running"
        };
        let count = |share: &Share| format!("{} of {}", share.on_host.len(), share.total);
        [
            format!("{}/{}", self.namespace, self.cluster),
            count(control_plane),
            count(workers),
            effect.to_owned(),
            [&control_plane.on_host[..], &workers.on_host[..]].concat().join(", "),
        ]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_host_is_named_as_people_type_it_or_refused_with_the_choices() {
        let hosts =
            ["esx1.east.example", "esx1.west.example", "esx2.east.example", "esx3", "esx3.example"];
        let meant = |typed| named(typed, hosts.into_iter()).map_err(|error| error.to_string());
        assert_eq!(meant(" ESX2\n").unwrap(), "esx2.east.example");
        assert_eq!(meant("esx1.West.example").unwrap(), "esx1.west.example");
        assert_eq!(meant("esx3").unwrap(), "esx3");
        assert!(
            meant("esx1").unwrap_err().contains("could be any of esx1.east.example, esx1.west")
        );
        assert!(meant("esx").unwrap_err().contains("there are some on esx1.east.example"));
    }
}
