//! `mooring abandon`.

use std::{
    collections::{BTreeMap, BTreeSet},
    process::ExitCode,
};

use anyhow::{Result, bail};
use jiff::Timestamp;
use k8s_openapi::api::core::v1::ConfigMap;
use kube::{ResourceExt, api::ListParams};
use mooring_api::{
    stored::{
        annotations::{self, ABANDON_VM},
        left::{self, Kind, Left},
    },
    v1beta2::VSphereCluster,
};

use crate::{
    host,
    kubernetes::{
        Annotated, Family, Fleet, Guard, KubeFlags, Management, Object, plain_name, title,
    },
    output::{Consent, Format, print_changes, printable},
};

#[derive(clap::Args)]
pub struct Abandon {
    /// The names of Machines, VSphereMachines, VSphereVMs or owed VMs.
    #[arg(value_name = "NAME", required_unless_present = "host", conflicts_with = "host")]
    names: Vec<String>,

    /// Every machine and owed VM of the namespace on this host, which vCenter must be unable to reach.
    #[arg(long, value_name = "HOST")]
    host: Option<String>,

    #[command(flatten)]
    consent: Consent,

    #[command(flatten)]
    kube: KubeFlags,
}

/// The record of an owed VM.
struct Debt {
    stored: ConfigMap,
    owed: Left,
}

type Choice<'f> = (Vec<&'f Family<'f>>, Vec<Debt>);

impl Abandon {
    pub async fn run(self, format: Format) -> Result<ExitCode> {
        let management = self.kube.connect().await?;
        let fleet = Fleet::read(&management, Some(&management.namespace)).await?;
        let families = fleet.families();
        let (machines, mut debts) = match &self.host {
            Some(host) => on_host(&management, &families, host).await?,
            None => by_name(&management, &families, &self.names).await?,
        };

        let names: Vec<_> = machines
            .iter()
            .map(|family| family.name())
            .chain(debts.iter().map(|debt| debt.owed.name.clone()))
            .collect();
        let question = format!(
            "Abandon the VM{} of {}?",
            if names.len() == 1 { "" } else { "s" },
            names.join(", ")
        );
        self.consent.obtain(&consequences(&machines, &debts), &question)?;

        for group in fleet.groups() {
            let is_chosen = |name: &String| machines.iter().any(|family| family.name() == *name);
            let owed = debts
                .iter()
                .filter(|debt| debt.owed.cluster == group.name)
                .map(|debt| debt.owed.name.clone());
            for name in group.families.iter().map(Family::name).filter(is_chosen).chain(owed) {
                management.note_command(&group, "abandon", &name).await;
            }
        }
        let mut changes = Vec::new();
        for family in &machines {
            // From the top down: once the VSphereVM is let go, the others follow it at once.
            changes.extend(mark(&management, family.machine).await?);
            changes.extend(mark(&management, family.vsphere_machine).await?);
            for vm in &family.vms {
                changes.extend(mark(&management, Some(*vm)).await?);
            }
        }
        // A machine's VM may have become owed since it was read, or while its Machine lingers.
        if !machines.is_empty() {
            let is_chosen = |debt: &Debt| {
                machines.iter().any(|family| family.bios_uuid() == debt.owed.bios_uuid)
            };
            let mut later = read_debts(&management).await;
            later.retain(|debt| {
                is_chosen(debt) && debts.iter().all(|known| known.owed.id != debt.owed.id)
            });
            debts.extend(later);
        }
        for debt in &debts {
            changes.push(strike_out(&management, debt).await?);
        }
        print_changes(format, &changes)?;
        Ok(ExitCode::SUCCESS)
    }
}

/// Nothing is chosen unless every name is known.
async fn by_name<'f>(
    management: &Management,
    families: &'f [Family<'f>],
    names: &[String],
) -> Result<Choice<'f>> {
    let (mut machines, mut others) = (BTreeMap::new(), BTreeSet::new());
    for name in names.iter().map(|name| plain_name(name)) {
        match Family::named(families, name) {
            Some(family) => drop(machines.insert(family.name(), family)),
            None => drop(others.insert(name)),
        }
    }
    let mut debts = if others.is_empty() { vec![] } else { read_debts(management).await };
    debts.retain(|debt| others.contains(&*debt.owed.name));
    if let Some(name) = others.iter().find(|&name| debts.iter().all(|debt| debt.owed.name != *name))
    {
        bail!(
            "namespace {} has no Machine, VSphereMachine or VSphereVM {name:?}, and no such VM is owed",
            management.namespace
        );
    }
    Ok((machines.into_values().collect(), debts))
}

