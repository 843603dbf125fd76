//! Who may use a gateway with no TLS, and which gateway a client calls with none.

use std::{fs, os::unix::fs::PermissionsExt};

use anyhow::{Context, Result, ensure};
use mooring_lab::{GatewayEnv, output, product, vcenter::CLUSTER_USER};
use serde_json::Value;
use tokio::process::Command;

use crate::{client::Client, programs::Running};

const NOBODY: u32 = 65534;

pub fn can_be_another_user() -> Result<()> {
    ensure!(nix::unistd::geteuid().is_root(), "only root can run a program as another user");
    Ok(())
}

/// Runs `mooring gateway`, and returns its address too.
async fn start(env: &GatewayEnv, flags: &[&str]) -> Result<(Running, String)> {
    let authority = env.directory.join("vcenter.pem");
    fs::write(&authority, &env.vcenter.trust.ca)?;
    let mut command = Command::new(product("mooring")?);
    command.env_clear().args(["gateway", "--listen=127.0.0.1:0", "--log-format=json"]).args(flags);
    command.env("GOVC_URL", format!("{}@{}", CLUSTER_USER.name, env.vcenter.address));
    command.env("GOVC_PASSWORD", CLUSTER_USER.password).env("GOVC_TLS_CA_CERTS", authority);
    let gateway = Running::start(env, &mut command)?;
    let serving: Value = serde_json::from_str(&gateway.prints(&["serving"]).await?)?;
    Ok((gateway, serving["address"].as_str().context("no address")?.to_owned()))
}

pub async fn another_local_user_can_do_nothing_until_named(env: &GatewayEnv) -> Result<()> {
    Client::of(env).create("web-1").await?;
    // The build may be in a directory that only root can enter.
    let shared = tempfile::tempdir()?;
    fs::set_permissions(shared.path(), fs::Permissions::from_mode(0o755))?;
    let program = shared.path().join("mooring");
    output(Command::new("cp").arg(product("mooring")?).arg(&program)).await?;
    let as_nobody = async |gateway: &str, line: &str| {
        let mut command = Command::new(&program);
        command.env_clear().env("MOORING_GATEWAY", gateway).current_dir("/").uid(NOBODY);
        output(command.args(line.split(' '))).await
    };

    let (_gateway, address) = start(env, &[]).await?;
    for line in ["vm destroy web-1 --yes", "vm list"] {
        let refusal = as_nobody(&address, line).await.unwrap_err().to_string();
        assert!(refusal.contains(&format!("--local-user={NOBODY}")), "{refusal}");
    }
    assert_eq!(env.vcenter.vm_names().await?, ["web-1"]);

    let (_gateway, address) = start(env, &[&format!("--local-user={NOBODY}")]).await?;
    assert!(as_nobody(&address, "vm list").await?.contains("web-1"));
    Ok(())
}

pub async fn a_client_sends_plain_text_beyond_loopback_only_if_told_to(
    env: &GatewayEnv,
) -> Result<()> {
    let (_gateway, address) = start(env, &[]).await?;
    // It is no loopback address, and yet Linux leads it there.
    let beyond = format!("--gateway={}", address.replace("127.0.0.1", "0.0.0.0"));
    let list = async |flags: &[&str]| {
        let mut command = Command::new(product("mooring")?);
        output(command.env_clear().args(["vm", "list", &beyond]).args(flags)).await
    };
    let refusal = list(&[]).await.unwrap_err().to_string();
    assert!(refusal.contains("--gateway-allow-plaintext"), "{refusal}");
    assert!(list(&["--gateway-allow-plaintext"]).await?.contains("node-template"));
    Ok(())
}
