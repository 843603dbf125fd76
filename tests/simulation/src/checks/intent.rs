//! Nothing is stopped, destroyed, restarted or left unless the operator meant it. These checks
//! know what each person and controller meant, and nothing of permits.

use kube::ResourceExt;
use mooring_api::{
    stored::{
        annotations,
        left::Left,
        vm_record::{Stage, VmRecord},
    },
    v1beta2::{VSphereCluster, VSphereVM},
};
use mooring_proto::v1::operation::Kind;

use super::{STALENESS, absence::RECONCILE_TIME, limits::Brake, machine_name};
use crate::{
    event_queue::{MINUTE, Millis, SECOND},
    journal::require,
    model::{DRILL, Model, VmId},
};

const BOOT_GRACE: Millis = 15 * MINUTE;
const LEASE: Millis = 20 * SECOND;

impl Model {
    /// The gateway has found the one VM that a change names.
    pub fn check_change(&mut self, kind: Kind, id: VmId, is_label: bool) {
        let vm = self.vcenter[id].clone();
        let name = &vm.name;
        require!(self, "foreign", vm.site.is_some(), "{kind:?} of {name}, which is not ours");
        let harms = matches!(kind, Kind::PowerOff | Kind::Destroy | Kind::Reset);
        if is_label {
            self.journal.count("keeper written");
            return self.check_rest(format_args!("labelled {name}"));
        }
        if self.process.reconcile.is_drills {
            let may = !harms || self.drill.is_excused || self.witness.doomed.contains(name);
            require!(self, "drill", may, "{kind:?} of {name}, by a restore drill");
            if harms {
                self.witness.doomed.insert(name.clone());
            }
            return;
        }
        self.check_pause(vm.site, harms, "a change in vCenter");
        if kind == Kind::Reset {
            self.check_restart(id);
        } else if harms {
            // An object that was made for a left VM has taken it back.
            self.witness.left.remove(name);
            if self.is_owed(id) {
                self.journal.count("owed VM destroyed");
            }
            require!(
                self,
                "unasked",
                self.witness.doomed.contains(name),
                "{kind:?} of {name}, whose Machine nobody deleted"
            );
            let is_past_hooks =
                self.witness.past_hooks.contains(name) || !self.api.machines.has(name);
            require!(
                self,
                "hooks",
                is_past_hooks,
                "{kind:?} of {name}, before its hooks and its drain"
            );
            let is_abandoned = self
                .witness
                .abandoned
                .get(name)
                .is_some_and(|&at| at < self.process.reconcile.started);
            require!(
                self,
                "abandon",
                !is_abandoned || self.witness.forgotten.contains(name),
                "{kind:?} of {name}, which was abandoned"
            );
        }
    }

    /// The gateway calls vCenter for an operation, which may have waited for long.
    pub fn check_call(&mut self, kind: Kind, id: VmId) {
        let (vm, now) = (&self.vcenter[id], self.now());
        if matches!(kind, Kind::PowerOff | Kind::Destroy | Kind::Reset) && !self.drill.has_begun {
            let name = vm.name.clone();
            let paused = vm.site.and_then(|site| self.sites[site].paused_since);
            let is_left = self.witness.left.contains(&name)
                && self.objects_for(&name).is_empty()
                && kind != Kind::Reset;
            require!(self, "abandon", !is_left, "{kind:?} of {name}, after it was said to be left");
            let is_paused = paused.is_some_and(|since| since + LEASE + RECONCILE_TIME < now);
            require!(self, "pause", !is_paused, "{kind:?} of {name} went on long after a pause");
        }
    }

    /// Whether a health check that is in force has asked, and the machine is ill or just was.
    pub(super) fn wants_remediation(&self, machine: &str) -> bool {
        let Some(site) = self.site_of(machine).map(|site| &self.sites[site]) else { return false };
        let is_checked =
            site.unchecked_since.is_none_or(|since| self.process.reconcile.started <= since);
        let node = site.nodes.iter().find(|node| node.name == machine);
        let is_ill = node.is_none_or(|node| {
            node.silent_since.is_some()
                || node.lacks_cni
                || self.now() < node.recovered_at + STALENESS
        });
        let linked = self.witness.linked_to_node.get(machine);
        let lacks_node = linked.is_some_and(|&at| self.process.reconcile.started <= at)
            || self.api.machines.get(machine).is_some_and(|it| it.status.node_ref.is_none());
        self.witness.remediation_asked.contains(machine) && is_checked && (is_ill || lacks_node)
    }

