//! What Mooring must remember about a VM, as JSON in one annotation of its VSphereVM.
//!
//! It is not in the status, which a move or a restore loses, nor in new spec
//! fields, which CAPV's schemas would prune.

use std::{collections::BTreeMap, ops::Not};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;
use uuid::Uuid;

use super::annotations;
use crate::{
    external::{capi::Machine, capv},
    v1beta2::VSphereVM,
};

#[skip_serializing_none]
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct VmRecord {
    pub stage: Stage,
    /// Chosen and saved before the clone is sent. It is what makes a VM ours.
    pub instance_uuid: Option<Uuid>,
    /// In vCenter's spelling.
    pub bios_uuid: Option<String>,
    /// The `about.instanceUuid` of the vCenter that the references below belong to.
    pub vcenter: Option<String>,
    pub reference: Option<String>,
    /// Whether a zone's identity has been used to reach it. Then the VM does not show that its server
    /// knows the cluster's own password.
    #[serde(skip_serializing_if = "Not::not")]
    pub zone_identity: bool,
    pub folder: Option<String>,
    pub host: Option<String>,
    pub template: Option<String>,
    /// The snapshot under a linked clone.
    pub snapshot: Option<String>,
    /// The device keys of the disks that the VM had before it first ran.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub own_disks: Vec<i32>,
    /// The UUID of each, by key. It tells such a disk after a storage move, and another in its place.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub own_disk_uuids: BTreeMap<String, String>,
    /// Whether the storage policy was to be applied after the clone, and that was not seen done.
    #[serde(skip_serializing_if = "Not::not")]
    pub policy_to_set: bool,
    /// The files of the disks that its deletion detaches and keeps, noted before that is asked for.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub kept_disks: Vec<String>,
    /// The guest's addresses when it was first seen with any.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub first_addresses: Vec<String>,
    /// A digest of the `spec.network` that the guest's metadata was last written for.
    pub network_digest: Option<String>,
    /// The guestinfo key of bootstrap data that is to be removed once the Node has joined.
    pub to_wipe: Option<String>,
    /// Whether a cloud-config is then to be cut down to what cloud-init reads at each boot.
    #[serde(skip_serializing_if = "Not::not")]
    pub to_trim: bool,
    /// The same, if it has such keys. Format 1 kept one with `bootcmd` whole, and did not record that.
    #[serde(skip_serializing_if = "Not::not")]
    pub may_hold_data: bool,
    /// The uid of the VSphereVM that asked for the VM, or has taken it up. Another uid means that
    /// the object has been restored or moved since.
    pub seen_by: Option<String>,
    /// The uid of the VSphereVM whose owners were seen to lead to its Cluster, until `seen_by` has it.
    pub claimed_by: Option<String>,
    /// The uid of the MachineSet or control plane that its Machine was last seen to belong to.
    pub machine_owner: Option<String>,
    /// The uid of the VSphereVM whose Machine or Cluster was seen being deleted under an owner in doubt.
    pub collected: Option<String>,
    /// Whether the VM is older than the object, which was restored, moved or made anew.
    #[serde(skip_serializing_if = "Not::not")]
    pub copied: bool,
    /// Set until this copy has been the VM's keeper for long enough.
    pub bid: Option<Bid>,
    pub refusal: Option<Refusal>,
    /// Whether its Node was seen alive while the VM was missing, and not seen to fall silent since.
    #[serde(skip_serializing_if = "Not::not")]
    pub seen_alive: bool,
    /// The task of a clone that was running when the object was deleted.
    pub clone_task: Option<String>,
    pub departure: Option<Departure>,
    pub first_place: Option<FirstPlace>,
    /// The latest return to a snapshot. A gateway forgets that when it restarts.
    pub revert: Option<Revert>,
    /// Fields of later releases, kept so that a rollback loses nothing.
    #[serde(flatten)]
    pub unknown: BTreeMap<String, serde_json::Value>,
}

/// The references of where a VM was when it was first seen, from which it can drift.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct FirstPlace {
    pub folder: String,
    pub pool: String,
    pub networks: Vec<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Revert {
    pub user: String,
    pub time: Timestamp,
}

