//! Deletes Nodes that have outlived their Machine and their VM.

use mooring_api::{
    status::{reason::Reason, wait::Wait},
    stored::ledger::Kind,
};

use super::{Act, OrphanNode, Plan, View};
use crate::{
    rules::{
        absence::Gone,
        orphan_nodes::{Fate, fate},
    },
    runtime::{
        settings::{RepairKind, Settings},
        time::earliest,
        world::Event,
    },
    state::Reachability,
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
            && !plan.wait_until(debt.time + settings.node_lease_timeout)
        {
            plan.forget([debt]);
        }
    }

    let mut brake = view.loss_brake;
    let suspects = view
        .orphan_nodes
        .iter()
        .filter(|orphan| {
            orphan.suspicious && view.ledger.get(Kind::Loss, orphan.bios_uuid).is_none()
        })
        .count();
    for tally in [&mut brake.cluster, &mut brake.vcenter] {
        tally.failing += suspects;
        tally.total += view.orphan_nodes.len();
    }
    for orphan in &view.orphan_nodes {
        match owed.iter().find(|debt| orphan.node.runs_on(debt.vm)) {
            None => sweep(view, orphan, brake.holds(settings), settings, plan),
            Some(debt) if debt.kind == Kind::DoubtedNode && orphan.node.silent_since.is_none() => {}
            Some(_) if settings.allows(RepairKind::DeleteNode) => {
                delete(view, orphan, "its Machine was deleted", plan)
            }
            Some(_) => report(
                view,
                orphan,
                Reason::RepairDisabled,
                "--disable-repairs turns off delete-node",
                plan,
            ),
        }
    }
}

/// A Node that we know nothing about needs the evidence that replacing a Machine does.
fn sweep(
    view: &View,
    orphan: &OrphanNode,
    brake: Option<String>,
    settings: &Settings,
    plan: &mut Plan,
) {
    // That time may have come since the lookup was judged, and then the next reconcile is due at once.
    plan.requeue_at = earliest(plan.requeue_at, orphan.look_again_at);
    let (Some(gone), Some(silent_since)) = (&orphan.gone, orphan.node.silent_since) else { return };
    let forbidden = view.forbids(RepairKind::DeleteNode, settings);
    let braked = view.braked(brake.clone(), &orphan.node.name, &describe(orphan));
    match (fate(gone, forbidden.is_none(), braked.is_some()), forbidden, braked) {
        (Fate::Reported, Some((reason, why)), _) => {
            return report(view, orphan, reason, &why, plan);
        }
        (Fate::Braked, _, Some(wait)) => {
            plan.brake = brake;
            return plan.warnings.push(Event::new(&*view.vsphere_cluster, Reason::Braked, wait));
        }
        _ => {}
    }
    if *gone == Gone::Missing {
        if plan.wait_until(silent_since + settings.replace_after_stale_lease) {
            return;
        }
        plan.record(view, Kind::Loss, orphan.bios_uuid, orphan.node.name.clone());
    }
    delete(view, orphan, "it has no Machine, its Lease is stale and its VM is gone", plan);
}

fn describe(orphan: &OrphanNode) -> String {
    format!("The Node {} has no Machine, and its VM is gone", orphan.node.name)
}

fn delete(view: &View, orphan: &OrphanNode, why: &str, plan: &mut Plan) {
    let event = Event::new(
        &*view.vsphere_cluster,
        Reason::NodeDeleted,
        format!("The Node {} was deleted: {why}", orphan.node.name),
    );
    plan.repair(RepairKind::DeleteNode, Act::DeleteNode(orphan.node.clone()), event);
}

fn report(view: &View, orphan: &OrphanNode, reason: Reason, why: &str, plan: &mut Plan) {
    let wait = Wait::on(format!("{}. It is not deleted, since {why}", describe(orphan)));
    plan.warnings.push(Event::new(&*view.vsphere_cluster, reason, wait));
}
