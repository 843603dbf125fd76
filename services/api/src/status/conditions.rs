//! Condition types, and how a list of conditions is kept.

use jiff::Timestamp;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use mooring_syntax::text::printable_lines;

use crate::{
    status::reason::Reason,
    v1beta2::{
        Condition, ConditionStatus, Deprecated, LegacyCondition, LegacyMachineStatus, LegacyStatus,
        VSphereCluster, VSphereClusterIdentity, VSphereDeploymentZone, VSphereMachine,
        VSphereMachineTemplate, VSphereRemediation, VSphereVM,
    },
};

// CAPV's.
pub const READY: &str = "Ready";
pub const PAUSED: &str = "Paused";
pub const VCENTER_AVAILABLE: &str = "VCenterAvailable";
pub const FAILURE_DOMAINS_READY: &str = "FailureDomainsReady";
pub const CLUSTER_MODULES_READY: &str = "ClusterModulesReady";
pub const VM_PROVISIONED: &str = "VirtualMachineProvisioned";
pub const GUEST_SOFT_POWER_OFF: &str = "GuestSoftPowerOffSucceeded";
/// Present only while devices are missing, and then false, as CAPV has it.
pub const PCI_DEVICES_DETACHED: &str = "PCIDevicesDetached";
pub const CLAIMS_FULFILLED: &str = "IPAddressClaimsFulfilled";
pub const AVAILABLE: &str = "Available";
pub const PLACEMENT_CONSTRAINT_READY: &str = "PlacementConstraintReady";
pub const FAILURE_DOMAIN_VALIDATED: &str = "FailureDomainValidated";

// Mooring's, on the VSphereCluster.
pub const WORKLOAD_API_REACHABLE: &str = "WorkloadAPIReachable";
/// Present only while true.
pub const REPAIR_BRAKED: &str = "RepairBraked";
/// Present only while false.
pub const WRITES_ACCEPTED: &str = "WritesAccepted";
/// Present only while false.
pub const HOSTS_REACHABLE: &str = "HostsReachable";
/// Present only while false.
pub const CONTROL_PLANE_SPREAD: &str = "ControlPlaneSpread";
/// On a VSphereMachineTemplate, and present only while false.
pub const TEMPLATE_USABLE: &str = "Usable";
pub const SETTINGS_VALID: &str = "SettingsValid";
/// Present only while false.
pub const CERTIFICATE_VERIFIED: &str = "CertificateVerified";

// Mooring's, on the VSphereVM and the VSphereMachine. Each is present only during trouble.
pub const VM_LOCATED: &str = "VirtualMachineLocated";
pub const GUEST_NETWORK_HEALTHY: &str = "GuestNetworkHealthy";
pub const QUESTION_PENDING: &str = "QuestionPending";
pub const VM_DRIFTED: &str = "VirtualMachineDrifted";
pub const BLOCKS_MAINTENANCE: &str = "BlocksMaintenance";
pub const REPAIR_PENDING: &str = "RepairPending";
pub const DELETION_BLOCKED: &str = "DeletionBlocked";
/// A VSphereVM is being deleted, but its Machine is not, so the VM stays.
pub const VM_KEPT: &str = "VirtualMachineKept";

/// The conditions that are bad news when true.
const NEGATIVE: [&str; 8] = [
    PAUSED,
    VM_DRIFTED,
    BLOCKS_MAINTENANCE,
    QUESTION_PENDING,
    REPAIR_BRAKED,
    REPAIR_PENDING,
    DELETION_BLOCKED,
    VM_KEPT,
];

/// Cluster API copies messages into conditions of its own, which hold at most 10,240 bytes.
const MESSAGE_LIMIT: usize = 4096;

pub fn find<'a>(conditions: &'a [Condition], type_: &str) -> Option<&'a Condition> {
    conditions.iter().find(|condition| condition.type_ == type_)
}

pub fn is_good(condition: &Condition) -> bool {
    let good = if NEGATIVE.contains(&condition.type_.as_str()) {
        ConditionStatus::False
    } else {
        ConditionStatus::True
    };
    condition.status == good
}

/// Whether a condition that is not good tells of an ordinary step, and not of trouble.
pub fn is_expected(condition: &Condition) -> bool {
    condition.known_reason().is_some_and(Reason::is_wait)
}

impl Condition {
    /// Unset for a reason of CAPV's, or of a later release, that this one does not know.
    pub fn known_reason(&self) -> Option<Reason> {
        self.reason.parse().ok()
    }

