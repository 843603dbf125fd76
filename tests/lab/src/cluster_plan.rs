//! From `cluster.yaml` to objects in the management cluster.

use std::{collections::BTreeMap, path::PathBuf};

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use crate::{
    Cluster, ClusterEnv,
    kubernetes::{Kind, Workload, kind},
    manifest::{self, cluster_secret, merge},
    output,
    tools::KUBERNETES_VERSION,
    vcenter::{self, CLUSTER_USER},
};

const TEMPLATE: &str = include_str!("../cluster.yaml");

type Edit = Box<dyn Fn(&mut Value) + Send + Sync>;

#[must_use = "nothing happens before `create`"]
pub struct ClusterPlan<'a> {
    env: &'a ClusterEnv,
    name: String,
    with_control_plane: bool,
    variables: BTreeMap<&'static str, String>,
    edits: Vec<(Kind, Edit)>,
    templates: Vec<PathBuf>,
}

impl<'a> ClusterPlan<'a> {
    pub(crate) fn new(env: &'a ClusterEnv, name: &str, with_control_plane: bool) -> Self {
        let version = format!("v{KUBERNETES_VERSION}");
        let variables = [
            ("CLUSTER_NAME", name),
            ("NAMESPACE", &env.kube.namespace),
            ("KUBERNETES_VERSION", &version),
            ("CONTROL_PLANE_MACHINE_COUNT", "1"),
            ("WORKER_MACHINE_COUNT", "0"),
            ("CONTROL_PLANE_ENDPOINT_IP", "127.0.0.1"),
            ("VSPHERE_SERVER", &env.vcenter.address),
            ("VSPHERE_TLS_THUMBPRINT", &env.vcenter.trust.sha1),
            ("VSPHERE_USERNAME", CLUSTER_USER.name),
            ("VSPHERE_PASSWORD", CLUSTER_USER.password),
            ("CPI_VSPHERE_USERNAME", "cloud-provider"),
            ("CPI_VSPHERE_PASSWORD", "read-only"),
            ("CPI_IMAGE_K8S_VERSION", "v1.34.0"),
            ("VSPHERE_STORAGE_POLICY", ""),
            ("VSPHERE_DATACENTER", vcenter::DATACENTER),
            ("VSPHERE_DATASTORE", vcenter::DATASTORE),
            ("VSPHERE_FOLDER", vcenter::FOLDER),
            ("VSPHERE_NETWORK", vcenter::NETWORK),
            ("VSPHERE_RESOURCE_POOL", vcenter::RESOURCE_POOL),
            ("VSPHERE_TEMPLATE", vcenter::TEMPLATE),
        ];
        let variables =
            variables.into_iter().map(|(variable, value)| (variable, value.to_owned())).collect();
        Self {
            env,
            name: name.to_owned(),
            with_control_plane,
            variables,
            edits: Vec::new(),
            templates: Vec::new(),
        }
    }

    pub fn control_planes(self, count: usize) -> Self {
        self.set("CONTROL_PLANE_MACHINE_COUNT", count)
    }

    pub fn workers(self, count: usize) -> Self {
        self.set("WORKER_MACHINE_COUNT", count)
    }

    /// Sets one of the manifest's variables.
    pub fn set(mut self, variable: &'static str, value: impl ToString) -> Self {
        self.variables.insert(variable, value.to_string());
        self
    }

    /// Has clusterctl fill in these files, which take the place of `cluster.yaml`.
    pub fn templates(self, templates: Vec<PathBuf>) -> Self {
        Self { templates, ..self }
    }

    /// Applies a merge patch to the manifest's objects of a kind.
    pub fn patch(self, kind: Kind, patch: Value) -> Self {
        self.edit(kind, move |object| merge(object, &patch))
    }

    /// Changes the manifest's objects of a kind.
    pub fn edit(mut self, kind: Kind, edit: impl Fn(&mut Value) + Send + Sync + 'static) -> Self {
        self.edits.push((kind, Box::new(edit)));
        self
    }

    /// Creates the objects, and does not wait for them.
    pub async fn create(mut self) -> Result<Cluster<'a>> {
        let env = self.env;
        let mut workload = None;
        if self.with_control_plane {
            let started = env.start_workload(&self.name).await?;
            self = self.set("CONTROL_PLANE_ENDPOINT_PORT", started.network.port.number);
            workload = Some(started);
        } else {
            self = self.patch(kind::CLUSTER, json!({"spec": {"controlPlaneRef": null}}));
            let data = json!({"format": "cloud-config", "value": "#cloud-config\n"});
            env.kube.create(&cluster_secret(&self.name, "bootstrap", data)).await?;
        }
        let kubeadm =
            [kind::KUBEADM_CONTROL_PLANE, kind::KUBEADM_CONFIG_TEMPLATE, kind::MACHINE_DEPLOYMENT];
        let mut machine_spec = Value::Null;
        for mut object in self.manifest().await? {
            Workload::adapt_control_plane(&mut object);
            if object["kind"] == kind::VSPHERE_MACHINE_TEMPLATE.name {
                // The workers' template is the last.
                machine_spec = object["spec"]["template"]["spec"].clone();
                if !self.with_control_plane {
                    continue;
                }
            }
            if self.with_control_plane || !kubeadm.iter().any(|kind| object["kind"] == kind.name) {
                env.kube.create(&object).await?;
            }
        }
        Ok(Cluster { env, name: self.name, workload, machine_spec })
    }

    /// The same for a cluster that makes its own API server.
    pub(crate) async fn create_as_written(self) -> Result<Cluster<'a>> {
        for object in self.manifest().await? {
            self.env.kube.create(&object).await?;
        }
        Ok(Cluster { env: self.env, name: self.name, workload: None, machine_spec: Value::Null })
    }

    pub async fn manifest(&self) -> Result<Vec<Value>> {
        let mut objects = Vec::new();
        for template in &self.templates {
            let mut clusterctl = self.env.clusterctl().await?;
            clusterctl.envs(&self.variables).args(["generate", "yaml", "--from"]).arg(template);
            objects.extend(manifest::parse(&output(&mut clusterctl).await?)?);
        }
        if self.templates.is_empty() {
            objects = manifest::parse(&manifest::substitute(TEMPLATE, &self.variables)?)?;
        }
        for (kind, edit) in &self.edits {
            ensure!(
                objects.iter().any(|object| object["kind"] == kind.name),
                "the manifest has no {kind} to patch"
            );
            objects.iter_mut().filter(|object| object["kind"] == kind.name).for_each(edit);
        }

        Ok(objects)
    }
}
