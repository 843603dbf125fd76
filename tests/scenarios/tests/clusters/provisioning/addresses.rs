//! Addresses from an IPAM pool.

use anyhow::Result;
use mooring_lab::{
    Site,
    kubernetes::{AddressPool, kind},
    vcenter::{Fault, FaultKind, NETWORK},
};
use serde_json::{Value, json};

use crate::support::backup::force_out;

fn devices(pool: &Value) -> Value {
    json!({"network": {"devices": [{"networkName": NETWORK, "addressesFromPools": [pool]}]}})
}

pub async fn a_pool_address_is_held_until_its_vm_is_gone(site: &Site) -> Result<()> {
    let _pool = AddressPool::start(&site.kube);
    let cluster = site.bare_cluster("c").create().await?;
    let mut mistyped = AddressPool::reference();
    mistyped["name"] = "lba".into();
    cluster.add_machine("m", devices(&mistyped)).await?;

    // The clone goes ahead, and the power waits.
    let waiting = ("VirtualMachineProvisioned", "WaitingForIPAddress");
    site.kube.reason(kind::VSPHERE_MACHINE, "m", waiting, &["lba", "m-0-0"]).await?;
    assert_eq!(site.vcenter.vm("m").await?.power_state, "poweredOff");

    let mended = json!({"spec": devices(&AddressPool::reference())});
    site.kube.patch(kind::VSPHERE_MACHINE, "m", mended).await?;
    let vm = cluster.provisioned("m").await?;
    assert_eq!(vm.address, site.kube.get(kind::IP_ADDRESS, "m-0-0").await?.text("/spec/address"));
    site.kube.condition(kind::VSPHERE_VM, "m", "IPAddressClaimsFulfilled", "True").await?;

    let destroy = site.vcenter.inject(Fault::new(FaultKind::Delay).on("Destroy_Task")).await?;
    site.kube.delete(kind::MACHINE, "m").await?;
    site.vcenter.struck(destroy).await?;
    assert!(!site.kube.get(kind::IP_ADDRESS_CLAIM, "m-0-0").await?.is_deleting());
    site.vcenter.clear(destroy).await?;
    for kind in [kind::IP_ADDRESS_CLAIM, kind::IP_ADDRESS] {
        site.kube.gone(kind, "m-0-0").await?;
    }
    assert!(site.vcenter.vms().await?.is_empty());
    Ok(())
}

pub async fn an_address_stays_reserved_for_a_vm_that_outlives_its_objects(
    site: &Site,
) -> Result<()> {
    let _pool = AddressPool::start(&site.kube);
    let cluster = site.bare_cluster("c").create().await?;
    for name in ["abandoned", "stripped"] {
        cluster.add_machine(name, devices(&AddressPool::reference())).await?;
        cluster.provisioned(name).await?;
    }

    site.reconciler.stop().await?;
    for kind in [kind::VSPHERE_VM, kind::VSPHERE_MACHINE, kind::MACHINE] {
        force_out(site, kind, "stripped").await?;
    }
    site.reconciler.restart_with(&["--missing-vm-grace=3s"]).await?;
    site.kube.event("stripped-0-0", "AddressStillInUse", &["abandon-vm"]).await?;
    site.kube.get(kind::IP_ADDRESS, "stripped-0-0").await?;
    site.vcenter.govc(&["vm.destroy", "stripped"]).await?;

    let abandon = "mooring.infrastructure.cluster.x-k8s.io/abandon-vm";
    site.kube.annotate(kind::MACHINE, "abandoned", abandon, Some("true")).await?;
    cluster.delete_machine("abandoned").await?;
    site.kube.gone(kind::IP_ADDRESS, "stripped-0-0").await?;
    let claim = site.kube.get(kind::IP_ADDRESS_CLAIM, "abandoned-0-0").await?;
    for hold in ["deletionTimestamp", "finalizers", "ownerReferences"] {
        assert_eq!(claim["metadata"][hold], Value::Null, "{hold}");
    }
    Ok(())
}
