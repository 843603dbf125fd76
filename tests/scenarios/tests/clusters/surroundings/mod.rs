//! What a machine gets from around it: addresses, credentials, trust and a place.

mod addresses;
mod credentials;
mod placement;
mod scope;

use mooring_lab::Scenario;

pub fn scenarios() -> Vec<Scenario> {
    use crate::surroundings;
    mooring_lab::scenarios![
        surroundings::placement::machines_go_to_their_zone_and_all_join_its_group,
        surroundings::placement::credentials_reach_another_vcenter_only_through_a_selected_zone,
        surroundings::placement::a_deployment_shares_a_module_that_goes_with_it,
        surroundings::addresses::a_pool_address_is_held_until_its_vm_is_gone,
        surroundings::addresses::an_address_stays_reserved_for_a_vm_that_outlives_its_objects,
        surroundings::credentials::an_identity_serves_only_its_namespaces_and_outlasts_its_users,
        surroundings::credentials::a_cluster_with_no_identity_uses_the_default_file,
        surroundings::credentials::a_certificate_is_trusted_by_a_bundle_or_by_any_pin,
        surroundings::scope::a_watch_filter_leaves_other_clusters_alone,
    ]
}
