//! What an operator does to a cluster, and waits for.

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use crate::{
    ClusterEnv, eventually,
    kubernetes::{Kind, Kube, Object, Workload, kind},
    manifest::{CLUSTER_NAME_LABEL, CONTROL_PLANE_LABEL, member, merge},
    tools::KUBERNETES_VERSION,
    vcenter::Vm,
};

/// A Machine, its VSphereMachine, its VSphereVM, its VM and its Node all share one name.
pub struct Cluster<'a> {
    pub name: String,
    pub(crate) env: &'a ClusterEnv,
    pub(crate) workload: Option<Workload>,
    /// The spec of a worker's VSphereMachine.
    pub(crate) machine_spec: Value,
}

impl Cluster<'_> {
    pub fn workload(&self) -> Result<&Workload> {
        self.workload.as_ref().context("a bare cluster has no API server")
    }

    /// The same cluster, once its objects are at another environment.
    pub fn at(self, env: &ClusterEnv) -> Cluster<'_> {
        let Self { name, workload, machine_spec, .. } = self;
        Cluster { name, env, workload, machine_spec }
    }

    pub async fn machines(&self) -> Result<Vec<Object>> {
        self.env.kube.select(kind::MACHINE, &self.selector()).await
    }

    fn selector(&self) -> String {
        format!("{CLUSTER_NAME_LABEL}={}", self.name)
    }

    /// The names of the control plane's Machines.
    pub async fn control_planes(&self) -> Result<Vec<String>> {
        self.names(true).await
    }

    /// The names of the other Machines.
    pub async fn workers(&self) -> Result<Vec<String>> {
        self.names(false).await
    }

    async fn names(&self, control_plane: bool) -> Result<Vec<String>> {
        let machines = self.machines().await?;
        let wanted = machines.iter().filter(|machine| is_control_plane(machine) == control_plane);
        Ok(wanted.map(|machine| machine.name().to_owned()).collect())
    }

    /// Waits for exactly so many Machines, each Running and Ready on its VM, and for no other Node.
    /// Their bootstrap data is wiped by then, so Mooring has nothing left to do.
    pub async fn running(&self, control_planes: usize, workers: usize) -> Result<()> {
        let what = format!(
            "{} to run {control_planes} control plane and {workers} worker machines",
            self.name
        );
        let workload = &self.workload()?.kube;
        eventually(&what, async || self.runs(workload, control_planes, workers).await).await
    }

    pub(crate) async fn runs(
        &self,
        workload: &Kube,
        control_planes: usize,
        workers: usize,
    ) -> Result<()> {
        let machines = self.machines().await?;
        let vms = self.env.vcenter.vms().await?;
        for machine in &machines {
            machine.has("Ready", "True")?;
            let phase = machine.text("/status/phase");
            ensure!(phase == "Running" && !machine.is_deleting(), "{} is {phase}", machine.name());
            backing_vm(machine, &vms)?;
        }
        for vm in self.env.kube.select(kind::VSPHERE_VM, &self.selector()).await? {
            let record = vm["metadata"]["annotations"].to_string();
            ensure!(!record.contains("toWipe"), "{} has its bootstrap data", vm.name());
        }
        let found = machines.iter().filter(|machine| is_control_plane(machine)).count();
        let others = machines.len() - found;
        ensure!((found, others) == (control_planes, workers), "{found} and {others}");
        let nodes = workload.names(kind::NODE).await?;
        ensure!(nodes.len() == machines.len(), "Nodes {nodes:?}");
        Ok(())
    }

    pub async fn scale_workers(&self, count: usize) -> Result<()> {
        self.env
            .kube
            .patch(
                kind::MACHINE_DEPLOYMENT,
                &self.deployment(),
                json!({"spec": {"replicas": count}}),
            )
            .await
    }

    pub async fn scale_control_plane(&self, count: usize) -> Result<()> {
        self.env
            .kube
            .patch(kind::KUBEADM_CONTROL_PLANE, &self.name, json!({"spec": {"replicas": count}}))
            .await
    }

    /// Moves the workers to a new template with these changes, and waits until the old ones are gone.
    pub async fn roll_workers(&self, template: &str, changes: Value) -> Result<()> {
        let old = self.workers().await?;
        self.start_rollout(template, changes).await?;
        for machine in old {
            self.env.kube.gone(kind::MACHINE, &machine).await?;
        }
        Ok(())
    }

    pub async fn start_rollout(&self, template: &str, changes: Value) -> Result<()> {
        let kube = &self.env.kube;
        let spec = json!({"spec": {"template": {"spec": self.machine_spec_with(&changes)}}});
        kube.create(&member(&self.name, kind::VSPHERE_MACHINE_TEMPLATE, template, &spec)).await?;
        let patch =
            json!({"spec": {"template": {"spec": {"infrastructureRef": {"name": template}}}}});
        kube.patch(kind::MACHINE_DEPLOYMENT, &self.deployment(), patch).await
    }

    pub async fn set_paused(&self, paused: bool) -> Result<()> {
        self.env.kube.patch(kind::CLUSTER, &self.name, json!({"spec": {"paused": paused}})).await
    }

    /// Adds a Machine to a bare cluster, with these changes to a worker's VSphereMachine spec.
    pub async fn add_machine(&self, name: &str, changes: Value) -> Result<()> {
        self.add_machine_with(name, json!({}), changes).await
    }

    /// The same, with `machine` merged into the Machine.
    pub async fn add_machine_with(
        &self,
        name: &str,
        mut machine: Value,
        changes: Value,
    ) -> Result<()> {
        machine["spec"]["bootstrap"] =
            json!({"dataSecretName": format!("{}-bootstrap", self.name)});
        self.add_booting(name, machine, changes).await
    }

    /// Adds a worker with no owner, which joins like any other.
    ///
    /// No two scenarios may use one name: Cluster API looks for a new Node's Machine in every namespace.
    pub async fn add_worker(&self, name: &str) -> Result<()> {
        let spec = json!({"spec": {"joinConfiguration": {"nodeRegistration": {"name": name}}}});
        self.add(kind::KUBEADM_CONFIG, name, spec).await?;
        let config = json!({"apiGroup": "bootstrap.cluster.x-k8s.io", "kind": "KubeadmConfig", "name": name});
        self.add_booting(name, json!({"spec": {"bootstrap": {"configRef": config}}}), json!({}))
            .await
    }

    /// Gives a bare cluster workers that a MachineSet owns, and waits until they are provisioned.
    pub async fn deploy(&self, count: usize) -> Result<Vec<String>> {
        let name = self.deployment();
        let template = json!({"spec": {"template": {"spec": self.machine_spec}}});
        self.add(kind::VSPHERE_MACHINE_TEMPLATE, &name, template).await?;
        let machine = json!({
            "clusterName": self.name,
            "bootstrap": {"dataSecretName": format!("{}-bootstrap", self.name)},
            "infrastructureRef": {"apiGroup": "infrastructure.cluster.x-k8s.io", "kind": "VSphereMachineTemplate", "name": name},
        });
        let spec = json!({"clusterName": self.name, "replicas": count, "selector": {"matchLabels": {}}, "template": {"spec": machine}});
        self.add(kind::MACHINE_DEPLOYMENT, &name, json!({"spec": spec})).await?;
        self.deployed(count).await
    }

    /// Waits for exactly so many workers, each provisioned, and returns their names.
    pub async fn deployed(&self, count: usize) -> Result<Vec<String>> {
        let workers = eventually(&format!("{} to have {count} workers", self.name), async || {
            let workers = self.workers().await?;
            ensure!(workers.len() == count, "{workers:?}");
            Ok(workers)
        })
        .await?;
        for worker in &workers {
            self.provisioned(worker).await?;
        }
        Ok(workers)
    }

    /// Creates an object that carries the cluster's label, with `rest` merged in.
    pub async fn add(&self, kind: Kind, name: &str, rest: Value) -> Result<()> {
        self.env.kube.create(&member(&self.name, kind, name, &rest)).await
    }

    /// Sets one of Mooring's annotations on the VSphereCluster, or with `None` removes it.
    pub async fn set(&self, setting: &str, value: Option<&str>) -> Result<()> {
        let key = format!("mooring.infrastructure.cluster.x-k8s.io/{setting}");
        self.env.kube.annotate(kind::VSPHERE_CLUSTER, &self.name, &key, value).await
    }

    /// Adds a Machine whose bootstrap settings are in `machine`.
    pub async fn add_booting(&self, name: &str, mut machine: Value, changes: Value) -> Result<()> {
        let references = json!({"spec": {
            "clusterName": self.name,
            "version": format!("v{KUBERNETES_VERSION}"),
            "infrastructureRef": {"apiGroup": "infrastructure.cluster.x-k8s.io", "kind": "VSphereMachine", "name": name},
        }});
        merge(&mut machine, &references);
        let infrastructure = json!({"spec": self.machine_spec_with(&changes)});
        self.env
            .kube
            .create(&member(&self.name, kind::VSPHERE_MACHINE, name, &infrastructure))
            .await?;
        self.env.kube.create(&member(&self.name, kind::MACHINE, name, &machine)).await
    }

    /// Waits until Cluster API has a Machine's provider id, which is as far as a bare one gets.
    pub async fn provisioned(&self, name: &str) -> Result<Vm> {
        eventually(&format!("Machine {name} to be provisioned"), async || {
            let machine = self.env.kube.get(kind::MACHINE, name).await?;
            machine.has("InfrastructureReady", "True")?;
            backing_vm(&machine, &self.env.vcenter.vms().await?)
        })
        .await
    }

    /// Adds an ordinary Machine to a bare cluster, and waits until it is provisioned.
    pub async fn provision(&self, name: &str) -> Result<Vm> {
        self.add_machine(name, json!({})).await?;
        self.provisioned(name).await
    }

    /// Deletes a Machine, and waits until it and its two vSphere objects are gone.
    pub async fn delete_machine(&self, name: &str) -> Result<()> {
        self.env.kube.delete(kind::MACHINE, name).await?;
        for kind in [kind::MACHINE, kind::VSPHERE_MACHINE, kind::VSPHERE_VM] {
            self.env.kube.gone(kind, name).await?;
        }
        Ok(())
    }

    /// Deletes the Cluster, and waits until it is gone.
    pub async fn delete(&self) -> Result<()> {
        self.env.kube.delete(kind::CLUSTER, &self.name).await?;
        self.env.kube.gone(kind::CLUSTER, &self.name).await
    }

    fn deployment(&self) -> String {
        format!("{}-md-0", self.name)
    }

    fn machine_spec_with(&self, changes: &Value) -> Value {
        let mut spec = self.machine_spec.clone();
        merge(&mut spec, changes);
        spec
    }
}

fn is_control_plane(machine: &Object) -> bool {
    machine["metadata"]["labels"].get(CONTROL_PLANE_LABEL).is_some()
}

/// The running VM that a Machine's name and provider id both point to.
fn backing_vm(machine: &Object, vms: &[Vm]) -> Result<Vm> {
    let (name, id) = (machine.name(), machine.text("/spec/providerID"));
    let vm = vms.iter().find(|vm| vm.name == name).with_context(|| format!("{name} has no VM"))?;
    ensure!(
        id == format!("vsphere://{}", vm.bios_uuid),
        "{name} has provider id {id:?}, but BIOS UUID {}",
        vm.bios_uuid
    );
    ensure!(vm.power_state == "poweredOn", "{name} is {}", vm.power_state);
    Ok(vm.clone())
}
