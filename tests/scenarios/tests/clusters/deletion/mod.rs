//! A deletion finishes, takes what is the machine's own, and leaves the rest.

mod cut_off;
mod orphan_vms;
mod ownership;
mod stale_references;

use mooring_lab::Scenario;

pub fn scenarios() -> Vec<Scenario> {
    mooring_lab::scenarios![
        cut_off::vm_work_goes_on_in_a_partition_and_the_nodes_follow_after_it,
        cut_off::a_running_worker_is_released_from_its_drain_only_within_limits,
        stale_references::a_clone_in_flight_leaves_no_vm_whatever_was_saved,
        stale_references::a_gone_vms_machine_deletes_whatever_was_saved,
        stale_references::a_present_vm_is_destroyed_whatever_was_saved,
        stale_references::a_clone_that_cannot_be_read_is_not_taken_for_finished,
        ownership::the_loser_of_a_name_clash_leaves_the_other_vm_alone,
        ownership::a_replica_is_told_from_its_original_or_neither_is_touched,
        ownership::a_volume_outlives_the_node_that_it_is_attached_to,
        orphan_vms::a_vm_with_no_object_is_reported_and_no_other_is,
        orphan_vms::an_empty_management_api_costs_no_vm,
    ]
}
