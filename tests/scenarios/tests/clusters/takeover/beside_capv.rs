//! `mooring doctor` on a management cluster that has CAPV's CRDs, and nothing of Mooring's.

use std::{fs, path::Path};

use anyhow::{Context, Result};
use mooring_lab::{
    ClusterEnv, Installation, Uids, capv_crds, capv_directory,
    kubernetes::{Workload, kind},
    output, repository, tools,
    vcenter::{Fault, GATEWAY_USER},
};
use serde_json::{Value, json};

use super::switching::{NEWEST_CONTROL_PLANE, WORKERS};
use crate::support::cli::{NEEDS_A_PERSON, mooring};

pub async fn doctor_tells_what_mooring_would_do_and_changes_nothing(
    env: &ClusterEnv,
) -> Result<()> {
    let ([destroyed, stopped], renamed) = (WORKERS, NEWEST_CONTROL_PLANE);
    let mut installation = Installation::prepare(env, Uids::Original).await?;
    installation.boot(&installation.machines()).await?;
    env.vcenter.govc(&["vm.destroy", destroyed]).await?;
    env.vcenter.govc(&["vm.power", "-off", stopped]).await?;
    env.vcenter.govc(&["vm.change", "-vm", renamed, "-name", "renamed"]).await?;
    // Only the uid tied that VM to its object, and a move under CAPV has changed it.
    let moved = json!({"metadata": {"uid": uuid::Uuid::new_v4().to_string()}});
    installation.edit(kind::VSPHERE_VM, renamed, moved)?;
    // Mooring could not log in by itself: the credentials are in a file of CAPV's pod.
    let careless = json!({"spec": {"thumbprint": null, "identityRef": null}});
    installation.edit(kind::VSPHERE_CLUSTER, "demo", careless)?;
    env.vcenter.inject(Fault::no_permission("any but reading").on("*_Task")).await?;

    // The cluster manages itself, first under CAPV 1.15, and no controller gets in the way.
    let Installation { objects, workload, .. } = &installation;
    let kubeconfig = env.directory.join("self-managed.kubeconfig");
    fs::write(&kubeconfig, &workload.network.kubeconfig)?;
    install_capv_1_15(env, workload).await?;
    workload.restore(&objects.iter().map(as_v1beta1).collect::<Vec<_>>()).await?;
    let doctor = async |options: &str| {
        let line = format!("doctor --kubeconfig {}{options}", kubeconfig.display());
        let outcome = mooring(env, &line, "").await?;
        anyhow::Ok((outcome.status, outcome.printed + &outcome.said))
    };

    let (status, printed) = doctor(" -o json").await?;
    assert_eq!(status, NEEDS_A_PERSON, "{printed}");
    let report = serde_json::from_str::<Value>(&printed)?["clusters"][0].take();
    assert_eq!(report["provider"], "capv");
    let findings = report["findings"].as_array().context("no findings")?;
    let expected = [
        ("VSphereCluster/demo".into(), "CertificateNotVerified", "It pins the first certificate"),
        (format!("Machine/{destroyed}"), "VMNotFound", "turns not Ready"),
        (format!("Machine/{stopped}"), "PoweredOff", "It is left off"),
        (format!("Machine/{renamed}"), "VMUncertain", "None of them is changed"),
    ];
    assert_eq!(findings.len(), expected.len(), "{printed}");
    for (finding, (subject, reason, forecast)) in findings.iter().zip(expected) {
        assert_eq!([&finding["subject"], &finding["reason"]], [&subject, reason], "{printed}");
        assert!(finding["afterSwitch"].to_string().contains(forecast), "{finding}");
    }
    assert!(findings[1]["underReplace"].to_string().contains("is replaced"), "{printed}");

    let capv_s = capv_directory("crds")?;
    apply(workload, &capv_s).await?;
    workload.restore(objects).await?;
    let upgraded = serde_json::from_str::<Value>(&doctor(" -o json").await?.1)?;
    assert_eq!(upgraded["clusters"][0]["findings"], report["findings"]);
    let table = doctor("").await?.1;
    let told = ["/demo, managed by CAPV", "  Mooring: ", "  Replace: "];
    assert!(told.iter().all(|text| table.contains(text)), "{table}");

    assert_eq!(workload.network.writes().await?, [""; 0]);
    assert_eq!(env.vcenter.changes().await?, []);
    assert_eq!(env.vcenter.sessions().await?, [GATEWAY_USER.name]);

    env.configure_gateway(&json!({})).await?;
    let blind = doctor("").await?.1;
    let hint = format!("add a connection to {} to the gateway", env.vcenter.address);
    assert!(blind.contains(&hint), "{blind}");

    // The manual's command swaps the definitions both ways, and the objects stay as they are.
    let kube = workload.kube.in_namespace(&env.kube.namespace);
    let before = json!(kube.list(kind::VSPHERE_VM).await?);
    for definitions in [repository()?.join("charts/mooring/generated/crds"), capv_s] {
        apply(workload, &definitions).await?;
        assert_eq!(json!(kube.list(kind::VSPHERE_VM).await?), before);
    }
    Ok(())
}

async fn apply(workload: &Workload, directory: &Path) -> Result<()> {
    let mut kubectl = tools::command("kubectl").await?;
    kubectl.args(["--kubeconfig", &workload.kubeconfig, "--cache-dir="]);
    kubectl.args(["apply", "--server-side", "--force-conflicts", "-f"]).arg(directory);
    output(&mut kubectl).await.map(drop)
}

/// Gives an API server Cluster API's kinds, CAPV's in `v1beta1` alone, and the cluster's kubeconfig.
async fn install_capv_1_15(env: &ClusterEnv, workload: &Workload) -> Result<()> {
    let mut crds = capv_crds()?;
    for crd in &mut crds {
        let mut older = crd["spec"]["versions"][0].take();
        assert_eq!(older["name"], "v1beta1");
        older["storage"] = true.into();
        crd["spec"]["versions"] = json!([older]);
    }
    for name in ["clusters.cluster.x-k8s.io", "machines.cluster.x-k8s.io"] {
        let mut crd = (*env.kube.get(kind::CRD, name).await?).clone();
        crd["metadata"] = json!({"name": name});
        crd["spec"]["conversion"] = Value::Null;
        crds.push(crd);
    }
    workload.define(crds).await?;

    let (namespace, name) = (&env.kube.namespace, "demo-kubeconfig");
    let kube = workload.kube.in_namespace(namespace);
    kube.create(&json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": namespace}}))
        .await?;
    let data = &env.kube.get(kind::SECRET, name).await?["data"];
    kube.create(
        &json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": name}, "data": data}),
    )
    .await
}

/// As far as the installation's objects differ between the versions.
fn as_v1beta1(object: &Value) -> Value {
    let mut object = object.clone();
    if object["apiVersion"] == kind::VSPHERE_VM.api_version {
        object["apiVersion"] = "infrastructure.cluster.x-k8s.io/v1beta1".into();
        if let Some(status) = object.get_mut("status") {
            status["v1beta2"] = json!({"conditions": status["conditions"].take()});
            status["conditions"] = status["deprecated"]["v1beta1"]["conditions"].take();
            status["ready"] = true.into();
        }
    }
    object
}
