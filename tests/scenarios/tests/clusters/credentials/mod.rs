//! How a cluster logs in to its vCenter, and which certificate it trusts.

mod rotation;
mod sources;

use mooring_lab::Scenario;

pub fn scenarios() -> Vec<Scenario> {
    mooring_lab::scenarios![
        rotation::a_stale_password_is_tried_once_and_a_new_one_at_once,
        rotation::work_resumes_after_vcenter_restarts,
        rotation::a_renewed_certificate_is_trusted_in_one_place,
        sources::an_identity_serves_only_its_namespaces_and_outlasts_its_users,
        sources::a_cluster_with_no_identity_uses_the_default_file,
        sources::a_certificate_is_trusted_by_a_bundle_or_by_any_pin,
    ]
}
