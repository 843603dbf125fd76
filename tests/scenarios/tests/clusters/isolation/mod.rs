//! No tenant, guest or hung connection can hurt the rest.

mod listeners;
mod stale_caches;
mod tenants;

use anyhow::{Result, ensure};
use mooring_lab::{ClusterEnv, Scenario};

pub fn scenarios() -> Vec<Scenario> {
    mooring_lab::scenarios![
        stale_caches::a_silent_watch_is_reported_and_nothing_rests_on_it,
        stale_caches::a_leader_whose_list_is_never_answered_gives_way,
        tenants::a_workload_api_that_throttles_or_floods_is_no_partition,
        tenants::a_slow_vcenter_holds_up_no_other,
        tenants::a_guest_that_flaps_costs_little,
        tenants::a_reconcile_that_fails_is_logged_with_its_object_and_trace,
        listeners::large_conversions_are_bounded_in_sum,
        listeners::idle_sockets_shut_nobody_out,
    ]
}

fn stayed_within_its_memory(env: &ClusterEnv) -> Result<()> {
    /// The chart's.
    const LIMIT_MIB: u32 = 1024;
    let peak = env.reconciler.usage()?.peak_mib;
    eprintln!("the reconciler's peak was {peak} MiB");
    ensure!(peak < LIMIT_MIB, "{peak} MiB");
    Ok(())
}
