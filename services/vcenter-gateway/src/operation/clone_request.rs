//! Checks what can be checked of a clone request with no inventory.

use std::time::Duration;

use mooring_proto::{
    MAX_NICS,
    v1::{
        Allocation, CloneVirtualMachineRequest, DataDisk, NicSpec, Placement, Problem,
        clone_virtual_machine_request::Mode, data_disk::Provisioning, encryption,
    },
};
use mooring_syntax::LibraryItem;
use mooring_vsphere as vsphere;
use mooring_vsphere::{ConfigSpec, is_xml_text};
use uuid::Uuid;

use super::{extra_config, reconfigure::optional_size};
use crate::{
    identity::{Identity, Uuids, expected_vcenter, optional_uuid},
    labels, mark,
    problem::invalid,
    request::{check_length, check_text, optional_duration},
};

const MAX_NAME_CHARS: usize = 80;
const MAX_OWNER_CHARS: usize = 253;

pub struct CloneRequest {
    pub(super) validate_only: bool,
    pub(super) first_attempt: bool,
    vcenter: Option<String>,
    pub(super) instance_uuid: Uuid,
    pub(super) name: String,
    pub(super) owner: String,
    pub(super) template: String,
    pub(super) placement: Placement,
    pub(super) mode: Mode,
    pub(super) snapshot: String,
    pub(super) disk_sizes_gib: Vec<i32>,
    pub(super) data_disks: Vec<DataDisk>,
    pub(super) storage_policy: String,
    /// The storage policy of the VM's own files, if they have another.
    pub(super) home_policy: String,
    pub(super) key_provider: Option<String>,
    pub(super) nics: Vec<NicSpec>,
    /// Everything that depends on neither the template nor vCenter.
    pub(super) config: ConfigSpec,
    pub(super) queue_lease: Option<Duration>,
}

impl CloneRequest {
    pub fn parse(request: CloneVirtualMachineRequest) -> Result<Self, Problem> {
        let instance_uuid = optional_uuid("instance_uuid", &request.instance_uuid)?
            .filter(|uuid| !uuid.is_nil())
            .ok_or_else(|| invalid("instance_uuid", "is required"))?;
        check_name("display_name", &request.display_name, MAX_NAME_CHARS)?;
        check_name("owner", &request.owner, MAX_OWNER_CHARS)?;
        if request.template.is_empty() {
            return Err(invalid("template", "is required"));
        }
        if request.nics.len() > MAX_NICS {
            return Err(invalid(
                "nics",
                format!("vSphere allows a VM at most {MAX_NICS} network adapters"),
            ));
        }
        check_length("data_disks", &request.data_disks)?;
        check_length("disk_sizes_gib", &request.disk_sizes_gib)?;
        for (index, nic) in request.nics.iter().enumerate() {
            check_nic(index, nic)?;
        }
        for (index, size) in request.disk_sizes_gib.iter().enumerate() {
            optional_size(&format!("disk_sizes_gib[{index}]"), *size)?;
        }
        for (index, disk) in request.data_disks.iter().enumerate() {
            check_data_disk(index, disk)?;
        }
        optional_size("cores_per_socket", request.cores_per_socket.unwrap_or(0))?;

        extra_config::check(&request.extra_config)?;
        let mut extra_config = request.extra_config;
        extra_config.insert(mark::KEY.to_owned(), mark::encode(instance_uuid, &request.owner));
        extra_config.insert(labels::KEY.to_owned(), labels::encode(&request.labels)?);
        let encryption = request.encryption.unwrap_or_default();
        if !request.snapshot.is_empty() && LibraryItem::parse(&request.template).is_some() {
            return Err(invalid(
                "snapshot",
                "a library's item has none, since its clones are always full",
            ));
        }
        check_text("snapshot", &request.snapshot)?;
        check_text("storage_policy", &request.storage_policy)?;
        check_text("encryption.storage_policy", &encryption.storage_policy)?;
        check_text("encryption.key_provider", &encryption.key_provider)?;
        let config = ConfigSpec {
            instance_uuid: Some(instance_uuid.to_string()),
            // The CSI driver finds its volumes by their UUIDs.
            disk_uuid_enabled: Some(true),
            cpus: optional_size("cpus", request.cpus)?,
            cores_per_socket: request.cores_per_socket,
            memory_mib: optional_size("memory_mib", request.memory_mib)?,
            cpu_allocation: allocation("cpu_allocation", request.cpu_allocation)?,
            memory_allocation: allocation("memory_allocation", request.memory_allocation)?,
            extra_config,
            // Otherwise cloud-init prefers the template's OVF environment to guestinfo.
            vapp_config_removed: Some(true),
            nested_virtualization: request.nested_virtualization,
            migrate_encryption: encryption_mode(
                "encryption.migration",
                encryption.migration,
                ["disabled", "opportunistic", "required"],
            )?,
            ft_encryption: encryption_mode(
                "encryption.fault_tolerance",
                encryption.fault_tolerance,
                ["ftEncryptionDisabled", "ftEncryptionOpportunistic", "ftEncryptionRequired"],
            )?,
            ..ConfigSpec::default()
        };
        Ok(Self {
            validate_only: request.validate_only,
            first_attempt: request.first_attempt,
            vcenter: expected_vcenter(&request.vcenter_instance_uuid),
            instance_uuid,
            name: request.display_name,
            owner: request.owner,
            template: request.template,
            placement: request.placement.unwrap_or_default(),
            mode: Mode::try_from(request.mode)
                .map_err(|_| invalid("mode", "is not a known mode"))?,
            snapshot: request.snapshot,
            disk_sizes_gib: request.disk_sizes_gib,
            data_disks: request.data_disks,
            storage_policy: request.storage_policy.trim().to_owned(),
            home_policy: encryption.storage_policy.trim().to_owned(),
            key_provider: Some(encryption.key_provider.trim().to_owned())
                .filter(|id| !id.is_empty()),
            nics: request.nics,
            config,
            queue_lease: optional_duration("queue_lease", request.queue_lease)?,
        })
    }

