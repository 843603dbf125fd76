//! What is wrong with a spec in itself, beyond what its schema checks.

use mooring_api::{
    naming,
    v1beta2::{
        CloneSpec, DhcpOverrides, DomainType, PowerOffMode, Quantity, VSphereFailureDomainSpec,
        VSphereMachineSpec, VSphereVM,
    },
};
use mooring_proto::MAX_NICS;
use mooring_syntax::LibraryItem;
use serde::Deserialize;
use serde_json::Value;

use crate::rules::clone_spec::has_prefix;

#[derive(Debug, Clone, PartialEq)]
pub struct FieldError {
    /// Its path below the spec or, with a leading dot, below the object.
    pub field: String,
    pub message: String,
}

impl FieldError {
    pub fn new(field: impl Into<String>, message: impl Into<String>) -> Self {
        Self { field: field.into(), message: message.into() }
    }
}

pub fn of_machine(spec: &VSphereMachineSpec) -> Vec<FieldError> {
    let name = naming::vm_name(spec, "machine").err();
    let mut found = of_clone(&spec.vm);
    found.extend(name.map(|why| FieldError::new("naming.template", why)));
    found
}

pub fn of_template(spec: &VSphereMachineSpec) -> Vec<FieldError> {
    let mut found = of_machine(spec);
    if spec.provider_id.is_some() {
        found
            .push(FieldError::new("providerID", "belongs to one VM, so a template cannot have it"));
    }
    for (index, device) in spec.vm.network.devices.iter().enumerate() {
        if !device.ip_addrs.is_empty() {
            let message = "would be the same on every machine; use addressesFromPools or DHCP";
            found.push(FieldError::new(format!("network.devices[{index}].ipAddrs"), message));
        }
    }
    if let Some(version) = spec.vm.hardware_version.as_ref().filter(|text| !is_vmx(text)) {
        let message = format!("is {version:?}; write vmx- and a number, such as vmx-21");
        found.push(FieldError::new("hardwareVersion", message));
    }
    found
}

fn is_vmx(version: &str) -> bool {
    matches!(
        version.as_bytes(),
        [b'v', b'm', b'x', b'-', b'1'..=b'9'] | [b'v', b'm', b'x', b'-', b'1'..=b'9', b'0'..=b'9']
    )
}

pub fn of_vm(vm: &VSphereVM) -> Vec<FieldError> {
    let mut found = of_clone(&vm.spec.vm);
    let length = vm.metadata.name.as_ref().map_or(0, String::len);
    if naming::is_windows(vm.spec.vm.os.as_deref()) && length > naming::WINDOWS_LIMIT {
        let message =
            format!("has {length} characters, and Windows allows {}", naming::WINDOWS_LIMIT);
        found.push(FieldError::new(".metadata.name", message));
    }
    found
}

/// What no version of vSphere allows.
fn beyond_vsphere(spec: &CloneSpec) -> Vec<FieldError> {
    const DISK_GIB: i64 = 62 << 10;
    let largest = |sizes: &mut dyn Iterator<Item = i32>| sizes.max().map_or(0, i64::from);
    let limits = [
        ("network.devices", spec.network.devices.len() as i64, MAX_NICS as i64),
        ("pciDevices", spec.pci_devices.len() as i64, 128),
        ("numCPUs", spec.num_cpus.map_or(0, i64::from), 960),
        ("numCoresPerSocket", spec.num_cores_per_socket.map_or(0, i64::from), 960),
        ("memoryMiB", spec.memory_mib.unwrap_or(0), 32 << 20),
        ("diskGiB", spec.disk_gib.map_or(0, i64::from), DISK_GIB),
        ("additionalDisksGiB", largest(&mut spec.additional_disks_gib.iter().copied()), DISK_GIB),
        ("dataDisks", largest(&mut spec.data_disks.iter().map(|disk| disk.size_gib)), DISK_GIB),
    ];
    let exceeded = limits.into_iter().filter(|(_, asked, limit)| asked > limit);
    exceeded
        .map(|(field, asked, limit)| {
            FieldError::new(field, format!("asks for {asked}, and vSphere allows at most {limit}"))
        })
        .collect()
}

