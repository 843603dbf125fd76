//! Mooring's annotations, and how objects' annotations are read.

use kube::{Resource, ResourceExt};

macro_rules! ours {
    ($name:literal) => {
        concat!("mooring.infrastructure.cluster.x-k8s.io/", $name)
    };
}

pub const PREFIX: &str = ours!("");

// Set by people, on the VSphereCluster. See `policy`.
pub const REPAIR: &str = ours!("repair");
pub const POWER_ON: &str = ours!("power-on");
pub const RELEASE_AFTER: &str = ours!("release-after");
pub const RELEASE_MACHINES: &str = ours!("release-machines");
pub const MAINTENANCE: &str = ours!("maintenance");
pub const DRIFT: &str = ours!("drift");
/// Mooring sets it on a new cluster.
pub const ANTI_AFFINITY: &str = ours!("anti-affinity");
// The same. See `trust`.
pub const CA_BUNDLE: &str = ours!("ca-bundle");
pub const THUMBPRINTS: &str = ours!("thumbprints");
pub const CERTIFICATE_CHECK: &str = ours!("certificate-check");

// Set by people on a VSphereDeploymentZone, like the first two of those. See `zone_settings`.
pub const IDENTITY: &str = ours!("identity");
pub const STORAGE_POLICY: &str = ours!("storage-policy");

/// Set by people on a VSphereClusterIdentity, or on a VSphereCluster with a Secret of its own: the
/// vCenters that its password may be sent to.
pub const SERVERS: &str = ours!("servers");
/// On a VSphereMachine: its `spec.failureDomain` of v1beta1, the zone whose VM group it joins if its
/// Machine names none.
pub const FAILURE_DOMAIN: &str = ours!("failure-domain");

/// Set by people on a Machine, VSphereMachine or VSphereVM: deletion leaves the VM as it is.
pub const ABANDON_VM: &str = ours!("abandon-vm");

// Kept by Mooring on the VSphereCluster.
/// Present if Mooring was the cluster's first provider.
pub const CREATED_BY_MOORING: &str = ours!("created-by-mooring");
/// The `about.instanceUuid` of the cluster's vCenter.
pub const VCENTER: &str = ours!("vcenter");
/// See [`crate::stored::trust::FirstCertificates`].
pub const FIRST_CERTIFICATES: &str = ours!("first-certificates");
/// The credentials Secret that carries our finalizer.
pub const CLAIMED_SECRET: &str = ours!("claimed-secret");
/// The start of the key of each VM that is owed. See [`crate::stored::left::Debt`].
pub const OWED_PREFIX: &str = ours!("owed.");
/// The start of a key under which `mooring` notes a command, until the reconciler has recorded it.
pub const COMMAND_PREFIX: &str = ours!("command.");
/// The start of each key of the [`crate::stored::ledger`].
pub const LEDGER_PREFIX: &str = ours!("ledger.");

/// Kept by Mooring on the VSphereMachine: its own uid, from when its Machine was seen to own it.
pub const OWNED_AS: &str = ours!("owned-as");
/// Written with that, for people; see [`crate::traces`].
pub const TRACES: &str = ours!("traces");

// Kept by Mooring on the VSphereVM.
/// See [`crate::stored::vm_record`].
pub const VM_RECORD: &str = ours!("vm");
/// The name of the Machine that the VM is for.
pub const MACHINE: &str = ours!("machine");
/// Present on a VSphereVM made to watch over the VM of a Machine that lost its VSphereMachine.
pub const STAND_IN: &str = ours!("stand-in");

/// Kept by Mooring on an IPAddressClaim: the instance UUID of the VM that has its address.
pub const CLAIMED_FOR: &str = ours!("claimed-for");
/// Set by Mooring on an IPAddressClaim whose VM was left behind.
pub const VM_LEFT: &str = ours!("vm-left");
/// Its value once that VM has been seen to be destroyed.
pub const VM_DESTROYED: &str = "destroyed";

/// Kept on a zone or an identity: the `--namespace` of the reconciler that looks after it.
pub const KEPT_FROM: &str = ours!("kept-from");

/// Kept on the leader's Lease. See [`crate::stored::leader`].
pub const LEADER: &str = ours!("leader");

/// Whether Mooring, and not a person, writes this annotation on a VSphereCluster, VSphereMachine
/// or VSphereVM.
pub fn is_stored_by_mooring(key: &str) -> bool {
    let stored = [
        CREATED_BY_MOORING,
        ANTI_AFFINITY,
        VCENTER,
        FIRST_CERTIFICATES,
        CLAIMED_SECRET,
        OWNED_AS,
        TRACES,
        VM_RECORD,
        MACHINE,
        STAND_IN,
    ];
    stored.contains(&key) || key.starts_with(LEDGER_PREFIX) || key.starts_with(OWED_PREFIX)
}

pub fn belongs_on_a_cluster(key: &str) -> bool {
    let settings = [
        REPAIR,
        DRIFT,
        MAINTENANCE,
        POWER_ON,
        RELEASE_AFTER,
        RELEASE_MACHINES,
        CA_BUNDLE,
        THUMBPRINTS,
        CERTIFICATE_CHECK,
    ];
    settings.contains(&key)
        || key.starts_with(SERVERS)
        || key.starts_with(COMMAND_PREFIX)
        || is_stored_by_mooring(key)
}

pub fn get<'a>(object: &'a impl Resource, key: &str) -> Option<&'a str> {
    object.annotations().get(key).map(|value| value.trim())
}

/// The entries of a list that people write with commas or white space between them.
pub fn words(list: &str) -> impl Iterator<Item = &str> {
    list.split(|c: char| c == ',' || c.is_whitespace()).filter(|word| !word.is_empty())
}

/// Whether an annotation that counts by its presence is there.
pub fn has(object: &impl Resource, key: &str) -> bool {
    object.annotations().contains_key(key)
}

pub fn set(object: &mut impl Resource, key: &str, value: impl Into<String>) {
    object.annotations_mut().insert(key.to_owned(), value.into());
}

/// Whether the object asks for its VM to be abandoned. Only `false` takes that back: leaving a
/// VM behind by mistake can be undone, and destroying one cannot.
pub fn abandons_vm(object: &impl Resource) -> bool {
    get(object, ABANDON_VM).is_some_and(|value| !value.eq_ignore_ascii_case("false"))
}

/// Names each annotation under our prefix that is not among the known ones.
pub fn unknown(object: &impl Resource, is_known: impl Fn(&str) -> bool) -> Vec<String> {
    let keys = object.annotations().keys().filter(|key| key.starts_with(PREFIX) && !is_known(key));
    keys.map(|key| {
        format!(
            "annotation {key} is unknown to this release on this kind of object; check its spelling"
        )
    })
    .collect()
}
