//! The Kubernetes objects of a bundle, less every field that can hold a secret.

use k8s_openapi::api::core::v1::Event;
use kube::{
    ResourceExt,
    api::{ApiResource, DynamicObject, GroupVersionKind},
};
use mooring_api::{
    external::capi::{
        self, Cluster, KubeadmControlPlane, Machine, MachineDeployment, MachineHealthCheck,
        MachineSet,
    },
    kind::Kind,
    stored::annotations,
    v1beta2::GROUP,
};
use serde_json::{Value, json};

use super::Contents;
use crate::kubernetes::{Group, Management};

const REMOVED: &str = "(removed)";
/// Bootstrap settings, a topology's variables, and VMX keys such as `guestinfo`.
const FREE_FORM: [&str; 3] = ["kubeadmConfigSpec", "variables", "customVMXKeys"];

pub async fn add(
    contents: &mut Contents,
    management: &Management,
    namespace: Option<&str>,
    groups: &[Group<'_>],
) {
    let ours = Kind::ALL.map(|kind| {
        let is_global =
            matches!(kind, Kind::ClusterIdentity | Kind::DeploymentZone | Kind::FailureDomain);
        (
            ApiResource::from_gvk_with_plural(
                &GroupVersionKind::gvk(GROUP, "v1beta2", kind.name()),
                kind.plural(),
            ),
            namespace.filter(|_| !is_global),
        )
    });
    let others = [
        ApiResource::erase::<Cluster>(&()),
        ApiResource::erase::<KubeadmControlPlane>(&()),
        ApiResource::erase::<MachineDeployment>(&()),
        ApiResource::erase::<MachineSet>(&()),
        ApiResource::erase::<Machine>(&()),
        ApiResource::erase::<MachineHealthCheck>(&()),
        ApiResource::erase::<Event>(&()),
    ];
    for (kind, namespace) in ours.into_iter().chain(others.map(|kind| (kind, namespace))) {
        let listed = management.list_whole(&kind, namespace).await.map(|all| {
            let wanted = all.into_iter().filter(|object| belongs(&kind, object, groups));
            wanted.map(|object| cleaned(json!(object))).collect::<Vec<_>>()
        });
        contents.add_json(&format!("objects/{}.json", kind.plural), listed);
    }
}

fn belongs(kind: &ApiResource, object: &DynamicObject, groups: &[Group]) -> bool {
    let owning = || capi::owner(object, "Cluster").map(|owner| &owner.name);
    let itself = object.metadata.name.as_ref().filter(|_| kind.kind == "Cluster");
    let cluster = itself.or(object.labels().get(capi::CLUSTER_NAME_LABEL)).or_else(owning);
    // Other programs' Events can quote anything.
    let about = object.data["involvedObject"]["apiVersion"].as_str();
    about.is_none_or(|version| version.starts_with(GROUP))
        && groups.iter().any(|group| {
            object.metadata.namespace.as_ref().is_none_or(|own| *own == group.namespace)
                && cluster.is_none_or(|name| *name == group.name)
        })
}

fn cleaned(mut value: Value) -> Value {
    clean(&mut value);
    value
}

fn clean(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(clean),
        Value::Object(fields) => {
            fields.remove("managedFields");
            for (name, field) in fields {
                match field {
                    _ if FREE_FORM.contains(&name.as_str()) => *field = REMOVED.into(),
                    // Several tools keep a copy of the whole object in one.
                    Value::Object(all) if name == "annotations" => all
                        .iter_mut()
                        .filter(|(key, _)| !key.starts_with(annotations::PREFIX))
                        .for_each(|(_, it)| *it = REMOVED.into()),
                    _ => clean(field),
                }
            }
        }
        _ => {}
    }
}
