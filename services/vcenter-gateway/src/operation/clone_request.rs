//! Checks what can be checked of a clone request with no inventory.

use std::time::Duration;

use mooring_proto::v1::{
    CloneVirtualMachineRequest, NicSpec, Placement, Problem, clone_virtual_machine_request::Mode,
};
use mooring_vsphere::{ConfigSpec, is_xml_text};
use uuid::Uuid;

use super::reconfigure::{check_extra_config, optional_size};
use crate::{
    identity::{Identity, Uuids, expected_vcenter, optional_uuid},
    mark,
    problem::invalid,
    request::optional_duration,
};

const MAX_NAME_CHARS: usize = 80;
const MAX_OWNER_CHARS: usize = 253;

pub struct CloneRequest {
    pub(super) validate_only: bool,
    vcenter: Option<String>,
    pub(super) instance_uuid: Uuid,
    pub(super) name: String,
    pub(super) template: String,
    pub(super) placement: Placement,
    pub(super) mode: Mode,
    pub(super) snapshot: String,
    pub(super) disk_sizes_gib: Vec<i32>,
    pub(super) nics: Vec<NicSpec>,
    /// Everything but the devices, which depend on the template.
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
        for (index, nic) in request.nics.iter().enumerate() {
            check_nic(index, nic)?;
        }
        for (index, size) in request.disk_sizes_gib.iter().enumerate() {
            optional_size(&format!("disk_sizes_gib[{index}]"), *size)?;
        }
        optional_size("cores_per_socket", request.cores_per_socket.unwrap_or(0))?;

        check_extra_config(&request.extra_config)?;
        let mut extra_config = request.extra_config;
        extra_config.insert(mark::KEY.to_owned(), mark::encode(instance_uuid, &request.owner));
        let config = ConfigSpec {
            instance_uuid: Some(instance_uuid.to_string()),
            // The CSI driver finds its volumes by their UUIDs.
            disk_uuid_enabled: Some(true),
            cpus: optional_size("cpus", request.cpus)?,
            cores_per_socket: request.cores_per_socket,
            memory_mib: optional_size("memory_mib", request.memory_mib)?,
            device_changes: Vec::new(),
            extra_config,
            // Otherwise cloud-init prefers the template's OVF environment to guestinfo.
            vapp_config_removed: Some(true),
        };
        Ok(Self {
            validate_only: request.validate_only,
            vcenter: expected_vcenter(&request.vcenter_instance_uuid),
            instance_uuid,
            name: request.display_name,
            template: request.template,
            placement: request.placement.unwrap_or_default(),
            mode: Mode::try_from(request.mode)
                .map_err(|_| invalid("mode", "is not a known mode"))?,
            snapshot: request.snapshot,
            disk_sizes_gib: request.disk_sizes_gib,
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
