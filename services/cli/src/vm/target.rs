//! The one VM that a command is about, and the changes that can be made to it.

use std::{collections::BTreeMap, time::Duration};

use anyhow::{Result, anyhow, bail};
use mooring_api::stored::keeper;
use mooring_proto::{
    NO_DISK,
    v1::{lookup_virtual_machine_response::Answer, *},
};

use super::find::Wanted;
use crate::{
    gateway::{Gateway, answer},
    kubernetes::plain_name,
    operation::complete,
};

#[derive(clap::Args)]
pub struct Selector {
    /// A VM's name or inventory path, a UUID as `mooring vm find` takes it, or a reference as
    /// VirtualMachine:vm-42.
    vm: String,
}

/// A command that only reads takes more kinds of name.
#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    Read,
    Change,
}

pub struct Target {
    pub vm: VirtualMachine,
    vcenter: String,
}

impl Selector {
    /// A name is taken letter for letter, so that no wildcard chooses what is destroyed.
    pub async fn resolve(&self, gateway: &Gateway, purpose: Purpose) -> Result<Target> {
        let text = self.vm.trim_end_matches(['\r', '\n']);
        let all = gateway.list_vms(Default::default()).await?;
        let is_named = |vm: &&VirtualMachine| {
            vm.display_name == text || path_of(vm) == text.trim_end_matches('/')
        };
        let mut candidates: Vec<_> = all.iter().filter(is_named).cloned().collect();
        // A VM keeps its Machine's name in a label, whatever it is renamed to.
        if candidates.is_empty() && purpose == Purpose::Read {
            let is_its = |vm: &&VirtualMachine| {
                vm.own_mark().is_some()
                    && vm.labels.get(keeper::MACHINE).is_some_and(|name| name == plain_name(text))
            };
            candidates.extend(all.iter().filter(is_its).cloned());
        }
        // VMs are named vm-42 too, and once such a one is gone its name must not lead a change to another.
        let is_reference = text.contains(':') || purpose == Purpose::Read && candidates.is_empty();
        let id = Wanted::parse(text)
            .ok()
            .filter(|id| !matches!(id, Wanted::Reference(_)) || is_reference);
        for identity in id.iter().flat_map(Wanted::identities) {
            match gateway.look_up(identity).await?.answer {
                Some(Answer::Present(present)) => candidates.extend(present.vm),
                // Even a lone candidate may be a copy of the VM that is meant.
                Some(Answer::Ambiguous(ambiguous)) => {
                    return Err(ambiguity(text, &ambiguous.candidates));
                }
                Some(Answer::Unknown(unknown)) => candidates.extend(unknown.last_known),
                Some(Answer::Absent(_)) | None => {}
            }
        }
        candidates.sort_by(|a, b| a.reference.cmp(&b.reference));
        candidates.dedup_by(|a, b| a.reference == b.reference);
        match &candidates[..] {
            [] => bail!("no VM is {text:?}; for an id, `mooring vm find` says what became of it"),
            [vm] => {
                let request = GetConnectionRequest { name: parent_of(vm) };
                let connection = answer(gateway.connections().get_connection(request).await)?;
                Ok(Target::new(vm.clone(), connection.vcenter_instance_uuid))
            }
            several => Err(ambiguity(text, several)),
        }
    }
}

fn ambiguity(text: &str, candidates: &[VirtualMachine]) -> anyhow::Error {
    let each = |vm: &VirtualMachine| format!("{} ({})", path_of(vm), vm.instance_uuid);
    let listed: Vec<_> = candidates.iter().map(each).collect();
    anyhow!(
        "{text:?} is ambiguous; give the path or instance UUID of one of: {}",
        listed.join(", ")
    )
}

pub fn path_of(vm: &VirtualMachine) -> String {
    format!("{}/{}", vm.folder.as_ref().map_or("", |folder| &folder.name), vm.display_name)
}

fn parent_of(vm: &VirtualMachine) -> String {
    vm.name.split_once("/virtualMachines/").unwrap_or_default().0.to_owned()
}

impl Target {
    pub fn new(vm: VirtualMachine, vcenter: String) -> Self {
        Self { vm, vcenter }
    }

