//! Deletes Nodes that have outlived their Machine and their VM.

use mooring_api::{ledger::Kind, wait::Wait};

use super::{Act, Plan, Stray, View};
use crate::{
    controllers::{earliest, vm::Gone},
    settings::{RepairKind, Settings},
    state::Reachability,
    world::Event,
};

pub fn decide(view: &View, settings: &Settings, plan: &mut Plan) {
    let Some(workload) =
        view.workload.as_ref().filter(|workload| workload.reachability == Reachability::Reachable)
    else {
        return;
    };

    // A registration that was in flight when its VM stopped has landed by then.
    let owed: Vec<_> = view.ledger.owed_nodes().collect();
    for &debt in &owed {
        if !workload.nodes.iter().any(|node| node.runs_on(debt.vm))
            && !plan.is_before(debt.time + settings.node_lease_timeout)
        {
            plan.forget([debt]);
        }
    }

    let mut brake = view.loss_brake;
    let suspects = view
        .strays
        .iter()
        .filter(|stray| stray.suspicious && view.ledger.get(Kind::Loss, stray.bios_uuid).is_none())
        .count();
    for tally in [&mut brake.cluster, &mut brake.vcenter] {
        tally.failing += suspects;
        tally.total += view.strays.len();
    }
    for stray in &view.strays {
        match owed.iter().find(|debt| stray.node.runs_on(debt.vm)) {
            None => sweep(view, stray, brake.holds(settings), settings, plan),
            Some(debt) if debt.kind == Kind::DoubtedNode && stray.node.silent_since.is_none() => {}
            Some(_) if settings.allows(RepairKind::DeleteNode) => {
                delete(view, stray, "its Machine was deleted", plan)
            }
            Some(_) => report(
                view,
                stray,
                "RepairDisabled",
                "--disable-repairs turns off delete-node",
                plan,
            ),
        }
    }
}

/// A Node that we know nothing about needs the evidence that replacing a Machine does.
fn sweep(view: &View, stray: &Stray, brake: Option<String>, settings: &Settings, plan: &mut Plan) {
    // That time may have come since the lookup was judged, and then the next pass is due at once.
    plan.wake_at = earliest(plan.wake_at, stray.look_again_at);
    let (Some(gone), Some(silent_since)) = (&stray.gone, stray.node.silent_since) else { return };
    if let Some((reason, why)) = view.forbids(RepairKind::DeleteNode, settings) {
        return report(view, stray, reason, &why, plan);
    }
    if *gone == Gone::Missing {
        if let Some(wait) = view.braked(brake.clone(), &stray.node.name, &describe(stray)) {
            plan.brake = brake;
            return plan.warnings.push(Event::warning(&*view.vsphere_cluster, "Braked", wait));
        }
        if plan.is_before(silent_since + settings.replace_after_stale_lease) {
            return;
        }
        plan.record(view, Kind::Loss, stray.bios_uuid, stray.node.name.clone());
    }
    delete(view, stray, "it has no Machine, its Lease is stale and its VM is gone", plan);
}

fn describe(stray: &Stray) -> String {
    format!("The Node {} has no Machine, and its VM is gone", stray.node.name)
}

fn delete(view: &View, stray: &Stray, why: &str, plan: &mut Plan) {
    let event = Event::normal(
        &*view.vsphere_cluster,
        "NodeDeleted",
        format!("The Node {} was deleted: {why}", stray.node.name),
    );
    plan.repair(RepairKind::DeleteNode, Act::DeleteNode(stray.node.clone()), event);
}

fn report(view: &View, stray: &Stray, reason: &str, why: &str, plan: &mut Plan) {
    let wait = Wait::on(format!("{}. It is not deleted, since {why}", describe(stray)));
    plan.warnings.push(Event::warning(&*view.vsphere_cluster, reason, wait));
}
