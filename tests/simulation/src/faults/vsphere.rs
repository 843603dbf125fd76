//! What administrators, backup tools and bad luck do to VMs and hosts.

use super::{Fault, Mend};
use crate::{
    event_queue::{MINUTE, SimEvent},
    model::{Guest, Host, Model, Node, Vm, VmId, Volume},
};

impl Model {
    pub(super) fn strike_vsphere(&mut self, fault: Fault) -> Option<String> {
        match fault {
            Fault::Namesake => self.add_stranger(self.sites[0].next_machine_name(false), false),
            Fault::UnidentifiableStranger => self.add_stranger("broken".into(), true),
            Fault::PhysicalNode => self.add_physical_node(),
            Fault::FolderHidden if self.vcenter.folder_hidden => None,
            Fault::FolderHidden => {
                self.set_folder_hidden(true);
                self.mend_later(Mend::FolderShown);
                Some(String::new())
            }
            _ => self.strike_vm(fault),
        }
    }

    fn strike_vm(&mut self, fault: Fault) -> Option<String> {
        let name = self.choose_victim()?;
        let id = self.vcenter.vm_of(&name).filter(|&id| self.vcenter[id].exists())?;
        let (vm, now) = (self.vcenter[id].clone(), self.now());
        let connected = |host: &usize| self.vcenter.hosts[*host] == Host::Connected;
        let spare_host = (0..self.vcenter.hosts.len()).filter(connected).find(|&h| h != vm.host);
        let reachable = connected(&vm.host) && !vm.unregistered && !vm.migrated_away;
        match fault {
            Fault::VmDestroyed if reachable => self.destroy_vm(id),
            Fault::VmVanishes => self.destroy_unseen(id),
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
                self.migrate(id, |vm| vm.host = host);
            }
            Fault::VmMigratedAway if reachable => {
                self.migrate(id, |vm| vm.migrated_away = true);
                self.mend_later(Mend::VmRegistered(id));
            }
            Fault::VmInaccessible if reachable && !vm.inaccessible => self.make_inaccessible(id),
            Fault::UuidsSwapped => self.swap_uuids(vm.site?),
            Fault::VmPoweredOff if vm.has_joined => self.change_vm(id, |vm| vm.guest = Guest::Off),
            Fault::HostRemoved | Fault::HostDisconnected if reachable && spare_host.is_some() => {
                let removed = fault == Fault::HostRemoved;
                self.set_host(vm.host, if removed { Host::Removed } else { Host::Disconnected });
                self.mend_later(Mend::HostReturns(vm.host));
            }
            Fault::HostDies if reachable && spare_host.is_some() => self.kill_host(vm.host),
            Fault::LongTask if !vm.is_busy => {
                self.vcenter[id].is_busy = true;
                self.mend_later(Mend::TaskEnds(id));
                // A deletion then waits in the gateway, and someone has second thoughts.
                if self.random.percent(40)
                    && self.api.machines.has(&vm.name)
                    && !self.restore.is_under_way()
                {
                    self.delete_machine(&vm.name);
                    self.storm.to_come.push(self.random.pick(&[Fault::Pause, Fault::Abandoned]));
                }
            }
            Fault::NoCni if vm.has_joined => {
                self.set_cni(id, false);
                self.mend_later(Mend::CniInstalled(id));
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

    fn kill_host(&mut self, host: usize) {
        self.set_host(host, Host::Disconnected);
        let has_ha = self.random.percent(40);
        for id in self.vcenter.ids() {
            let vm = &self.vcenter[id];
            if vm.host == host && vm.is_on() && !vm.migrated_away {
                self.change_vm(id, |vm| vm.guest = Guest::Off);
                if has_ha {
                    self.mend_later(Mend::VmRestarts(id));
                }
            }
        }
        let outage = self.random.span(3 * MINUTE, 60 * MINUTE);
        self.events.after(outage, SimEvent::Mend(Mend::HostReturns(host)));
    }

    pub(super) fn restart_fallen_vm(&mut self, id: VmId) {
        let (vm, hosts) = (&self.vcenter[id], &self.vcenter.hosts);
        let host = [vm.host]
            .into_iter()
            .chain(0..hosts.len())
            .find(|&host| hosts[host] == Host::Connected);
        if let Some(host) = host.filter(|_| vm.is_listed() && !vm.is_on()) {
            self.change_vm(id, |vm| vm.host = host);
            self.boot(id);
        }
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

    pub(super) fn set_cni(&mut self, id: VmId, is_installed: bool) {
        let now = self.now();
        for node in
            self.sites.iter_mut().flat_map(|site| &mut site.nodes).filter(|node| node.vm == id)
        {
            (node.lacks_cni, node.recovered_at) = (!is_installed, now);
        }
        self.stir();
    }

    /// A server that vCenter has never had, whose Node has no provider id and is silent.
    fn add_physical_node(&mut self) -> Option<String> {
        let (name, bios_uuid) = (format!("metal{}", self.vcenter.vms.len()), self.random.uuid());
        let vm = self.add_vm(Vm {
            name: name.clone(),
            bios: bios_uuid,
            unregistered: true,
            ..Vm::default()
        });
        let uid = self.random.uuid().to_string();
        self.sites[0].nodes.push(Node {
            name: name.clone(),
            uid,
            vm,
            bios_uuid,
            ..Node::default()
        });
        self.mend_later(Mend::PhysicalNodeRemoved(vm));
        Some(name)
    }

    fn add_stranger(&mut self, name: String, inaccessible: bool) -> Option<String> {
        let (bios, instance) = (self.random.uuid(), self.random.uuid());
        let id =
            self.add_vm(Vm { name: name.clone(), bios, instance, inaccessible, ..Vm::default() });
        self.mend_later(Mend::StrangerRemoved(id));
        Some(name)
    }

    /// Nothing shows that a destroy succeeded: its task goes with the VM, or it is done on the host.
    fn destroy_unseen(&mut self, id: VmId) {
        let task =
            if self.random.percent(75) { self.list_foreign_task("destroy", id) } else { None };
        self.erase_vm(id, task.is_some());
        if let Some(task) = task {
            self.forget_task(task);
        }
    }

    fn migrate(&mut self, id: VmId, change: impl FnOnce(&mut Vm)) {
        let task = self.list_foreign_task("relocate", id);
        self.change_vm(id, change);
        if let Some(task) = task {
            self.list_task_end(task, false);
        }
    }

    /// Registered again in that state, it has nothing by which the gateway could know it.
    fn make_inaccessible(&mut self, id: VmId) {
        self.change_vm(id, |vm| vm.inaccessible = true);
        if self.random.percent(50) {
            self.change_vm(id, |vm| vm.unregistered = true);
            self.register_again(id);
        }
        self.mend_later(Mend::VmAccessible(id));
    }

    fn swap_uuids(&mut self, site: usize) {
        self.sites[site].swaps_uuids = true;
        for node in &mut self.sites[site].nodes {
            node.bios_uuid = self.vcenter[node.vm].swapped_bios();
        }
        self.stir();
    }

    pub(super) fn register_again(&mut self, id: VmId) {
        if self.vcenter[id].exists() {
            let reference = self.vcenter.new_reference();
            self.change_vm(id, |vm| {
                (vm.unregistered, vm.migrated_away, vm.reference) = (false, false, reference);
            });
        }
    }

    pub(super) fn recover_guest(&mut self, id: VmId) {
        if matches!(self.vcenter[id].guest, Guest::Frozen | Guest::WithoutAddress) {
            self.change_vm(id, |vm| vm.guest = Guest::Online);
        }
    }
}
