//! Both API versions and the webhooks, behind a real API server.

use anyhow::{Context, Result, ensure};
use mooring_lab::{
    ClusterEnv, Scenario, eventually,
    kubernetes::{Kind, UNCHECKED_LABEL, kind},
    vcenter::{NETWORK, TEMPLATE},
};
use serde_json::{Value, json};

use crate::support::cli;

pub fn scenarios() -> Vec<Scenario> {
    mooring_lab::scenarios![
        a_machine_is_mended_through_v1beta1_and_frozen_once_cloned,
        a_follower_admits_writes_and_a_deletion_needs_no_webhook,
        objects_stored_as_v1beta1_that_break_v1beta2_still_delete,
        a_vsphere_vm_with_no_owner_is_found_by_its_templated_name,
        an_unreadable_object_holds_up_only_its_own_machine,
    ]
}

fn older(kind: Kind) -> Kind {
    Kind::new("infrastructure.cluster.x-k8s.io/v1beta1", kind.name)
}

async fn is_refused(write: impl Future<Output = Result<()>>, words: &str) -> Result<()> {
    let error = write.await.err().with_context(|| format!("no refusal with {words:?}"))?;
    ensure!(format!("{error:#}").contains(words), "{error:#}");
    Ok(())
}

pub async fn a_machine_is_mended_through_v1beta1_and_frozen_once_cloned(
    env: &ClusterEnv,
) -> Result<()> {
    let (kube, old_machine) = (&env.kube, older(kind::VSPHERE_MACHINE));
    let cluster = env.bare_cluster("c").set("VSPHERE_TLS_THUMBPRINT", "").create().await?;
    cluster.set("thumbprints", Some(&env.vcenter.trust.sha256)).await?;
    is_refused(cluster.add_machine("bad", json!({"pciDevices": [{}]})), "spec.pciDevices[0]")
        .await?;
    let written = json!({
        "template": "mistyped",
        "datacenter": "",
        "storagePolicyName": "",
        "os": "Windows",
        "naming": {"template": "berlin-windows-{{ .machine.name }}"},
        "network": {"devices": [{"networkName": NETWORK, "dhcp4": true, "dhcp6": false}]},
    });
    cluster.add_machine("x2k4p", written).await?;
    kube.complaint(kind::VSPHERE_MACHINE, "x2k4p", "Ready", &["mistyped"]).await?;

    let edit = async |spec: Value| kube.patch(old_machine, "x2k4p", json!({"spec": spec})).await;
    is_refused(edit(json!({"guestSoftPowerOffTimeout": "soon"})), "soon").await?;
    is_refused(edit(json!({"cloneMode": "full"})), "spec.cloneMode").await?;
    edit(json!({"template": TEMPLATE, "guestSoftPowerOffTimeout": "1.5m"})).await?;
    kube.condition(kind::MACHINE, "x2k4p", "InfrastructureReady", "True").await?;
    assert_eq!(env.vcenter.guest("berlin-wi-x2k4p").await?.hostname, "berlin-wi-x2k4p");

    let stored = &kube.get(kind::VSPHERE_MACHINE, "x2k4p").await?["spec"];
    assert_eq!((&stored["datacenter"], stored.get("storagePolicyName")), (&json!("*"), None));
    assert_eq!(stored["guestSoftPowerOffTimeoutSeconds"], 90);
    assert_eq!(stored["network"]["devices"][0]["dhcp6"], false);
    let vm = kube.get(older(kind::VSPHERE_VM), "berlin-wi-x2k4p").await?;
    assert_eq!(vm.text("/spec/bootstrapRef/kind"), "Secret");
    assert_eq!(kube.get(old_machine, "x2k4p").await?["status"]["ready"], true);

    is_refused(edit(json!({"template": "other"})), "once the VM has been cloned").await?;
    let resize = json!({"spec": {"numCPUs": 8}});
    is_refused(kube.patch(kind::VSPHERE_VM, vm.name(), resize), "spec.numCPUs").await?;
    cluster.delete().await?;
    env.nothing_left().await
}

pub async fn a_follower_admits_writes_and_a_deletion_needs_no_webhook(
    env: &ClusterEnv,
) -> Result<()> {
    let kube = &env.kube;
    let holder = json!({"holderIdentity": "another", "leaseDurationSeconds": 3600});
    let lease = json!({"apiVersion": kind::LEASE.api_version, "kind": "Lease", "metadata": {"name": "held"}, "spec": holder});
    kube.create(&lease).await?;
    let follower = env.another_reconciler("follower")?;
    follower.restart_with(&["--leader-elect=true", "--leader-election-id=held"]).await?;
    env.management.require_webhooks(&kube.namespace, &follower).await?;

    let cluster = env.bare_cluster("c").create().await?;
    cluster.provision("m").await?;
    follower.shows("mooring_leader", 0).await?;
    follower.stop().await?;
    let edit = kube.patch(kind::VSPHERE_MACHINE, "m", json!({"spec": {"powerOffMode": "hard"}}));
    is_refused(edit, "failed calling webhook").await?;
    cluster.delete().await?;
    env.nothing_left().await
}

