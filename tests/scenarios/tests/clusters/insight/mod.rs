//! Seeing trouble before it hurts, and explaining it afterwards: `docs/insight.md`.

mod drift;
mod history;
mod preflight;
mod rollouts;

use mooring_lab::Scenario;

pub fn scenarios() -> Vec<Scenario> {
    mooring_lab::scenarios![
        rollouts::a_machine_that_never_joins_and_an_image_that_is_too_old_are_named,
        rollouts::a_partition_is_one_finding_and_its_deletion_can_be_followed,
        drift::drifted_workers_are_replaced_only_if_asked_and_under_the_brake,
        drift::what_was_changed_by_hand_is_told_with_who_did_it,
        history::who_did_what_outlives_the_machines_and_both_services,
        history::a_bundle_holds_no_secret,
        preflight::every_mistake_of_a_manifest_is_listed_at_once,
        preflight::a_class_is_checked_with_its_cluster_s_variables,
        preflight::a_template_in_use_says_when_it_stops_fitting,
    ]
}
