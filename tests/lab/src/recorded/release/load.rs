//! Loads a recording so that it looks like an upgrade, and not like a restore: every object keeps
//! its uid and its status, and every VM its UUIDs and its mark.

use std::{collections::BTreeMap, fs, time::SystemTime};

use anyhow::{Context, Result, ensure};
use regex::Regex;
use serde_json::{Value, json};

use super::{GATEWAY, NODES, OBJECTS, Release, VCENTER_CA, VMS, Vms, identities};
use crate::{
    Cluster, ClusterEnv, GatewayEnv, eventually,
    kubernetes::{Workload, kind},
    manifest,
    recorded::{
        replay::{self, USER_DATA, name, of_kind, text},
        rewrite::{Renames, rename, shift_times},
    },
    vcenter::{FOLDER, Fault, FaultId, FaultKind, Vm},
};

/// The cluster that has an API server.
const WITH_NODES: &str = "reporting";

/// A recorded installation in the moment between two releases: the reconciler is stopped.
pub struct Loaded<'a> {
    pub clusters: BTreeMap<String, Cluster<'a>>,
    /// As they were written.
    pub objects: Vec<Value>,
    /// It holds the clone that the release started.
    pub slow_clone: FaultId,
}

impl Release {
    /// Starts the gateway anew with the recorded configuration, and returns that.
    pub async fn configure_gateway(&self, env: &GatewayEnv) -> Result<Value> {
        let current = identities::of_vcenter(&env.vcenter).await?;
        let renames = identities::renames(&self.index.identities, &current);
        let configuration = rename(&self.read(GATEWAY)?, &renames)?;
        fs::write(env.gateway_configuration(), &configuration)?;
        fs::write(env.beside_configuration(VCENTER_CA), &env.vcenter.trust.ca)?;
        env.gateway.restart().await?;
        Ok(serde_json::from_str(&configuration)?)
    }

    /// Since the uids stay, a management cluster can hold each recording only once.
    pub async fn load<'a>(&self, env: &'a ClusterEnv) -> Result<Loaded<'a>> {
        env.reconciler.stop().await?;
        let workload = replay::start_workload(env, WITH_NODES).await?;
        let recorded = manifest::parse(&self.read(OBJECTS)?)?;
        let mut renames =
            identities::renames(&self.index.identities, &identities::of_installation(env).await?);
        renames.extend(endpoint_renames(&recorded, &workload)?);
        // The lab's DHCP server does not know which of its addresses the recorded guests hold.
        renames.insert("192.0.2.".into(), "203.0.113.".into());

        let vms: Vms = serde_json::from_str(&rename(&self.read(VMS)?, &renames)?)?;
        let as_recorded: Vms = serde_json::from_str(&self.read(VMS)?)?;
        for (vm, old) in vms.existing.iter().zip(as_recorded.existing) {
            renames.insert(old.reference, remake(env, vm, &recorded, &workload).await?);
        }
        // The reference of a VM that is gone must not lead to one of this lab's.
        for gone in Regex::new(r"vm-[0-9]+")?.find_iter(&json!(recorded).to_string()) {
            renames.entry(gone.as_str().into()).or_insert(format!("{}0000", gone.as_str()));
        }
        renames.extend(remake_modules(env, &recorded, &vms.existing).await?);
        let slow_clone = env.vcenter.inject(Fault::new(FaultKind::SlowClone)).await?;
        replay::start_clone(env, &clone_of(&vms.cloning), "").await?;
        env.vcenter.struck(slow_clone).await?;

        for node in self.fitted(NODES, &renames)? {
            workload.kube.in_namespace(kind::NODE_LEASES).create(&node).await?;
        }
        let (secrets, objects): (Vec<_>, Vec<_>) = (self.fitted(OBJECTS, &renames)?.into_iter())
            .partition(|object| object["kind"] == kind::SECRET.name);
        replay::restore_paused(env, &objects).await?;
        for secret in &secrets {
            env.kube.create(secret).await?;
        }
        let clusters = clusters(env, &objects, workload)?;
        for cluster in clusters.values() {
            replay::resume(cluster).await?;
        }
        Ok(Loaded { clusters, objects, slow_clone })
    }

    /// A file's objects, as if they had been recorded in this lab just now.
    fn fitted(&self, file: &str, renames: &Renames) -> Result<Vec<Value>> {
        let text = rename(&json!(manifest::parse(&self.read(file)?)?).to_string(), renames)?;
        let then = humantime::parse_rfc3339(&self.index.recorded_at)?;
        Ok(serde_json::from_str(&shift_times(&text, then, SystemTime::now())?)?)
    }
}

