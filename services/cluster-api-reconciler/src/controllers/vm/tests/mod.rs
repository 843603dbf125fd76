//! Tests of the VM controller's decisions, with no server.

mod deleting;
mod keeping;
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

use super::{Action, Decision, Need, Observation, state::ChangeKind};
use crate::{
    fixtures::{self, delete_past_hooks, home, *},
    rules::{
        absence::{Answer, Finding},
        clone_spec::network_digest,
        permit::{Chain, Lineage, Now, VmAct},
    },
    runtime::{
        settings::Settings,
        world::{Harmless, Session},
    },
    state::{Family, Heartbeat},
};

fn found(power: PowerState) -> VirtualMachine {
    let on = power == PowerState::On;
    let ip_addresses =
        ["fe80::1", "192.0.2.1"].iter().filter(|_| on).map(|ip| ip.to_string()).collect();
    VirtualMachine {
        reference: "vm-1".into(),
        display_name: "m".into(),
        labels: [("keeper".into(), home().signs(ago(9000)).to_string())].into(),
        bios_uuid: BIOS.to_string(),
        instance_uuid: INSTANCE.to_string(),
        power_state: power.into(),
        tools_running: on,
        nics: vec![Nic {
            mac_address: "00:50:56:00:00:01".into(),
            network_name: "lan".into(),
            connected: true,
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
    let missing_since = matches!(answer, Answer::Missing(_)).then(|| ago(3600));
    let finding =
        Finding { answer, operation: None, stranded: None, missing_since, is_answered: true };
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
        home: home(),
        holder: None,
        lineage: None,
        policy: Default::default(),
        claims: Default::default(),
        zone: None,
        module: None,
        superseded: false,
        made_here: false,
        zone_identity: false,
        session: Some(Session {
            connection: "connections/1".into(),
            vcenter: VCENTER.into(),
            version: "8".into(),
        }),
        finding,
        history,
        heartbeat: Heartbeat::Silent { since: ago(3600) },
        rests_on_lease: false,
        write_off: None,
        brake: None,
        offline_neighbours: 0,
        request_id: Default::default(),
        preparation: None,
        bootstrap: None,
        diagnosis: Some(Ok(Default::default())),
        events: Some(vec![]),
    }
}

fn deleting(stage: Stage, answer: Answer) -> Observation {
    let mut seen = observed(stage, answer);
    delete(object(&mut seen));
    delete(edit(&mut seen.family.vsphere_machine));
    delete_past_hooks(edit(&mut seen.family.machine));
    seen
}

fn object(seen: &mut Observation) -> &mut VSphereVM {
    Arc::make_mut(&mut seen.vm)
}

/// An uncached read shows what the caches do, and owners that are whole.
fn decide(seen: &Observation) -> Decision {
    let decision = super::decide(seen, &Settings::default(), now());
    if decision.action != Some(Action::Observe(Need::Confirmation)) {
        return decision;
    }
    super::decide(&confirmed(seen.clone()), &Settings::default(), now())
}

fn confirmed(seen: Observation) -> Observation {
    let chain = seen.family.machine.as_ref().map(|_| Chain::Whole);
    let lineage = Lineage {
        now: Now::assumed(now()),
        family: seen.family.clone(),
        chain,
        deleted_crd: None,
        quorum: None,
    };
    Observation { lineage: Some(Ok(lineage)), ..seen }
}

/// The change that was decided on.
fn change(decision: Decision) -> Option<VmAct> {
    match decision.action {
        Some(Action::Change(_, permit)) => Some(permit.into_act()),
        _ => None,
    }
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
        Some(Action::Observe(Need::Events(_))) => "read its events",
        Some(Action::Observe(Need::Bootstrap)) => "read the bootstrap data",
        Some(Action::Save(_)) => "save",
        Some(Action::SaveAndClone(..) | Action::Request(Harmless::Clone(_))) => "clone",
        Some(Action::Change(ChangeKind::Label, _)) => "label",
        Some(Action::Change(_, permit)) => match permit.act() {
            VmAct::Reconfigure(_) => "reconfigure",
            VmAct::PowerOn(_) => "power on",
            VmAct::PowerOff(request) if request.guest_timeout.is_some() => "shut down",
            VmAct::PowerOff(_) => "power off",
            VmAct::Reset(_) => "reset",
            VmAct::Destroy(_) => "destroy",
            VmAct::Renew(_) => "renew",
        },
        Some(Action::Renew(_) | Action::Request(Harmless::RenewClone(_))) => "renew",
        Some(Action::Request(Harmless::Cancel(_))) => "cancel",
        Some(Action::Release(_)) => "release",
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
