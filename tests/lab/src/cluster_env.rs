//! A whole installation: a vCenter, a gateway, and a reconciler with a namespace of its own.

use std::{ops::Deref, path::Path, sync::Arc};

use anyhow::{Context, Result, anyhow, ensure};
use serde_json::json;
use tokio::sync::OnceCell;

use crate::{
    Chart, ClusterPlan, Fixture, GatewayEnv, Service, eventually, fresh_directory,
    kubernetes::{ApiProxy, Kube, Management, Object, Workload, kind, reconciler_pod},
    paths::{product, write},
    process::output_within,
    tools,
    vcenter::{CLUSTER_USER, VCenter},
    wait::DEADLINE,
};

const RECONCILER_KUBECONFIG: &str = "reconciler.kubeconfig";

/// It is also a [`GatewayEnv`], which has `vcenter` and `gateway`.
pub struct ClusterEnv {
    pub reconciler: Service,
    /// The reconciler's way to the management API.
    pub reconciler_network: ApiProxy,
    /// The management API, in this environment's namespace.
    pub kube: Kube,
    pub management: Arc<Management>,
    reconciler_arguments: Vec<String>,
    gateway_env: GatewayEnv,
}

impl Deref for ClusterEnv {
    type Target = GatewayEnv;

    fn deref(&self) -> &GatewayEnv {
        &self.gateway_env
    }
}

impl ClusterEnv {
    /// With no namespace, the environment works in `default` and its reconciler serves them all.
    pub async fn start(
        directory: &Path,
        management: Arc<Management>,
        namespace: Option<&str>,
    ) -> Result<Self> {
        Self::around(GatewayEnv::set_up(directory), directory, management, namespace).await
    }

    /// For the benchmark, whose floor and peer need a vCenter that tells of every task. It works in `default`.
    pub async fn start_lenient(directory: &Path, management: Arc<Management>) -> Result<Self> {
        let vcenter = Arc::new(VCenter::start_lenient(directory, &[]).await?);
        Self::around(GatewayEnv::before(vcenter, directory), directory, management, None).await
    }

    /// Starts another installation for the same vCenter and namespace, with a management
    /// cluster and a gateway of its own.
    pub async fn second_env(&self) -> Result<Self> {
        let directory = fresh_directory(self.directory.join("second"))?;
        let management = Arc::new(Management::start(&directory).await?);
        let gateway_env = GatewayEnv::before(Arc::clone(&self.vcenter), &directory);
        Self::around(gateway_env, &directory, management, Some(&self.kube.namespace)).await
    }

    /// Starts another reconciler and gateway for the same vCenter, in a new namespace of the same
    /// management cluster.
    pub async fn in_another_namespace(&self) -> Result<Self> {
        let directory = fresh_directory(self.directory.join("second"))?;
        let gateway_env = GatewayEnv::before(Arc::clone(&self.vcenter), &directory);
        let namespace = format!("{}-2", self.kube.namespace);
        Self::around(gateway_env, &directory, Arc::clone(&self.management), Some(&namespace)).await
    }

    /// Mooring's records of what this namespace's deletions have left, each as its kind and name.
    pub async fn left(&self) -> Result<Vec<String>> {
        let records = self.kube.in_namespace(Chart::NAMESPACE).list(kind::CONFIG_MAP).await?;
        let mut own = vec![];
        for stored in records.iter().filter(|stored| stored.name().starts_with("left-")) {
            let record: Object = serde_json::from_str(stored.text("/data/record"))?;
            if record.text("/namespace") == self.kube.namespace {
                own.push(format!("{} {}", record.text("/kind"), record.text("/name")));
            }
        }
        own.sort();
        Ok(own)
    }

    /// Runs `clusterctl move` for this environment's namespace.
    pub async fn move_to(&self, target: &Self) -> Result<()> {
        self.move_to_kubeconfig(&target.management.kubeconfig).await
    }

    pub async fn move_to_kubeconfig(&self, target: &str) -> Result<()> {
        let mut clusterctl = self.clusterctl().await?;
        clusterctl.arg("move").args([
            format!("--namespace={}", self.kube.namespace),
            format!("--kubeconfig={}", self.management.kubeconfig),
            format!("--to-kubeconfig={target}"),
        ]);
        // It makes hundreds of calls, one after the other.
        output_within(3 * DEADLINE, &mut clusterctl).await.map(drop)
    }

    /// With no settings of the user's, and no asking GitHub for a newer version.
    pub(crate) async fn clusterctl(&self) -> Result<tokio::process::Command> {
        let mut clusterctl = tools::command("clusterctl").await?;
        clusterctl
            .env_clear()
            .env("HOME", &self.directory)
            .env("CLUSTERCTL_DISABLE_VERSIONCHECK", "true");
        Ok(clusterctl)
    }

    pub(crate) async fn around(
        gateway_env: impl Future<Output = Result<GatewayEnv>>,
        directory: &Path,
        management: Arc<Management>,
        namespace: Option<&str>,
    ) -> Result<Self> {
        let kube = management.kube().in_namespace(namespace.unwrap_or("default"));
        let (gateway_env, reconciler_network) =
            tokio::try_join!(gateway_env, management.proxy(directory, "reconciler-apiproxy"))?;
        let kubeconfig = management.reconciler_kubeconfig(&reconciler_network);
        let mut reconciler_arguments =
            vec![format!("--kubeconfig={}", write(directory, RECONCILER_KUBECONFIG, kubeconfig)?)];
        if let Some(namespace) = namespace {
            kube.create(
                &json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": namespace}}),
            )
            .await?;
            management.allow_leases(namespace).await?;
            reconciler_arguments.push(format!("--namespace={namespace}"));
            reconciler_arguments.push(format!("--leader-election-namespace={namespace}"));
            // A leader exits when a busy machine delays its renewal, and holds up its successor when killed.
            reconciler_arguments.push("--leader-elect=false".to_owned());
        }
        let reconciler = reconciler(&gateway_env, "reconciler", &reconciler_arguments)?;
        reconciler.start().await?;
        Ok(Self {
            reconciler,
            reconciler_network,
            kube,
            management,
            reconciler_arguments,
            gateway_env,
        })
    }

