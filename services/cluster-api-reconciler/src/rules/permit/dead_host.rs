//! The evidence that a machine on a host which vCenter cannot reach serves no more.
//!
//! The host alone shows nothing, since it may only be cut off from vCenter. The Node's Lease is a
//! second witness, over another network.

use jiff::Timestamp;
use mooring_api::{
    external::capi::{self, Machine},
    status::reason::Reason,
    v1beta2::ConditionStatus,
};

use super::{Denial, Lack, MachineAct, Permit};
use crate::{
    rules::view::{Member, View},
    runtime::{
        settings::{RepairKind, Settings},
        time::{after, clock},
    },
    state::{Heartbeat, Stranding},
};

#[derive(Debug, Clone, PartialEq)]
pub struct WrittenOff(pub(super) String);

impl WrittenOff {
    pub fn of(
        view: &View,
        member: &Member,
        stranding: &Stranding,
        settings: &Settings,
        now: Timestamp,
    ) -> Result<Self, Lack> {
        let (silent_since, sign) = match view.heartbeat(member) {
            Heartbeat::Alive => {
                let lack = Lack::new(Reason::NodeStillAlive, "its Node still renews its Lease");
                return Err(lack.then("Nothing is changed while it does"));
            }
            Heartbeat::Silent { since } if view.is_connected() => {
                (since, "its Node's Lease has stayed silent")
            }
            // A Node that has only just been deleted may register again.
            Heartbeat::NoNode if view.is_connected() => {
                (unready_since(member, now), "it has no Node")
            }
            _ => {
                let lack = Lack::new(
                    Reason::WaitingForWorkloadAPI,
                    "only the workload API could show that its Node is silent",
                );
                return Err(lack.then("It goes on once that answers"));
            }
        };
        if !stranding.is_ours {
            return Err(Lack::new(
                Reason::WaitingForKeeper,
                "this installation is not known to be its VM's keeper, and cannot become its keeper while the host is unreachable",
            ));
        }
        view.allows(RepairKind::WriteOff, settings)?;
        let name = member.name();
        if let Some(why) = member
            .host_brake
            .holds_for_hosts(settings)
            .filter(|_| !view.policy.released.contains(&name))
        {
            return Err(Lack::new(Reason::Braked, why));
        }
        view.passes(view.loss_brake_for(member), &name, settings)?;
        let deadline = after(stranding.since.max(silent_since), settings.dead_host_timeout);
        if now < deadline {
            let lack = Lack::new(
                Reason::WaitingToReplace,
                "its host may come back, or vSphere HA may restart it",
            );
            return Err(lack
                .then(format!("Mooring stops waiting for the host at {}", clock(deadline)))
                .until(deadline));
        }
        Ok(Self(format!(
            "its host {} has been unreachable since {}, and {sign}",
            stranding.host.name,
            clock(stranding.since)
        )))
    }
}

fn unready_since(member: &Member, now: Timestamp) -> Timestamp {
    let ready = member.machine.condition(Machine::READY);
    ready
        .filter(|ready| ready.status != ConditionStatus::True)
        .map_or(now, |ready| ready.last_transition_time.0)
}

/// The value of the annotations that skip a drain. It tells them from a person's.
pub const WRITTEN_OFF: &str = "host-unreachable";

/// Lets a Machine that is being deleted skip its drain. The same permit lets its VM be owed.
pub fn to_write_off(
    view: &View,
    member: &Member,
    WrittenOff(evidence): &WrittenOff,
) -> Result<Permit<MachineAct>, Denial> {
    let mut evidence = evidence.clone();
    if member.is_control_plane() {
        let count = view
            .quorum_without(member)
            .after_removal()
            .map_err(|why| Lack::new(Reason::QuorumAtRisk, why))?;
        evidence = format!("{evidence}; {count}");
    }
    let read = member.confirmed.ok_or(Denial::Unconfirmed)?;
    let excludes = capi::EXCLUDE_DRAIN_AND_VOLUME_WAIT.map(|key| (key, WRITTEN_OFF));
    Ok(Permit::new(MachineAct::Annotate(member.machine.clone(), excludes.into()), evidence)
        .resting_on(read))
}
