//! A cluster as CAPV left it, from `$MOORING_CAPV_DIR/installation`, brought back to life.

use std::fs;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use super::{
    replay::{self, USER_DATA, text},
    rewrite::{Renames, rename},
};
use crate::{
    Cluster, ClusterEnv, capv_directory,
    kubernetes::{Kind, Workload, kind},
    manifest::{self, member, merge},
    vcenter::{CLUSTER_USER, TEMPLATE},
};

const NAME: &str = "demo";

/// What the objects' uids are.
#[derive(Clone, Copy, PartialEq)]
pub enum Uids {
    /// As recorded, so each VSphereVM's is its VM's instance UUID. Only one environment can have them.
    Original,
    /// As after a move under CAPV.
    New,
}

/// The cluster `demo`: three control plane machines and two workers.
pub struct Installation<'a> {
    pub objects: Vec<Value>,
    pub workload: Workload,
    env: &'a ClusterEnv,
    vms: Vec<Value>,
}

impl<'a> Installation<'a> {
    /// Stops the reconciler and starts the workload API. Addresses and the template become the lab's.
    pub async fn prepare(env: &'a ClusterEnv, uids: Uids) -> Result<Self> {
        env.reconciler.stop().await?;
        let workload = replay::start_workload(env, NAME).await?;
        let directory = capv_directory("installation")?;
        let read = |file| fs::read_to_string(directory.join(file)).context(file);
        let yaml = read("objects.yaml")?;
        let mut recorded = manifest::parse(&yaml)?;

        let port = workload.network.port.number;
        let spec = find(&mut recorded, kind::VSPHERE_CLUSTER, NAME)?["spec"].clone();
        let old_port = &spec["controlPlaneEndpoint"]["port"];
        let template = &find(&mut recorded, kind::VSPHERE_MACHINE_TEMPLATE, NAME)?["spec"];
        let mut renames = Renames::from([
            (text(&template["template"]["spec"]["template"]), TEMPLATE.to_owned()),
            (text(&spec["server"]), env.vcenter.address.clone()),
            (text(&spec["thumbprint"]), env.vcenter.trust.sha1.clone()),
            (format!("127.0.0.1:{old_port}"), format!("127.0.0.1:{port}")),
            (format!("port: {old_port}"), format!("port: {port}")),
            ("namespace: default".into(), format!("namespace: {}", env.kube.namespace)),
        ]);
        renames
            .extend((recorded.iter().filter(|_| uids == Uids::New)).map(|object| {
                (text(&object["metadata"]["uid"]), uuid::Uuid::new_v4().to_string())
            }));
        for old in renames.keys() {
            ensure!(yaml.contains(old), "the installation does not mention {old:?}");
        }
        let vms = serde_json::from_str(&read("vms.json")?)?;
        Ok(Self { objects: manifest::parse(&rename(&yaml, &renames)?)?, workload, env, vms })
    }

    pub fn machines(&self) -> Vec<String> {
        self.vms.iter().map(|vm| text(&vm["name"])).collect()
    }

    /// Applies a merge patch to an object that has not been loaded yet, and returns the object.
    pub fn edit(&mut self, kind: Kind, name: &str, patch: Value) -> Result<&Value> {
        let object = find(&mut self.objects, kind, name)?;
        merge(object, &patch);
        Ok(object)
    }

    /// Sends CAPV's clone for a machine, with these changes to its VM, and returns the task's id.
    pub async fn start_clone(&mut self, name: &str, changes: Value) -> Result<String> {
        let vm = self.vms.iter().find(|vm| vm["name"] == name).context("no such VM")?;
        let object = find(&mut self.objects, kind::VSPHERE_VM, name)?;
        let mut clone = json!({"folder": object["spec"]["folder"], "powerOn": true});
        for field in ["name", "uuid", "instanceUuid", "mac", "extraConfig"] {
            clone[field] = vm[field].clone();
        }
        clone["extraConfig"][USER_DATA] = replay::joining_user_data(&self.workload, object).into();
        merge(&mut clone, &changes);
        replay::start_clone(self.env, &clone, &text(&vm["address"])).await
    }

    /// Recreates these machines' VMs, and waits for their Nodes.
    pub async fn boot(&mut self, machines: &[String]) -> Result<()> {
        for name in machines {
            self.start_clone(name, json!({})).await?;
        }
        for name in machines {
            self.workload.kube.condition(kind::NODE, name, "Ready", "True").await?;
            let reference = self.env.vcenter.vm(name).await?.reference;
            let status = json!({"vmRef": format!("VirtualMachine:{reference}")});
            self.edit(kind::VSPHERE_VM, name, json!({"status": status}))?;
        }
        Ok(())
    }

    /// Puts the objects in the management cluster, with the Secrets that the record leaves out.
    pub async fn load(mut self) -> Result<Cluster<'a>> {
        let (env, kube) = (self.env, &self.env.kube);
        replay::restore_paused(env, &self.objects).await?;
        let owner = find(&mut self.objects, kind::VSPHERE_CLUSTER, NAME)?;
        let owner = json!({"apiVersion": owner["apiVersion"], "kind": owner["kind"], "name": NAME, "uid": owner["metadata"]["uid"]});
        let credentials = json!({
            "metadata": {"labels": null, "ownerReferences": [owner], "finalizers": ["vspherecluster/infrastructure.cluster.x-k8s.io"]},
            "stringData": {"username": CLUSTER_USER.name, "password": CLUSTER_USER.password},
        });
        kube.create(&member(NAME, kind::SECRET, NAME, &credentials)).await?;

        let template = find(&mut self.objects, kind::VSPHERE_MACHINE_TEMPLATE, "demo-worker")?;
        let machine_spec = template["spec"]["template"]["spec"].clone();
        let cluster =
            Cluster { name: NAME.into(), env, workload: Some(self.workload), machine_spec };
        replay::resume(&cluster).await?;
        Ok(cluster)
    }
}

fn find<'o>(objects: &'o mut [Value], kind: Kind, name: &str) -> Result<&'o mut Value> {
    let is_it = |o: &&mut Value| o["kind"] == kind.name && o["metadata"]["name"] == name;
    objects.iter_mut().find(is_it).with_context(|| format!("the installation has no {kind} {name}"))
}
