//! The CustomResourceDefinitions, generated from the Rust types.

use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::{
    CustomResourceColumnDefinition as Column, CustomResourceDefinition, JSONSchemaProps,
    JSONSchemaPropsOrArray,
};
use kube::{CustomResourceExt, ResourceExt};

use crate::v1beta2::{
    VSphereCluster, VSphereClusterIdentity, VSphereClusterTemplate, VSphereDeploymentZone,
    VSphereFailureDomain, VSphereMachine, VSphereMachineTemplate, VSphereRemediation,
    VSphereRemediationTemplate, VSphereVM,
};

const LABELS: [(&str, &str); 2] = [
    ("cluster.x-k8s.io/provider", "infrastructure-vsphere"),
    // Tells Cluster API which of our versions meets its v1beta2 contract.
    ("cluster.x-k8s.io/v1beta2", "v1beta2"),
];

/// Every CRD, with its file name in `charts/mooring/crds`.
pub fn all() -> Vec<(String, CustomResourceDefinition)> {
    let cluster = || column("Cluster", r".metadata.labels['cluster\.x-k8s\.io/cluster-name']");
    let condition =
        |type_: &str, field| format!(r#".status.conditions[?(@.type=="{type_}")].{field}"#);
    let paused = || wide(column("Paused", &condition("Paused", "status")));
    let ready = || column("Ready", &condition("Ready", "status"));
    let provisioned = || column("Provisioned", ".status.initialization.provisioned");
    let owner =
        |kind| column(kind, &format!(r#".metadata.ownerReferences[?(@.kind=="{kind}")].name"#));
    vec![
        define::<VSphereCluster>(vec![
            cluster(),
            column("Server", ".spec.server"),
            column("ControlPlane Endpoint", ".spec.controlPlaneEndpoint.host"),
            paused(),
            provisioned(),
        ]),
        define::<VSphereMachine>(vec![
            cluster(),
            wide(column("Provider ID", ".spec.providerID")),
            wide(column("Template", ".spec.template")),
            paused(),
            provisioned(),
            ready(),
        ]),
        define::<VSphereMachineTemplate>(vec![owner("ClusterClass"), owner("Cluster")]),
        define::<VSphereVM>(vec![
            cluster(),
            ready(),
            column("State", &condition("VirtualMachineProvisioned", "reason")),
            column("Address", ".status.addresses[0]"),
            wide(column("Host", ".status.host")),
        ]),
        define::<VSphereClusterTemplate>(vec![owner("ClusterClass")]),
        define::<VSphereClusterIdentity>(vec![column("Ready", ".status.ready")]),
        define::<VSphereDeploymentZone>(vec![
            column("Server", ".spec.server"),
            column("Failure Domain", ".spec.failureDomain"),
            column("Ready", ".status.ready"),
        ]),
        define::<VSphereFailureDomain>(vec![
            column("Region", ".spec.region.name"),
            column("Zone", ".spec.zone.name"),
        ]),
        define::<VSphereRemediation>(vec![
            cluster(),
            column("State", &condition("RepairPending", "reason")),
        ]),
        define::<VSphereRemediationTemplate>(vec![]),
    ]
}

/// A CRD as the text of its file.
pub fn to_yaml(crd: &CustomResourceDefinition) -> String {
    let yaml = serde_saphyr::to_string(crd).expect("a CRD is plain data");
    format!(
        "# Generated from services/api by `cargo run --bin generate-crds`. Do not edit.\n{yaml}"
    )
}

fn define<K: CustomResourceExt>(mut columns: Vec<Column>) -> (String, CustomResourceDefinition) {
    let mut crd = K::crd();
    crd.labels_mut().extend(LABELS.map(|(key, value)| (key.to_owned(), value.to_owned())));
    crd.spec.names.short_names = None;
    columns.push(Column { type_: "date".into(), ..column("Age", ".metadata.creationTimestamp") });
    let version = &mut crd.spec.versions[0];
    version.additional_printer_columns = Some(columns);
    if let Some(schema) = version.schema.as_mut().and_then(|s| s.open_api_v3_schema.as_mut()) {
        forbid_nulls(schema);
    }
    (format!("{}.yaml", crd.spec.names.plural), crd)
}

/// The API server then drops a `null`, as left by an empty template variable, instead of storing it.
fn forbid_nulls(schema: &mut JSONSchemaProps) {
    schema.nullable = None;
    if let Some(values) = &mut schema.enum_ {
        values.retain(|value| !value.0.is_null());
    }
    schema.properties.iter_mut().flat_map(|fields| fields.values_mut()).for_each(forbid_nulls);
    if let Some(JSONSchemaPropsOrArray::Schema(item)) = &mut schema.items {
        forbid_nulls(item);
    }
}

fn column(name: &str, json_path: &str) -> Column {
    Column {
        name: name.into(),
        json_path: json_path.into(),
        type_: "string".into(),
        ..Column::default()
    }
}

fn wide(column: Column) -> Column {
    Column { priority: Some(10), ..column }
}
