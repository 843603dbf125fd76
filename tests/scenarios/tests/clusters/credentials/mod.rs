//! How a cluster logs in to its vCenter, and which certificate it trusts.

mod certificates;
mod rotation;
mod sessions;
mod sources;

use anyhow::Result;
use mooring_lab::{
    ClusterEnv, Scenario,
    kubernetes::{Condition, kind},
};

use crate::support::cli::follow_the_advice;

pub fn scenarios() -> Vec<Scenario> {
    mooring_lab::scenarios![
        rotation::a_stale_password_is_tried_once_and_a_new_one_at_once,
        rotation::work_resumes_after_vcenter_restarts,
        rotation::a_renewed_certificate_is_trusted_in_one_place,
        sources::an_identity_serves_only_its_namespaces_and_outlasts_its_users,
        sources::the_default_password_goes_only_to_listed_servers,
        sources::servers_in_use_are_listed_at_the_first_start_alone,
        sources::a_record_that_is_made_during_the_first_start_holds,
        sources::a_secret_that_cannot_be_held_shows_on_its_cluster,
        certificates::a_new_cluster_sends_no_password_past_an_unknown_certificate,
        certificates::the_check_is_skipped_only_by_a_setting_that_a_flag_forbids,
        certificates::a_cluster_from_before_pins_the_first_certificate_and_no_other,
        certificates::a_certificate_is_trusted_by_a_bundle_or_by_any_pin,
        sessions::a_cluster_deleted_during_its_login_is_logged_out,
        sessions::a_cluster_that_vanishes_does_not_hold_its_secret,
        sessions::a_start_logs_in_and_out_before_the_machines_are_listed,
        sessions::two_spellings_of_a_server_share_one_session,
    ]
}

async fn refused(env: &ClusterEnv, cluster: &str, words: &[&str]) -> Result<Condition> {
    env.kube.complaint(kind::VSPHERE_CLUSTER, cluster, "VCenterAvailable", words).await
}

async fn logged_in(env: &ClusterEnv, cluster: &str) -> Result<()> {
    env.kube.condition(kind::VSPHERE_CLUSTER, cluster, "VCenterAvailable", "True").await.map(drop)
}
