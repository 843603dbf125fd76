use super::*;
use crate::rules::{absence::Gone, view::OrphanNode};

fn orphan(view: &mut View, number: usize, silent_for: Option<u64>, gone: Option<Gone>) {
    let node = add_node(view, number, silent_for);
    let suspicious = gone == Some(Gone::Missing);
    view.orphan_nodes.push(OrphanNode {
        node,
        bios_uuid: uuid(number),
        gone,
        suspicious,
        look_again_at: None,
    });
}

/// A Node whose provider id names no VM.
fn physical(view: &mut View, gone: Option<Gone>) {
    orphan(view, 8, Some(3600), gone);
    view.orphan_nodes[0].node.is_vsphere = false;
}

fn destroyed() -> Option<Gone> {
    Some(Gone::Destroyed { user: None, time: None })
}

#[test]
fn the_sweep_needs_a_stale_lease_a_gone_vm_and_no_brake() {
    check!(
        || healthy(1, 2),
        [
            (|view| orphan(view, 8, Some(30), destroyed()), "delete n8"),
            (|view| orphan(view, 8, None, destroyed()), ""),
            (
                |view| {
                    orphan(view, 8, Some(30), destroyed());
                    view.confirmed = None
                },
                "confirm "
            ),
            (|view| physical(view, Some(Gone::Missing)), ""),
            (|view| physical(view, destroyed()), "delete n8"),
            (|view| orphan(view, 8, Some(3600), None), ""),
            (|view| orphan(view, 8, Some(299), Some(Gone::Missing)), ""),
            (|view| orphan(view, 8, Some(300), Some(Gone::Missing)), "delete n8"),
            (
                |view| {
                    (8..10).for_each(|number| orphan(view, number, Some(300), Some(Gone::Missing)))
                },
                "Braked, Braked",
            ),
            (
                |view| {
                    orphan(view, 8, Some(30), destroyed());
                    view.policy.replace = false
                },
                "ReportOnly",
            ),
        ],
    );
}

#[test]
fn a_grace_that_ends_during_the_pass_still_brings_the_next() {
    let mut view = healthy(1, 2);
    orphan(&mut view, 8, Some(30), None);
    view.orphan_nodes[0].look_again_at = Some(ago(1));
    assert_eq!(plan(&view).requeue_at, Some(ago(1)));
}

#[test]
fn an_owed_node_goes_at_once_and_the_debt_only_after_it() {
    let mut view = healthy(1, 2);
    note(&mut view, Kind::OwedNode, 8, 3600);
    assert_eq!(plan(&view).ledger.len(), 1);

    orphan(&mut view, 8, None, None);
    view.policy.replace = false;
    assert_eq!((outcome(&view).as_str(), plan(&view).ledger.len()), ("delete n8", 0));
    assert_eq!(outcome_without(RepairKind::DeleteNode, &view), "RepairDisabled");

    cut(&mut view, 60, false);
    assert_eq!(plan(&view), Plan::new(now()));
}

#[test]
fn the_node_of_a_vm_that_was_only_missing_is_spared_while_it_lives() {
    for (silent_for, expected) in [(None, ""), (Some(30), "delete n8")] {
        let mut view = healthy(1, 2);
        note(&mut view, Kind::DoubtedNode, 8, 3600);
        orphan(&mut view, 8, silent_for, None);
        assert_eq!(outcome(&view), expected);
    }
}
