//! A cluster changes hands: from CAPV and back, and between management clusters. `docs/capv.md`.

mod beside_capv;
mod moving;
mod switching;
mod way_back;

use mooring_lab::{Scenario, scenarios};

use crate::takeover;

pub fn scenarios() -> Vec<Scenario> {
    let from_capv = scenarios![
        takeover::switching::capv_s_cluster_is_untouched_and_then_lives_as_ours_do,
        takeover::switching::what_capv_left_half_done_is_finished,
        takeover::beside_capv::doctor_tells_what_mooring_would_do_and_changes_nothing,
    ];
    let mut all = scenarios![takeover::moving::clusterctl_move_keeps_every_vm_and_address];
    all.extend(from_capv.into_iter().map(Scenario::needing_capv));
    all
}