    pub(super) fn identity(&self) -> Identity {
        let uuids = Uuids { bios: None, instance: Some(self.instance_uuid) };
        Identity { uuids, reference: None, vcenter: self.vcenter.clone() }
    }
}

fn check_name(field: &str, name: &str, max_chars: usize) -> Result<(), Problem> {
    if name.trim().is_empty() {
        Err(invalid(field, "is required"))
    } else if name.chars().count() > max_chars {
        Err(invalid(field, format!("{name:?} is longer than {max_chars} characters"))
            .with("value", name))
    } else if name.contains(char::is_control) || !is_xml_text(name) {
        Err(invalid(field, format!("{name:?} holds a control character")))
    } else {
        Ok(())
    }
}

fn check_nic(index: usize, nic: &NicSpec) -> Result<(), Problem> {
    let mac = &nic.mac_address;
    let is_octet = |text: &str| text.len() == 2 && text.bytes().all(|b| b.is_ascii_hexdigit());
    let is_mac = mac.split(':').count() == 6 && mac.split(':').all(is_octet);
    if nic.network.is_empty() {
        Err(invalid(&format!("nics[{index}].network"), "is required"))
    } else if !mac.is_empty() && !is_mac {
        let complaint = format!("{mac:?} is not six pairs of hexadecimal digits joined by colons");
        Err(invalid(&format!("nics[{index}].mac_address"), complaint).with("value", mac))
    } else {
        Ok(())
    }
}

fn check_data_disk(index: usize, disk: &DataDisk) -> Result<(), Problem> {
    if disk.size_gib <= 0 {
        Err(invalid(&format!("data_disks[{index}].size_gib"), "must be at least 1"))
    } else if Provisioning::try_from(disk.provisioning).is_err() {
        Err(invalid(&format!("data_disks[{index}].provisioning"), "is not a known kind"))
    } else {
        Ok(())
    }
}

fn allocation(field: &str, wanted: Option<Allocation>) -> Result<vsphere::Allocation, Problem> {
    let Allocation { reservation, limit, shares } = wanted.unwrap_or_default();
    if limit > 0 && reservation > limit {
        let complaint = format!("the reservation, {reservation}, is above the limit, {limit}");
        return Err(invalid(field, complaint));
    }
    Ok(vsphere::Allocation {
        reservation: optional_size(&format!("{field}.reservation"), reservation)?,
        limit: optional_size(&format!("{field}.limit"), limit)?,
        shares: optional_size(&format!("{field}.shares"), shares)?,
    })
}

/// A mode in vSphere's words, which differ for each kind of traffic.
fn encryption_mode(
    field: &str,
    mode: i32,
    [disabled, opportunistic, required]: [&'static str; 3],
) -> Result<Option<&'static str>, Problem> {
    use encryption::Mode;
    Ok(match Mode::try_from(mode).map_err(|_| invalid(field, "is not a known mode"))? {
        Mode::Unspecified => None,
        Mode::Disabled => Some(disabled),
        Mode::Opportunistic => Some(opportunistic),
        Mode::Required => Some(required),
    })
}