fn endpoint_renames(objects: &[Value], workload: &Workload) -> Result<Renames> {
    let cluster = of_kind(objects, kind::CLUSTER).find(|cluster| name(cluster) == WITH_NODES);
    let old = &cluster.context("no cluster has Nodes")?["spec"]["controlPlaneEndpoint"]["port"];
    let new = workload.network.port.number;
    Ok(["127.0.0.1:", r#""port":"#].map(|at| (format!("{at}{old}"), format!("{at}{new}"))).into())
}

fn clone_of(vm: &Vm) -> Value {
    json!({
        "name": vm.name,
        "folder": FOLDER,
        "uuid": vm.bios_uuid,
        "instanceUuid": vm.instance_uuid,
        "mac": vm.macs[0],
        "cpus": vm.cpus,
        "memoryMib": vm.memory_mib,
        "extraConfig": vm.extra_config,
        "powerOn": vm.power_state == "poweredOn",
    })
}

/// Makes a VM as it was recorded, with its Node if it had one. Returns its reference.
async fn remake(
    env: &ClusterEnv,
    vm: &Vm,
    objects: &[Value],
    workload: &Workload,
) -> Result<String> {
    let with_node = of_kind(objects, kind::MACHINE)
        .find(|machine| name(machine) == vm.name && machine["spec"]["clusterName"] == WITH_NODES);
    let mut clone = clone_of(vm);
    let encoding = format!("{USER_DATA}.encoding");
    if let Some(machine) = with_node {
        clone["extraConfig"][USER_DATA] = replay::joining_user_data(workload, machine).into();
        clone["extraConfig"][&encoding] = "base64".into();
    }
    replay::start_clone(env, &clone, &vm.address).await?;
    if with_node.is_some() {
        workload.kube.condition(kind::NODE, &vm.name, "Ready", "True").await?;
        for key in [USER_DATA, &encoding] {
            let recorded = format!("{key}={}", vm.extra_config.get(key).map_or("", String::as_str));
            env.vcenter.govc(&["vm.change", "-vm", &vm.name, "-e", &recorded]).await?;
        }
    }
    eventually(&format!("{} to be as it was recorded", vm.name), async || {
        let made = env.vcenter.vm(&vm.name).await?;
        ensure!(made == Vm { reference: made.reference.clone(), ..vm.clone() }, "{made:?}");
        Ok(made.reference)
    })
    .await
}

/// Makes the cluster modules that the objects name, with their members.
async fn remake_modules(env: &ClusterEnv, objects: &[Value], vms: &[Vm]) -> Result<Renames> {
    let mut ids = Renames::new();
    for cluster in of_kind(objects, kind::VSPHERE_CLUSTER) {
        for module in cluster["spec"]["clusterModules"].as_array().into_iter().flatten() {
            let id = env.vcenter.govc(&["cluster.module.create", "-cluster", "DC0_C0"]).await?;
            ids.insert(text(&module["moduleUUID"]), id.trim().to_owned());
        }
    }
    for object in of_kind(objects, kind::VSPHERE_VM) {
        let vm = vms.iter().find(|vm| vm.name == name(object));
        if let (Some(vm), Some(id)) = (vm, ids.get(&text(&object["status"]["moduleUUID"]))) {
            env.vcenter.govc(&["cluster.module.vm.add", "-id", id, &vm.name]).await?;
        }
    }
    Ok(ids)
}

fn clusters<'a>(
    env: &'a ClusterEnv,
    objects: &[Value],
    workload: Workload,
) -> Result<BTreeMap<String, Cluster<'a>>> {
    let mut templates = of_kind(objects, kind::VSPHERE_MACHINE_TEMPLATE);
    let workers = templates.find(|it| name(it).ends_with("-worker")).context("no template")?;
    let mut workload = Some(workload);
    let cluster = |name: String| {
        let workload = workload.take_if(|_| name == WITH_NODES);
        let machine_spec = workers["spec"]["template"]["spec"].clone();
        (name.clone(), Cluster { name, env, workload, machine_spec })
    };
    Ok(of_kind(objects, kind::CLUSTER).map(name).map(cluster).collect())
}
