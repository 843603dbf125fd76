//! What a VM is cloned from and into: the fields that machines and VMs share.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize};
use serde_with::skip_serializing_none;

use super::NetworkSpec;

/// What admission gives a VSphereVM that has no `os`.
pub const DEFAULT_OS: &str = "Linux";

/// A locator is a name, an inventory path, a `Type:id` reference or an id such as `vm-42`.
#[skip_serializing_none]
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct CloneSpec {
    /// The instance UUID, or a locator, of the VM or template to clone, or
    /// `library://LIBRARY/ITEM`.
    #[serde(default)]
    #[schemars(!default, length(min = 1, max = 2048))]
    pub template: String,
    /// Whether to copy the disks or link to a snapshot. Linked if there is a snapshot.
    #[serde(default, deserialize_with = "CloneMode::if_known")]
    #[schemars(with = "Option<CloneMode>")]
    pub clone_mode: Option<CloneMode>,
    /// The snapshot under a linked clone. Defaults to the current one.
    #[schemars(length(min = 1, max = 1024))]
    pub snapshot: Option<String>,
    /// The vCenter's address. It defaults to the VSphereCluster's, and must be that or a zone's.
    #[schemars(length(min = 1, max = 1024))]
    pub server: Option<String>,
    /// The fingerprint of vCenter's certificate, used if the VSphereCluster has none.
    #[schemars(length(min = 1, max = 1024))]
    pub thumbprint: Option<String>,
    /// A locator of the datacenter. Defaults to the only one.
    #[schemars(length(min = 1, max = 2048))]
    pub datacenter: Option<String>,
    /// A locator of the VM's folder. Defaults to the datacenter's VM folder.
    #[schemars(length(min = 1, max = 2048))]
    pub folder: Option<String>,
    /// A locator of the datastore or datastore cluster. Defaults to the only one.
    #[schemars(length(min = 1, max = 2048))]
    pub datastore: Option<String>,
    /// The storage policy for the VM and its disks.
    #[schemars(length(min = 1, max = 1024))]
    pub storage_policy_name: Option<String>,
    /// A locator of the resource pool. Defaults to the only root pool.
    #[schemars(length(min = 1, max = 2048))]
    pub resource_pool: Option<String>,
    /// The network adapters, and how the guest configures them.
    #[serde(default)]
    #[schemars(!default)]
    pub network: NetworkSpec,
    /// Virtual CPUs. Defaults to 2.
    #[serde(rename = "numCPUs")]
    #[schemars(range(min = 2))]
    pub num_cpus: Option<i32>,
    /// Defaults to the template's. Zero lets vSphere 8 choose at power-on.
    #[schemars(range(min = 0))]
    pub num_cores_per_socket: Option<i32>,
    /// Reservations, limits and shares.
    pub resources: Option<Resources>,
    /// Memory. Defaults to 2048.
    #[serde(rename = "memoryMiB")]
    #[schemars(range(min = 1))]
    pub memory_mib: Option<i64>,
    /// The size of the first disk in a full clone. It cannot be below the template's.
    #[serde(rename = "diskGiB")]
    #[schemars(range(min = 1))]
    pub disk_gib: Option<i32>,
    /// Sizes for the template's second and later disks in a full clone.
    #[serde(rename = "additionalDisksGiB", default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 128))]
    pub additional_disks_gib: Vec<i32>,
    /// Entries for the VM's extraConfig.
    #[serde(rename = "customVMXKeys", default, skip_serializing_if = "BTreeMap::is_empty")]
    pub custom_vmx_keys: BTreeMap<String, String>,
    /// The URNs of tags to attach.
    #[serde(rename = "tagIDs", default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 128), inner(length(min = 1, max = 1024)))]
    pub tag_ids: Vec<String>,
    /// Passthrough devices and vGPUs.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 128))]
    pub pci_devices: Vec<PciDevice>,
    /// The guest's kind. `Windows` keeps names to 15 characters.
    #[schemars(length(min = 1, max = 128))]
    pub os: Option<String>,
    /// The virtual hardware version to upgrade to, such as `vmx-21`.
    #[schemars(length(min = 1, max = 128))]
    pub hardware_version: Option<String>,
    /// New, empty disks.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 29))]
    #[schemars(extend("x-kubernetes-list-type" = "map", "x-kubernetes-list-map-keys" = ["name"]))]
    pub data_disks: Vec<DataDisk>,
    /// Whether the guest may run a hypervisor.
    #[serde(rename = "nestedHV")]
    pub nested_hv: Option<bool>,
    /// Encryption of Fault Tolerance traffic.
    pub ft_encryption_mode: Option<FaultToleranceEncryption>,
    /// Encryption of vMotion traffic.
    pub migrate_encryption: Option<MigrateEncryption>,
    /// The key provider that makes the VM's encryption key.
    #[serde(rename = "cryptoKeyID")]
    #[schemars(length(min = 1, max = 128))]
    pub crypto_key_id: Option<String>,
    /// The name of an encryption storage policy.
    #[schemars(length(min = 1, max = 128))]
    pub crypto_profile: Option<String>,
    /// How the VM is stopped before it is destroyed: `hard` (the default) cuts the power, `soft`
    /// asks the guest and waits, `trySoft` asks and cuts the power if that fails.
    pub power_off_mode: Option<PowerOffMode>,
    /// How long `trySoft` waits for the guest. Defaults to 300.
    #[schemars(range(min = 1))]
    pub guest_soft_power_off_timeout_seconds: Option<i32>,
}

