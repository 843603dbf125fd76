//! What a vCenter account needs, and on which objects.

use std::collections::BTreeSet;

pub struct Need {
    pub privilege: &'static str,
    pub purpose: &'static str,
    /// Whether no VM can do without it.
    pub essential: bool,
}

const fn always(privilege: &'static str, purpose: &'static str) -> Need {
    Need { privilege, purpose, essential: true }
}

const fn only_for(privilege: &'static str, purpose: &'static str) -> Need {
    Need { privilege, purpose, essential: false }
}

const IMPORT: &str = "OVF items of a library";

pub const ON_TEMPLATE: &[Need] = &[always("VirtualMachine.Provisioning.DeployTemplate", "a clone")];
pub const ON_SOURCE_VM: &[Need] = &[always("VirtualMachine.Provisioning.Clone", "a clone")];
pub const ON_POOL: &[Need] = &[always("Resource.AssignVMToPool", "a clone")];
pub const ON_DATASTORE: &[Need] = &[always("Datastore.AllocateSpace", "a clone")];
pub const ON_NETWORK: &[Need] = &[always("Network.Assign", "a clone")];
pub const ON_CLUSTER: &[Need] =
    &[only_for("Host.Inventory.EditCluster", "VM groups and anti-affinity")];
pub const ON_ROOT: &[Need] = &[only_for("StorageProfile.View", "storage policies")];
/// A VM has the permissions of its folder.
pub const ON_FOLDER: &[Need] = &[
    always("VirtualMachine.Inventory.CreateFromExisting", "a clone"),
    always("VirtualMachine.Config.AdvancedConfig", "bootstrap data and the mark"),
    always("VirtualMachine.Config.AddRemoveDevice", "network adapters"),
    always("VirtualMachine.Config.EditDevice", "a clone's settings"),
    always("VirtualMachine.Config.CPUCount", "a clone's settings"),
    always("VirtualMachine.Config.Memory", "a clone's settings"),
    always("VirtualMachine.Config.Settings", "a clone's settings"),
    always("VirtualMachine.Config.DiskExtend", "a clone's settings"),
    always("VirtualMachine.Interact.PowerOn", "power"),
    only_for("VirtualMachine.Interact.ConsoleInteract", "screenshots"),
    always("VirtualMachine.Interact.PowerOff", "power"),
    always("VirtualMachine.Inventory.Delete", "a destroy"),
    always("VirtualMachine.Config.RemoveDisk", "keeping volumes in a destroy"),
    only_for("VirtualMachine.Interact.Reset", "restarting a stuck guest"),
    only_for(
        "VirtualMachine.Interact.AnswerQuestion",
        "deleting a VM that is halted on a question",
    ),
    only_for("VirtualMachine.Config.AddNewDisk", "data disks"),
    only_for("VirtualMachine.Config.Resource", "reservations, limits and PCI devices"),
    only_for("VirtualMachine.Config.UpgradeVirtualHardware", "a hardware version"),
];
pub const ON_POOL_TO_IMPORT: &[Need] = &[always("VApp.Import", IMPORT)];
pub const ON_FOLDER_TO_IMPORT: &[Need] = &[
    always("VApp.Import", IMPORT),
    always("VirtualMachine.Config.AddNewDisk", IMPORT),
    always("VirtualMachine.Config.Annotation", IMPORT),
    always("VirtualMachine.Provisioning.MarkAsTemplate", IMPORT),
    always("VirtualMachine.Provisioning.DeployTemplate", IMPORT),
];
/// These are needed on objects that no check knows of: tags, key providers, policies and libraries.
const UNCHECKED: &[&str] = &[
    "ContentLibrary.SyncLibraryItem",
    "Cryptographer.Clone",
    "Cryptographer.Encrypt",
    "Cryptographer.EncryptNew",
    "Cryptographer.ManageKeys",
    "InventoryService.Tagging.AttachTag",
    "InventoryService.Tagging.ObjectAttachable",
];
/// An older vCenter refuses a role that names it.
pub const FROM_VERSION_8: &str = "StorageProfile.Apply";

/// The privileges of a role that serves every feature.
pub fn role() -> BTreeSet<&'static str> {
    let places = [
        ON_TEMPLATE,
        ON_SOURCE_VM,
        ON_POOL,
        ON_DATASTORE,
        ON_NETWORK,
        ON_CLUSTER,
        ON_ROOT,
        ON_FOLDER,
    ];
    let needs = places.into_iter().chain([ON_POOL_TO_IMPORT, ON_FOLDER_TO_IMPORT]).flatten();
    needs
        .map(|need| need.privilege)
        .chain(UNCHECKED.iter().copied())
        .chain([FROM_VERSION_8])
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_manual_lists_exactly_the_role() {
        let manual = include_str!("../../docs/vcenter.md");
        let table =
            manual.split("\n#").find(|section| section.starts_with("# Privileges")).unwrap();
        let rows = table.lines().filter(|line| line.starts_with('|'));
        let listed: BTreeSet<_> = rows.flat_map(|row| row.split('`').skip(1).step_by(2)).collect();
        assert_eq!(listed, role());
    }
}
