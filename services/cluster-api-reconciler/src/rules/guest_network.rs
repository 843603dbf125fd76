//! Whether a running guest is off the network, by what VMware Tools report.

use mooring_proto::v1::{Nic, VirtualMachine};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Offline {
    /// Its addresses are not known.
    ToolsSilent,
    NoAddress,
}

pub fn addresses(found: &VirtualMachine) -> Vec<String> {
    found.nics.iter().flat_map(Nic::usable_addresses).collect()
}

pub fn offline(found: &VirtualMachine) -> Option<Offline> {
    if !found.tools_running {
        Some(Offline::ToolsSilent)
    } else if addresses(found).is_empty() {
        Some(Offline::NoAddress)
    } else {
        None
    }
}
