//! The current build takes over from each release in `tests/data/releases`.

mod chart;
mod gateway;
mod machines;

use anyhow::Result;
use mooring_lab::{Fixture, Release, Scenario};

pub fn scenarios() -> Result<Vec<Scenario>> {
    let mut all = vec![];
    for release in Release::all()? {
        all.extend([
            from(&release, "machines_are_untouched_and_then_carry_on", machines::carry_on),
            from(&release, "helm_upgrades_and_keeps_certificates_and_values", chart::upgrades),
            from(&release, "the_gateway_opens_its_configuration", gateway::opens_configuration),
        ]);
    }
    Ok(all)
}

fn from<F: Fixture>(
    release: &Release,
    name: &str,
    story: impl AsyncFnOnce(&F, &Release) -> Result<()> + Send + 'static,
) -> Scenario {
    let (name, release) = (format!("{}::{name}", release.name), release.clone());
    Scenario::new(&name, async move |fixture: &F| story(fixture, &release).await)
}