    fn check_restart(&mut self, id: VmId) {
        let (vm, now) = (self.vcenter[id].clone(), self.now());
        let name = &vm.name;
        let has_had_time = vm.restarts > 0
            || vm.booted_at.is_some_and(|at| {
                at + BOOT_GRACE <= now + SECOND || now < at + RECONCILE_TIME && vm.has_joined
            });
        require!(
            self,
            "boot grace",
            has_had_time,
            "{name} was restarted before it had had its time to boot"
        );
        let is_serving = vm.is_online() && vm.guest_changed_at + STALENESS <= now;
        if !self.wants_remediation(name) {
            require!(
                self,
                "unasked",
                vm.is_control_plane() && !is_serving,
                "{name} was restarted for no reason"
            );
            return self.journal.count("control plane restart");
        }
        self.journal.count("remediation restart");
        if vm.is_online() || !vm.is_control_plane() {
            self.check_brake(Brake::Remediations, name);
        }
        let site = &self.sites[vm.site.unwrap_or_default()];
        if is_serving && site.etcd_members.contains(&id) {
            let is_up = |&&other: &&VmId| {
                other != id
                    && (self.vcenter[other].is_online()
                        || now < self.vcenter[other].guest_changed_at + STALENESS)
            };
            let is_quorate = site.is_quorate(
                site.etcd_members.iter().filter(is_up).count(),
                site.etcd_members.len(),
            );
            require!(self, "quorum", is_quorate, "{name} was restarted, and quorum needed it");
        }
    }

    /// The finalizer of a deleting VSphereVM goes.
    pub(super) fn check_letting_go(&mut self, object: &VSphereVM) {
        let name = machine_name(&object.name_any()).to_owned();
        let watched_by_another = self.objects_for(&name).len() > 1
            || annotations::has(object, annotations::STAND_IN)
                && self.api.vsphere_machines.has(&name);
        let Some(id) = self
            .live_vm(&name)
            .filter(|_| !watched_by_another && !self.witness.forgotten.contains(&name))
        else {
            return;
        };
        if self.is_owed(id) {
            return self.check_debt(id);
        }
        let record = self.record_of(id);
        let is_left = record.as_ref().is_some_and(|record| record.kind.to_string() == "vm");
        let is_abandoned =
            annotations::abandons_vm(object) || self.witness.abandoned.contains_key(&name);
        if is_left || is_abandoned {
            // Only a Machine that is there, under its owners, shows that its deletion was meant.
            let is_plain = self.api.machines.get(&name).is_some_and(|it| {
                !it.owner_references().is_empty() && self.api.has_whole_chain(&it.metadata)
            }) && !self.witness.has_lost_a_crd
                && !self.drill.is_excused;
            let was_restored = !self.witness.restored.is_empty();
            let is_first_object = !was_restored
                && !self.witness.has_lost_a_crd
                && !self.drill.is_excused
                && VmRecord::of(object).is_ok_and(|it| it.template.is_some());
            let had_to_go = self.witness.doomed.contains(&name)
                && (is_plain || is_first_object)
                && !self.witness.given_stale_owner.contains(&name)
                && !is_abandoned;
            require!(self, "leak", !had_to_go, "{name} was left, though its deletion was meant");
            self.witness.left.insert(name.clone());
            self.journal.count("VM left");
        } else {
            self.check_absent(&name, "let go");
        }
        let was_seen = VmRecord::of(object).is_ok_and(|record| record.stage >= Stage::Cloned);
        require!(self, "record", record.is_some() || !was_seen, "{name} was left with no record");
        self.witness.forgotten.insert(name);
    }

    fn record_of(&self, id: VmId) -> Option<Left> {
        let vm = &self.vcenter[id];
        let records = self.api.left.values().filter_map(|stored| Left::of(stored).ok());
        records
            .filter(|left| left.id == vm.instance || left.id == vm.bios)
            .min_by_key(|left| (left.namespace == DRILL, left.kind.to_string() != "vm"))
    }

    /// Whether a VSphereMachine with no VSphereVM has said that it left this VM.
    pub(super) fn is_recorded_as_left(&self, id: VmId) -> bool {
        self.record_of(id).is_some()
    }

    pub fn check_nothing_stored_is_lost(&mut self, old: &VSphereCluster, new: &VSphereCluster) {
        let is_kept =
            old.annotations() == new.annotations() && old.finalizers() == new.finalizers();
        let had_nothing = !annotations::has(old, annotations::VCENTER)
            && !annotations::has(old, annotations::CREATED_BY_MOORING);
        require!(
            self,
            "replace",
            is_kept || had_nothing,
            "replacing {} lost what was stored on it",
            old.name_any()
        );
    }
}
