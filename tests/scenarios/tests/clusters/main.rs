//! Scenarios under the real Cluster API controllers. They share one management cluster.

mod admission;
mod chart;
mod cli;
mod clone_fields;
mod crash_sweep;
mod failures;
mod field;
mod guests;
mod life_cycle;
mod manifests;
mod mistakes;
mod observability;
mod operations;
mod partitions;
mod soak;
mod surroundings;
mod takeover;
mod traces;

use std::process::ExitCode;

/// The costliest of those whose ground another scenario or the simulation covers too. Without
/// them, `make test` stays within 20 minutes on two cores.
const ONLY_IN_FULL: [&str; 10] = [
    "a_worker_that_vcenter_loses_sight_of_is_never_replaced",
    "doctor_s_command_ends_a_deletion_that_a_partition_blocks",
    "a_restore_kind_by_kind_deletes_nothing",
    "a_day_old_backup_deletes_no_machine_and_no_vm",
    "clusterctl_move_keeps_every_vm_and_address",
    "capv_s_definitions_are_adopted_and_handed_back",
    "a_restore_that_the_garbage_collector_takes_apart_costs_no_vm",
    "a_machine_follows_a_node_that_joins_late_and_falls_silent",
    "a_cut_stops_cluster_api_until_it_heals",
    "a_machine_that_a_restart_does_not_cure_is_replaced_within_limits",
];

fn main() -> anyhow::Result<ExitCode> {
    // The longest come first, so that the run does not end on one of them alone.
    let mut scenarios = crash_sweep::scenarios();
    scenarios.extend(takeover::scenarios());
    scenarios.extend(failures::scenarios());
    scenarios.extend(field::scenarios());
    scenarios.extend(chart::scenarios());
    scenarios.extend(cli::scenarios());
    scenarios.extend(surroundings::scenarios());
    scenarios.extend(manifests::scenarios());
    scenarios.extend(admission::scenarios());
    scenarios.extend(mooring_lab::scenarios![
        soak::overlapping_faults_leave_nothing_stuck_or_leaked,
        life_cycle::a_cluster_scales_rolls_and_leaves_nothing,
        partitions::a_cut_stops_cluster_api_until_it_heals,
        life_cycle::a_destroyed_vm_is_noticed_and_its_machine_deletes,
        guests::ignition_boots_a_cluster,
        guests::a_machine_follows_a_node_that_joins_late_and_falls_silent,
        operations::one_reconciler_leads_and_the_other_takes_over,
        operations::both_services_shut_down_cleanly_and_resume,
        operations::a_gateway_that_is_throttled_or_killed_amid_clones_costs_nothing,
        operations::a_paused_cluster_is_left_alone,
        clone_fields::every_field_takes_effect_before_the_first_boot,
        clone_fields::each_power_off_mode_stops_a_stubborn_guest_in_its_own_way,
        clone_fields::bootstrap_data_is_wiped_once_unless_that_is_switched_off,
        life_cycle::a_vm_is_built_to_its_spec,
        guests::a_static_address_reaches_the_guest_and_the_machine,
        guests::a_machine_waits_for_its_address,
        mistakes::a_wrong_password_is_named_until_mended,
        mistakes::a_wrong_thumbprint_is_named_until_mended,
        mistakes::a_wrong_template_is_named_until_mended,
        mistakes::a_malformed_field_is_refused_by_name,
        observability::grpcurl_and_the_cli_find_a_machines_vm,
        traces::a_machine_s_life_is_three_traces_in_jaeger_and_holds_no_secret,
        traces::a_dead_collector_holds_up_nothing,
        observability::both_services_serve_metrics_and_log_json,
    ]);
    mooring_lab::Scenario::keep_for_full_runs(&mut scenarios, &ONLY_IN_FULL)?;
    mooring_lab::run(scenarios)
}
