//! The rules about virtual hardware that the gateway and its clients must agree on.

use std::fmt;

use crate::v1::{ErrorReason, PciDevice, Prerequisites, Problem, pci_device::Kind};

/// The number in a hardware version such as `vmx-19`.
pub fn hardware_version_number(version: &str) -> Option<u16> {
    let version = version.trim().to_ascii_lowercase();
    version.strip_prefix("vmx-").unwrap_or(&version).parse().ok().filter(|&number| number > 0)
}

impl Prerequisites {
    /// Refuses what no VM could be given.
    pub fn check(&self) -> Result<(), Problem> {
        let invalid = |field: &str, complaint: String| {
            let problem = Problem::new(ErrorReason::InvalidArgument, complaint);
            Err(problem.with("field", format!("prerequisites.{field}")))
        };
        let version = &self.hardware_version;
        if !version.is_empty() && hardware_version_number(version).is_none() {
            let complaint = format!("{version:?} is not a hardware version, such as vmx-19");
            return invalid("hardware_version", complaint);
        }
        if let Some(index) = self.pci_devices.iter().position(|device| !device.is_complete()) {
            let complaint = "needs either a vGPU profile, or a vendor id and a device id";
            return invalid(
                &format!("pci_devices[{index}]"),
                format!("device {index} {complaint}"),
            );
        }
        if let Some(index) = self.tag_ids.iter().position(|id| !id.starts_with("urn:")) {
            let complaint = format!(
                "{:?} is not a tag's id, which starts with urn:vmomi:InventoryServiceTag:",
                self.tag_ids[index]
            );
            return invalid(&format!("tag_ids[{index}]"), complaint);
        }
        Ok(())
    }

    /// The wanted devices that are not among those present. Each of those counts once.
    pub fn missing_pci_devices(&self, present: &[PciDevice]) -> Vec<&PciDevice> {
        let mut spare: Vec<_> = present.iter().collect();
        let is_missing = |wanted: &&PciDevice| {
            spare.iter().position(|have| have == wanted).map(|at| spare.remove(at)).is_none()
        };
        self.pci_devices.iter().filter(is_missing).collect()
    }
}

impl PciDevice {
    fn is_complete(&self) -> bool {
        match &self.kind {
            Some(Kind::VgpuProfile(profile)) => !profile.is_empty(),
            Some(Kind::Passthrough(model)) => model.vendor_id != 0,
            None => false,
        }
    }
}

impl fmt::Display for PciDevice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.kind {
            Some(Kind::VgpuProfile(profile)) => write!(f, "vGPU {profile}"),
            Some(Kind::Passthrough(model)) => {
                write!(f, "PCI device {:04x}:{:04x}", model.vendor_id, model.device_id)?;
                match model.custom_label.as_str() {
                    "" => Ok(()),
                    label => write!(f, " labelled {label:?}"),
                }
            }
            None => f.write_str("a PCI device"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn vgpus(profiles: &str) -> Vec<PciDevice> {
        profiles.chars().map(|c| PciDevice { kind: Some(Kind::VgpuProfile(c.into())) }).collect()
    }

    #[test]
    fn equal_devices_are_counted() {
        for (wanted, present, missing) in
            [("aab", "a", "ab"), ("aa", "baa", ""), ("a", "b", "a"), ("", "a", "")]
        {
            let wanted = Prerequisites { pci_devices: vgpus(wanted), ..Default::default() };
            let found: Vec<_> =
                wanted.missing_pci_devices(&vgpus(present)).into_iter().cloned().collect();
            assert_eq!(found, vgpus(missing));
        }
    }

    #[test]
    fn a_version_is_read_as_people_type_it() {
        for text in ["vmx-19", " VMX-19\n", "19"] {
            assert_eq!(hardware_version_number(text), Some(19), "{text}");
        }
        for text in ["", "vmx-", "vmx-0", "vmx19", "vmx-1.9", "vmx--1"] {
            assert_eq!(hardware_version_number(text), None, "{text}");
        }
    }
}
