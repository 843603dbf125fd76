//! Control planes, MachineDeployments and MachineSets.

use anyhow::Result;
use futures::future::try_join_all;
use kube::{
    ResourceExt,
    api::{ApiResource, DynamicObject},
};
use mooring_api::external::capi::{
    self, Condition, KubeadmControlPlane, MachineDeployment, MachineSet,
};

use super::Management;

/// Something that makes and deletes Machines.
#[derive(Debug, Clone, Default)]
pub struct MachineOwner {
    /// Such as `MachineSet/web-7d9f`.
    pub title: String,
    pub namespace: String,
    pub cluster: String,
    /// The title of a MachineSet's MachineDeployment.
    pub deployment: Option<String>,
    /// It rolls out only as people delete its Machines.
    pub waits_for_deletions: bool,
    pub conditions: Vec<Condition>,
}

impl MachineOwner {
    /// With no namespace, reads them all.
    pub async fn read(management: &Management, namespace: Option<&str>) -> Result<Vec<Self>> {
        let kinds = [
            ApiResource::erase::<KubeadmControlPlane>(&()),
            ApiResource::erase::<MachineDeployment>(&()),
            ApiResource::erase::<MachineSet>(&()),
        ];
        let lists =
            try_join_all(kinds.iter().map(|kind| management.list_whole(kind, namespace))).await?;
        let each = kinds
            .iter()
            .zip(lists)
            .flat_map(|(kind, list)| list.into_iter().map(|object| Self::of(&kind.kind, &object)));
        Ok(each.collect())
    }

    fn of(kind: &str, object: &DynamicObject) -> Self {
        let owning = || capi::owner(object, "Cluster").map(|owner| owner.name.as_str());
        Self {
            title: format!("{kind}/{}", object.name_any()),
            namespace: object.namespace().unwrap_or_default(),
            cluster: object.data["spec"]["clusterName"]
                .as_str()
                .or_else(owning)
                .unwrap_or_default()
                .to_owned(),
            deployment: capi::owner(object, "MachineDeployment")
                .map(|owner| format!("MachineDeployment/{}", owner.name)),
            waits_for_deletions: object.data["spec"]["rollout"]["strategy"]["type"] == "OnDelete",
            conditions: serde_json::from_value(object.data["status"]["conditions"].clone())
                .unwrap_or_default(),
        }
    }
}
