//! The permit to delete a Node that has outlived its Machine and its VM.

use jiff::Timestamp;
use mooring_api::{status::reason::Reason, stored::ledger::Kind};

use super::{Denial, Lack, NodeDeletion, Permit};
use crate::{
    rules::{
        absence::Gone,
        brake::Brake,
        orphan_nodes::{Fate, fate},
        view::{OrphanNode, View},
    },
    runtime::settings::{RepairKind, Settings},
    state::Key,
};

/// Unset if nothing shows that the Node was a VM, and that the VM is gone.
///
/// | What is known of its VM | What else it needs |
/// |---|---|
/// | Its Machine's deletion saw it destroyed | Nothing |
/// | Its Machine's deletion let it go as missing | A stale Lease |
/// | vCenter saw it destroyed | A stale Lease, and `replace` |
/// | The provider id names it, and it is missing | The same for longer, and the brake |
pub fn to_delete_node(
    view: &View,
    orphan: &OrphanNode,
    settings: &Settings,
    now: Timestamp,
) -> Result<Option<Permit<NodeDeletion>>, Denial> {
    let node = &orphan.node;
    let debt = view.ledger.owed_nodes().find(|debt| node.runs_on(debt.vm)).map(|debt| debt.kind);
    let evidence = match (debt, &orphan.gone, node.silent_since) {
        (Some(Kind::OwedNode), ..) => {
            "its Machine was deleted, and its VM was seen to be destroyed"
        }
        (Some(_), _, Some(_)) => {
            "its Machine was deleted, its VM is missing or owed, and its Lease is stale"
        }
        (None, Some(gone), Some(silent_since)) if node.is_vsphere || *gone != Gone::Missing => {
            let (allowed, passes) = (
                view.allows(RepairKind::DeleteNode, settings),
                view.passes(brake(view), &node.name, settings),
            );
            match fate(gone, allowed.is_ok(), passes.is_err()) {
                Fate::Reported => allowed?,
                Fate::Braked => passes?,
                Fate::Deleted => {}
            }
            let deadline = silent_since + settings.replace_after_stale_lease;
            if *gone == Gone::Missing && now < deadline {
                return Err(Lack::new(
                    Reason::WaitingForConfirmation,
                    "its Lease has not been stale for long",
                )
                .until(deadline)
                .into());
            }
            "it has no Machine, its Lease is stale and its VM is gone"
        }
        _ => return Ok(None),
    };
    if !settings.allows(RepairKind::DeleteNode) {
        return Err(
            Lack::new(Reason::RepairDisabled, "--disable-repairs turns off delete-node").into()
        );
    }
    let read = view.confirmed.ok_or(Denial::Unconfirmed)?;
    let act = NodeDeletion { cluster: Key::of(&*view.cluster), node: node.clone() };
    Ok(Some(Permit::new(act, evidence).resting_on(read)))
}

/// The brake on losses, with the Nodes that have no Machine counted in.
fn brake(view: &View) -> Brake {
    let vms = || view.orphan_nodes.iter().filter(|orphan| orphan.node.is_vsphere);
    let suspects = vms()
        .filter(|orphan| {
            orphan.suspicious && view.ledger.get(Kind::Loss, orphan.bios_uuid).is_none()
        })
        .count();
    let mut brake = view.loss_brake;
    for tally in [&mut brake.cluster, &mut brake.vcenter] {
        tally.failing += suspects;
        tally.total += vms().count();
    }
    brake
}
