//! Our locators, beside govmomi's Finder.

use anyhow::{Result, ensure};
use mooring_lab::{
    GatewayEnv, is_full,
    vcenter::{self, FinderCase, Role},
};
use mooring_proto::v1::*;

use crate::client::{Client, clone_of, govc};

/// The reference that a locator of this kind leads to.
async fn resolve(client: &Client, kind: &str, locator: &str) -> Result<String, Problem> {
    let (datacenter, locator) = (format!("/{}", vcenter::DATACENTER), locator.to_owned());
    if kind == "vm" {
        let request =
            ResolveTemplateRequest { parent: String::new(), datacenter, template: locator };
        return Ok(client.vms().resolve_template(request).await?.into_inner().reference);
    }
    let mut request = clone_of("trial");
    let mut placement = Placement {
        datacenter,
        folder: vcenter::FOLDER.into(),
        resource_pool: vcenter::RESOURCE_POOL.into(),
        datastore: format!("/DC0/datastore/{}", vcenter::DATASTORE),
    };
    request.nics[0].network = format!("/DC0/network/{}", vcenter::NETWORK);
    *match kind {
        "folder" => &mut placement.folder,
        "pool" => &mut placement.resource_pool,
        "datastore" => &mut placement.datastore,
        _ => &mut request.nics[0].network,
    } = locator;
    let template = format!("/DC0/vm/{}", vcenter::TEMPLATE);
    let request = CloneVirtualMachineRequest {
        template,
        placement: Some(placement),
        validate_only: true,
        ..request
    };
    let mut plan = client.start_clone(&request).await?.into_inner().clone_plan.unwrap_or_default();
    let found = match kind {
        "folder" => plan.folder,
        "pool" => plan.resource_pool,
        "datastore" => plan.datastore,
        _ => plan.networks.pop(),
    };
    Ok(found.unwrap_or_default().reference)
}

pub async fn whatever_the_finder_resolves_leads_to_the_same_object(env: &GatewayEnv) -> Result<()> {
    for seed in 0..if is_full() { 40 } else { 3 } {
        let vcenter = vcenter::VCenter::start(&env.directory, &[]).await?;
        vcenter.grant(&Role { everywhere: true, ..Role::default() }).await?;
        let cases = vcenter.finder_cases(seed, 800).await?;
        ensure!(cases.len() > 80, "the Finder resolved only {}", cases.len());
        env.serve_only(&vcenter).await?;

        let (client, mut differences) = (Client::of(env), vec![]);
        for FinderCase { kind, locator, reference } in cases {
            let found = resolve(&client, &kind, &locator).await;
            if found.as_ref() != Ok(&reference) {
                differences.push(format!("{kind} {locator:?} is {reference}, not {found:?}"));
            }
        }
        ensure!(differences.is_empty(), "with the seed {seed}:\n{}", differences.join("\n"));
    }
    Ok(())
}

pub async fn the_forms_that_installers_write_are_found(env: &GatewayEnv) -> Result<()> {
    let slashed = "lan 192.0.2.0/24";
    env.vcenter
        .govc(&["host.portgroup.add", "-host", "DC0_C0_H0", "-vswitch", "vSwitch0", slashed])
        .await?;
    govc(env, "pool.create /DC0/host/DC0_C0/Resources/last").await?;
    let client = Client::of(env);
    mooring_lab::eventually("the new pool", async || Ok(resolve(&client, "pool", "last").await?))
        .await?;

    for (kind, plain, written) in [
        ("network", "DC0_DVPG0", "DVS0/DC0_DVPG0"),
        ("network", "DC0_DVPG0", "/DC0/network/DVS0/DC0_DVPG0"),
        ("network", "DC0_DVPG0", "/DC0/host/DC0_C0/DC0_DVPG0"),
        ("network", "lan*", "/DC0/network/lan 192.0.2.0/24"),
        ("pool", vcenter::RESOURCE_POOL, "/DC0/host/DC0_C0"),
    ] {
        assert_eq!(
            resolve(&client, kind, written).await?,
            resolve(&client, kind, plain).await?,
            "{written}"
        );
    }
    Ok(())
}
