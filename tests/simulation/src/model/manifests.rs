//! The objects that a person or Cluster API creates.

use cluster_api_reconciler::state::Object;
use k8s_openapi::{ByteString, api::core::v1::Secret};
use kube::{Resource, ResourceExt, api::ObjectMeta};
use mooring_api::{
    external::capi::{self, Cluster, KubeadmControlPlane, Machine, Reference},
    stored::annotations,
    v1beta2::{
        CloneSpec, GROUP, NetworkDevice, NetworkSpec, PowerOffMode, VSphereCluster, VSphereMachine,
    },
};
use serde_json::json;

use super::{Kind, Model, Site};
use crate::journal::note;

pub const CORE_FINALIZER: &str = "cluster.x-k8s.io";
pub const WORKER_LABEL: &str = "cluster.x-k8s.io/deployment-name";

pub fn metadata(name: &str, cluster: &str) -> ObjectMeta {
    ObjectMeta {
        name: Some(name.into()),
        labels: Some([(capi::CLUSTER_NAME_LABEL.into(), cluster.into())].into()),
        ..ObjectMeta::default()
    }
}

fn reference(kind: &str, name: &str) -> Reference {
    Reference { api_group: GROUP.into(), kind: kind.into(), name: name.into() }
}

impl Model {
    pub fn create_cluster(&mut self, name: &str, control_plane: usize, workers: usize) {
        self.sites.push(Site::new(name, control_plane, workers));
        let mut cluster = Cluster { metadata: metadata(name, name), ..Cluster::default() };
        cluster.finalizers_mut().push(CORE_FINALIZER.into());
        cluster.spec.infrastructure_ref = reference("VSphereCluster", name);
        cluster.spec.control_plane_ref = reference("KubeadmControlPlane", name);
        self.create(cluster);
        let mut own = VSphereCluster { metadata: metadata(name, name), ..Default::default() };
        own.spec.server = "vcenter.example".into();
        own.spec.thumbprint = Some("AB".repeat(20));
        self.create(own);
    }

    /// Makes the control plane or the MachineSet, each named as the Cluster is.
    pub(super) fn create_owner<K: Object + Default>(&mut self, cluster: &Cluster) {
        let mut owner = K::default();
        *owner.meta_mut() = metadata(&cluster.name_any(), &cluster.name_any());
        owner.finalizers_mut().push(CORE_FINALIZER.into());
        owner.owner_references_mut().extend(cluster.owner_ref(&()));
        self.create(owner);
    }

    pub(super) fn create_machine(&mut self, site: usize, owner: &impl Object) {
        if matches!(self.api.deleted_crd, Some(Kind::Machine | Kind::VSphereMachine)) {
            return;
        }
        let owner = owner.owner_ref(&()).expect("it is stored");
        let control_plane = owner.kind == "KubeadmControlPlane";
        let name = self.sites[site].next_machine_name(control_plane);
        self.sites[site].machines_made += 1;
        note!(self, "cluster api: creates Machine {name}");
        let cluster = self.sites[site].name.clone();
        let mut machine = Machine { metadata: metadata(&name, &cluster), ..Machine::default() };
        let label = if control_plane { capi::CONTROL_PLANE_LABEL } else { WORKER_LABEL };
        machine.labels_mut().insert(label.into(), String::new());

        machine.owner_references_mut().push(owner);
        machine.finalizers_mut().push(CORE_FINALIZER.into());
        if control_plane {
            annotations::set(&mut machine, capi::CONTROL_PLANE_HOOK, "");
        }
        machine.spec.infrastructure_ref = reference("VSphereMachine", &name);

        let mut own = VSphereMachine { metadata: metadata(&name, &cluster), ..Default::default() };
        let device =
            NetworkDevice { network_name: "lan".into(), dhcp4: Some(true), ..Default::default() };
        own.spec.vm = CloneSpec {
            template: "ubuntu".into(),
            network: NetworkSpec { devices: vec![device], routes: vec![] },
            power_off_mode: self.random.pick(&[None, Some(PowerOffMode::TrySoft)]),
            ..CloneSpec::default()
        }
        .into();
        let size = self.api.machines.of_cluster(&cluster).len() + 1;
        self.sites[site].largest = self.sites[site].largest.max(size);
        machine.spec.cluster_name = cluster;
        self.create(own);
        self.create(machine);
    }

    pub fn control_plane_object(&self, cluster: &str) -> Option<KubeadmControlPlane> {
        let external = self.sites[self.site_named(cluster)?].external_etcd;
        let etcd = if external { json!({"external": {}}) } else { json!({}) };
        let spec = json!({"kubeadmConfigSpec": {"clusterConfiguration": {"etcd": etcd}}});
        Some(KubeadmControlPlane { spec, ..KubeadmControlPlane::default() })
    }

    pub fn secret(&self, name: &str) -> Option<Secret> {
        let data = [("value".into(), ByteString(b"#cloud-config".into()))].into();
        (name == "bootstrap").then(|| Secret { data: Some(data), ..Secret::default() })
    }
}