    pub fn has_reason(&self, reason: Reason) -> bool {
        self.reason == reason.as_str()
    }
}

pub trait HasConditions {
    fn conditions(&self) -> &[Condition];

    fn edit_conditions(&mut self, now: Timestamp) -> Editor<'_>;

    fn condition(&self, type_: &str) -> Option<&Condition> {
        find(self.conditions(), type_)
    }
}

macro_rules! has_conditions {
    ($($kind:ty),*) => {$(
        impl HasConditions for $kind {
            fn conditions(&self) -> &[Condition] {
                self.status.as_ref().map_or(&[], |status| &status.conditions)
            }

            fn edit_conditions(&mut self, now: Timestamp) -> Editor<'_> {
                let conditions = &mut self.status.get_or_insert_default().conditions;
                Editor::new(conditions, self.metadata.generation, now)
            }
        }
    )*};
}

has_conditions!(VSphereCluster, VSphereMachine, VSphereVM, VSphereRemediation);
has_conditions!(VSphereClusterIdentity, VSphereDeploymentZone, VSphereMachineTemplate);

/// Edits a list in place, leaving the conditions of other writers as they are.
pub struct Editor<'a> {
    conditions: &'a mut Vec<Condition>,
    generation: Option<i64>,
    now: Timestamp,
}

impl<'a> Editor<'a> {
    pub fn new(
        conditions: &'a mut Vec<Condition>,
        generation: Option<i64>,
        now: Timestamp,
    ) -> Self {
        Self { conditions, generation, now }
    }

    pub fn get(&self, type_: &str) -> Option<&Condition> {
        find(self.conditions, type_)
    }

    pub fn set(
        &mut self,
        type_: &str,
        status: ConditionStatus,
        reason: Reason,
        message: impl ToString,
    ) {
        self.write(type_, status, reason.as_str(), printable_lines(&message.to_string()));
    }

    fn write(&mut self, type_: &str, status: ConditionStatus, reason: &str, mut message: String) {
        message.truncate(message.floor_char_boundary(MESSAGE_LIMIT));
        let unchanged = self.get(type_).filter(|old| old.status == status);
        let condition = Condition {
            type_: type_.into(),
            status,
            reason: reason.into(),
            message,
            last_transition_time: unchanged
                .map_or_else(|| whole_seconds(self.now), |old| old.last_transition_time.clone()),
            observed_generation: self.generation,
        };
        match self.conditions.iter_mut().find(|old| old.type_ == type_) {
            Some(old) => *old = condition,
            None if type_ == READY => self.conditions.insert(0, condition),
            None => self.conditions.push(condition),
        }
    }

    pub fn remove(&mut self, type_: &str) {
        self.conditions.retain(|condition| condition.type_ != type_);
    }

    /// Makes a condition say what another object's does, or removes it if that has none.
    pub fn mirror(&mut self, type_: &str, source: &[Condition]) {
        match find(source, type_) {
            Some(theirs) => {
                self.write(type_, theirs.status, &theirs.reason, theirs.message.clone())
            }
            None => self.remove(type_),
        }
    }

    pub fn set_paused(&mut self, paused: bool) {
        if paused {
            self.set(PAUSED, ConditionStatus::True, Reason::Paused, "")
        } else {
            self.set(PAUSED, ConditionStatus::False, Reason::NotPaused, "")
        }
    }

    /// Sets the `Ready` of a machine or VM, once anything is known of it.
    pub fn summarize_machine(&mut self) {
        let offline =
            self.get(GUEST_NETWORK_HEALTHY).is_some_and(|c| c.has_reason(Reason::AddressesLost));
        match self.get(VM_PROVISIONED) {
            Some(_) if offline => self.summarize(&[VM_PROVISIONED, GUEST_NETWORK_HEALTHY]),
            Some(_) => self.summarize(&[VM_PROVISIONED]),
            None => {}
        }
    }

    /// Sets `Ready` from the given conditions, of which missing ones do not count.
    pub fn summarize(&mut self, inputs: &[&str]) {
        let failing: Vec<_> = inputs
            .iter()
            .filter_map(|type_| {
                self.get(type_).filter(|input| input.status != ConditionStatus::True)
            })
            .map(|input| format!("* {}: {}", input.type_, input.message.replace('\n', "\n  ")))
            .collect();
        if failing.is_empty() {
            self.set(READY, ConditionStatus::True, Reason::Ready, "")
        } else {
            self.set(READY, ConditionStatus::False, Reason::NotReady, failing.join("\n"))
        }
    }
}

