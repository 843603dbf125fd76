//! What CAPV needs of the objects that Mooring leaves.

use anyhow::{Context, Result};
use mooring_lab::{
    Cluster, ClusterEnv,
    kubernetes::{Kind, Kube, Object, kind},
};
use serde_json::{Value, json};

use crate::support::cli::mooring;

/// The one finalizer that CAPV removes from each kind.
const FINALIZERS: [(Kind, Option<&str>); 4] = [
    (kind::VSPHERE_CLUSTER, Some("vspherecluster.infrastructure.cluster.x-k8s.io")),
    (kind::VSPHERE_MACHINE, Some("vspheremachine.infrastructure.cluster.x-k8s.io")),
    (kind::VSPHERE_VM, Some("vspherevm.infrastructure.cluster.x-k8s.io")),
    (kind::VSPHERE_MACHINE_TEMPLATE, None),
];

/// The cluster's own API server judges the schemas, and must have been given CAPV's CRDs.
pub async fn capv_could_take_over(env: &ClusterEnv, cluster: &Cluster<'_>) -> Result<()> {
    let namespace = uuid::Uuid::new_v4().to_string();
    let judge = cluster.workload()?.kube.in_namespace(&namespace);
    let metadata = json!({"name": namespace});
    judge.create(&json!({"apiVersion": "v1", "kind": "Namespace", "metadata": metadata})).await?;
    for (kind, finalizer) in FINALIZERS {
        for object in env.kube.list(kind).await? {
            assert_eq!(object["metadata"]["finalizers"], json!(finalizer.map(|one| [one])));
            let judged = is_stored_whole(&judge, kind, &object).await;
            judged.with_context(|| format!("{kind} {} under CAPV's schema", object.name()))?;
        }
    }

    let secret = env.kube.get(kind::SECRET, &cluster.name).await?;
    let held = json!(["vspherecluster/infrastructure.cluster.x-k8s.io"]);
    assert_eq!(secret["metadata"]["finalizers"], held);
    let vsphere_cluster = env.kube.get(kind::VSPHERE_CLUSTER, &cluster.name).await?;
    assert_eq!(secret["metadata"]["ownerReferences"], owned_by(&vsphere_cluster));
    assert_eq!(vsphere_cluster["status"]["initialization"]["provisioned"], true);

    let machines = cluster.machines().await?;
    assert_eq!(env.kube.list(kind::VSPHERE_VM).await?.len(), machines.len());
    for machine in machines {
        assert_eq!(machine["metadata"]["finalizers"], json!(["machine.cluster.x-k8s.io"]));
        has_the_vm_that_capv_expects(env, &machine, &vsphere_cluster).await?;
    }
    assert_eq!(obstacles(env).await?, [""; 0]);
    Ok(())
}

/// The reasons that `mooring doctor` gives for not going back now.
pub async fn obstacles(env: &ClusterEnv) -> Result<Vec<String>> {
    let outcome = mooring(env, "doctor --to-capv -o json", "").await?;
    let report: Value = serde_json::from_str(&outcome.printed).context(outcome.said)?;
    assert_eq!(report["clusters"][0]["provider"], "mooring");
    let findings = report["clusters"][0]["findings"].as_array().into_iter().flatten();
    let blocking = findings.filter(|finding| finding["needsPerson"] == true);
    let reasons: Vec<String> =
        blocking.filter_map(|finding| Some(finding["reason"].as_str()?.into())).collect();
    assert_eq!(outcome.status, if reasons.is_empty() { 0 } else { 3 });
    Ok(reasons)
}

async fn is_stored_whole(judge: &Kube, kind: Kind, object: &Object) -> Result<()> {
    let mut copy =
        json!({"apiVersion": kind.api_version, "kind": kind.name, "spec": object["spec"]});
    for field in ["name", "labels", "annotations"] {
        copy["metadata"][field] = object["metadata"][field].clone();
    }
    judge.create(&copy).await?;
    // Templates have a status only with Mooring, which works it out anew.
    if !kind.name.ends_with("Template") {
        let status = format!("{}/status", object.name());
        judge.patch(kind, &status, json!({"status": object["status"]})).await?;
        assert_eq!(judge.get(kind, object.name()).await?["status"], object["status"]);
    }
    assert_eq!(judge.get(kind, object.name()).await?["spec"], object["spec"]);
    Ok(())
}

/// CAPV works out the VSphereVM's name and spec on every pass, and cannot change most of it.
async fn has_the_vm_that_capv_expects(
    env: &ClusterEnv,
    machine: &Object,
    cluster: &Object,
) -> Result<()> {
    let owner = machine.text("/spec/infrastructureRef/name");
    let owner = env.kube.get(kind::VSPHERE_MACHINE, owner).await?;
    let vm = env.kube.get(kind::VSPHERE_VM, machine.name()).await?;
    let mut spec = owner["spec"].clone();
    let id = spec.as_object_mut().and_then(|spec| spec.remove("providerID"));
    assert_eq!(id.as_ref(), Some(&machine["spec"]["providerID"]));
    spec["biosUUID"] = machine.text("/spec/providerID").trim_start_matches("vsphere://").into();
    spec["bootstrapRef"] = json!({"name": machine["spec"]["bootstrap"]["dataSecretName"]});
    spec["thumbprint"] = cluster["spec"]["thumbprint"].clone();
    assert_eq!(vm["spec"], spec);
    assert_eq!(vm["metadata"]["ownerReferences"], owned_by(&owner));
    assert_eq!(vm["metadata"]["labels"]["cluster.x-k8s.io/cluster-name"], cluster.name());
    assert_eq!(vm["status"]["ready"], true);
    Ok(())
}

fn owned_by(owner: &Object) -> Value {
    let (name, uid) = (owner.name(), &owner["metadata"]["uid"]);
    json!([{"apiVersion": owner["apiVersion"], "kind": owner["kind"], "name": name, "uid": uid}])
}
