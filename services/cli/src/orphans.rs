//! `mooring orphans`.

use std::{collections::BTreeMap, process::ExitCode};

use anyhow::{Result, bail, ensure};
use futures::future::join_all;
use mooring_api::{
    relations::VmOwners,
    stored::keeper::{Keeper, Stance},
};
use mooring_proto::v1::{
    GetConnectionRequest, GetVirtualMachineRequest, ListVirtualMachinesRequest, VirtualMachine,
    virtual_machine::{ConnectionState, PowerState},
};
use serde::Serialize;
use uuid::Uuid;

use crate::{
    gateway::{Gateway, GatewayFlags, answer},
    kubernetes::{Fleet, KubeFlags, Management},
    output::{Consent, Format, print_changes, print_json, print_line, print_table, printable},
    vm::{Target, VmView},
};

#[derive(clap::Args)]
pub struct Orphans {
    /// The reconciler's --owner-name. VMs with another owner's mark are not its orphans.
    #[arg(long, global = true, value_name = "NAME", default_value = mooring_api::defaults::OWNER_NAME)]
    owner: String,

    #[command(flatten)]
    kube: KubeFlags,

    #[command(subcommand)]
    action: Option<Action>,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Destroys one orphan, if it is powered off and holds no volume.
    Destroy {
        /// The VM's name, reference or either UUID.
        vm: String,
        /// Destroy it though this management cluster is not its keeper. Give the uid that the refusal
        /// names, or `none` for a VM that is older than keepers.
        #[arg(long, value_name = "UID")]
        keeper: Option<String>,
        #[command(flatten)]
        consent: Consent,
    },
}

/// A VM with a mark, and the vCenter that has it.
struct Marked {
    vcenter: String,
    vm: VirtualMachine,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct OrphanView {
    #[serde(flatten)]
    vm: VmView,
    vcenter: String,
    /// Why it would not be destroyed now.
    kept_because: Option<String>,
}

impl Orphans {
    pub async fn run(self, flags: &GatewayFlags, format: Format) -> Result<ExitCode> {
        let (management, gateway) = tokio::try_join!(self.kube.connect(), flags.connect())?;
        let (marked, is_complete) = marked_vms(&management, &gateway).await?;
        // Objects are read after VMs. An object is saved before its VM is cloned, so none is missed.
        let fleet = Fleet::read(&management, None).await?.complete()?;
        let home = management.uid().await?;
        match &self.action {
            None => self.list(marked, &fleet, &home, format)?,
            Some(Action::Destroy { vm, keeper, consent }) => {
                let keeper = keeper.as_deref().map_or(home.as_str(), str::trim);
                let target = only(&marked, vm.trim())?;
                self.check(&target.vm, &fleet, keeper)?;
                let question = format!("Destroy {}?", target.vm.display_name);
                consent.obtain(&consequences(target, &fleet, &management), &question)?;

                // The question may have been open for long.
                let request = GetVirtualMachineRequest { name: target.vm.name.clone() };
                let now = answer(gateway.virtual_machines().get_virtual_machine(request).await)?;
                self.check(&now, &Fleet::read(&management, None).await?.complete()?, keeper)?;
                // If it has been powered on since, it is kept.
                let force_power_off = false;
                Target::new(target.vm.clone(), target.vcenter.clone())
                    .destroy(&gateway, force_power_off)
                    .await?;
                print_changes(
                    format,
                    &[format!("{} ({}) destroyed", now.display_name, now.reference)],
                )?;
                return Ok(ExitCode::SUCCESS);
            }
        }
        Ok(if is_complete { ExitCode::SUCCESS } else { ExitCode::FAILURE })
    }

    fn list(
        &self,
        mut marked: Vec<Marked>,
        fleet: &Fleet,
        home: &str,
        format: Format,
    ) -> Result<()> {
        let owners = owners(fleet);
        marked.retain(|marked| why_no_orphan(&marked.vm, &self.owner, &owners).is_none());
        marked.sort_by(|a, b| a.vm.display_name.cmp(&b.vm.display_name));
        if format == Format::Json {
            let view = |Marked { vcenter, vm }| OrphanView {
                kept_because: why_kept(&vm).or_else(|| why_anothers(&vm, home)),
                vm: VmView::from(vm),
                vcenter,
            };
            print_json(&marked.into_iter().map(view).collect::<Vec<_>>())?;
        } else if marked.is_empty() {
            print_line(&format!("No VM with the mark of {:?} is without an object.", self.owner))?;
        } else {
            let rows = marked.into_iter().map(|Marked { vm, .. }| {
                let verdict = why_kept(&vm)
                    .or_else(|| why_anothers(&vm, home))
                    .map_or("yes".to_owned(), |why| format!("no: {why}"));
                [
                    vm.display_name,
                    vm.reference,
                    vm.bios_uuid,
                    vm.folder.unwrap_or_default().name,
                    verdict,
                ]
            });
            print_table(["NAME", "REFERENCE", "BIOS UUID", "FOLDER", "CAN BE DESTROYED"], rows)?;
        }
        Ok(())
    }

