//! What Mooring repairs by itself, and when it holds back: `docs/failures.md`.

mod departures;
mod ghosts;
mod guest_network;
mod lost_vms;
mod orphan_nodes;
mod remediation;
mod unknowns;

use mooring_lab::Scenario;

pub fn scenarios() -> Vec<Scenario> {
    mooring_lab::scenarios![
        lost_vms::control_plane_machines_are_replaced_one_at_a_time_and_never_blind,
        remediation::a_machine_that_a_restart_does_not_cure_is_replaced_within_limits,
        departures::a_worker_that_vcenter_loses_sight_of_is_never_replaced,
        remediation::a_control_plane_that_loses_its_network_while_growing_reaches_three,
        guest_network::a_control_plane_vm_is_reset_only_on_good_evidence_and_only_once,
        lost_vms::a_missing_vm_is_replaced_only_once_its_node_has_long_been_silent,
        orphan_nodes::the_sweep_deletes_only_silent_nodes_whose_vm_is_gone,
        orphan_nodes::a_machine_deleted_as_its_node_joins_leaves_no_node,
        lost_vms::a_destroyed_worker_is_replaced_with_or_without_a_health_check,
        lost_vms::many_missing_vms_stop_repair_until_each_is_released,
        guest_network::each_kind_of_network_trouble_is_named,
        ghosts::a_ghost_machine_is_replaced_only_if_its_vm_is_gone,
        ghosts::a_ghost_machines_vm_goes_with_it_though_no_object_named_it,
        unknowns::an_outage_or_a_lost_permission_removes_nothing,
        unknowns::another_vcenter_is_trusted_only_when_a_person_says_so,
        unknowns::a_deletion_that_cannot_finish_waits_until_its_vm_is_abandoned,
        unknowns::a_vm_that_someone_stops_is_left_off_unless_its_cluster_says_otherwise,
    ]
}