/// A copy's attempt to become the keeper of its VM.
#[skip_serializing_none]
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Bid {
    pub time: Timestamp,
    /// When the VM was first seen to show it.
    pub stands_since: Option<Timestamp>,
}

/// The VM is another object's.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Refusal {
    /// The uid of the VSphereVM that was refused. A copy of it may ask again.
    pub of: String,
    pub why: String,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Stage {
    /// No clone has been sent, so there is no VM to look for.
    NotAttempted,
    /// A clone may have been sent. It is the default, since it assumes nothing.
    #[default]
    Attempted,
    /// The VM has been seen, and is never cloned again.
    Cloned,
    /// It has run with an address, and is not powered on again unless the cluster asks for that.
    Provisioned,
}

/// How the VM was seen to leave the inventory. A gateway forgets that when it restarts.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Departure {
    Destroyed { user: Option<String>, time: Option<Timestamp> },
    Unregistered,
    Migrated,
}

impl VmRecord {
    /// The record of a VSphereVM. One that CAPV made has none, and gets what its fields imply.
    pub fn of(vm: &VSphereVM) -> Result<Self, serde_json::Error> {
        if let Some(record) = Self::stored(vm)?.filter(|record| !record.is_overtaken(vm)) {
            // Format 1 has no `seenBy`.
            let is_first_format = record.seen_by.is_none() && record.template.is_some();
            let may_hold_data = record.may_hold_data || is_first_format && record.to_wipe.is_none();
            return Ok(Self { may_hold_data, ..record });
        }
        // CAPV saves the BIOS UUID only once it has powered the VM on.
        let has_run = vm.spec.bios_uuid.is_some()
            || vm.status.as_ref().is_some_and(|status| status.ready == Some(true));
        let stage = match has_run {
            true if capv::is_booting(vm) => Stage::Cloned,
            true => Stage::Provisioned,
            false => Stage::Attempted,
        };
        Ok(Self { stage, ..Self::default() })
    }

    fn stored(vm: &VSphereVM) -> Result<Option<Self>, serde_json::Error> {
        annotations::get(vm, annotations::VM_RECORD).map(serde_json::from_str).transpose()
    }

    /// Whether CAPV, after a return to it, may have made the VM that this record still awaits.
    fn is_overtaken(&self, vm: &VSphereVM) -> bool {
        capv::came_last(vm)
            && match self.stage {
                Stage::NotAttempted => true,
                Stage::Attempted => vm.spec.bios_uuid.is_some(),
                Stage::Cloned | Stage::Provisioned => false,
            }
    }

    pub fn store(&self, vm: &mut VSphereVM) {
        let json = serde_json::to_string(self).expect("a record is plain data");
        annotations::set(vm, annotations::VM_RECORD, json);
    }

    /// Whether Mooring has seen this very object in a whole chain of owners, or CAPV cloned for it.
    pub fn has_claim(&self, vm: &VSphereVM) -> bool {
        let is_own = |uid: &Option<String>| uid.is_some() && *uid == vm.metadata.uid;
        is_own(&self.seen_by)
            || is_own(&self.claimed_by)
            || is_own(&self.instance_uuid.map(|uuid| uuid.to_string()))
    }

    /// Whether the garbage collector, and not a person, is taken to have deleted this object's Machine.
    pub fn was_collected(&self, vm: &VSphereVM) -> bool {
        self.collected.is_some() && self.collected == vm.metadata.uid
    }

    /// Whether only the VM can show that CAPV cloned it for this object, and it has not been seen.
    pub fn may_be_capvs(&self) -> bool {
        self.instance_uuid.is_none() && !self.copied
    }

    /// Whether this very object has taken the VM up.
    pub fn is_bound(&self, vm: &VSphereVM) -> bool {
        self.stage >= Stage::Cloned && self.seen_by.is_some() && self.seen_by == vm.metadata.uid
    }

    /// Why this very object was refused the VM, if it was.
    pub fn refused(&self, vm: &VSphereVM) -> Option<&str> {
        let own = self.refusal.as_ref().filter(|it| Some(&it.of) == vm.metadata.uid.as_ref());
        own.map(|refusal| refusal.why.as_str())
    }

