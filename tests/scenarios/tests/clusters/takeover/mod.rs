//! A cluster changes hands, from CAPV and back: `docs/capv.md`.

mod beside_capv;
mod switching;
mod way_back;

use mooring_lab::{Scenario, capv_directory};

pub fn scenarios() -> Vec<Scenario> {
    let all = mooring_lab::scenarios![
        switching::capv_s_cluster_is_untouched_and_then_lives_as_ours_do,
        switching::what_capv_left_half_done_is_finished,
        beside_capv::doctor_tells_what_mooring_would_do_and_changes_nothing,
    ];
    all.into_iter().map(|it| it.needing(|| capv_directory("installation").map(drop))).collect()
}
