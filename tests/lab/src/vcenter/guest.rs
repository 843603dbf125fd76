//! What the stand-in for a VM's operating system can be told, and what it tells.

use serde::{Deserialize, Serialize};

/// How a guest departs from a healthy one, which is the default.
#[derive(Clone, Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Behaviour {
    /// It has no address, so its Node falls silent too.
    pub no_address: bool,
    /// Its first NIC has this address in place of its own.
    pub address: Option<String>,
    /// VMware Tools report nothing and take no orders. The Node carries on.
    pub tools_silent: bool,
    /// Its pods' interfaces push its NICs out of those that VMware Tools list.
    pub crowded: bool,
    /// It reports this address before its own.
    pub floating_address: Option<String>,
    pub cpu_pegged: bool,
    /// It accepts `ShutdownGuest`, and keeps running.
    pub ignore_shutdown: bool,
    /// Its Node does not register or, if it has, falls silent.
    pub hold_node: bool,
    /// Its Node registers with no provider id.
    pub hold_provider_id: bool,
    /// How long it takes to report an address.
    pub boot_millis: u64,
    /// Its Node's name ends in this domain.
    pub domain: Option<String>,
    /// All this ends when it boots again.
    pub until_reboot: bool,
}

/// What a guest made of its guestinfo.
#[derive(Clone, Debug, Deserialize)]
pub struct Guest {
    pub vm: String,
    pub boots: u32,
    pub hostname: String,
    /// `cloud-config` or `ignition`.
    pub format: String,
    /// Why a real node would not have come up, or empty.
    pub problem: String,
}
