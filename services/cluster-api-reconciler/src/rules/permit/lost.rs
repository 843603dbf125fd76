//! The evidence that a Machine's VM is gone, and surely serves no more.

use jiff::Timestamp;
use mooring_api::status::reason::Reason;

use super::Lack;
use crate::{
    rules::view::{Member, View},
    runtime::{
        settings::{RepairKind, Settings},
        time::{after, clock},
    },
    state::{Heartbeat, VmState},
};

#[derive(Debug, Clone, PartialEq)]
pub struct Lost(pub(super) String);

impl Lost {
    /// Unset if the VM is not gone, or its VSphereVM itself says why that is not acted on.
    pub fn of(
        view: &View,
        member: &Member,
        settings: &Settings,
        now: Timestamp,
    ) -> Result<Option<Self>, Lack> {
        if member.is_empty_ghost() {
            return Self::never_made(view, member, settings, now).map(Some);
        }
        let missing_since = match member.vm_state {
            VmState::Destroyed => None,
            VmState::Missing { since, .. } => Some(since),
            _ => return Ok(None),
        };
        // A VM that was seen destroyed casts no doubt on the observer.
        if member.ghost || missing_since.is_some() {
            view.passes(view.loss_brake_for(member), &member.name(), settings)?;
        }
        if let VmState::Missing { held: true, .. } = member.vm_state {
            return Ok(None);
        }
        view.allows(RepairKind::ReplaceMachine, settings)?;
        let Some(missing_since) = missing_since else {
            return Ok(Some(Self("its VM was seen to be destroyed".into())));
        };
        let (deadline, sign) = match view.heartbeat(member) {
            Heartbeat::Alive | Heartbeat::Unprobed => return Ok(None),
            Heartbeat::Silent { since } => {
                (since + settings.replace_after_stale_lease, "its Node's Lease is stale")
            }
            Heartbeat::NoNode => {
                (missing_since + settings.replace_after_stale_lease, "it has no Node")
            }
            Heartbeat::Unreadable { since, .. } => {
                let from = since.map_or(missing_since, |since| since.max(missing_since));
                (from + settings.replace_after_unreadable_lease, "its Node's Lease cannot be read")
            }
        };
        if now < deadline {
            let lack = Lack::new(
                Reason::WaitingToReplace,
                format!("it may be running where vCenter cannot see it, though {sign}"),
            );
            return Err(lack
                .then(format!("It is replaced at {}", clock(deadline)))
                .until(deadline));
        }
        Ok(Some(Self(format!(
            "its VM has been missing since {}, and {sign}",
            clock(missing_since)
        ))))
    }

    /// Its deletion can destroy nothing, since no object of it names a VM.
    fn never_made(
        view: &View,
        member: &Member,
        settings: &Settings,
        now: Timestamp,
    ) -> Result<Self, Lack> {
        view.passes(view.loss_brake_for(member), &member.name(), settings)?;
        view.allows(RepairKind::ReplaceMachine, settings)?;
        let created =
            member.machine.metadata.creation_timestamp.as_ref().map_or(now, |time| time.0);
        let deadline = after(created, settings.replace_after_stale_lease);
        if now < deadline {
            let lack = Lack::new(Reason::WaitingToReplace, "a restore in progress looks the same");
            return Err(lack
                .then(format!("It is replaced at {}", clock(deadline)))
                .until(deadline));
        }
        Ok(Self("it has no provider id, no Node and no VSphereVM".into()))
    }
}
