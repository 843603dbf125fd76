//! Addresses from an IPAM pool.

use anyhow::{Context, Result};
use mooring_lab::{
    ClusterEnv,
    kubernetes::{AddressPool, kind},
    vcenter::{Fault, FaultKind, NETWORK},
};
use serde_json::{Value, json};

use crate::support::{backup::force_out, left};

fn devices(pool: &Value) -> Value {
    json!({"network": {"devices": [{"networkName": NETWORK, "addressesFromPools": [pool]}]}})
}

pub async fn a_pool_address_is_held_until_its_vm_is_gone(env: &ClusterEnv) -> Result<()> {
    let _pool = AddressPool::start(&env.kube);
    let cluster = env.bare_cluster("c").create().await?;
    let mut mistyped = AddressPool::reference();
    mistyped["name"] = "lba".into();
    cluster.add_machine("m", devices(&mistyped)).await?;

    // The clone goes ahead, and the power waits.
    let waiting = ("VirtualMachineProvisioned", "WaitingForIPAddress");
    env.kube.reason(kind::VSPHERE_MACHINE, "m", waiting, &["lba", "m-0-0"]).await?;
    assert_eq!(env.vcenter.vm("m").await?.power_state, "poweredOff");

    let mended = json!({"spec": devices(&AddressPool::reference())});
    env.kube.patch(kind::VSPHERE_MACHINE, "m", mended).await?;
    let vm = cluster.provisioned("m").await?;
    assert_eq!(vm.address, env.kube.get(kind::IP_ADDRESS, "m-0-0").await?.text("/spec/address"));
    env.kube.condition(kind::VSPHERE_VM, "m", "IPAddressClaimsFulfilled", "True").await?;

    let destroy = env.vcenter.inject(Fault::new(FaultKind::Delay).on("Destroy_Task")).await?;
    env.kube.delete(kind::MACHINE, "m").await?;
    env.vcenter.struck(destroy).await?;
    assert!(!env.kube.get(kind::IP_ADDRESS_CLAIM, "m-0-0").await?.is_deleting());
    env.vcenter.clear(destroy).await?;
    for kind in [kind::IP_ADDRESS_CLAIM, kind::IP_ADDRESS] {
        env.kube.gone(kind, "m-0-0").await?;
    }
    assert!(env.vcenter.vms().await?.is_empty());
    Ok(())
}

pub async fn an_address_stays_reserved_for_a_vm_that_outlives_its_objects(
    env: &ClusterEnv,
) -> Result<()> {
    let _pool = AddressPool::start(&env.kube);
    let cluster = env.bare_cluster("c").create().await?;
    for name in ["abandoned", "stripped"] {
        cluster.add_machine(name, devices(&AddressPool::reference())).await?;
        cluster.provisioned(name).await?;
    }

    env.reconciler.stop().await?;
    for kind in [kind::VSPHERE_VM, kind::VSPHERE_MACHINE, kind::MACHINE] {
        force_out(env, kind, "stripped").await?;
    }
    env.reconciler.restart_with(&["--missing-vm-grace=3s"]).await?;
    env.kube.event("stripped-0-0", "AddressStillInUse", &["abandon-vm"]).await?;
    env.kube.get(kind::IP_ADDRESS, "stripped-0-0").await?;
    env.vcenter.govc(&["vm.destroy", "stripped"]).await?;

    let abandon = "mooring.infrastructure.cluster.x-k8s.io/abandon-vm";
    env.kube.annotate(kind::MACHINE, "abandoned", abandon, Some("true")).await?;
    cluster.delete_machine("abandoned").await?;
    env.kube.gone(kind::IP_ADDRESS, "stripped-0-0").await?;
    let claim = env.kube.get(kind::IP_ADDRESS_CLAIM, "abandoned-0-0").await?;
    for hold in ["deletionTimestamp", "ownerReferences"] {
        assert_eq!(claim["metadata"][hold], Value::Null, "{hold}");
    }

    // Deleting the claim frees the address, and that is recorded.
    env.kube.delete(kind::IP_ADDRESS_CLAIM, "abandoned-0-0").await?;
    env.kube.gone(kind::IP_ADDRESS, "abandoned-0-0").await?;
    left(env, &["address abandoned-0-0", "vm abandoned"]).await
}

pub async fn a_rebound_claim_is_reported_and_a_machine_outlasts_its_claims(
    env: &ClusterEnv,
) -> Result<()> {
    let _pool = AddressPool::start(&env.kube);
    let cluster = env.bare_cluster("c").create().await?;
    cluster.add_machine("m", devices(&AddressPool::reference())).await?;
    let vm = cluster.provisioned("m").await?;

    // A pool that stayed behind in a move knows nothing of the address that it once gave.
    let mut other = json!(env.kube.get(kind::IP_ADDRESS, "m-0-0").await?["spec"]);
    other["address"] = "198.51.100.200".into();
    env.kube.create(&kind::IP_ADDRESS.object("other", json!({"spec": other}))).await?;
    let rebound = json!({"status": {"addressRef": {"name": "other"}}});
    env.kube.patch(kind::IP_ADDRESS_CLAIM, "m-0-0/status", rebound).await?;
    let mismatch = ("IPAddressClaimsFulfilled", "AddressMismatch");
    env.kube.reason(kind::VSPHERE_VM, "m", mismatch, &["198.51.100.200", &vm.address]).await?;

    let mut finalizers =
        json!(env.kube.get(kind::IP_ADDRESS_CLAIM, "m-0-0").await?["metadata"]["finalizers"]);
    finalizers.as_array_mut().context("no finalizer")?.push("ipam.mooring.test/pool".into());
    env.kube
        .patch(kind::IP_ADDRESS_CLAIM, "m-0-0", json!({"metadata": {"finalizers": finalizers}}))
        .await?;
    env.kube.delete(kind::MACHINE, "m").await?;
    env.kube.complaint(kind::VSPHERE_MACHINE, "m", "Ready", &["IPAddressClaim m-0-0"]).await?;
    env.kube
        .patch(kind::IP_ADDRESS_CLAIM, "m-0-0", json!({"metadata": {"finalizers": null}}))
        .await?;
    env.kube.gone(kind::MACHINE, "m").await
}
