//! The CustomResourceDefinitions, generated from the Rust types.

use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::{
    CustomResourceColumnDefinition as Column, CustomResourceDefinition,
    CustomResourceDefinitionVersion as Version, JSONSchemaProps, JSONSchemaPropsOrArray,
};
use kube::{CustomResourceExt, ResourceExt};
use serde::{Serialize, de::DeserializeOwned};
use serde_json::{Value, json};

use super::webhooks::{self, Hook};
use crate::{
    kind::Kind,
    v1beta1,
    v1beta2::{VSphereRemediation, VSphereRemediationTemplate},
};

/// Every CRD, with its file name in `charts/mooring/generated/crds`.
pub fn all() -> Vec<(String, CustomResourceDefinition)> {
    let remediation = vec![cluster(), condition("State", "RepairPending", "reason")];
    let own = [
        define(VSphereRemediation::crd(), remediation),
        define(VSphereRemediationTemplate::crd(), vec![]),
    ];
    let crds = Kind::ALL.map(shared).into_iter().chain(own);
    crds.map(|crd| (format!("{}.yaml", crd.spec.names.plural), crd)).collect()
}

/// The text of every generated file, by its path in `charts/mooring/generated`.
pub fn files() -> Vec<(String, String)> {
    let crds = all().into_iter().map(|(file, crd)| (format!("crds/{file}"), to_yaml(&crd)));
    let hooks = Hook::ALL.map(Hook::configuration);
    crds.chain(hooks.map(|(file, hooks)| (format!("webhooks/{file}"), to_yaml(&hooks)))).collect()
}

fn to_yaml(object: &impl Serialize) -> String {
    let yaml = serde_saphyr::to_string(object).expect("a manifest is plain data");
    format!(
        "# Generated from services/api by `cargo run --bin generate-crds`. Do not edit.\n{yaml}"
    )
}

/// The CRD of one of CAPV's kinds, with v1beta1 and then v1beta2.
pub(crate) fn shared(kind: Kind) -> CustomResourceDefinition {
    let mut crd = define(kind.derived_crd(), columns(kind));
    if let Some(schema) = schema(&mut crd.spec.versions[0]).filter(|_| kind.is_template()) {
        // A ClusterClass may patch the whole spec in.
        schema.required = None;
    }
    crd.spec.versions.insert(0, older(kind, &crd.spec.versions[0]));
    crd.labels_mut().insert("cluster.x-k8s.io/v1beta1".into(), "v1beta1".into());
    let client = webhooks::client_config(webhooks::CONVERSION_PATH);
    let webhook = json!({"conversionReviewVersions": ["v1"], "clientConfig": client});
    crd.spec.conversion = typed(json!({"strategy": "Webhook", "webhook": webhook}));
    crd
}

fn define(mut crd: CustomResourceDefinition, columns: Vec<Column>) -> CustomResourceDefinition {
    let labels = [
        webhooks::PROVIDER_LABEL,
        // Which of our versions meets Cluster API's v1beta2 contract.
        ("cluster.x-k8s.io/v1beta2", "v1beta2"),
        // `clusterctl move` passes over a kind without it.
        ("clusterctl.cluster.x-k8s.io", ""),
    ];
    crd.labels_mut().extend(labels.map(|(key, value)| (key.to_owned(), value.to_owned())));
    crd.spec.names.short_names = None;
    let version = &mut crd.spec.versions[0];
    version.additional_printer_columns = with_age(columns);
    schema(version).into_iter().for_each(forbid_nulls);
    crd
}

fn older(kind: Kind, stored: &Version) -> Version {
    let warning = format!("{} {} is deprecated; use v1beta2", v1beta1::API_VERSION, kind.name());
    let mut version = Version {
        name: "v1beta1".into(),
        storage: false,
        deprecated: Some(true),
        deprecation_warning: Some(warning),
        additional_printer_columns: with_age(older_columns(kind)),
        ..stored.clone()
    };
    if let Some(schema) = schema(&mut version) {
        *schema = typed(v1beta1::schema::derive(kind, json!(schema)));
    }
    version
}

fn columns(kind: Kind) -> Vec<Column> {
    let paused = || wide(condition("Paused", "Paused", "status"));
    let ready = || condition("Ready", "Ready", "status");
    let provisioned = || column("Provisioned", ".status.initialization.provisioned");
    let server = || column("Server", ".spec.server");
    match kind {
        Kind::Cluster => vec![
            cluster(),
            server(),
            column("ControlPlane Endpoint", ".spec.controlPlaneEndpoint.host"),
            paused(),
            provisioned(),
        ],
        Kind::ClusterIdentity => vec![column("Ready", ".status.ready")],
        Kind::ClusterTemplate => vec![owner("ClusterClass")],
        Kind::DeploymentZone => vec![
            server(),
            column("Failure Domain", ".spec.failureDomain"),
            column("Ready", ".status.ready"),
        ],
        Kind::FailureDomain => {
            vec![column("Region", ".spec.region.name"), column("Zone", ".spec.zone.name")]
        }
        Kind::Machine => vec![
            cluster(),
            wide(column("Provider ID", ".spec.providerID")),
            wide(column("Template", ".spec.template")),
            paused(),
            provisioned(),
            ready(),
        ],
        Kind::MachineTemplate => vec![owner("ClusterClass"), owner("Cluster")],
        Kind::Vm => vec![
            cluster(),
            ready(),
            condition("State", "VirtualMachineProvisioned", "reason"),
            column("Address", ".status.addresses[0]"),
            wide(column("Host", ".status.host")),
        ],
    }
}

fn older_columns(kind: Kind) -> Vec<Column> {
    let ready = column("Ready", ".status.ready");
    let wide = |column| Column { priority: Some(1), ..column };
    match kind {
        Kind::Cluster => vec![
            ready,
            column("Server", ".spec.server"),
            wide(column("ControlPlaneEndpoint", ".spec.controlPlaneEndpoint.host")),
        ],
        Kind::Machine => {
            vec![cluster(), ready, column("ProviderID", ".spec.providerID"), wide(owner("Machine"))]
        }
        _ => vec![],
    }
}

fn schema(version: &mut Version) -> Option<&mut JSONSchemaProps> {
    version.schema.as_mut()?.open_api_v3_schema.as_mut()
}

fn typed<T: DeserializeOwned>(value: Value) -> T {
    serde_json::from_value(value).expect("the JSON has the shape of its type")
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

fn with_age(mut columns: Vec<Column>) -> Option<Vec<Column>> {
    columns.push(Column { type_: "date".into(), ..column("Age", ".metadata.creationTimestamp") });
    Some(columns)
}

fn cluster() -> Column {
    column("Cluster", r".metadata.labels['cluster\.x-k8s\.io/cluster-name']")
}

fn condition(name: &str, type_: &str, field: &str) -> Column {
    column(name, &format!(r#".status.conditions[?(@.type=="{type_}")].{field}"#))
}

fn owner(kind: &str) -> Column {
    column(kind, &format!(r#".metadata.ownerReferences[?(@.kind=="{kind}")].name"#))
}