    pub async fn find(gateway: &Gateway, identity: VmIdentity) -> Result<Self> {
        let response = gateway.look_up(identity).await?;
        match response.answer {
            Some(Answer::Present(Present { vm: Some(vm), .. })) => {
                Ok(Self::new(vm, response.vcenter_instance_uuid))
            }
            Some(Answer::Unknown(Unknown { cause: Some(cause), .. })) => Err(cause.into()),
            Some(Answer::Ambiguous(_)) => bail!("several VMs have its UUID"),
            _ => bail!("the VM is absent"),
        }
    }

    /// As it stands now.
    pub async fn refreshed(&self, gateway: &Gateway) -> Result<Self> {
        Self::find(gateway, self.identity()).await
    }

    pub fn identity(&self) -> VmIdentity {
        VmIdentity {
            bios_uuid: self.vm.bios_uuid.clone(),
            instance_uuid: self.vm.instance_uuid.clone(),
            reference: self.vm.reference.clone(),
            vcenter_instance_uuid: self.vcenter.clone(),
        }
    }

    pub fn address(&self) -> (String, Option<VmIdentity>) {
        (parent_of(&self.vm), Some(self.identity()))
    }

    fn doing(&self, verb: &str) -> String {
        format!("{verb} {}", self.vm.display_name)
    }

    pub async fn set(&self, gateway: &Gateway, key: &str, value: &str) -> Result<Operation> {
        let (parent, identity) = self.address();
        let extra_config = [(key.to_owned(), value.to_owned())].into();
        let request = ReconfigureVirtualMachineRequest {
            parent,
            identity,
            extra_config,
            ..Default::default()
        };
        let started = gateway.virtual_machines().reconfigure_virtual_machine(request).await;
        complete(gateway, &self.doing("Reconfiguring"), started).await
    }

    pub async fn label(
        &self,
        gateway: &Gateway,
        labels: BTreeMap<String, String>,
    ) -> Result<Operation> {
        let (parent, identity) = self.address();
        let request =
            ReconfigureVirtualMachineRequest { parent, identity, labels, ..Default::default() };
        let started = gateway.virtual_machines().reconfigure_virtual_machine(request).await;
        complete(gateway, &self.doing("Labelling"), started).await
    }

    pub async fn power_on(&self, gateway: &Gateway) -> Result<Operation> {
        self.power_on_with(gateway, None).await
    }

    pub async fn power_on_with(
        &self,
        gateway: &Gateway,
        prerequisites: Option<Prerequisites>,
    ) -> Result<Operation> {
        let (parent, identity) = self.address();
        let request =
            PowerOnVirtualMachineRequest { parent, identity, prerequisites, ..Default::default() };
        let started = gateway.virtual_machines().power_on_virtual_machine(request).await;
        complete(gateway, &self.doing("Starting"), started).await
    }

    pub async fn power_off(
        &self,
        gateway: &Gateway,
        mode: power_off_virtual_machine_request::Mode,
        guest_timeout: Option<Duration>,
    ) -> Result<Operation> {
        let (parent, identity) = self.address();
        let guest_timeout = guest_timeout.map(TryInto::try_into).transpose()?;
        let request = PowerOffVirtualMachineRequest {
            parent,
            identity,
            mode: mode.into(),
            guest_timeout,
            ..Default::default()
        };
        let started = gateway.virtual_machines().power_off_virtual_machine(request).await;
        complete(gateway, &self.doing("Stopping"), started).await
    }

    pub async fn reset(
        &self,
        gateway: &Gateway,
        mode: reset_virtual_machine_request::Mode,
    ) -> Result<Operation> {
        let (parent, identity) = self.address();
        let request = ResetVirtualMachineRequest {
            parent,
            identity,
            mode: mode.into(),
            ..Default::default()
        };
        let started = gateway.virtual_machines().reset_virtual_machine(request).await;
        complete(gateway, &self.doing("Restarting"), started).await
    }

    /// A disk that the VM was given after it was read is kept: nobody agreed to lose it.
    pub async fn destroy(&self, gateway: &Gateway, force_power_off: bool) -> Result<Operation> {
        let (parent, identity) = self.address();
        let own_disk_keys = self.vm.disks.iter().map(|disk| disk.key).chain([NO_DISK]).collect();
        let request = DestroyVirtualMachineRequest {
            parent,
            identity,
            force_power_off,
            own_disk_keys,
            ..Default::default()
        };
        let started = gateway.virtual_machines().destroy_virtual_machine(request).await;
        complete(gateway, &self.doing("Destroying"), started).await
    }
}
