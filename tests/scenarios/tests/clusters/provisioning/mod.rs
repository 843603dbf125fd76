//! From a manifest to a running machine.

mod addresses;
mod budget;
mod class;
mod clone_fields;
mod clones;
mod guests;
mod life_cycle;
mod manifests;
mod mistakes;
mod real_vcenter;

use mooring_lab::Scenario;

pub fn scenarios() -> Vec<Scenario> {
    let mut all = manifests::scenarios();
    all.extend(mooring_lab::scenarios![
        class::raising_the_version_moves_each_pool_to_its_image,
        class::a_template_applies_twice_rotates_its_passwords_and_leaves_nothing,
        life_cycle::a_cluster_scales_rolls_and_leaves_nothing,
        guests::a_machine_follows_a_node_that_joins_late_and_falls_silent,
        clones::a_burst_queues_backs_off_together_and_needs_one_login,
        guests::ignition_boots_a_cluster,
        clones::a_lost_reply_or_status_write_still_makes_one_whole_vm,
        clones::a_clone_whose_mark_is_reported_late_is_not_refused,
        clones::each_mistyped_locator_is_named_until_mended,
        clones::a_missing_privilege_is_named_until_granted,
        clones::a_field_that_has_no_effect_earns_a_warning,
        clones::a_vm_with_other_contents_or_no_encryption_never_runs,
        guests::only_what_each_boot_reads_stays_in_guestinfo,
        budget::a_machine_stays_within_its_budget_and_an_idle_one_is_free,
        addresses::a_pool_address_is_held_until_its_vm_is_gone,
        addresses::a_rebound_claim_is_reported_and_a_machine_outlasts_its_claims,
        addresses::an_address_stays_reserved_for_a_vm_that_outlives_its_objects,
        life_cycle::a_destroyed_vm_is_noticed_and_its_machine_deletes,
        clone_fields::every_field_takes_effect_before_the_first_boot,
        clone_fields::each_power_off_mode_stops_a_stubborn_guest_in_its_own_way,
        clone_fields::bootstrap_data_is_wiped_once_unless_that_is_switched_off,
        life_cycle::a_vm_is_built_to_its_spec,
        guests::a_static_address_reaches_the_guest_and_the_machine,
        guests::a_machine_waits_for_its_address,
        real_vcenter::a_failed_clone_beside_an_orphaned_vm_is_retried,
        real_vcenter::a_question_is_shown_until_it_is_answered_or_its_machine_deleted,
        real_vcenter::a_disk_that_storage_drs_moved_goes_with_its_vm,
        real_vcenter::a_node_whose_pods_crowd_out_its_nic_stays_ready,
        real_vcenter::the_floating_address_is_not_a_machines,
        real_vcenter::more_than_vsphere_allows_is_refused_at_admission,
        real_vcenter::machines_share_an_import_that_outlives_both_services,
        mistakes::a_wrong_password_is_named_until_mended,
        mistakes::a_wrong_thumbprint_is_named_until_mended,
        mistakes::a_wrong_template_is_named_until_mended,
        mistakes::a_malformed_field_is_refused_by_name,
    ]);
    all
}