    fn check(&self, vm: &VirtualMachine, fleet: &Fleet, keeper: &str) -> Result<()> {
        match why_no_orphan(vm, &self.owner, &owners(fleet))
            .or_else(|| why_kept(vm))
            .or_else(|| why_anothers(vm, keeper))
        {
            Some(why) => bail!("{} is not destroyed: {why}", vm.display_name),
            None => Ok(()),
        }
    }
}

/// The marked VMs of every vCenter in reach, and whether each of those answered.
async fn marked_vms(management: &Management, gateway: &Gateway) -> Result<(Vec<Marked>, bool)> {
    let mut failures = Vec::new();
    let mut connections = vec![gateway.parent.clone()];
    if gateway.parent.is_empty() {
        let known = gateway.list_connections().await?;
        connections = known.iter().map(|connection| connection.name.clone()).collect();
        let fleet = Fleet::read(management, Some(&management.namespace)).await?;
        for group in fleet.groups().iter().filter(|group| group.vsphere_cluster.is_some()) {
            match group.connection(management, gateway, &known).await {
                Ok(connection) if !connections.contains(&connection) => {
                    connections.push(connection)
                }
                Ok(_) => {}
                Err(error) => failures.push(format!("cluster {}: {error:#}", group.name)),
            }
        }
    }
    ensure!(
        !connections.is_empty() || !failures.is_empty(),
        "the gateway has no connection, and namespace {} has no cluster to make one from",
        management.namespace
    );

    let read = async |name: &String| {
        let vms = gateway
            .through(name)
            .list_vms(ListVirtualMachinesRequest { marked_only: true, ..Default::default() })
            .await?;
        let request = GetConnectionRequest { name: name.clone() };
        anyhow::Ok((
            answer(gateway.connections().get_connection(request).await)?.vcenter_instance_uuid,
            vms,
        ))
    };
    // Several connections can lead to one vCenter.
    let mut marked = BTreeMap::new();
    for (connection, result) in connections.iter().zip(join_all(connections.iter().map(read)).await)
    {
        match result {
            Err(error) => failures.push(format!("{connection}: {error:#}")),
            Ok((vcenter, vms)) => marked.extend(vms.into_iter().map(|vm| {
                let key = (vcenter.clone(), vm.reference.clone());
                (key, Marked { vcenter: vcenter.clone(), vm })
            })),
        }
    }
    for failure in &failures {
        eprintln!("error: not searched: {}", printable(failure));
    }
    Ok((marked.into_values().collect(), failures.is_empty()))
}

fn only<'a>(marked: &'a [Marked], wanted: &str) -> Result<&'a Marked> {
    let is_meant = |Marked { vm, .. }: &&Marked| {
        let mut ids = [&vm.reference, &vm.bios_uuid, &vm.instance_uuid].into_iter();
        vm.display_name == wanted || ids.any(|id| !id.is_empty() && id.eq_ignore_ascii_case(wanted))
    };
    match marked.iter().filter(is_meant).collect::<Vec<_>>()[..] {
        [one] => Ok(one),
        [] => bail!("found no VM {wanted:?} that has Mooring's mark"),
        ref several => {
            let uuids: Vec<_> = several.iter().map(|marked| &*marked.vm.instance_uuid).collect();
            bail!("several VMs are {wanted:?}; give one's instance UUID: {}", uuids.join(", "))
        }
    }
}

fn owners(fleet: &Fleet) -> VmOwners {
    VmOwners::among(&fleet.vms, &fleet.machines, &fleet.vsphere_machines)
}

fn why_no_orphan(vm: &VirtualMachine, owner: &str, owners: &VmOwners) -> Option<String> {
    let Some(mark) = &vm.mark else { return Some("it has no mark".into()) };
    let (Ok(bios), Ok(instance)) = (vm.bios_uuid.parse::<Uuid>(), vm.instance_uuid.parse::<Uuid>())
    else {
        return Some("its UUIDs cannot be read".into());
    };
    if mark.owner != owner {
        return Some(format!("it has the mark of {:?}, not of {owner:?}", mark.owner));
    } else if vm.own_mark().is_none() {
        return Some("it is a copy of a VM that Mooring made".into());
    }
    owners.of(bios, instance, &vm.display_name).map(|object| format!("it belongs to {object}"))
}

