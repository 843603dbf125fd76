//! What `make package` left in `dist/`, used as its users would. `make test-package` runs these.

mod clusterctl;
mod containers;
mod engine;
mod programs;
mod repositories;

use std::{path::PathBuf, process::ExitCode};

use anyhow::{Result, ensure};
use mooring_lab::{repository, scenarios};

const VERSION: &str = env!("CARGO_PKG_VERSION");

fn main() -> Result<ExitCode> {
    let contained = scenarios![
        containers::compose_serves_a_simulator_a_named_vcenter_and_a_cluster,
        containers::the_image_runs_as_nobody_and_has_no_shell,
    ];
    let mut all: Vec<_> = contained.into_iter().map(|one| one.needing(engine::exists)).collect();
    all.extend(scenarios![
        programs::the_archive_s_programs_make_a_machine,
        clusterctl::init_and_upgrade_keep_every_object,
        repositories::clusterctl_and_helm_take_what_was_packaged,
    ]);
    let installed = scenarios![programs::those_from_cargo_install_do_too];
    all.extend(installed.into_iter().map(|one| one.needing(|| programs::installed().map(drop))));
    mooring_lab::run(all)
}

fn dist(name: &str) -> Result<PathBuf> {
    let path = repository()?.join("dist").join(name);
    ensure!(path.exists(), "{} is missing: run `make test-package`", path.display());
    Ok(path)
}
