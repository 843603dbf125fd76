//! The simulated vCenter of `tests/fakes/vcenter`, with its fault proxy and its guests.

mod fault;
mod guest;
mod host;
mod library;
mod role;
mod scale;

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

pub use self::{
    fault::{Fault, FaultId, FaultKind, Place},
    guest::{Behaviour, Guest},
    host::{HOSTS, HostEvent},
    role::Role,
};
use crate::{
    eventually,
    http::Http,
    paths::fresh_directory,
    ports::Port,
    process::{Process, output},
    tools,
};

pub const DATACENTER: &str = "DC0";
pub const DATASTORE: &str = "LocalDS_0";
pub const FOLDER: &str = "/DC0/vm/kubernetes";
pub const NETWORK: &str = "VM Network";
pub const RESOURCE_POOL: &str = "/DC0/host/DC0_C0/Resources";
/// Has one NIC, one disk of 20 GiB, and the snapshot `base`.
pub const TEMPLATE: &str = "node-template";

/// An orphaned VM in [`FOLDER`] of a strict vCenter.
pub const ORPHAN: &str = "left-in-2019";

pub struct User {
    pub name: &'static str,
    pub password: &'static str,
}

/// The user of the gateway's configured connection.
pub const GATEWAY_USER: User = User { name: "gateway", password: "gateway-password" };
/// The user in a cluster's Secret.
pub const CLUSTER_USER: User = User { name: "cluster", password: "cluster-password" };
/// The user of govc.
const ADMIN: &str = "admin";
/// The user of foreign clones.
const OTHER_PROVIDER: &str = "capv";

/// The ways to trust the proxy's certificate.
#[derive(Clone, Debug, Deserialize)]
pub struct Trust {
    pub sha1: String,
    pub sha256: String,
    /// The issuer, as PEM.
    pub ca: String,
}

/// A virtual machine, as the simulator holds it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Vm {
    pub name: String,
    pub reference: String,
    pub bios_uuid: String,
    pub instance_uuid: String,
    pub power_state: String,
    pub cpus: u32,
    pub memory_mib: u32,
    pub disks_gib: Vec<u32>,
    pub macs: Vec<String>,
    pub address: String,
    pub extra_config: BTreeMap<String, String>,
}

/// A call that reached the proxy.
#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Request {
    pub method: String,
    /// The reference that the method was called on.
    pub target: String,
    pub operation_id: String,
    pub body: String,
    /// The body as JSON, under the vSphere API's names.
    pub arguments: Value,
}

/// A locator, and the object that govmomi's Finder gives for it in [`DATACENTER`].
#[derive(Debug, Deserialize)]
pub struct FinderCase {
    pub kind: String,
    pub locator: String,
    pub reference: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct About {
    govc_url: String,
    instance_uuid: String,
    trust: Trust,
}

pub struct VCenter {
    /// The proxy, as `host:port`.
    pub address: String,
    pub instance_uuid: String,
    /// For the certificate that it started with.
    pub trust: Trust,
    govc_url: String,
    directory: PathBuf,
    control: Http,
    process: Process,
    _ports: [Port; 3],
}

impl VCenter {
    /// Starts a strict vCenter, in which the product has the documented role in one datacenter. It has
    /// its files in `directory`, and takes arguments such as `--api-version`.
    pub async fn start(directory: &Path, arguments: &[&str]) -> Result<Self> {
        let vcenter = Self::start_lenient(directory, &[arguments, &["--strict"]].concat()).await?;
        vcenter.grant(&Role::default()).await?;
        Ok(vcenter)
    }

    /// Starts one whose tasks take no time, and which allows everything.
    pub async fn start_lenient(directory: &Path, arguments: &[&str]) -> Result<Self> {
        let ports = [Port::claim()?, Port::claim()?, Port::claim()?];
        let [proxy, direct, control] = &ports;
        let files = fresh_directory(directory.join(format!("datastore-{}", proxy.number)))?;
        let mut command = tools::command("vcenter").await?;
        command
            .args([
                format!("--proxy={proxy}"),
                format!("--direct={direct}"),
                format!("--control={control}"),
            ])
            .args(arguments)
            .env("TMPDIR", &files);
        let process = Process::start(directory, "vcenter", &mut command)?;
        let control = Http::new(format!("http://{control}"), None)?;
        let About { govc_url, instance_uuid, trust } =
            process.ready(async || control.get("/about").await).await?;
        Ok(Self {
            address: proxy.to_string(),
            instance_uuid,
            trust,
            govc_url,
            directory: files,
            control,
            process,
            _ports: ports,
        })
    }

