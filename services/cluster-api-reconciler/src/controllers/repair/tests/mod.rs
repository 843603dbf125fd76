//! Tests of repair decisions, with no server.

/// Each case spoils a fresh view, and gives the outcome to expect. A failure quotes the case.
macro_rules! check {
    ($view:expr, [$(($spoil:expr, $expected:expr $(,)?)),* $(,)?] $(,)?) => {{$(
        let (mut view, spoil): (View, fn(&mut View)) = ($view(), $spoil);
        spoil(&mut view);
        assert_eq!(outcome(&view), $expected, "after {}", stringify!($spoil));
    )*}};
}

mod deletions;
mod drift;
mod hosts;
mod nodes;
mod replacing;
mod restarting;

use std::sync::Arc;

use kube::ResourceExt;
use mooring_api::{
    external::capi::{self, Machine},
    stored::{
        annotations,
        ledger::{Entry, Kind, Ledger},
        vm_record::Stage,
    },
    v1beta2::ConditionStatus,
};
use uuid::Uuid;

use super::{Act, Plan};
use crate::{
    fixtures::*,
    rules::{
        brake::Tally,
        permit::{MachineAct, Now, Settled},
        view::{Member, View},
    },
    runtime::settings::{RepairKind, Settings},
    state::{Guest, Node, Outage, Reachability, VmState, WorkloadView},
};

const MANY: Tally = Tally { failing: 2, total: 5 };

fn running() -> VmState {
    VmState::Present(Guest { powered_on: true, host_connected: true, ..Guest::default() })
}

/// Healthy members `m0`, `m1` and so on, of which the first few are the control plane.
fn healthy(control_plane: usize, workers: usize) -> View {
    let member = |number: usize| {
        let mut machine = machine(&format!("m{number}"));
        machine.status.node_ref = Some(Default::default());
        machine.status.conditions = vec![capi_condition(Machine::READY, ConditionStatus::True)];
        owned_by(
            &mut machine,
            if number < control_plane { "KubeadmControlPlane" } else { "MachineSet" },
        );
        if number < control_plane {
            machine.labels_mut().insert(capi::CONTROL_PLANE_LABEL.into(), String::new());
        }
        let owner = vsphere_machine(&machine);
        let mut vm = vm(&owner, &record(Stage::Provisioned));
        (vm.metadata.name, vm.metadata.labels) =
            (machine.metadata.name.clone(), machine.metadata.labels.clone());
        Member {
            vm: Some(Arc::new(vm)),
            vsphere_machine: Some(Arc::new(owner)),
            machine: Arc::new(machine),
            bios_uuid: Some(uuid(number)),
            vm_state: running(),
            confirmed: Some(Now::assumed(now())),
            ours: Some(Settled::assumed()),
            ..Member::default()
        }
    };
    let mut view = View {
        cluster: Arc::new(cluster()),
        vsphere_cluster: Arc::new(vsphere_cluster()),
        members: (0..control_plane + workers).map(member).collect(),
        workload: Some(Arc::new(WorkloadView {
            reachability: Reachability::Reachable,
            nodes: vec![],
        })),
        confirmed: Some(Now::assumed(now())),
        ..View::default()
    };
    view.policy.replace = true;
    view
}

fn uuid(number: usize) -> Uuid {
    Uuid::from_u128(number as u128 + 1)
}

fn machine_of(view: &mut View, number: usize) -> &mut Machine {
    Arc::make_mut(&mut view.members[number].machine)
}

fn cut(view: &mut View, seconds_ago: u64, refused: bool) {
    let outage = Outage {
        since: ago(seconds_ago),
        cause: "no answer".into(),
        refused,
        renewed_after: Default::default(),
    };
    view.workload = Some(Arc::new(WorkloadView {
        reachability: Reachability::Unreachable(outage),
        nodes: vec![],
    }));
}

/// What Cluster API's own probe has said, and since when.
fn probe(view: &mut View, status: ConditionStatus, seconds_ago: u64) {
    let mut probe = capi_condition(capi::Cluster::REMOTE_CONNECTION_PROBE, status);
    probe.last_transition_time.0 = ago(seconds_ago);
    Arc::make_mut(&mut view.cluster).status.conditions = vec![probe];
}

fn add_node(view: &mut View, number: usize, silent_for: Option<u64>) -> Node {
    let node = Node {
        name: format!("n{number}"),
        uid: "u".into(),
        bios_uuid: Some(uuid(number)),
        silent_since: silent_for.map(ago),
        is_vsphere: true,
        conditions: vec![],
    };
    edit(&mut view.workload).nodes.push(node.clone());
    node
}

fn note(view: &mut View, kind: Kind, number: usize, seconds_ago: u64) {
    let entry = Entry {
        kind,
        vm: uuid(number),
        name: format!("m{number}"),
        time: ago(seconds_ago),
        vcenter: None,
    };
    annotations::set(Arc::make_mut(&mut view.vsphere_cluster), &entry.key(), entry.value());
    view.ledger = Ledger::of(&view.vsphere_cluster);
}

fn plan(view: &View) -> Plan {
    super::decide(view, &Settings::default(), now())
}

/// What is done, and then what is said, in a few words each.
fn outcome(view: &View) -> String {
    describe(&plan(view))
}

fn outcome_without(repair: RepairKind, view: &View) -> String {
    describe(&super::decide(
        view,
        &Settings { disable_repairs: vec![repair], ..Settings::default() },
        now(),
    ))
}

fn describe(plan: &Plan) -> String {
    let acts = plan.repairs.iter().map(|repair| match &repair.act {
        Act::Adopt { new, .. } => format!("adopt {}", new.name_any()),
        Act::CreateStandIn { vm, .. } => format!("create {}", vm.name_any()),
        Act::Machine(permit) => match permit.act() {
            MachineAct::Delete(machine) => format!("delete {}", machine.name_any()),
            MachineAct::Annotate(machine, set) if set[0].0 == capi::REMEDIATE_MACHINE => {
                format!("ask for {}", machine.name_any())
            }
            MachineAct::Annotate(machine, _) => format!("release {}", machine.name_any()),
        },
        Act::Withdraw(machine, _) => format!("withdraw {}", machine.name_any()),
        Act::Restart { vm, .. } => format!("restart {}", vm.name_any()),
        Act::DeleteNode(permit) => format!("delete {}", permit.act().node.name),
    });
    let notices = plan
        .notices
        .iter()
        .map(|((machine, _), notice)| format!("{} {}", machine.name, notice.reason));
    let unconfirmed = plan
        .to_confirm
        .iter()
        .map(|names| format!("confirm {}", Vec::from_iter(names.iter().cloned()).join(" ")));
    acts.chain(notices)
        .chain(unconfirmed)
        .chain(plan.warnings.iter().map(|event| event.reason.clone()))
        .collect::<Vec<_>>()
        .join(", ")
}

#[test]
fn a_healthy_cluster_needs_no_write_and_no_timer() {
    assert_eq!(plan(&healthy(3, 5)), Plan::new(now()));
}