/// The owner name does not tell installations apart, since most have the default one.
fn why_anothers(vm: &VirtualMachine, accepted: &str) -> Option<String> {
    let (id, what) = match Keeper::among(&vm.labels) {
        None => (
            "none".to_owned(),
            "it has no keeper label, so it may be another installation's".to_owned(),
        ),
        Some(Err(_)) => ("unreadable".to_owned(), "its keeper label cannot be read".to_owned()),
        Some(Ok(Keeper { by, stance: Stance::ContestedBy(other) })) => {
            ("contested".to_owned(), format!("{} and {} both claim it", by.home, other.home))
        }
        Some(Ok(Keeper { by, .. })) => {
            (by.home.cluster.clone(), format!("its keeper is {}", by.home))
        }
    };
    (!id.eq_ignore_ascii_case(accepted))
        .then(|| format!("{what}; if no object there needs it, pass --keeper {id}"))
}

fn why_kept(vm: &VirtualMachine) -> Option<String> {
    if vm.connection_state() != ConnectionState::Connected {
        Some("vCenter cannot reach it".into())
    } else if vm.power_state() != PowerState::Off {
        Some("it is not powered off".into())
    } else if vm.template {
        Some("it is a template".into())
    } else if !vm.managed_by.is_empty() {
        Some(format!("it is managed by {}", vm.managed_by))
    } else {
        let volume = vm.disks.iter().find(|disk| disk.foreign)?;
        Some(format!("it holds the volume {}", volume.file))
    }
}

fn consequences(target: &Marked, fleet: &Fleet, management: &Management) -> Vec<String> {
    let vm = &target.vm;
    let mut lines = vec![format!(
        "{} ({}) will be deleted for good, with these disks:",
        vm.display_name, vm.bios_uuid
    )];
    lines.extend(vm.disks.iter().map(|disk| format!("  {}", disk.file)));
    lines.push(format!(
        "It has no object at {}. It may have one in another management cluster, or in a backup being restored.",
        management.address
    ));
    if fleet.vsphere_clusters.is_empty() {
        lines.push(
            "That management cluster has no VSphereCluster at all. Is it the right one?".into(),
        );
    }
    lines
}

#[cfg(test)]
mod tests {
    use kube::ResourceExt;
    use mooring_api::{
        external::capi::Machine, stored::annotations::VM_RECORD, v1beta2::VSphereVM,
    };
    use mooring_proto::v1::{Disk, Mark};

    use super::*;

    const BIOS: &str = "421e0102-0304-0506-0708-090a0b0c0d0e";
    const INSTANCE: &str = "501e0102-0304-0506-0708-090a0b0c0d0e";

    fn objection(change: impl FnOnce(&mut VirtualMachine, &mut Fleet)) -> Option<String> {
        let mut vm = VirtualMachine {
            display_name: "web".into(),
            bios_uuid: BIOS.into(),
            instance_uuid: INSTANCE.into(),
            power_state: PowerState::Off.into(),
            connection_state: ConnectionState::Connected.into(),
            mark: Some(Mark { owner: "mooring".into(), instance_uuid: INSTANCE.into() }),
            disks: vec![Disk::default()],
            ..Default::default()
        };
        let mut fleet = Fleet::default();
        change(&mut vm, &mut fleet);
        why_no_orphan(&vm, "mooring", &owners(&fleet)).or_else(|| why_kept(&vm))
    }

    fn object(name: &str, record: &str) -> VSphereVM {
        let mut object = VSphereVM::new(name, Default::default());
        object.annotations_mut().insert(VM_RECORD.into(), record.into());
        object
    }

    #[test]
    fn only_our_own_stopped_and_unclaimed_vm_may_be_destroyed() {
        assert_eq!(objection(|_, _| ()), None);
        assert_eq!(
            objection(|_, fleet| fleet.vms.push(object("web", "{}"))),
            None,
            "it only wants the name"
        );

        type Change = fn(&mut VirtualMachine, &mut Fleet);
        let cases: [(Change, &str); 9] = [
            (|vm, _| vm.set_power_state(PowerState::Suspended), "not powered off"),
            (|vm, _| vm.set_connection_state(ConnectionState::Orphaned), "cannot reach"),
            (|vm, _| vm.disks[0].foreign = true, "volume"),
            (|vm, _| vm.instance_uuid = BIOS.into(), "copy"),
            (|vm, _| vm.bios_uuid.clear(), "cannot be read"),
            (|vm, _| vm.mark.as_mut().unwrap().owner = "theirs".into(), "theirs"),
            (
                |_, fleet| {
                    fleet.vms.push(object("a", &format!(r#"{{"instanceUuid": "{INSTANCE}"}}"#)))
                },
                "VSphereVM/a",
            ),
            (|_, fleet| fleet.vms.push(object("web", "garbled")), "VSphereVM/web"),
            (
                |_, fleet| {
                    let mut ghost = Machine::default();
                    ghost.spec.provider_id =
                        Some("vsphere://02011E42-0403-0605-0708-090A0B0C0D0E".into());
                    fleet.machines.push(ghost);
                },
                "belongs to Machine",
            ),
        ];
        for (change, expected) in cases {
            let objection = objection(change).unwrap_or_default();
            assert!(objection.contains(expected), "{objection:?} lacks {expected:?}");
        }
    }
}
