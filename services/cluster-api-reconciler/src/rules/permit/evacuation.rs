//! The permits to replace a machine that still serves: it keeps its host out of maintenance, or has drifted.

use jiff::Timestamp;
use kube::ResourceExt;
use mooring_api::{
    external::capi,
    status::reason::Reason,
    stored::{annotations, ledger::Kind, policy::OnDrift},
};

use super::{
    Denial, Lack, MachineAct, Permit,
    machines::{confirmed_as_ours, has_successor, spared},
};
use crate::{
    rules::{
        brake,
        view::{Member, View},
    },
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
    in_its_turn(
        view,
        member,
        settings,
        format!("its host {} is entering maintenance, and it cannot be moved", host.name),
    )
}

pub fn has_drifted(member: &Member) -> bool {
    member.is_running() && member.vm.as_deref().is_some_and(brake::shows_drift)
}

pub fn to_replace_drifted(
    view: &View,
    member: &Member,
    settings: &Settings,
) -> Result<Permit<MachineAct>, Denial> {
    if view.policy.drift != OnDrift::Replace || member.is_control_plane() || !has_drifted(member) {
        return Err(Lack::new(
            Reason::NoSymptom,
            "it is not a drifted worker that is to be replaced",
        )
        .into());
    } else if !settings.allows(RepairKind::ReplaceDrifted) {
        return Err(Lack::new(
            Reason::RepairDisabled,
            "--disable-repairs turns off replace-drifted",
        )
        .into());
    }
    view.passes(member.drift_brake, &member.name(), settings)?;
    let made = member.machine.creation_timestamp().map_or(Timestamp::MAX, |time| time.0);
    let is_successor = view
        .ledger
        .entries(Kind::Drifted)
        .any(|entry| entry.time <= made && Some(entry.vm) != member.bios_uuid);
    if is_successor && !view.policy.released.contains(&member.name()) {
        let why = "it was made after another was replaced for drift, so whatever changed it may change its successor too";
        return Err(Lack::new(Reason::Braked, why).into());
    } else if !member.bios_uuid.is_some_and(|vm| {
        view.ledger.get(Kind::Drifted, vm).is_some() || view.ledger.can_add(Kind::Drifted, vm)
    }) {
        return Err(Lack::new(
            Reason::Braked,
            "the VSphereCluster's annotations have no room to record another repair",
        )
        .into());
    }
    in_its_turn(
        view,
        member,
        settings,
        "its VM has drifted, and the cluster's drift setting is replace".into(),
    )
}

/// One at a time, and only from a whole cluster.
fn in_its_turn(
    view: &View,
    member: &Member,
    settings: &Settings,
    cause: String,
) -> Result<Permit<MachineAct>, Denial> {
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
        return Err(Lack::not_its_turn().into());
    }
    if !member.bios_uuid.is_some_and(|vm| {
        view.ledger.get(Kind::Evacuated, vm).is_some() || view.ledger.can_add(Kind::Evacuated, vm)
    }) {
        return Err(Lack::new(
            Reason::Braked,
            "the VSphereCluster's annotations have no room to record another repair",
        )
        .into());
    }
    let mut evidence = format!("{cause}; all the other machines are ready");
    if member.is_control_plane() {
        if capi::owner(&*member.machine, "KubeadmControlPlane").is_none() {
            return Err(Lack::new(
                Reason::NoOwner,
                "its control plane is not a KubeadmControlPlane, and so may not replace it",
            )
            .into());
        }
        evidence = format!("{evidence}; {}", spared(view, member, None)?);
    }
    let (read, _) = confirmed_as_ours(member)?;
    Ok(Permit::new(MachineAct::Delete(member.machine.clone()), evidence).resting_on(read))
}

impl Lack {
    pub fn not_its_turn() -> Self {
        let lack = Self::new(
            Reason::WaitingToReplace,
            "another machine is being replaced, or is not ready",
        );
        lack.then("Its turn comes when all the others are ready")
    }
}
