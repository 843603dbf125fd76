//! The clusters and machines that a manifest would make.

use k8s_openapi::{ByteString, api::core::v1::Secret};
use mooring_api::{
    blanks::{self, Blanks},
    kind::Kind,
    v1beta2::{CloneSpec, VSphereCluster},
};
use serde_json::{Value, json};

use super::{Manifest, text, title};
use crate::check::{pool::Pool, report::Verdict};

#[derive(Default)]
pub struct Plan {
    pub clusters: Vec<Planned<(VSphereCluster, Option<Secret>)>>,
    pub pools: Vec<Planned<Pool>>,
    /// What cannot be worked out from the manifest alone.
    pub unknown: Vec<Planned<(Verdict, String)>>,
}

pub struct Planned<T> {
    /// Of the object that a person would mend.
    pub title: String,
    /// The name of its Cluster, or empty.
    pub cluster: String,
    pub what: T,
}

/// The first of these fields that is set. Cluster API moved several between its versions.
fn either<'a>(object: &'a Value, pointers: [&str; 2]) -> &'a Value {
    pointers.into_iter().find_map(|pointer| object.pointer(pointer)).unwrap_or(&Value::Null)
}

/// The size of a control plane, a MachineDeployment, or such a part of a topology.
pub(super) fn sized(spec: &Value, version: &Value) -> Pool {
    let replicas = spec["replicas"].as_u64().map_or(1, |count| count.min(u32::MAX.into()) as i64);
    let strategy =
        spec.get("rolloutStrategy").unwrap_or(either(spec, ["/rollout/strategy", "/strategy"]));
    let surge = &strategy["rollingUpdate"]["maxSurge"];
    let share = surge.as_str().and_then(|text| text.strip_suffix('%')?.parse::<u16>().ok());
    let surge = share.map(|percent| (replicas * i64::from(percent) + 99) / 100).or(surge.as_i64());
    Pool {
        replicas,
        surge: surge.unwrap_or(1).clamp(0, replicas),
        version: version.as_str().map(str::to_owned),
        ..Default::default()
    }
}

impl Plan {
    pub fn of(manifest: &Manifest) -> Self {
        let mut plan = Self::default();
        for own in manifest.all("VSphereCluster") {
            let is_its = |cluster: &&Value| {
                cluster["spec"]["infrastructureRef"]["name"] == own["metadata"]["name"]
            };
            let cluster = manifest.all("Cluster").find(is_its).unwrap_or(own);
            plan.add_cluster(manifest, own, text(cluster, "/metadata/name"));
        }
        for owner in &manifest.objects {
            plan.add_owner(manifest, owner);
        }
        for cluster in
            manifest.all("Cluster").filter(|cluster| cluster["spec"]["topology"].is_object())
        {
            super::class::add(&mut plan, manifest, cluster);
        }
        for own in manifest.all("VSphereMachineTemplate").chain(manifest.all("VSphereMachine")) {
            if plan.pools.iter().all(|pool| pool.title != title(own)) {
                plan.add_pool(own, "", Pool { replicas: 1, ..Default::default() });
            }
        }
        plan
    }

    pub(super) fn pass_over(&mut self, object: &Value, why: impl Into<String>) {
        self.remark(object, Verdict::Skipped, why.into());
    }

    fn remark(&mut self, object: &Value, verdict: Verdict, why: String) {
        self.unknown.push(Planned {
            title: title(object),
            cluster: String::new(),
            what: (verdict, why),
        });
    }

    pub(super) fn add_cluster(&mut self, manifest: &Manifest, object: &Value, cluster: &str) {
        let mut object = object.clone();
        blanks::remove(Kind::Cluster, &mut object, Blanks::TextAndZeros);
        let own = match serde_json::from_value::<VSphereCluster>(object.clone()) {
            Ok(own) => own,
            Err(error) => {
                return self.remark(
                    &object,
                    Verdict::Failed,
                    format!("it cannot be read: {error}"),
                );
            }
        };
        if own.spec.failure_domain_selector.is_some() {
            self.pass_over(&object, "its zones replace places that are checked here; each zone's own conditions check those");
        }
        let secret = own.secret_name().and_then(|name| {
            let (verdict, why) = match manifest.referred(&object, "Secret", name).map(stored_form) {
                Some(Some(secret)) => return Some(secret),
                Some(None) => (Verdict::Failed, "has a value that is not text; put it in quotes"),
                None => (Verdict::Warning, "is not in the manifest, so it must exist already"),
            };
            self.remark(&object, verdict, format!("its Secret {name:?} {why}"));
            None
        });
        self.clusters.push(Planned {
            title: title(&object),
            cluster: cluster.to_owned(),
            what: (own, secret),
        });
    }

    /// Any control plane, MachineDeployment or MachineSet that refers to a template of ours.
    fn add_owner(&mut self, manifest: &Manifest, owner: &Value) {
        let spec = &owner["spec"];
        let of_control_plane = either(
            spec,
            ["/machineTemplate/spec/infrastructureRef", "/machineTemplate/infrastructureRef"],
        );
        let reference =
            spec.pointer("/template/spec/infrastructureRef").unwrap_or(of_control_plane);
        if reference["kind"] != "VSphereMachineTemplate" {
            return;
        }
        let name = text(reference, "/name");
        let Some(template) = manifest.referred(owner, "VSphereMachineTemplate", name) else {
            return self.pass_over(
                owner,
                format!("its VSphereMachineTemplate {name:?} is not in the manifest"),
            );
        };
        let is_its = |cluster: &&Value| {
            cluster["spec"]["controlPlaneRef"]["name"] == owner["metadata"]["name"]
        };
        let by_reference = || Some(text(manifest.all("Cluster").find(is_its)?, "/metadata/name"));
        let cluster = spec["clusterName"].as_str().or_else(by_reference).unwrap_or_default();
        self.add_pool(
            template,
            cluster,
            sized(spec, either(spec, ["/version", "/template/spec/version"])),
        );
    }

    pub(super) fn add_pool(&mut self, object: &Value, cluster: &str, size: Pool) {
        let kind =
            if object["kind"] == "VSphereMachine" { Kind::Machine } else { Kind::MachineTemplate };
        let mut cleaned = object.clone();
        blanks::remove(kind, &mut cleaned, Blanks::TextAndZeros);
        match serde_json::from_value::<CloneSpec>(json!(cleaned.pointer(kind.spec_pointer()))) {
            Ok(spec) => self.pools.push(Planned {
                title: title(object),
                cluster: cluster.to_owned(),
                what: Pool { spec, ..size },
            }),
            // The error could quote a VMX key's value.
            Err(_) => self.remark(
                object,
                Verdict::Failed,
                "a required field is missing, or one has the wrong type".into(),
            ),
        }
    }
}

/// As the API server would store it.
fn stored_form(object: &Value) -> Option<Secret> {
    let mut secret: Secret = serde_json::from_value(object.clone()).ok()?;
    let typed = secret.string_data.take().into_iter().flatten();
    secret
        .data
        .get_or_insert_default()
        .extend(typed.map(|(key, value)| (key, ByteString(value.into()))));
    Some(secret)
}
