//! Weighs the gateway's answer: does the VM count as gone?

use jiff::Timestamp;
use mooring_api::vm_record::{Departure, VmRecord};
use mooring_proto::v1::{
    AddressConflict, ErrorReason, Missing, Problem, VirtualMachine, missing::Doubt,
};

use super::{Answer, MissingTimer};
use crate::{controllers::clock, settings::Settings, state::Heartbeat};

#[derive(Debug, Clone, PartialEq)]
pub enum Verdict<'a> {
    Present(&'a VirtualMachine, &'a [AddressConflict]),
    Gone(Gone),
    /// It cannot be found, but may be running. If only time is lacking, it counts at `until`.
    Suspect {
        reason: &'static str,
        why: String,
        until: Option<Timestamp>,
    },
    /// Something about this VM keeps vCenter from telling.
    Unknown {
        reason: &'static str,
        why: String,
    },
    /// Nothing can be told of any VM. The VSphereCluster reports that, not each machine.
    Blind(&'a Problem),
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

pub fn weigh<'a>(
    answer: &'a Answer,
    record: &VmRecord,
    missing: &MissingTimer,
    heartbeat: Heartbeat,
    settings: &Settings,
    now: Timestamp,
) -> Verdict<'a> {
    if let Some(Departure::Destroyed { user, time }) = &record.departure
        && agrees_with_destruction(answer, record)
    {
        return Verdict::Gone(Gone::Destroyed { user: user.clone(), time: *time });
    }
    match answer {
        Answer::Present(vm, conflicts) => Verdict::Present(vm, conflicts),
        Answer::Destroyed(destroyed) => Verdict::Gone(Gone::Destroyed {
            user: Some(destroyed.user.clone()).filter(|user| !user.is_empty()),
            time: destroyed.time.and_then(|time| Timestamp::from_second(time.seconds).ok()),
        }),
        Answer::Missing(evidence) => {
            let suspect =
                |reason, why: &str, until| Verdict::Suspect { reason, why: why.to_owned(), until };
            let counts_at = missing.since().unwrap_or(now) + settings.missing_vm_grace;
            if let Some((reason, why)) = doubt(evidence, record) {
                suspect(reason, why, None)
            } else if now < counts_at {
                let why = "The VM cannot be found in vCenter, and nobody was seen to destroy it";
                suspect("WaitingForConfirmation", why, Some(counts_at))
            } else if heartbeat == Heartbeat::Alive {
                let why =
                    "The VM cannot be found in vCenter, but its Node is still renewing its Lease";
                suspect("NodeStillAlive", why, None)
            } else {
                Verdict::Gone(Gone::Missing)
            }
        }
        Answer::Ambiguous(candidates) => {
            let describe = |vm: &VirtualMachine| format!("{} ({})", vm.display_name, vm.reference);
            let names: Vec<_> = candidates.iter().map(describe).collect();
            let why = format!(
                "Its UUIDs do not single out the VM, so none of these is touched: {}",
                names.join(", ")
            );
            Verdict::Unknown { reason: "Ambiguous", why }
        }
        Answer::Unknown(cause) => match own_trouble(cause.reason()) {
            Some(reason) => Verdict::Unknown {
                reason,
                why: format!("vCenter cannot vouch for the VM: {cause}"),
            },
            None => Verdict::Blind(cause),
        },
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
        Answer::Present(..) => false,
    }
}

fn doubt(evidence: &Missing, record: &VmRecord) -> Option<(&'static str, &'static str)> {
    let remembered = match record.departure {
        Some(Departure::Unregistered) => Some(Doubt::Unregistered),
        Some(Departure::Migrated) => Some(Doubt::Migrated),
        _ => None,
    };
    // A doubt that this release does not know is still a doubt. The host explains the most.
    let seen = evidence.doubts.iter().map(|&number| Doubt::try_from(number).unwrap_or_default());
    Some(match seen.chain(remembered).max()? {
        Doubt::HostNotConnected => (
            "HostNotConnected",
            "The VM cannot be found, and its host is not connected; it may still be running",
        ),
        Doubt::HostGone => (
            "HostRemoved",
            "The VM's host has left vCenter's inventory; the VM may still be running",
        ),
        Doubt::Migrated => (
            "Migrated",
            "The VM left this vCenter during a migration, and may be running in another",
        ),
        Doubt::Unregistered => (
            "Unregistered",
            "The VM left vCenter's inventory without being destroyed; register it again to get it back",
        ),
        Doubt::Unspecified => {
            ("Doubtful", "The VM cannot be found, but the gateway doubts that it is gone")
        }
    })
}

/// The condition's reason, if the cause is particular to this VM.
fn own_trouble(cause: ErrorReason) -> Option<&'static str> {
    use ErrorReason::*;
    match cause {
        GatewayUnavailable | ConnectionNotFound | VcenterUnreachable | CertificateUntrusted
        | LoginFailed | VcenterMismatch | InventoryNotCurrent | VcenterUnsupported
        | LimitExceeded | AccessDenied => None,
        ClonePending => Some("WaitingForClone"),
        OperationInProgress => Some("WaitingForTask"),
        VmInaccessible => Some("Inaccessible"),
        PermissionDenied | FolderUnreadable => Some("NotVisible"),
        _ => Some("LookupInconclusive"),
    }
}
