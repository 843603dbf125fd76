//! The example clients of `clients/`, which `make clients` builds.

use anyhow::{Context, Result};
use mooring_lab::{GatewayEnv, output, product};
use serde_json::json;
use tokio::process::Command;

use crate::{client::govc, programs::Running, security::grant};

async fn looks_up_watches_and_clones(env: &GatewayEnv, program: &str) -> Result<()> {
    grant(env, json!([{"name": "example", "role": "operate", "connections": ["lab"]}])).await?;
    let (program, certificates) =
        (product(program).context("run `make clients`")?, env.certify("example")?);
    let example = |arguments: &[&str]| {
        let mut command = Command::new(&program);
        command.envs(env.client_environment()).env("MOORING_GATEWAY_TLS_DIR", &certificates);
        command.env("no_proxy", "127.0.0.1").args(arguments);
        command
    };
    let watch = Running::start(env, &mut example(&["watch"]))?;
    watch.prints(&["snapshot_end"]).await?;

    let bios_uuid = output(&mut example(&["clone", "node-template", "web-1", "example"])).await?;
    assert_eq!(bios_uuid.trim(), env.vcenter.vm("web-1").await?.bios_uuid);
    assert_eq!(env.vcenter.vm("web-1").await?.macs.len(), 1);
    assert_eq!(output(&mut example(&["find", bios_uuid.trim()])).await?, "present web-1\n");
    watch.prints(&["changed web-1"]).await?;

    env.gateway.kill().await?;
    govc(env, "object.rename /DC0/vm/web-1 renamed").await?;
    env.gateway.start().await?;
    watch.prints(&["changed renamed"]).await?;
    govc(env, "vm.destroy renamed").await?;
    watch.prints(&["removed renamed"]).await.map(drop)
}

pub async fn python_looks_up_watches_and_clones(env: &GatewayEnv) -> Result<()> {
    looks_up_watches_and_clones(env, "example-python").await
}

pub async fn go_looks_up_watches_and_clones(env: &GatewayEnv) -> Result<()> {
    looks_up_watches_and_clones(env, "example-go").await
}
