//! What only the chart's own scenarios show. All the others run on its rendering too.

mod certificates;
mod helm;
mod monitoring;
mod rights;
mod values;

use mooring_lab::{Scenario, capv_directory, scenarios, tools};

pub fn scenarios() -> Vec<Scenario> {
    let mut all = scenarios![
        helm::an_upgrade_keeps_certificates_and_an_uninstall_keeps_objects,
        certificates::two_renderings_are_equal_and_hold_no_key,
        certificates::the_pod_makes_the_certificates_once_with_its_own_rights,
        monitoring::every_metric_that_is_named_is_served,
        rights::the_pod_can_run_doctor_and_a_client_only_what_it_was_given,
        values::mistakes_are_refused_by_name,
        values::cert_manager_is_asked_for_every_certificate,
        values::values_reach_the_objects_as_written,
    ];
    let adoption = scenarios![helm::capv_s_definitions_are_adopted_and_handed_back];
    all.extend(adoption.into_iter().map(|it| it.needing(|| capv_directory("crds").map(drop))));
    let alerts = scenarios![monitoring::promtool_sees_each_alert_fire];
    all.extend(alerts.into_iter().map(|it| it.needing(|| tools::installed("promtool").map(drop))));
    all
}
