//! Nothing is destroyed, restarted or let go without a permit, and what is meant still ends.

mod asked;
mod ill;
mod meant;
mod now;
mod other_clusters;
mod ours;

use mooring_lab::Scenario;

pub fn scenarios() -> Vec<Scenario> {
    mooring_lab::scenarios![
        ours::a_drill_in_another_management_cluster_cannot_touch_production,
        ill::a_request_counts_only_from_a_check_in_force_and_holds_up_no_other,
        ill::a_slow_clone_is_given_its_time,
        ill::a_first_control_plane_machine_that_never_comes_up_is_replaced,
        ill::a_control_plane_that_answers_is_not_restarted_without_quorum,
        now::a_missing_vm_whose_node_was_alive_is_waited_for_in_a_partition,
        other_clusters::another_providers_control_plane_is_asked_through_its_health_check,
        other_clusters::leases_are_followed_with_no_control_plane_provider,
        asked::a_foreground_deletion_waits_for_hooks_and_the_drain,
        meant::a_cluster_goes_in_the_foreground,
        meant::a_namespace_goes_with_all_that_is_in_it,
        meant::a_whole_manifest_goes_in_the_foreground,
        meant::a_whole_manifest_goes_in_the_background,
        asked::a_dump_with_old_owners_costs_no_vm_and_can_be_taken_up_again,
        ours::a_copy_in_another_namespace_is_refused_until_a_person_hands_the_vm_over,
        now::an_unregistration_is_not_missed_when_the_leader_loses_its_lease,
        now::a_clone_whose_task_vcenter_no_longer_lists_is_waited_for,
        now::an_abandoned_vm_is_not_destroyed_when_a_long_task_ends,
        now::a_move_behind_silent_watches_costs_no_vm,
        meant::a_machine_goes_however_it_is_deleted,
        asked::an_old_dump_over_live_objects_costs_no_vm,
        ours::a_forged_record_gets_no_vm,
        ours::a_record_that_cannot_be_read_is_reported_at_once,
        ours::a_running_machine_is_no_template,
        ours::what_was_stored_survives_kubectl_replace,
    ]
}