fn of_clone(spec: &CloneSpec) -> Vec<FieldError> {
    let mut found = beyond_vsphere(spec);
    match LibraryItem::parse(&spec.template) {
        Some(Err(why)) => found.push(FieldError::new("template", format!("is incomplete; {why}"))),
        Some(Ok(_)) if spec.snapshot.is_some() => found.push(FieldError::new(
            "snapshot",
            "cannot be set for a library's item, whose clones are always full",
        )),
        _ => {}
    }
    for (index, device) in spec.network.devices.iter().enumerate() {
        for address in device.ip_addrs.iter().filter(|address| !has_prefix(address)) {
            let message = format!(
                "holds {address:?}; write an address and prefix length, such as 192.0.2.10/24"
            );
            found.push(FieldError::new(format!("network.devices[{index}].ipAddrs"), message));
        }
        for (name, overrides) in [
            ("dhcp4Overrides", &device.dhcp4_overrides),
            ("dhcp6Overrides", &device.dhcp6_overrides),
        ] {
            found.extend(
                overrides
                    .iter()
                    .flat_map(|it| of_overrides(&format!("network.devices[{index}].{name}"), it)),
            );
        }
    }
    let timeout = "guestSoftPowerOffTimeoutSeconds";
    match spec.guest_soft_power_off_timeout_seconds {
        Some(..=0) => found.push(FieldError::new(timeout, "must be above zero")),
        Some(_) if spec.power_off_mode != Some(PowerOffMode::TrySoft) => {
            found.push(FieldError::new(timeout, "needs powerOffMode: trySoft"));
        }
        _ => {}
    }
    for (index, device) in spec.pci_devices.iter().enumerate() {
        let given = (&device.vgpu_profile, device.device_id, device.vendor_id);
        if !matches!(given, (Some(_), None, None) | (None, Some(_), Some(_))) {
            let message = "needs either vGPUProfile, or both deviceId and vendorId";
            found.push(FieldError::new(format!("pciDevices[{index}]"), message));
        }
    }
    found
}

/// netplan refuses its whole file over one such value, and the guest then has no network.
fn of_overrides(path: &str, overrides: &DhcpOverrides) -> Vec<FieldError> {
    const BOOLEANS: [&str; 8] = ["true", "false", "yes", "no", "on", "off", "y", "n"];
    let fields = [
        ("useRoutes", &overrides.use_routes, None, "true or false"),
        ("useDomains", &overrides.use_domains, Some("route"), "true, false or route"),
    ];
    let wrong = fields.into_iter().filter_map(|(name, value, other, choices)| {
        let value = value.as_ref()?;
        let is_known =
            BOOLEANS.into_iter().chain(other).any(|word| word.eq_ignore_ascii_case(value));
        (!is_known).then(|| {
            FieldError::new(format!("{path}.{name}"), format!("is {value:?}; write {choices}"))
        })
    });
    wrong.collect()
}

pub fn of_failure_domain(spec: &VSphereFailureDomainSpec) -> Vec<FieldError> {
    let topology = &spec.topology;
    let (has_hosts, has_cluster) = (topology.hosts.is_some(), topology.compute_cluster.is_some());
    let tags_cluster = [spec.region.type_, spec.zone.type_].contains(&DomainType::ComputeCluster);
    let configurations = &topology.network_configurations;
    let rules = [
        (has_hosts && !has_cluster, "topology.computeCluster", "is needed with topology.hosts"),
        (
            topology.networks.len().max(configurations.len()) > MAX_NICS,
            "topology.networks",
            "has more than the 10 that vSphere allows a VM",
        ),
        (spec.region.type_ == DomainType::HostGroup, "region.type", "cannot be HostGroup"),
        (
            spec.zone.type_ == DomainType::HostGroup && !has_hosts,
            "topology.hosts",
            "is needed for a zone of type HostGroup",
        ),
        (
            tags_cluster && !has_cluster,
            "topology.computeCluster",
            "is needed for a region or zone of type ComputeCluster",
        ),
        (
            !topology.networks.is_empty() && !configurations.is_empty(),
            "topology.networks",
            "cannot be set together with topology.networkConfigurations",
        ),
        (
            configurations.iter().any(|configuration| configuration.network_name.is_empty()),
            "topology.networkConfigurations",
            "each needs a networkName",
        ),
    ];
    let broken = rules.into_iter().filter(|(broken, ..)| *broken);
    broken.map(|(_, field, message)| FieldError::new(field, message)).collect()
}

/// CPU is in hertz here, so a count of cores, as a Pod has it, gives a VM that can hardly run.
pub fn of_cpu_unit(spec: &Value) -> Vec<FieldError> {
    const MEGAHERTZ: u64 = 1_000_000;
    let is_tiny = |kind: &&str| {
        let amount = Quantity::deserialize(&spec["resources"][kind]["cpu"]).ok();
        amount.and_then(|amount| amount.in_units_of(MEGAHERTZ)) == Some(1)
    };
    let message = "is 1 MHz or less. It is in hertz, not cores: write 2G for 2,000 MHz, and give the cores in numCPUs";
    ["limits", "requests"]
        .into_iter()
        .filter(is_tiny)
        .map(|kind| FieldError::new(format!("resources.{kind}.cpu"), message))
        .collect()
}
