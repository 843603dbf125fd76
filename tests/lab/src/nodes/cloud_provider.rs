//! Stands in for vSphere's cloud provider, which initialises each new Node. It deletes none.

use std::{sync::Arc, time::Duration};

use anyhow::Result;
use serde_json::json;

use crate::{
    kubernetes::{Kube, kind},
    vcenter::VCenter,
};

const UNINITIALISED: &str = "node.cloudprovider.kubernetes.io/uninitialized";

pub async fn run(kube: Kube, vcenter: Arc<VCenter>) {
    loop {
        // The API is down whenever a scenario wants it so.
        let _tried_again = initialise_nodes(&kube, &vcenter).await;
        tokio::time::sleep(Duration::from_secs(1)).await;
    }
}

async fn initialise_nodes(kube: &Kube, vcenter: &VCenter) -> Result<()> {
    for node in kube.list(kind::NODE).await? {
        let taints = node["spec"]["taints"].as_array().into_iter().flatten();
        let (ours, others): (Vec<_>, Vec<_>) =
            taints.partition(|taint| taint["key"] == UNINITIALISED);
        let Some(vm) = vcenter
            .vm(node.name())
            .await
            .ok()
            .filter(|vm| !ours.is_empty() && !vm.address.is_empty())
        else {
            continue;
        };
        let addresses = json!([{"type": "InternalIP", "address": vm.address}, {"type": "Hostname", "address": vm.name}]);
        if node["status"]["addresses"] != addresses {
            let status = json!({"status": {"addresses": addresses}});
            kube.patch(kind::NODE, &format!("{}/status", vm.name), status).await?;
            continue;
        }
        // kubeadm adds a taint at about this time, which a write from an older copy would remove.
        let metadata = json!({"resourceVersion": node.text("/metadata/resourceVersion")});
        let spec = json!({"providerID": format!("vsphere://{}", vm.bios_uuid), "taints": others});
        kube.patch(kind::NODE, &vm.name, json!({"metadata": metadata, "spec": spec})).await?;
    }
    Ok(())
}
