//! Weighs the gateway's answer: does the VM count as gone?

use jiff::Timestamp;
use mooring_api::{
    status::reason::Reason,
    stored::vm_record::{Departure, VmRecord},
};
use mooring_proto::v1::{
    AddressConflict, ErrorReason, Missing, Problem, VirtualMachine, missing::Doubt,
};

use super::{Answer, Finding};
use crate::{
    runtime::{settings::Settings, time::clock},
    state::Heartbeat,
};

#[derive(Debug, Clone, PartialEq)]
pub enum Verdict<'a> {
    Present(&'a VirtualMachine, &'a [AddressConflict]),
    Gone(Gone),
    /// It cannot be found, but may be running. If only time is lacking, it counts at `until`.
    Suspect {
        reason: Reason,
        why: String,
        until: Option<Timestamp>,
    },
    /// Something about this VM keeps vCenter from telling.
    Unknown {
        reason: Reason,
        why: String,
    },
    /// Nothing can be told of any VM. The VSphereCluster reports that, not each machine.
    VCenterUnavailable(&'a Problem),
    /// No clone has been sent, so there is nothing to look for.
    NotLookedUp,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Gone {
    Destroyed { user: Option<String>, time: Option<Timestamp> },
    Missing,
}

impl Gone {
    pub fn describe(&self) -> String {
        match self {
            Self::Destroyed { user, time } => {
                let by = user.as_ref().map(|user| format!(" by {user}")).unwrap_or_default();
                let at = time.map(|time| format!(" at {}", clock(time))).unwrap_or_default();
                format!("The VM was destroyed in vCenter{by}{at}")
            }
            Self::Missing => {
                "The VM is missing from vCenter, and nobody was seen to destroy it".into()
            }
        }
    }
}

/// Decides whether the VM counts as gone. The first row that fits applies.
///
/// | The gateway's answer | And | Verdict |
/// |---|---|---|
/// | Any that does not contradict it | A destroy is on record | Gone |
/// | Destroyed | | Gone |
/// | Missing | Its host is away, or it was seen to be unregistered or migrated | Suspect |
/// | Missing | For less than `--missing-vm-grace` | Suspect, until then |
/// | Missing | Its Node renews its Lease | Suspect |
/// | Missing | It did so since the VM went missing, and the Lease cannot be read | Suspect |
/// | Missing | | Gone |
/// | Ambiguous or unknown | | Never gone |
pub fn weigh<'a>(
    finding: &'a Finding,
    record: &VmRecord,
    heartbeat: Heartbeat,
    settings: &Settings,
    now: Timestamp,
) -> Verdict<'a> {
    if let Some(vm) = &finding.stranded {
        let host = vm.host.as_ref().map_or("", |host| &host.name);
        let why =
            format!("vCenter cannot reach the VM's host {host}, so the VM may still be running");
        return Verdict::Unknown { reason: Reason::HostNotConnected, why };
    }
    let counts_at = finding.missing_since.unwrap_or(now) + settings.missing_vm_grace;
    weigh_until(&finding.answer, record, (now < counts_at).then_some(counts_at), heartbeat)
}

/// The verdict that this answer leads to if it lasts, for a VM that has no record.
pub fn forecast(answer: &Answer, heartbeat: Heartbeat) -> Verdict<'_> {
    weigh_until(answer, &VmRecord::default(), None, heartbeat)
}

fn weigh_until<'a>(
    answer: &'a Answer,
    record: &VmRecord,
    end_of_grace: Option<Timestamp>,
    heartbeat: Heartbeat,
) -> Verdict<'a> {
    if let Some(Departure::Destroyed { user, time }) = &record.departure
        && agrees_with_destruction(answer, record)
    {
        return Verdict::Gone(Gone::Destroyed { user: user.clone(), time: *time });
    }
    match answer {
        Answer::NotLookedUp => Verdict::NotLookedUp,
        Answer::Present(vm, conflicts) => Verdict::Present(vm, conflicts),
        Answer::Destroyed(destroyed) => Verdict::Gone(Gone::Destroyed {
            user: Some(destroyed.user.clone()).filter(|user| !user.is_empty()),
            time: destroyed.time.and_then(|time| Timestamp::from_second(time.seconds).ok()),
        }),
        Answer::Missing(evidence) => {
            let suspect =
                |reason, why: &str, until| Verdict::Suspect { reason, why: why.to_owned(), until };
            if let Some((reason, why)) = doubt(evidence, record) {
                suspect(reason, why, None)
            } else if end_of_grace.is_some() {
                let why = "The VM cannot be found in vCenter, and nobody was seen to destroy it";
                suspect(Reason::WaitingForConfirmation, why, end_of_grace)
            } else if matches!(heartbeat, Heartbeat::Alive | Heartbeat::Unprobed) {
                let why =
                    "The VM cannot be found in vCenter, but its Node is still renewing its Lease";
                suspect(Reason::NodeStillAlive, why, None)
            } else if record.seen_alive && matches!(heartbeat, Heartbeat::Unreadable { .. }) {
                let why = "The VM cannot be found in vCenter. Its Node went on renewing its Lease, which cannot be read now";
                suspect(Reason::NodeStillAlive, why, None)
            } else {
                Verdict::Gone(Gone::Missing)
            }
        }
        Answer::Ambiguous(candidates) => {
            let describe = |vm: &VirtualMachine| format!("{} ({})", vm.display_name, vm.reference);
            let names: Vec<_> = candidates.iter().map(describe).collect();
            let why = format!(
                "Several VMs could be this object's, going by their UUIDs, so none of them is changed: {}",
                names.join(", ")
            );
            Verdict::Unknown { reason: Reason::Ambiguous, why }
        }
        Answer::Unknown(cause) => match own_trouble(cause.reason()) {
            Some(reason) => Verdict::Unknown {
                reason,
                why: format!("vCenter cannot tell whether the VM exists: {cause}"),
            },
            None => Verdict::VCenterUnavailable(cause),
        },
    }
}