    /// The variables that lead govc to the simulator, past the proxy.
    pub fn govc_environment(&self) -> [(&'static str, String); 3] {
        [
            ("GOVC_URL", self.govc_url.clone()),
            ("GOVC_INSECURE", "true".to_owned()),
            ("GOVMOMI_HOME", self.directory.join("govc").display().to_string()),
        ]
    }

    /// Acts as an administrator would, and returns what govc printed.
    pub async fn govc(&self, arguments: &[&str]) -> Result<String> {
        let mut govc = tools::command("govc").await?;
        output(govc.env_clear().envs(self.govc_environment()).args(arguments)).await
    }

    /// Adds the template `node-VERSION`, whose clones have that version of Kubernetes.
    pub async fn add_image(&self, version: &str) -> Result<()> {
        let line = format!(
            "vm.clone -template -on=false -vm {TEMPLATE} -pool {RESOURCE_POOL} -ds {DATASTORE} node-{version}"
        );
        self.govc(&line.split(' ').collect::<Vec<_>>()).await.map(drop)
    }

    /// Has the template say which version of Kubernetes it holds.
    pub async fn stamp_image(&self, version: &str) -> Result<()> {
        self.control
            .post("/image-properties", &json!({"ID": "KUBERNETES_SEMVER", "Value": version}))
            .await
    }

    /// Every VM but the templates and the orphan, by name.
    pub async fn vms(&self) -> Result<Vec<Vm>> {
        self.control.get("/vms").await
    }

    pub async fn vm_names(&self) -> Result<Vec<String>> {
        Ok(self.vms().await?.into_iter().map(|vm| vm.name).collect())
    }

    pub async fn vm(&self, name: &str) -> Result<Vm> {
        let found = self.vms().await?.into_iter().find(|vm| vm.name == name);
        found.with_context(|| format!("no VM is named {name}"))
    }

    /// Has another provider start a clone, and returns the task's id.
    pub(crate) async fn start_foreign_clone(&self, clone: &Value) -> Result<String> {
        self.control.post("/clones", clone).await
    }

    /// Takes a VM out of the inventory, in a way that [`Self::register`] can undo.
    pub async fn unregister(&self, vm: &str) -> Result<()> {
        self.control.delete(&format!("/vms/{vm}")).await
    }

    /// Takes a host and its VMs out of the inventory. Their guests run on.
    pub async fn remove_host(&self, host: &str) -> Result<()> {
        self.control.delete(&format!("/hosts/{host}")).await
    }

    /// Puts back a VM that left in one of those ways, under a new reference.
    pub async fn register(&self, vm: &str, folder: &str) -> Result<()> {
        self.control.post("/vms", &json!({"name": vm, "folder": folder})).await
    }

    /// Has a host, given by its path, mount a new datastore. `more` may set `cluster`, the name of
    /// a datastore cluster, and `maintenance`.
    pub async fn add_datastore(
        &self,
        name: &str,
        host: &str,
        free_gib: u32,
        mut more: Value,
    ) -> Result<()> {
        (more["name"], more["host"], more["freeGiB"]) = (name.into(), host.into(), free_gib.into());
        self.control.post("/datastores", &more).await
    }

    /// Adds awkward objects to the inventory, and tries so many locators on it.
    pub async fn finder_cases(&self, seed: u64, tries: u32) -> Result<Vec<FinderCase>> {
        self.control.post("/locators", &json!({"Seed": seed, "Tries": tries})).await
    }

    /// Takes a VM's first disk out of its directory, as Storage DRS can, and returns the new file.
    pub async fn move_first_disk(&self, reference: &str) -> Result<String> {
        self.control.post("/disk-moves", &reference).await
    }

    /// How many replies were `compressed`, their `plainBytes` and `sentBytes`, how many `policySessions`
    /// were opened, and how many `guestChanges` a churn has made.
    pub async fn traffic(&self) -> Result<BTreeMap<String, u64>> {
        self.control.get("/traffic").await
    }

    /// Empties the list of recent tasks, as time would.
    pub async fn forget_tasks(&self) -> Result<()> {
        self.control.delete("/tasks").await
    }

    /// The user of each open session, leaving out govc's and another provider's. One of the Automation API ends in ` (REST)`.
    pub async fn sessions(&self) -> Result<Vec<String>> {
        let mut users: Vec<String> = self.control.get("/sessions").await?;
        users.retain(|user| user != ADMIN && user != OTHER_PROVIDER);
        users.sort();
        Ok(users)
    }

    /// Ends the product's sessions, as expiry would.
    pub async fn end_sessions(&self) -> Result<()> {
        self.control.delete("/sessions").await
    }

    pub async fn set_password(&self, user: &str, password: &str) -> Result<()> {
        self.control.post("/passwords", &json!({"user": user, "password": password})).await
    }

    /// Gives new connections a new certificate from the same issuer.
    pub async fn renew_certificate(&self) -> Result<Trust> {
        self.control.post::<()>("/certificate", &()).await?;
        Ok(self.control.get::<About>("/about").await?.trust)
    }

    /// How often the product has called each method.
    pub async fn calls(&self) -> Result<BTreeMap<String, u64>> {
        self.control.get("/calls").await
    }

    /// Every call but the waits for updates, which come as they will.
    pub async fn calls_but_waits(&self) -> Result<BTreeMap<String, u64>> {
        let mut calls = self.calls().await?;
        calls.remove("WaitForUpdatesEx");
        Ok(calls)
    }

    /// The product's calls of one method, or with `""` of all, oldest first.
    pub async fn requests(&self, method: &str) -> Result<Vec<Request>> {
        self.control.get(&format!("/requests?method={method}")).await
    }

    /// Each change that the product has asked for, oldest first, as the method and its target.
    pub async fn changes(&self) -> Result<Vec<(String, String)>> {
        let all = self.requests("").await?.into_iter().map(|call| (call.method, call.target));
        Ok(all.filter(|(name, _)| name.ends_with("_Task") || name.ends_with("Guest")).collect())
    }

    pub async fn inject(&self, fault: Fault) -> Result<FaultId> {
        Ok(self.control.post::<fault::InForce>("/faults", &fault).await?.id)
    }

    /// The faults in force, as the proxy describes them.
    pub async fn faults(&self) -> Result<Value> {
        self.control.get("/faults").await
    }

    /// Waits until a fault has hit a call or a task.
    pub async fn struck(&self, id: FaultId) -> Result<()> {
        eventually("the fault to strike", async || {
            let faults: Vec<fault::InForce> = self.control.get("/faults").await?;
            let hit = faults.iter().any(|fault| fault.id == id && fault.hits > 0);
            ensure!(hit, "only these calls: {:?}", self.calls().await?);
            Ok(())
        })
        .await
    }

    pub async fn clear(&self, id: FaultId) -> Result<()> {
        self.control.delete(&format!("/faults/{id}")).await
    }

    pub async fn clear_all(&self) -> Result<()> {
        self.control.delete("/faults").await
    }

    /// Sets how the guests of the VMs whose names match a glob behave, now and when they boot.
    pub async fn guests_behave(&self, vms: &str, behaviour: Behaviour) -> Result<()> {
        let mut body = serde_json::to_value(behaviour)?;
        body["vms"] = vms.into();
        self.control.post("/guests", &body).await
    }

    /// Every guest that has ever booted.
    pub async fn guests(&self) -> Result<Vec<Guest>> {
        self.control.get("/guests").await
    }

    pub async fn guest(&self, vm: &str) -> Result<Guest> {
        let found = self.guests().await?.into_iter().find(|guest| guest.vm == vm);
        found.with_context(|| format!("{vm} has never booted"))
    }

    /// Tells the guests how to reach a workload cluster.
    pub(crate) async fn add_cluster(&self, cluster: &Value) -> Result<()> {
        self.control.post("/clusters", cluster).await
    }

    /// Fails if the simulator has ended, or a request has broken the vSphere schema.
    pub async fn check(&self) -> Result<()> {
        self.process.check()?;
        let violations: Vec<String> = self.control.get("/violations").await?;
        ensure!(violations.is_empty(), "vCenter would have refused:\n{}", violations.join("\n"));
        Ok(())
    }
}
