//! Crashes, partitions and overlapping faults, none of which may change the outcome.

mod crash_sweep;
mod partitions;
mod soak;

use mooring_lab::Scenario;

pub fn scenarios() -> Vec<Scenario> {
    let mut all = crash_sweep::scenarios();
    all.extend(mooring_lab::scenarios![
        soak::overlapping_faults_leave_nothing_stuck_or_leaked,
        partitions::a_cut_stops_cluster_api_until_it_heals,
    ]);
    all
}
