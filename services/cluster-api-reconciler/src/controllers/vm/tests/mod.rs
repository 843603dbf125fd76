//! Tests of the VM controller's decisions, with no server.

mod deleting;
mod losing;
mod post_boot;
mod properties;
mod provisioning;
mod taking_over;

use std::sync::Arc;

use mooring_api::{
    status::{
        conditions::{self, HasConditions},
        reason::Reason,
    },
    stored::vm_record::{Stage, VmRecord},
    v1beta2::{ConditionStatus, VSphereVM},
};
use mooring_proto::v1::{
    Disk, ErrorReason, Missing, Nic, Operation, Problem, VirtualMachine,
    missing::Doubt,
    operation::{Kind, State},
    virtual_machine::PowerState,
};

use super::{Action, Decision, Need, Observation};
use crate::{
    fixtures::{self, *},
    rules::{
        absence::{Answer, Finding},
        clone_spec::network_digest,
    },
    runtime::{
        settings::Settings,
        world::{Session, VmChange},
    },
    state::{Family, Heartbeat},
};

fn found(power: PowerState) -> VirtualMachine {
    let on = power == PowerState::On;
    let ip_addresses =
        ["fe80::1", "192.0.2.1"].iter().filter(|_| on).map(|ip| ip.to_string()).collect();
    VirtualMachine {
        reference: "vm-1".into(),
        bios_uuid: BIOS.to_string(),
        instance_uuid: INSTANCE.to_string(),
        power_state: power.into(),
        tools_running: on,
        nics: vec![Nic {
            mac_address: "00:50:56:00:00:01".into(),
            network_name: "lan".into(),
            ip_addresses,
            ..Nic::default()
        }],
        disks: vec![Disk { key: 2000, ..Disk::default() }],
        ..VirtualMachine::default()
    }
}

fn present(vm: VirtualMachine) -> Answer {
    Answer::Present(Box::new(vm), vec![])
}

fn missing(doubts: &[Doubt]) -> Answer {
    Answer::Missing(Missing { doubts: doubts.iter().map(|&doubt| doubt.into()).collect() })
}

fn unknown(reason: ErrorReason) -> Answer {
    Answer::Unknown(Problem::new(reason, "the cause"))
}

fn operation(kind: Kind, state: State, failure: Option<ErrorReason>) -> Option<Operation> {
    let problem = failure.map(|reason| Problem::new(reason, "the fault"));
    Some(Operation {
        name: "op".into(),
        kind: kind.into(),
        state: state.into(),
        problem,
        ..Operation::default()
    })
}

/// A VM at this stage, for which the gateway has given this answer for an hour. Its Node is silent.
fn observed(stage: Stage, answer: Answer) -> Observation {
    let machine = machine("m");
    let owner = vsphere_machine(&machine);
    let mut record = record(stage);
    record.network_digest =
        (stage == Stage::Provisioned).then(|| network_digest(&owner.spec.vm.network));
    let mut vm = fixtures::vm(&owner, &record);
    if stage == Stage::Provisioned {
        let mut conditions = vm.edit_conditions(ago(3600));
        conditions.set(conditions::VM_PROVISIONED, ConditionStatus::True, Reason::Provisioned, "");
        conditions.summarize_machine();
    }
    let finding = Finding { answer, operation: None, inventory_epoch: "1".into() };
    let mut history = super::state::History::default();
    history.note(&finding, ago(3600));
    Observation {
        vm: Arc::new(vm),
        record: Ok(record),
        family: Family {
            vsphere_machine: Some(Arc::new(owner)),
            machine: Some(Arc::new(machine)),
            cluster: Some(Arc::new(cluster())),
            vsphere_cluster: Some(Arc::new(vsphere_cluster())),
        },
        confirmed: true,
        policy: Default::default(),
        claims: Default::default(),
        zone: None,
        module: None,
        superseded: false,
        made_here: false,
        session: Some(Session {
            connection: "connections/1".into(),
            vcenter: VCENTER.into(),
            version: "8".into(),
        }),
        finding,
        history,
        heartbeat: Heartbeat::Silent { since: ago(3600) },
        brake: None,
        offline_neighbours: 0,
        request_id: Default::default(),
        preparation: None,
        diagnosis: Some(Ok(Default::default())),
    }
}

fn deleting(stage: Stage, answer: Answer) -> Observation {
    let mut seen = observed(stage, answer);
    delete(object(&mut seen));
    delete(edit(&mut seen.family.vsphere_machine));
    delete(edit(&mut seen.family.machine));
    seen
}

fn object(seen: &mut Observation) -> &mut VSphereVM {
    Arc::make_mut(&mut seen.vm)
}

fn decide(seen: &Observation) -> Decision {
    super::decide(seen, &Settings::default(), now())
}

/// Decides, applying each write to the object, until something else is wanted.
fn settle(seen: &mut Observation) -> Decision {
    for _ in 0..5 {
        match decide(seen) {
            Decision { action: Some(Action::Save(saved)), .. } => {
                seen.record = Ok(VmRecord::of(&saved).unwrap());
                seen.vm = Arc::from(saved);
            }
            settled => return settled,
        }
    }
    panic!("the object is written again and again");
}

fn summary(decision: &Decision) -> &'static str {
    match &decision.action {
        None => "nothing",
        Some(Action::Observe(Need::Confirmation)) => "confirm",
        Some(Action::Observe(Need::Preparation(_))) => "prepare",
        Some(Action::Observe(Need::Diagnosis(_))) => "diagnose",
        Some(Action::Save(_)) => "save",
        Some(Action::SaveAndClone(..) | Action::Change(VmChange::Clone(_))) => "clone",
        Some(Action::Change(VmChange::Reconfigure(_))) => "reconfigure",
        Some(Action::Change(VmChange::PowerOn(_))) => "power on",
        Some(Action::Change(VmChange::PowerOff(request))) if request.guest_timeout.is_some() => {
            "shut down"
        }
        Some(Action::Change(VmChange::PowerOff(_))) => "power off",
        Some(Action::Change(VmChange::Reset(_))) => "reset",
        Some(Action::Change(VmChange::Destroy(_))) => "destroy",
        Some(Action::Change(VmChange::Renew(_))) => "renew",
        Some(Action::Change(VmChange::Cancel(_))) => "cancel",
        Some(Action::Release(_) | Action::Abandon(_)) => "release",
        Some(Action::Retire) => "retire",
        Some(Action::Join(..)) => "join",
        Some(Action::SaveClaim { .. }) => "save claim",
    }
}

fn reason<'a>(decision: &'a Decision, type_: &str) -> &'a str {
    decision.reported.condition(type_).map_or("", |condition| &condition.reason)
}

fn message<'a>(decision: &'a Decision, type_: &str) -> &'a str {
    decision.reported.condition(type_).map_or("", |condition| &condition.message)
}