impl CloneSpec {
    /// How many disks it accounts for. A template may have more.
    pub fn disk_count(&self) -> usize {
        1 + self.additional_disks_gib.len() + self.data_disks.len()
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum CloneMode {
    FullClone,
    LinkedClone,
}

impl CloneMode {
    /// v1beta1 stored any text, and another word always meant the default.
    pub(super) fn if_known<'de, D: Deserializer<'de>>(field: D) -> Result<Option<Self>, D::Error> {
        Ok(Self::deserialize(serde_json::Value::deserialize(field)?).ok())
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum PowerOffMode {
    #[default]
    Hard,
    Soft,
    TrySoft,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum FaultToleranceEncryption {
    #[serde(rename = "ftEncryptionDisabled")]
    Disabled,
    #[serde(rename = "ftEncryptionOpportunistic")]
    Opportunistic,
    #[serde(rename = "ftEncryptionRequired")]
    Required,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum MigrateEncryption {
    Disabled,
    Opportunistic,
    Required,
}

/// A VM's claim on its host.
#[skip_serializing_none]
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[schemars(extend("minProperties" = 1))]
pub struct Resources {
    /// What is reserved for the VM.
    pub requests: Option<ResourceAmounts>,
    /// The most that the VM may use.
    pub limits: Option<ResourceAmounts>,
    /// Its weight when the host is short.
    pub shares: Option<ResourceShares>,
}

/// Amounts of CPU and memory.
#[skip_serializing_none]
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[schemars(extend("minProperties" = 1))]
pub struct ResourceAmounts {
    /// In hertz: `2G` is 2,000 MHz.
    pub cpu: Option<Quantity>,
    /// In bytes, such as `4Gi`.
    pub memory: Option<Quantity>,
}

/// Custom share counts.
#[skip_serializing_none]
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[schemars(extend("minProperties" = 1))]
pub struct ResourceShares {
    /// CPU shares.
    #[schemars(range(min = 1))]
    pub cpu: Option<i32>,
    /// Memory shares.
    #[schemars(range(min = 1))]
    pub memory: Option<i32>,
}

/// A Kubernetes quantity, kept as it was written.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Quantity {
    Number(i64),
    Text(String),
}

impl JsonSchema for Quantity {
    fn schema_name() -> std::borrow::Cow<'static, str> {
        "Quantity".into()
    }

    fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
        let number = r"(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))";
        schemars::json_schema!({
            "x-kubernetes-int-or-string": true,
            "pattern": format!("^{number}(([KMGTPE]i)|[numkMGTPE]|([eE]{number}))?$"),
        })
    }
}

/// Either a vGPU profile, or the two ids of a passthrough device.
#[skip_serializing_none]
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct PciDevice {
    /// The PCI device id.
    pub device_id: Option<i32>,
    /// The PCI vendor id.
    pub vendor_id: Option<i32>,
    /// The name of a vGPU profile.
    #[serde(rename = "vGPUProfile")]
    #[schemars(length(min = 1, max = 1024))]
    pub vgpu_profile: Option<String>,
    /// The hardware label that a passthrough device must have.
    #[schemars(length(min = 1, max = 1024))]
    pub custom_label: Option<String>,
}

/// A disk to add.
#[skip_serializing_none]
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct DataDisk {
    /// Tells the entries apart. It is not sent to vCenter.
    #[schemars(length(min = 1, max = 1024))]
    pub name: String,
    /// Its size.
    #[serde(rename = "sizeGiB")]
    #[schemars(range(min = 1))]
    pub size_gib: i32,
    /// How its space is allocated. vCenter chooses by default.
    pub provisioning_mode: Option<ProvisioningMode>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum ProvisioningMode {
    Thin,
    Thick,
    EagerlyZeroed,
}