    /// A second replica of the reconciler, not yet started.
    pub fn another_reconciler(&self, name: &str) -> Result<Service> {
        reconciler(self, name, &self.reconciler_arguments)
    }

    /// `mooring`, as `kubectl exec` would run it in the reconciler's pod.
    pub fn mooring_in_the_pod(&self) -> Result<tokio::process::Command> {
        let mut mooring = tokio::process::Command::new(product("mooring")?);
        mooring.env_clear().envs(&self.reconciler.pod.environment);
        mooring.env("KUBECONFIG", self.directory.join(RECONCILER_KUBECONFIG));
        Ok(mooring)
    }

    /// Plans a cluster from `cluster.yaml`: one control plane machine, no workers, and its own API server.
    pub fn cluster(&self, name: &str) -> ClusterPlan<'_> {
        ClusterPlan::new(self, name, true)
    }

    /// Starts the API server of a cluster whose manifest the scenario applies itself.
    pub async fn start_workload(&self, cluster: &str) -> Result<Workload> {
        Workload::start(&self.directory, cluster, &self.management, &self.kube, &self.vcenter).await
    }

    /// Plans a cluster with no control plane and no API server, whose Machines are added one by one.
    pub fn bare_cluster(&self, name: &str) -> ClusterPlan<'_> {
        ClusterPlan::new(self, name, false)
    }

    /// Waits until no VM, no part of a cluster and no cluster's vCenter session is left.
    pub async fn nothing_left(&self) -> Result<()> {
        eventually("nothing to be left", async || {
            let vms = self.vcenter.vm_names().await?;
            ensure!(vms.is_empty(), "VMs {vms:?}");
            let sessions = self.vcenter.sessions().await?;
            ensure!(
                !sessions.iter().any(|user| user == CLUSTER_USER.name),
                "sessions of {sessions:?}"
            );
            for kind in kind::OF_A_CLUSTER {
                let names = self.kube.names(kind).await?;
                ensure!(names.is_empty(), "{kind} {names:?}");
            }
            for secret in self.kube.list(kind::SECRET).await? {
                let held = secret["metadata"]
                    .get("finalizers")
                    .or(secret["metadata"].get("ownerReferences"));
                ensure!(held.is_none(), "Secret {} with {held:?}", secret.name());
            }
            Ok(())
        })
        .await
    }

    /// Writes the objects, Events and VMs to `state.json`.
    pub async fn save_state(&self) -> Result<()> {
        let mut state =
            json!({"VM": self.vcenter.vm_names().await?, "calls": self.vcenter.calls().await?});
        for kind in kind::OF_A_CLUSTER.into_iter().chain([kind::EVENT]) {
            let mut objects = serde_json::to_value(self.kube.list(kind).await?)?;
            for object in objects.as_array_mut().into_iter().flatten() {
                crate::manifest::merge(object, &json!({"metadata": {"managedFields": null}}));
            }
            state[kind.name] = objects;
        }
        write(&self.directory, "state.json", format!("{state:#}")).map(drop)
    }
}

fn reconciler(env: &GatewayEnv, name: &str, arguments: &[String]) -> Result<Service> {
    let mut pod = reconciler_pod(env.chart, &env.directory, name)?;
    pod.resolve("MOORING_GATEWAY", &env.gateway.pod)?;
    pod.arguments.extend_from_slice(arguments);
    Service::new(&env.directory, name, pod)
}

impl Fixture for ClusterEnv {
    async fn set_up(directory: &Path) -> Result<Self> {
        // A failure is shared too: it would only repeat itself for each scenario.
        static SHARED: OnceCell<Result<Arc<Management>>> = OnceCell::const_new();
        let start = async || {
            Management::start(&fresh_directory(directory.with_file_name("management"))?)
                .await
                .map(Arc::new)
        };
        let management =
            SHARED.get_or_init(start).await.as_ref().map_err(|error| anyhow!("{error:#}"))?;

        let scenario =
            directory.file_name().context("the directory has no name")?.to_string_lossy();
        let words = scenario.to_lowercase().replace(|c: char| !c.is_ascii_alphanumeric(), "-");
        let namespace = format!("{words:.50}-{:.8}", uuid::Uuid::new_v4().to_string());
        Self::start(directory, Arc::clone(management), Some(&namespace)).await
    }

    async fn check(&self) -> Result<()> {
        self.management.check()?;
        self.reconciler_network.process.check()?;
        self.reconciler.check()?;
        self.gateway_env.check().await?;
        for guest in self.vcenter.guests().await? {
            ensure!(
                guest.problem.is_empty(),
                "{} would not have come up: {}",
                guest.vm,
                guest.problem
            );
        }
        Ok(())
    }

    async fn finish(&self, passed: bool) -> Result<()> {
        if !passed {
            self.save_state().await?;
        }
        // Left alone, Cluster API would spend the next scenarios' CPU on clusters that no longer answer.
        for cluster in
            self.kube.list(kind::CLUSTER).await?.iter().filter(|cluster| !cluster.is_deleting())
        {
            self.kube
                .patch(kind::CLUSTER, cluster.name(), json!({"spec": {"paused": true}}))
                .await?;
        }
        self.reconciler.audit()?;
        self.gateway_env.finish(passed).await
    }
}
