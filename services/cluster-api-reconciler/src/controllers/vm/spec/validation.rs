//! What keeps a spec from being cloned. None of it ever blocks a deletion.

use mooring_api::v1beta2::{CloneSpec, NetworkDevice, NetworkSpec, PowerOffMode};
use mooring_proto::v1::Problem;

use super::{bootstrap, hardware};
use crate::rules::clone_spec::has_prefix;

pub fn mistake(spec: &CloneSpec) -> Option<String> {
    if let Some(key) = spec.custom_vmx_keys.keys().find(|key| bootstrap::is_reserved(key)) {
        return Some(format!(
            "spec.customVMXKeys sets {key}, which carries the guest's bootstrap data or metadata"
        ));
    }
    if spec.guest_soft_power_off_timeout_seconds.is_some()
        && spec.power_off_mode != Some(PowerOffMode::TrySoft)
    {
        return Some(
            "spec.guestSoftPowerOffTimeoutSeconds needs spec.powerOffMode: trySoft".into(),
        );
    }
    let prerequisites = hardware::prerequisites(spec).check();
    (hardware::allocations(spec).err())
        .or(prerequisites.err().as_ref().map(in_spec_terms))
        .or_else(|| network_mistake(&spec.network))
}

pub fn network_mistake(network: &NetworkSpec) -> Option<String> {
    network.devices.iter().enumerate().find_map(|(index, device)| {
        let address = device.ip_addrs.iter().find(|address| !has_prefix(address))?;
        Some(format!("spec.network.devices[{index}].ipAddrs holds {address:?}; write an address and prefix length, such as 192.0.2.10/24"))
    })
}

/// The position of a device that someone has yet to give an address.
pub fn device_without_address(network: &NetworkSpec) -> Option<usize> {
    network.devices.iter().position(|device: &NetworkDevice| {
        ![device.dhcp4, device.dhcp6, device.skip_ip_allocation].contains(&Some(true))
            && device.ip_addrs.is_empty()
            && device.addresses_from_pools.is_empty()
    })
}

/// The gateway's message, led by the name that the field at fault has in a spec.
pub fn in_spec_terms(problem: &Problem) -> String {
    let field = problem.metadata.get("field").map_or("", String::as_str);
    let ours = match field.split('[').next().unwrap_or_default() {
        "template" => "spec.template",
        "snapshot" => "spec.snapshot",
        "placement.datacenter" => "spec.datacenter",
        "placement.folder" => "spec.folder",
        "placement.resource_pool" => "spec.resourcePool",
        "placement.datastore" => "spec.datastore",
        "nics" => "spec.network.devices",
        "disk_sizes_gib" if field.ends_with("[0]") => "spec.diskGiB",
        "disk_sizes_gib" => "spec.additionalDisksGiB",
        "cpus" => "spec.numCPUs",
        "cores_per_socket" => "spec.numCoresPerSocket",
        "memory_mib" => "spec.memoryMiB",
        "extra_config" => "spec.customVMXKeys",
        "data_disks" => "spec.dataDisks",
        "storage_policy" | "prerequisites.storage_policy" => "spec.storagePolicyName",
        "encryption.key_provider" => "spec.cryptoKeyID",
        "encryption.storage_policy" => "spec.cryptoProfile",
        "encryption.fault_tolerance" => "spec.ftEncryptionMode",
        "prerequisites.hardware_version" => "spec.hardwareVersion",
        "prerequisites.pci_devices" => "spec.pciDevices",
        "prerequisites.encrypted" => "spec.cryptoKeyID or spec.cryptoProfile",
        "prerequisites.tag_ids" => "spec.tagIDs",
        other if other.contains("_allocation") => "spec.resources",
        _ => return problem.message.clone(),
    };
    format!("{ours}: {}", problem.message)
}
