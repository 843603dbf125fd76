//! A release's gateway configuration.

use anyhow::{Context, Result};
use mooring_lab::{GatewayEnv, Release, vcenter::TEMPLATE};

pub async fn opens_configuration(env: &GatewayEnv, release: &Release) -> Result<()> {
    let configuration = release.configure_gateway(env).await?;
    env.vcenter.govc(&["vm.clone", "-vm", TEMPLATE, "-on=false", "web"]).await?;
    let list = async |client: &str, connection: &str| {
        let certificates = format!("--gateway-tls-dir={}", env.certify(client)?.display());
        env.mooring(&[&certificates, "vm", "list", "--connection", connection]).await
    };

    let connections = configuration["connections"].as_array().context("no connections")?;
    assert!(connections.len() > 1, "{configuration}");
    for connection in connections {
        let name = connection["name"].as_str().context("no name")?;
        assert!(list("example-tool", name).await?.contains("web"), "through {name}");
        let allowed = list("backup", name).await;
        assert_eq!(allowed.is_ok(), name == "lab", "backup through {name}: {allowed:?}");
    }
    Ok(())
}