/// A time as the API server will give it back.
pub fn whole_seconds(time: Timestamp) -> Time {
    Time(Timestamp::from_second(time.as_second()).unwrap_or(time))
}

impl Deprecated<LegacyMachineStatus> {
    /// Brings the older form of a machine's or VM's conditions up to date.
    pub fn refresh(status: &mut Option<Self>, conditions: &[Condition]) {
        status.get_or_insert_default().v1beta1.get_or_insert_default().conditions =
            legacy(conditions);
    }
}

impl Deprecated<LegacyStatus> {
    /// The same for the kinds whose older status holds nothing else.
    pub fn refresh_plain(status: &mut Option<Self>, conditions: &[Condition]) {
        *status = Some(Self { v1beta1: Some(LegacyStatus { conditions: legacy(conditions) }) });
    }
}

/// The conditions that v1beta1 has, in its form and under its names.
fn legacy(conditions: &[Condition]) -> Vec<LegacyCondition> {
    let convert = |condition: &Condition| {
        let type_ = match condition.type_.as_str() {
            VM_PROVISIONED => "VMProvisioned",
            CLAIMS_FULFILLED => "IPAddressClaimed",
            FAILURE_DOMAINS_READY => "FailureDomainsAvailable",
            CLUSTER_MODULES_READY => "ClusterModulesAvailable",
            AVAILABLE => "CredentialsAvailable",
            PLACEMENT_CONSTRAINT_READY => "PlacementConstraintMet",
            FAILURE_DOMAIN_VALIDATED => "VSphereFailureDomainValidated",
            same @ (READY | VCENTER_AVAILABLE | GUEST_SOFT_POWER_OFF) => same,
            _ => return None,
        };
        let failing = condition.status != ConditionStatus::True;
        let severity = if is_expected(condition) { "Info" } else { "Warning" };
        Some(LegacyCondition {
            type_: type_.into(),
            status: format!("{:?}", condition.status).into(),
            severity: failing.then(|| severity.to_owned()),
            reason: failing.then(|| condition.reason.to_string()),
            message: Some(condition.message.clone()).filter(|message| !message.is_empty()),
            last_transition_time: condition.last_transition_time.clone(),
        })
    };
    conditions.iter().filter_map(convert).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn at(second: i64) -> Timestamp {
        Timestamp::from_second(second).unwrap()
    }

    #[test]
    fn the_transition_time_moves_only_with_the_status() {
        let mut list = vec![];
        Editor::new(&mut list, None, at(1)).set(
            VM_PROVISIONED,
            ConditionStatus::False,
            Reason::TaskFailed,
            "",
        );
        Editor::new(&mut list, None, at(2)).set(
            VM_PROVISIONED,
            ConditionStatus::False,
            Reason::PoweredOff,
            "",
        );
        assert_eq!(
            (list[0].reason.as_str(), list[0].last_transition_time.0),
            ("PoweredOff", at(1))
        );
        Editor::new(&mut list, None, at(3)).set(
            VM_PROVISIONED,
            ConditionStatus::True,
            Reason::Ready,
            "",
        );
        assert_eq!((list.len(), list[0].last_transition_time.0), (1, at(3)));
    }

    #[test]
    fn ready_comes_first_and_quotes_what_fails() {
        let mut list = vec![];
        let mut editor = Editor::new(&mut list, None, at(1));
        editor.set(VM_PROVISIONED, ConditionStatus::False, Reason::NotProvisioned, "no template");
        editor.set(VM_LOCATED, ConditionStatus::Unknown, Reason::NotVisible, "not an input");
        editor.summarize(&[VM_PROVISIONED, GUEST_NETWORK_HEALTHY]);
        assert_eq!((list[0].type_.as_str(), list[0].status), (READY, ConditionStatus::False));
        assert_eq!(list[0].message, "* VirtualMachineProvisioned: no template");
    }

    #[test]
    fn a_long_message_is_cut_between_characters() {
        let mut list = vec![];
        Editor::new(&mut list, None, at(1)).set(
            READY,
            ConditionStatus::False,
            Reason::TaskFailed,
            "語".repeat(9000),
        );
        assert_eq!(list[0].message, "語".repeat(MESSAGE_LIMIT / 3));
    }
}