/// Whether the Node has shown life since its VM went missing. Only a Lease that is seen to fall
/// silent, or a VM that is found, takes that back.
pub fn is_seen_alive(
    finding: &Finding,
    heartbeat: Heartbeat,
    known: bool,
    settings: &Settings,
    now: Timestamp,
) -> bool {
    let Some(missing_since) = finding.missing_since else {
        return known
            && !matches!(finding.answer, Answer::Present(..) | Answer::Destroyed(_))
            && !matches!(heartbeat, Heartbeat::Silent { .. });
    };
    match heartbeat {
        Heartbeat::Alive => known || now >= missing_since + settings.missing_vm_grace,
        Heartbeat::Unprobed => known,
        Heartbeat::Unreadable { renewed_after, .. } => known || renewed_after > Some(missing_since),
        Heartbeat::Silent { .. } | Heartbeat::NoNode => false,
    }
}

/// What the answer says about how the VM left, if that is worth keeping.
pub fn departure(
    answer: &Answer,
    verdict: &Verdict,
    known: Option<Departure>,
) -> Option<Departure> {
    let has = |evidence: &Missing, wanted| evidence.doubts().any(|doubt| doubt == wanted);
    match (verdict, answer) {
        (Verdict::Present(..), _) => None,
        (Verdict::Gone(Gone::Destroyed { user, time }), _) => {
            Some(Departure::Destroyed { user: user.clone(), time: *time })
        }
        (_, Answer::Missing(evidence)) if has(evidence, Doubt::Migrated) => {
            Some(Departure::Migrated)
        }
        (_, Answer::Missing(evidence)) if has(evidence, Doubt::Unregistered) => {
            Some(Departure::Unregistered)
        }
        _ => known,
    }
}

/// A destroy that we recorded stands, unless the VM may be back.
fn agrees_with_destruction(answer: &Answer, record: &VmRecord) -> bool {
    match answer {
        Answer::Destroyed(_) | Answer::Missing(_) => true,
        Answer::Ambiguous(candidates) => record
            .instance_uuid
            .is_some_and(|ours| candidates.iter().all(|vm| vm.instance_uuid.parse() != Ok(ours))),
        Answer::Unknown(cause) => {
            matches!(cause.reason(), ErrorReason::FolderUnreadable | ErrorReason::UnidentifiableVm)
        }
        Answer::Present(..) | Answer::NotLookedUp => false,
    }
}

fn doubt(evidence: &Missing, record: &VmRecord) -> Option<(Reason, &'static str)> {
    let remembered = match record.departure {
        Some(Departure::Unregistered) => Some(Doubt::Unregistered),
        Some(Departure::Migrated) => Some(Doubt::Migrated),
        _ => None,
    };
    // A doubt that this release does not know is still a doubt. The host explains the most.
    let seen = evidence.doubts.iter().map(|&number| Doubt::try_from(number).unwrap_or_default());
    Some(match seen.chain(remembered).max()? {
        Doubt::HostNotConnected => (
            Reason::HostNotConnected,
            "The VM cannot be found, and its host is not connected; it may still be running",
        ),
        Doubt::HostGone => (
            Reason::HostRemoved,
            "The VM's host has left vCenter's inventory; the VM may still be running",
        ),
        Doubt::Migrated => (
            Reason::Migrated,
            "The VM left this vCenter during a migration, and may be running in another",
        ),
        Doubt::Unregistered => (
            Reason::Unregistered,
            "The VM left vCenter's inventory without being destroyed; register it again to get it back",
        ),
        Doubt::Unspecified => {
            (Reason::Doubtful, "The VM cannot be found, but the gateway doubts that it is gone")
        }
    })
}

/// The condition's reason, if the cause is particular to this VM.
fn own_trouble(cause: ErrorReason) -> Option<Reason> {
    use ErrorReason::*;
    match cause {
        GatewayUnavailable | ConnectionNotFound | VcenterUnreachable | CertificateUntrusted
        | LoginFailed | VcenterMismatch | InventoryNotCurrent | VcenterUnsupported
        | LimitExceeded | AccessDenied => None,
        ClonePending => Some(Reason::WaitingForClone),
        OperationInProgress => Some(Reason::WaitingForTask),
        VmInaccessible => Some(Reason::Inaccessible),
        PermissionDenied | FolderUnreadable => Some(Reason::NotVisible),
        _ => Some(Reason::LookupInconclusive),
    }
}
