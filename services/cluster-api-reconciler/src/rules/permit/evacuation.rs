//! The permit to replace a healthy machine, because it keeps its host out of maintenance.

use mooring_api::{
    external::capi,
    status::reason::Reason,
    stored::{annotations, ledger::Kind},
};

use super::{
    Denial, Lack, MachineAct, Permit,
    machines::{confirmed_as_ours, has_successor, spared},
};
use crate::{
    rules::view::{Member, View},
    runtime::settings::{RepairKind, Settings},
};

/// The Machine is simply deleted, so Cluster API drains it first.
pub fn to_evacuate(
    view: &View,
    member: &Member,
    settings: &Settings,
) -> Result<Permit<MachineAct>, Denial> {
    let host = member
        .vm_state
        .guest()
        .filter(|guest| guest.powered_on && guest.host_is_entering_maintenance);
    let Some(host) =
        host.and_then(|guest| guest.host.as_ref()).filter(|_| !member.host_ties.is_empty())
    else {
        return Err(Lack::new(Reason::NoSymptom, "it does not block its host").into());
    };
    if !settings.allows(RepairKind::Evacuate) {
        return Err(
            Lack::new(Reason::RepairDisabled, "--disable-repairs turns off evacuate").into()
        );
    } else if !view.policy.evacuate {
        return Err(Lack::new(
            Reason::ReportOnly,
            format!("the cluster's {} setting is not replace", annotations::MAINTENANCE),
        )
        .into());
    }
    has_successor(view, member)?;
    view.passes(view.loss_brake_for(member), &member.name(), settings)?;
    if !view.is_connected() {
        let lack = Lack::new(
            Reason::WaitingForWorkloadAPI,
            "it cannot be drained without the workload API",
        );
        return Err(lack.then("It is replaced once that answers").into());
    }
    let mut others = view.members.iter().filter(|other| other.name() != member.name());
    if view.ledger.entries(Kind::Evacuated).any(|entry| Some(entry.vm) != member.bios_uuid)
        || !others.all(Member::is_healthy)
    {
        let lack = Lack::new(
            Reason::WaitingToReplace,
            "another machine is being replaced, or is not ready",
        );
        return Err(lack.then("Its turn comes when all the others are ready").into());
    }
    if !member.bios_uuid.is_some_and(|vm| {
        view.ledger.get(Kind::Evacuated, vm).is_some() || view.ledger.can_add(Kind::Evacuated, vm)
    }) {
        return Err(
            Lack::new(Reason::Braked, "the cluster's ledger has no room to count it").into()
        );
    }
    let mut evidence = format!(
        "its host {} is entering maintenance, it cannot be moved, and all the other machines are ready",
        host.name
    );
    if member.is_control_plane() {
        if capi::owner(&*member.machine, "KubeadmControlPlane").is_none() {
            return Err(Lack::new(
                Reason::NoOwner,
                "only a KubeadmControlPlane is known to make another",
            )
            .into());
        }
        evidence = format!("{evidence}; {}", spared(view, member, None)?);
    }
    let (read, _) = confirmed_as_ours(member)?;
    Ok(Permit::new(MachineAct::Delete(member.machine.clone()), evidence).resting_on(read))
}
