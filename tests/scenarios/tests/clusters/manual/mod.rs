//! The commands of the README and of `docs/first-cluster.md`, typed into a shell as they stand.

mod first_cluster;
mod readme;
mod shell;

use mooring_lab::{Scenario, scenarios};

pub fn scenarios() -> Vec<Scenario> {
    scenarios![
        first_cluster::the_tutorial_makes_a_cluster_and_deletes_it,
        readme::its_commands_work
    ]
}
