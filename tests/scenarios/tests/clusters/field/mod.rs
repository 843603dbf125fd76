//! Situations that operators of CAPV have reported, beyond the five that the product began with.

mod access;
pub mod backup;
mod budget;
mod clones;
mod departures;
mod leftovers;
mod ownership;
mod restores;
pub mod support;
mod unknowns;

use mooring_lab::Scenario;

pub fn scenarios() -> Vec<Scenario> {
    // Named from the crate's root, so that the word `field` selects them. The longest come first.
    use crate::field;
    mooring_lab::scenarios![
        field::restores::a_restore_kind_by_kind_deletes_nothing,
        field::restores::a_day_old_backup_deletes_no_machine_and_no_vm,
        field::departures::a_worker_that_vcenter_loses_sight_of_is_never_replaced,
        field::clones::a_burst_queues_backs_off_together_and_needs_one_login,
        field::restores::a_moved_cluster_keeps_its_vms_and_addresses,
        field::restores::a_restore_that_the_garbage_collector_takes_apart_costs_no_vm,
        field::restores::stale_owner_references_cost_no_vm,
        field::clones::a_lost_reply_or_status_write_still_makes_one_whole_vm,
        field::clones::each_mistyped_locator_is_named_until_mended,
        field::clones::a_missing_privilege_is_named_until_granted,
        field::clones::a_field_that_has_no_effect_earns_a_warning,
        field::unknowns::an_outage_or_a_lost_permission_removes_nothing,
        field::unknowns::another_vcenter_is_trusted_only_when_a_person_says_so,
        field::unknowns::a_deletion_that_cannot_finish_waits_until_its_vm_is_abandoned,
        field::unknowns::a_vm_that_someone_stops_is_left_off_unless_its_cluster_says_otherwise,
        field::ownership::the_loser_of_a_name_clash_leaves_the_other_vm_alone,
        field::ownership::a_replica_is_told_from_its_original_or_neither_is_touched,
        field::ownership::a_volume_outlives_the_node_that_it_is_attached_to,
        field::access::a_stale_password_is_tried_once_and_a_new_one_at_once,
        field::access::work_resumes_after_vcenter_restarts,
        field::access::a_renewed_certificate_is_trusted_in_one_place,
        field::leftovers::a_vm_with_no_object_is_reported_and_no_other_is,
        field::leftovers::an_empty_management_api_costs_no_vm,
        field::budget::a_machine_stays_within_its_budget_and_an_idle_one_is_free,
    ]
}
