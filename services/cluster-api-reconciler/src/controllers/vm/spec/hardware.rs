//! A spec's disks, resources, devices and encryption, in the gateway's terms.

use mooring_api::v1beta2::{
    self as spec, CloneSpec, FaultToleranceEncryption, MigrateEncryption, ProvisioningMode,
    Quantity, ResourceAmounts,
};
use mooring_proto::v1::{
    Allocation, DataDisk, Encryption, PciDevice, Prerequisites,
    data_disk::Provisioning,
    encryption::Mode,
    pci_device::{Kind, Passthrough},
};

const MEGAHERTZ: u64 = 1_000_000;
const MEBIBYTE: u64 = 1 << 20;

pub fn trimmed(field: &Option<String>) -> String {
    field.as_deref().unwrap_or_default().trim().to_owned()
}

/// The allocations of CPU and of memory, or what is wrong with them.
pub fn allocations(spec: &CloneSpec) -> Result<[Option<Allocation>; 2], String> {
    let Some(resources) = &spec.resources else { return Ok([None, None]) };
    let allocation =
        |name, unit, pick: fn(&ResourceAmounts) -> &Option<Quantity>, shares: Option<i32>| {
            let amount = |kind, amounts: &Option<ResourceAmounts>| match amounts
                .as_ref()
                .and_then(|amounts| pick(amounts).as_ref())
            {
                None => Ok(0),
                Some(quantity) => quantity.in_units_of(unit).ok_or_else(|| {
                    format!("spec.resources.{kind}.{name} is negative, too large or not a quantity")
                }),
            };
            Ok::<_, String>(Some(Allocation {
                reservation: amount("requests", &resources.requests)?,
                limit: amount("limits", &resources.limits)?,
                shares: shares.unwrap_or(0),
            }))
        };
    let shares = resources.shares.clone().unwrap_or_default();
    Ok([
        allocation("cpu", MEGAHERTZ, |amounts| &amounts.cpu, shares.cpu)?,
        allocation("memory", MEBIBYTE, |amounts| &amounts.memory, shares.memory)?,
    ])
}

/// CPU is in hertz here, so a count of cores, as a Pod has it, comes to next to nothing.
pub fn mistaken_unit(spec: &CloneSpec) -> Option<&'static str> {
    let [cpu, _] = allocations(spec).ok()?;
    cpu.filter(|cpu| cpu.limit == 1 || cpu.reservation == 1).map(|_| {
        "spec.resources gives the CPU as 1 MHz or less. It is in hertz, not cores: 2G is 2,000 MHz"
    })
}

pub fn data_disks(spec: &CloneSpec) -> Vec<DataDisk> {
    let disk = |disk: &spec::DataDisk| {
        let provisioning = match disk.provisioning_mode {
            None => Provisioning::Unspecified,
            Some(ProvisioningMode::Thin) => Provisioning::Thin,
            Some(ProvisioningMode::Thick) => Provisioning::Thick,
            Some(ProvisioningMode::EagerlyZeroed) => Provisioning::EagerlyZeroed,
        };
        DataDisk { size_gib: disk.size_gib, provisioning: provisioning.into() }
    };
    spec.data_disks.iter().map(disk).collect()
}

pub fn encryption(spec: &CloneSpec) -> Encryption {
    let migration = match spec.migrate_encryption {
        None => Mode::Unspecified,
        Some(MigrateEncryption::Disabled) => Mode::Disabled,
        Some(MigrateEncryption::Opportunistic) => Mode::Opportunistic,
        Some(MigrateEncryption::Required) => Mode::Required,
    };
    let fault_tolerance = match spec.ft_encryption_mode {
        None => Mode::Unspecified,
        Some(FaultToleranceEncryption::Disabled) => Mode::Disabled,
        Some(FaultToleranceEncryption::Opportunistic) => Mode::Opportunistic,
        Some(FaultToleranceEncryption::Required) => Mode::Required,
    };
    Encryption {
        key_provider: trimmed(&spec.crypto_key_id),
        storage_policy: trimmed(&spec.crypto_profile),
        migration: migration.into(),
        fault_tolerance: fault_tolerance.into(),
    }
}

/// What a clone cannot be given.
pub fn prerequisites(spec: &CloneSpec) -> Prerequisites {
    let tags = spec.tag_ids.iter().map(|id| id.trim()).filter(|id| !id.is_empty());
    Prerequisites {
        hardware_version: trimmed(&spec.hardware_version),
        pci_devices: spec.pci_devices.iter().map(pci_device).collect(),
        tag_ids: tags.map(str::to_owned).collect(),
        storage_policy: String::new(),
        keep_home_policy: false,
        encrypted: [&spec.crypto_key_id, &spec.crypto_profile]
            .iter()
            .any(|field| !trimmed(field).is_empty()),
    }
}

/// An entry that is of neither kind, or of both, gets none, and so fails its check.
fn pci_device(device: &spec::PciDevice) -> PciDevice {
    let kind = match (trimmed(&device.vgpu_profile), device.vendor_id, device.device_id) {
        (profile, None, None) => Some(Kind::VgpuProfile(profile)),
        (profile, Some(vendor_id), Some(device_id)) if profile.is_empty() => {
            let custom_label = trimmed(&device.custom_label);
            Some(Kind::Passthrough(Passthrough { vendor_id, device_id, custom_label }))
        }
        _ => None,
    };
    PciDevice { kind }
}