async fn on_host<'f>(
    management: &Management,
    families: &'f [Family<'f>],
    typed: &str,
) -> Result<Choice<'f>> {
    fn host_of(debt: &Debt) -> Option<&str> {
        Some(&debt.owed.debt.as_ref()?.host)
    }
    let mut debts = read_debts(management).await;
    let host = host::named(
        typed,
        families.iter().filter_map(Family::host).chain(debts.iter().filter_map(host_of)),
    )?;
    debts.retain(|debt| host_of(debt) == Some(&host));
    let machines: Vec<_> = families.iter().filter(|family| family.host() == Some(&host)).collect();
    if let Some(reachable) = machines.iter().find(|family| !family.is_stranded()) {
        bail!(
            "nothing was changed, since vCenter can reach {} on {host}; name the machines to abandon",
            reachable.name()
        );
    }
    Ok((machines, debts))
}

/// Those of the namespace. Not everyone who may abandon a machine may read them.
async fn read_debts(management: &Management) -> Vec<Debt> {
    let selector = format!("{}={}", left::LABEL, Kind::OwedVm);
    let stored = management.list::<ConfigMap>(None, ListParams::default().labels(&selector)).await;
    let stored = stored.unwrap_or_else(|error| {
        eprintln!("{}", printable(&format!("Owed VMs are left out: {error:#}")));
        vec![]
    });
    let debts = stored
        .into_iter()
        .filter_map(|stored| Some(Debt { owed: Left::of(&stored).ok()?, stored }));
    debts.filter(|debt| debt.owed.namespace == management.namespace).collect()
}

/// The cluster's copy goes first, since the reconciler would make the record again from it.
async fn strike_out(management: &Management, Debt { stored, owed }: &Debt) -> Result<String> {
    let key = owed.annotation_key();
    let clusters: Vec<VSphereCluster> =
        management.list(Some(&management.namespace), ListParams::default()).await?;
    for cluster in clusters.iter().filter(|&cluster| annotations::has(cluster, &key)) {
        management.remove_annotation(cluster, &key).await?;
    }
    let left = Left {
        kind: Kind::Vm,
        time: Timestamp::now().max(owed.time),
        why: "it was owed, and a person abandoned it".into(),
        debt: None,
        ..owed.clone()
    };
    management
        .replace_record(stored, &left.to_config_map(&stored.namespace().unwrap_or_default()))
        .await?;
    Ok(format!("{} is no longer owed", owed.name))
}

async fn mark(management: &Management, object: Option<&impl Object>) -> Result<Option<String>> {
    let Some(object) = object else { return Ok(None) };
    Ok(Some(
        match management.annotate(object, &[(ABANDON_VM, "true")], Guard::SameObject).await? {
            Annotated::Done => format!("{} annotated", title(object)),
            _ => format!("{} is gone already", title(object)),
        },
    ))
}

fn consequences(machines: &[&Family], debts: &[Debt]) -> Vec<String> {
    let mut lines = vec![];
    for family in machines {
        let uuid =
            family.bios_uuid().map(|uuid| format!(" (BIOS UUID {uuid})")).unwrap_or_default();
        lines.push(format!(
            "The deletion of {} will finish without destroying its VM{uuid}.",
            family.name()
        ));
        if !family.is_deleting() {
            lines.push(
                "It is not being deleted, and this command does not delete it. The VM is left when you delete the Machine later."
                    .into(),
            );
        }
    }
    for Debt { owed, .. } in debts {
        lines.push(format!(
            "The owed VM {} will not be destroyed when its host returns.",
            owed.name
        ));
    }
    lines.push("If such a VM exists, it keeps running, with its disks, volumes and addresses, and nothing manages it.".into());
    lines.push("Its addresses may be given to another machine. `mooring left` lists it.".into());
    lines
}
