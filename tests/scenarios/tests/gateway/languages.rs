//! The example clients of `clients/`, which `make clients` builds.

use anyhow::{Context, Result};
use mooring_lab::{GatewaySite, output, product};
use serde_json::json;
use tokio::process::Command;

use crate::{client::govc, programs::Running, security::grant};

async fn looks_up_watches_and_clones(site: &GatewaySite, program: &str) -> Result<()> {
    grant(site, json!([{"name": "example", "role": "operate", "connections": ["lab"]}])).await?;
    let (program, certificates) =
        (product(program).context("run `make clients`")?, site.certify("example")?);
    let example = |arguments: &[&str]| {
        let mut command = Command::new(&program);
        command.envs(site.client_environment()).env("MOORING_GATEWAY_TLS_DIR", &certificates);
        command.env("no_proxy", "127.0.0.1").args(arguments);
        command
    };
    let watch = Running::start(site, &mut example(&["watch"]))?;
    watch.prints(&["snapshot_end"]).await?;

    let bios_uuid = output(&mut example(&["clone", "node-template", "web-1", "example"])).await?;
    assert_eq!(bios_uuid.trim(), site.vcenter.vm("web-1").await?.bios_uuid);
    assert_eq!(output(&mut example(&["find", bios_uuid.trim()])).await?, "present web-1\n");
    watch.prints(&["changed web-1"]).await?;

    site.gateway.kill().await?;
    govc(site, "object.rename /DC0/vm/web-1 renamed").await?;
    site.gateway.start().await?;
    watch.prints(&["changed renamed"]).await?;
    govc(site, "vm.destroy renamed").await?;
    watch.prints(&["removed renamed"]).await.map(drop)
}

pub async fn python_looks_up_watches_and_clones(site: &GatewaySite) -> Result<()> {
    looks_up_watches_and_clones(site, "example-python").await
}

pub async fn go_looks_up_watches_and_clones(site: &GatewaySite) -> Result<()> {
    looks_up_watches_and_clones(site, "example-go").await
}