    /// Whether the record arrived with a copy of its object, which has not seen the VM yet.
    pub fn is_inherited(&self, vm: &VSphereVM) -> bool {
        self.seen_by.is_some() && self.seen_by != vm.metadata.uid
    }
}

/// Whether the record is read from CAPV's conditions, and so must be saved before ours replace them.
pub fn rests_on_status(vm: &VSphereVM) -> bool {
    match VmRecord::stored(vm) {
        Ok(Some(stored)) => stored.is_overtaken(vm),
        Ok(None) => vm.spec.bios_uuid.is_some() && capv::is_booting(vm),
        Err(_) => false,
    }
}

/// The reference in `status.vmRef`, such as `vm-42`. It is only a hint.
pub fn reference_in_status(vm: &VSphereVM) -> Option<&str> {
    vm.status.as_ref()?.vm_ref.as_ref()?.rsplit(':').next()
}

/// Whether a VM of this name could be the object's own. It never suffices without a UUID.
pub fn goes_by(name: &str, vm: &VSphereVM, machine: Option<&Machine>) -> bool {
    let node = machine.and_then(|machine| Some(machine.status.node_ref.as_ref()?.name.as_str()));
    [vm.metadata.name.as_deref(), annotations::get(vm, annotations::MACHINE), node]
        .contains(&Some(name))
}

/// Whether any field of the spec may still change, since the VM is ours to clone and has not been seen.
pub fn is_mendable(vm: &VSphereVM) -> bool {
    VmRecord::of(vm)
        .is_ok_and(|record| record.stage < Stage::Cloned && record.instance_uuid.is_some())
}

/// The VM's BIOS UUID: the recorded one, or else what the spec claims.
pub fn bios_uuid(vm: &VSphereVM) -> Option<Uuid> {
    let recorded = VmRecord::of(vm).ok().and_then(|record| record.bios_uuid);
    recorded.as_ref().or(vm.spec.bios_uuid.as_ref())?.trim().parse().ok()
}

/// The VM's instance UUID: the recorded one, or else the object's uid, which CAPV clones with.
pub fn instance_uuid(vm: &VSphereVM) -> Option<Uuid> {
    let recorded = VmRecord::of(vm).ok().and_then(|record| record.instance_uuid);
    recorded.or_else(|| vm.metadata.uid.as_ref()?.parse().ok())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn with_annotation(json: &str) -> VSphereVM {
        let mut vm = VSphereVM::default();
        annotations::set(&mut vm, annotations::VM_RECORD, json);
        vm
    }

    #[test]
    fn the_stored_form_is_stable_and_keeps_unknown_fields() {
        let json = concat!(
            r#"{"stage":"provisioned","instanceUuid":"107e273e-4d6c-43dd-b26d-8823bcf3be94","#,
            r#""biosUuid":"7859E8CA-1e52-5286-8f93-d2cf4bbd1a54","vcenter":"v","reference":"vm-1","#,
            r#""folder":"group-2","host":"host-3","template":"vm-4","snapshot":"snapshot-5","#,
            r#""ownDisks":[2000],"firstAddresses":["192.0.2.1"],"networkDigest":"ab","seenBy":"u","#,
            r#""departure":{"destroyed":{"user":"admin","time":"2026-01-02T03:04:05Z"}},"later":[1]}"#,
        );
        let record = VmRecord::of(&with_annotation(json)).unwrap();
        assert_eq!(record.unknown.keys().collect::<Vec<_>>(), ["later"]);
        let mut stored = VSphereVM::default();
        record.store(&mut stored);
        assert_eq!(annotations::get(&stored, annotations::VM_RECORD), Some(json));
    }

    #[test]
    fn only_an_explicit_marker_means_not_attempted() {
        assert_eq!(VmRecord::of(&VSphereVM::default()).unwrap().stage, Stage::Attempted);
        assert_eq!(VmRecord::of(&with_annotation("{}")).unwrap().stage, Stage::Attempted);
        assert!(VmRecord::of(&with_annotation("{broken")).is_err());
    }
}
