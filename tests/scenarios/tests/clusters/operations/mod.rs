//! Running the two services: failover, scope, diagnosis, metrics and traces.

mod cli;
mod failover;
mod observability;
mod proxies;
mod scope;
mod traces;

use mooring_lab::Scenario;

pub fn scenarios() -> Vec<Scenario> {
    mooring_lab::scenarios![
        cli::doctor_s_command_ends_a_deletion_that_a_partition_blocks,
        cli::an_abandoned_vm_is_an_orphan_until_a_person_destroys_it,
        cli::doctor_works_without_the_reconciler_or_the_gateway,
        failover::one_reconciler_leads_and_the_other_takes_over,
        failover::a_standby_only_reads_while_the_leader_is_silent,
        failover::one_with_a_lease_in_another_namespace_waits_too,
        failover::both_services_shut_down_cleanly_and_resume,
        failover::a_gateway_that_is_throttled_or_killed_amid_clones_costs_nothing,
        failover::a_paused_cluster_is_left_alone,
        failover::one_renewal_that_hangs_costs_no_lease,
        proxies::a_proxy_is_used_as_kubectl_and_govc_use_it,
        traces::spans_go_by_either_protocol_to_a_collector_that_the_system_trusts,
        scope::a_watch_filter_leaves_other_clusters_alone,
        observability::grpcurl_and_the_cli_find_a_machines_vm,
        traces::a_machine_s_life_is_three_traces_in_jaeger_and_holds_no_secret,
        traces::a_dead_collector_holds_up_nothing,
        observability::both_services_serve_metrics_and_log_json,
    ]
}
