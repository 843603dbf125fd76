//! Deletes Nodes that have outlived their Machine and their VM.

use mooring_api::{
    status::{reason::Reason, wait::release_command},
    stored::ledger::Kind,
};

use super::plan::{Act, Plan};
use crate::{
    rules::{
        absence::Gone,
        permit::{Denial, Lack, to_delete_node},
        view::{OrphanNode, View},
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
    for debt in view.ledger.owed_nodes() {
        if !workload.nodes.iter().any(|node| node.runs_on(debt.vm))
            && !plan.wait_until(debt.time + settings.node_lease_timeout)
        {
            plan.forget([debt]);
        }
    }
    for orphan in &view.orphan_nodes {
        // That time may have come since the lookup was judged, and then the next reconcile is due at once.
        plan.requeue_at = earliest(plan.requeue_at, orphan.look_again_at);
        match to_delete_node(view, orphan, settings, plan.now) {
            Ok(Some(permit)) => {
                if orphan.gone == Some(Gone::Missing) {
                    plan.record(view, Kind::Loss, orphan.bios_uuid, orphan.node.name.clone());
                }
                let note =
                    format!("The Node {} was deleted: {}", orphan.node.name, permit.evidence());
                plan.repair(
                    RepairKind::DeleteNode,
                    Act::DeleteNode(permit),
                    Event::new(&*view.vsphere_cluster, Reason::NodeDeleted, note),
                );
            }
            Ok(None) => {}
            Err(Denial::Unconfirmed) => {
                plan.to_confirm.get_or_insert_default();
            }
            Err(Denial::Lacks(lack)) => report(view, orphan, &lack, plan),
        }
    }
}

fn report(view: &View, orphan: &OrphanNode, lack: &Lack, plan: &mut Plan) {
    let name = &orphan.node.name;
    let mut wait = plan.explain(
        &format!("The Node {name} has no Machine, and its VM is gone. It is not deleted"),
        lack,
    );
    if lack.reason == Reason::Braked {
        wait = wait.command(release_command(view.cluster.metadata.namespace.as_deref(), name));
    }
    if lack.until.is_none() {
        plan.warnings.push(Event::new(&*view.vsphere_cluster, lack.reason, wait));
    }
}
