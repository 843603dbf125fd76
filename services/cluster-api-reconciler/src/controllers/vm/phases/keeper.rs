//! Writes the VM's keeper label, and holds back an object whose VM is not known to be its own.

use kube::ResourceExt;
use mooring_api::{
    external::capi,
    status::{reason::Reason, wait::Wait},
    stored::{
        keeper::{self, Keeper, Stance},
        vm_record::{Stage, VmRecord},
    },
};
use mooring_proto::v1::{ReconfigureVirtualMachineRequest, VirtualMachine};

use super::{delete, start};
use crate::{
    controllers::vm::{
        decide::{Action, Need},
        situation::Situation,
        state::ChangeKind,
        step::{Progress, Step},
    },
    rules::{
        absence::Verdict,
        permit::{Ours, Standing, claim, is_abandoned},
    },
    runtime::world::Event,
};

/// Whether the object's owners should be read, to see whether they are whole.
pub fn is_claim_in_question(situation: &Situation) -> bool {
    let Situation { seen, vm, record, verdict, .. } = situation;
    // CAPV's own objects have a claim as soon as their VM is seen, which spares a takeover the reads.
    let can_wait = record.may_be_capvs() && matches!(verdict, Verdict::VCenterUnavailable(_));
    seen.record.is_ok() && !can_wait && claim::is_in_question(vm, record, &seen.family)
}

/// A paused object is written only to note that it has lost its right to destroy the VM, since the
/// evidence of that may be gone by the time that the pause ends.
pub fn note_while_paused(situation: &Situation, stored: &VmRecord) -> Option<Step> {
    let Situation { seen, vm, record, .. } = situation;
    if capi::is_moving(*vm) || seen.record.is_err() {
        return None;
    }
    let mut noted = stored.clone();
    if record.was_collected(vm) {
        noted.collected = record.collected.clone();
    }
    // A copy may be waiting for its original to go.
    if stored.is_bound(vm) {
        noted.refusal = record.refusal.clone();
    }
    let is_leaving = claim::is_leaving(&seen.family);
    if seen.lineage.is_none() && (noted != *stored || is_leaving && is_claim_in_question(situation))
    {
        return Some(Step::doing(Action::Observe(Need::Confirmation)));
    }
    (noted != *stored).then(|| Step::doing(Action::Save(situation.saved(&noted))))
}

/// The step that comes before any other change to the VM, if one does.
pub fn settle(situation: &Situation) -> Option<Step> {
    if let Some(why) = situation.record.refused(situation.vm) {
        return Some(match situation.has_been_ready() {
            true => Step::default(),
            false => Step::failed(Reason::VMRefused, refused(situation, why)),
        });
    }
    match situation.standing.as_ref()? {
        Standing::MustWrite(ours, keeper) if keeper.stance == Stance::Bids => {
            Some(write(situation, ours, keeper))
        }
        Standing::MustWrite(..) => defend(situation).or(Some(Step::default())),
        Standing::Contested(other) if situation.is_tearing_down() => {
            Some(Step::failed(Reason::DeletionFailed, contested(situation, other)))
        }
        _ => None,
    }
}

/// An original answers a copy's bid even while it is paused, unless it is giving its VM up.
pub fn defend(situation: &Situation) -> Option<Step> {
    let Situation { seen, vm, .. } = situation;
    let Some(Standing::MustWrite(ours, keeper)) = &situation.standing else { return None };
    let is_giving_up =
        capi::is_moving(*vm) || capi::is_deleting(*vm) && is_abandoned(vm, &seen.family);
    if keeper.stance == Stance::Bids || is_giving_up {
        return None;
    }
    let step = write(situation, ours, keeper);
    Some(match &seen.lineage {
        _ if step.action.is_none() => step,
        None => Step::doing(Action::Observe(Need::Confirmation)),
        Some(Ok(_)) => step,
        Some(Err(why)) => delete::unconfirmed(situation, why),
    })
}

/// A VM that is older than keepers gets one only under `replace`, so a takeover changes nothing.
pub fn label_older_vm(situation: &Situation, found: &VirtualMachine) -> Option<Step> {
    let Situation { seen, now, .. } = situation;
    let ours = situation
        .ours()
        .filter(|_| seen.policy.replace && !found.labels.contains_key(keeper::KEEPER))?;
    Some(write(situation, ours, &Keeper { by: seen.home.signs(*now), stance: Stance::Keeps }))
}

fn write(situation: &Situation, ours: &Ours, keeper: &Keeper) -> Step {
    let Situation { seen, vm, record, .. } = situation;
    let found = situation.found();
    let request = ReconfigureVirtualMachineRequest {
        request_id: seen.request_id.to_string(),
        labels: keeper.labels(vm, found.map(|found| found.labels.clone()).unwrap_or_default()),
        ..Default::default()
    };
    let permit = ours.to_reconfigure(request);
    let event = match &keeper.stance {
        Stance::Bids => Some((
            Reason::KeeperWritten,
            format!("This installation asks to be the VM's keeper, since {}", permit.evidence()),
        )),
        Stance::Refuses(other) => Some((
            Reason::KeeperDefended,
            format!(
                "A copy of this object in {} asked for the VM, and is refused, since {}",
                other.home,
                permit.evidence()
            ),
        )),
        _ => None,
    };
    let is_serving = record.stage == Stage::Provisioned
        && found.is_some_and(start::is_on)
        && !situation.is_tearing_down();
    let step = situation.change(
        ChangeKind::Label,
        permit,
        if is_serving { Progress::Provisioned } else { Progress::Unchanged },
    );
    let event = event.filter(|_| step.action.is_some());
    step.telling(event.map(|(reason, note)| Event::new(*vm, reason, note)))
}

/// What `VirtualMachineLocated` says of an object that may not change its VM.
pub fn doubt(situation: &Situation) -> Option<(Reason, Wait)> {
    match (situation.record.refused(situation.vm), &situation.standing) {
        (Some(why), _) => Some((Reason::VMRefused, refused(situation, why))),
        (_, Some(Standing::Contested(other))) => {
            Some((Reason::Contested, contested(situation, other)))
        }
        (_, Some(Standing::MustWrite(..))) => {
            let problem = situation.failure_of(mooring_proto::v1::operation::Kind::Reconfigure)?;
            Some((
                Reason::TaskFailed,
                Wait::on(format!("The VM's keeper label could not be written: {problem}")),
            ))
        }
        _ => None,
    }
}

/// It gives no command, since taking a VM from its keeper is rarely what is wanted.
fn refused(situation: &Situation, why: &str) -> Wait {
    if let Verdict::Gone(gone) = &situation.verdict {
        return Wait::on(format!(
            "The VM was not this object's, since {why}. {}. Its Machine is not replaced until you delete it",
            gone.describe()
        ));
    }
    Wait::on(format!(
        "The VM is not this object's, since {why}. This object will not change it, and its deletion leaves it. If it should take the VM over, run `{}`",
        adopt_command(situation)
    ))
}

fn contested(situation: &Situation, other: &str) -> Wait {
    let what = format!(
        "The VM is contested: {other}. Nothing changes or destroys it until the command is run in the one management cluster that should keep it"
    );
    Wait::on(what).command(adopt_command(situation))
}

fn adopt_command(situation: &Situation) -> String {
    format!(
        "mooring adopt -n {} {}",
        situation.vm.namespace().unwrap_or_default(),
        situation.machine_name()
    )
}
