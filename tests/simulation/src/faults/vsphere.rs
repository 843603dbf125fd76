//! What administrators, backup tools and bad luck do to VMs and hosts.

use super::{Fault, Mend};
use crate::model::{Guest, Host, Model, Vm, VmId, Volume};

impl Model {
    pub(super) fn strike_vsphere(&mut self, fault: Fault) -> Option<String> {
        if fault == Fault::Namesake {
            return self.take_the_next_name();
        }
        let name = self.choose_victim()?;
        let id = self.vcenter.vm_of(&name).filter(|&id| self.vcenter[id].exists())?;
        let (vm, now) = (self.vcenter[id].clone(), self.now());
        let connected = |host: &usize| self.vcenter.hosts[*host] == Host::Connected;
        let spare_host = (0..self.vcenter.hosts.len()).filter(connected).find(|&h| h != vm.host);
        let reachable = connected(&vm.host) && !vm.unregistered;
        match fault {
            Fault::VmDestroyed if reachable => self.destroy_vm(id, true),
            Fault::VmVanishes => self.destroy_vm(id, false),
            Fault::VmHidden if !vm.hidden => {
                self.change_vm(id, |vm| vm.hidden = true);
                self.mend_later(Mend::VmShown(id));
            }
            Fault::VmUnregistered if reachable => {
                self.change_vm(id, |vm| vm.unregistered = true);
                self.mend_later(Mend::VmRegistered(id));
            }
            Fault::VmMigrated if reachable => {
                let host = spare_host?;
                self.change_vm(id, |vm| vm.host = host);
            }
            Fault::VmPoweredOff if vm.has_joined => self.change_vm(id, |vm| vm.guest = Guest::Off),
            Fault::HostRemoved | Fault::HostDisconnected if reachable && spare_host.is_some() => {
                let removed = fault == Fault::HostRemoved;
                self.set_host(vm.host, if removed { Host::Removed } else { Host::Disconnected });
                self.mend_later(Mend::HostReturns(vm.host));
            }
            Fault::Replica => self.replicate(&vm),
            Fault::VolumeAttached if vm.has_joined && vm.volume.is_none() => {
                let volume = Volume { moved: self.random.percent(50), attached_at: now };
                self.change_vm(id, |vm| vm.volume = Some(volume));
            }
            Fault::AddressLost | Fault::GuestFrozen if vm.is_online() => {
                let frozen = fault == Fault::GuestFrozen;
                let guest = if frozen { Guest::Frozen } else { Guest::WithoutAddress };
                self.change_vm(id, |vm| vm.guest = guest);
                self.mend_later(Mend::GuestRecovers(id));
            }
            _ => return None,
        }
        Some(format!("{name} (VM {id}, host {})", vm.host))
    }

    /// A replica has the BIOS UUID and the mark of its original.
    fn replicate(&mut self, original: &Vm) {
        let replica = Vm {
            name: format!("{}_replica", original.name),
            bios: original.bios,
            instance: self.random.uuid(),
            mark: original.mark.clone(),
            managed_by: self.random.pick(&["", "backup"]).into(),
            ..Vm::default()
        };
        let id = self.add_vm(replica);
        if self.random.percent(50) {
            self.mend_later(Mend::StrangerRemoved(id));
        }
    }

    fn take_the_next_name(&mut self) -> Option<String> {
        let name = self.sites[0].next_machine_name(false);
        let (bios, instance) = (self.random.uuid(), self.random.uuid());
        let id = self.add_vm(Vm { name: name.clone(), bios, instance, ..Vm::default() });
        self.mend_later(Mend::StrangerRemoved(id));
        Some(name)
    }

    /// VMs come back into the inventory under new references.
    pub(super) fn set_host(&mut self, host: usize, state: Host) {
        let before = std::mem::replace(&mut self.vcenter.hosts[host], state);
        for id in self.vcenter.ids() {
            if self.vcenter[id].host == host && self.vcenter[id].exists() {
                let reference = (before == Host::Removed).then(|| self.vcenter.new_reference());
                self.change_vm(id, |vm| vm.reference = reference.unwrap_or(vm.reference.clone()));
            }
        }
        self.surroundings_changed();
    }

    pub(super) fn register_again(&mut self, id: VmId) {
        if self.vcenter[id].exists() {
            let reference = self.vcenter.new_reference();
            self.change_vm(id, |vm| (vm.unregistered, vm.reference) = (false, reference));
        }
    }

    pub(super) fn recover_guest(&mut self, id: VmId) {
        if matches!(self.vcenter[id].guest, Guest::Frozen | Guest::WithoutAddress) {
            self.change_vm(id, |vm| vm.guest = Guest::Online);
        }
    }
}