pub async fn objects_stored_as_v1beta1_that_break_v1beta2_still_delete(
    env: &ClusterEnv,
) -> Result<()> {
    let pool = json!({"kind": "Pool", "name": "no group"});
    let device = json!({"networkName": "", "ipAddrs": ["no prefix"], "addressesFromPools": [pool]});
    let spec = json!({"template": "t", "numCPUs": 1, "cloneMode": "full", "network": {"devices": [device]}});
    let cases = [
        (kind::VSPHERE_CLUSTER, json!({})),
        (
            kind::VSPHERE_MACHINE,
            json!({"spec": spec, "status": {"ready": false, "failureReason": "CreateError"}}),
        ),
    ];
    for (kind, mut object) in cases {
        object["apiVersion"] = older(kind).api_version.into();
        object["kind"] = kind.name.into();
        object["metadata"] = json!({
            "name": "old",
            "namespace": env.kube.namespace,
            "uid": uuid::Uuid::new_v4().to_string(),
            "creationTimestamp": "2024-01-01T00:00:00Z",
            "finalizers": [format!("{}.infrastructure.cluster.x-k8s.io", kind.name.to_lowercase())],
        });
        env.management.restore(&[object]).await?;
        env.kube.annotate(older(kind), "old", "note", Some("written through v1beta1")).await?;
        env.kube.delete(kind, "old").await?;
        env.kube.gone(kind, "old").await?;
    }
    Ok(())
}

pub async fn a_vsphere_vm_with_no_owner_is_found_by_its_templated_name(
    env: &ClusterEnv,
) -> Result<()> {
    let (kube, cluster) = (&env.kube, env.bare_cluster("c").create().await?);
    env.reconciler.stop().await?;
    let naming = json!({"naming": {"template": "vm-{{ trunc 1 .machine.name }}"}});
    cluster.add_machine("m1", naming.clone()).await?;
    // As CAPV left it, and as a restore brought it back.
    let mut spec = kube.get(kind::VSPHERE_MACHINE, "m1").await?["spec"].clone();
    spec.as_object_mut().context("no spec")?.remove("naming");
    cluster.add(kind::VSPHERE_VM, "vm-m", json!({"spec": spec})).await?;
    env.reconciler.start().await?;
    kube.condition(kind::MACHINE, "m1", "InfrastructureReady", "True").await?;

    cluster.add_machine("m2", naming).await?;
    kube.complaint(kind::VSPHERE_MACHINE, "m2", "Ready", &["Another machine's", "vm-m"]).await?;
    cluster.delete_machine("m2").await?;
    let vm = kube.get(kind::VSPHERE_VM, "vm-m").await?;
    assert_eq!((vm.text("/metadata/ownerReferences/0/name"), vm.is_deleting()), ("m1", false));
    assert_eq!(env.vcenter.vm_names().await?, ["vm-m"]);
    Ok(())
}

pub async fn an_unreadable_object_holds_up_only_its_own_machine(env: &ClusterEnv) -> Result<()> {
    let kube = &env.kube;
    let cluster = env.bare_cluster("c").create().await?;
    let vm = cluster.provision("m").await?;
    // v1beta1 allows a metric that does not fit in v1beta2.
    let set_metric = async |metric: u64| {
        let device = json!({"networkName": NETWORK, "dhcp4": true, "dhcp4Overrides": {"routeMetric": metric}});
        let patch = json!({"spec": {"network": {"devices": [device]}}});
        kube.patch(older(kind::VSPHERE_VM), "m", patch).await
    };
    is_refused(set_metric(1 << 40), "cannot be read").await?;
    kube.patch(kind::VSPHERE_VM, "m", json!({"metadata": {"labels": {UNCHECKED_LABEL: ""}}}))
        .await?;
    set_metric(1 << 40).await?;
    kube.event("m", "Unreadable", &["1099511627776"]).await?;

    // A new process has no earlier version of the object to go by.
    env.reconciler.restart().await?;
    kube.delete(kind::MACHINE, "m").await?;
    eventually("the VSphereMachine's deletion to begin", async || {
        ensure!(kube.get(kind::VSPHERE_MACHINE, "m").await?.is_deleting());
        Ok(())
    })
    .await?;
    cluster.provision("other").await?;
    assert!(!kube.get(kind::VSPHERE_VM, "m").await?.is_deleting());
    assert!(kube.get(kind::VSPHERE_MACHINE, "m").await?.is_deleting());
    assert_eq!(env.vcenter.vm("m").await?.bios_uuid, vm.bios_uuid);
    assert_eq!(
        env.reconciler
            .metric(r#"mooring_kubernetes_writes_total{kind="VSphereVM",verb="create"}"#)
            .await?,
        1.0
    );

    let report = cli::mooring(env, "mooring doctor", "").await?;
    let shown =
        ["VSphereVM/m", "cannot read it", "other"].map(|words| report.printed.contains(words));
    assert_eq!((report.status, shown), (cli::NEEDS_A_PERSON, [true; 3]), "{report:?}");

    set_metric(100).await?;
    kube.gone(kind::MACHINE, "m").await?;
    assert_eq!(env.vcenter.vm_names().await?, ["other"]);
    Ok(())
}
