//! A cluster of real nodes, from the template for an external load balancer.

use std::{ops::Deref, time::Duration};

use anyhow::{Context, Result, ensure};
use base64::{Engine, engine::general_purpose::STANDARD};
use serde_json::{Value, json};
use tokio::task::JoinSet;

use super::{
    NodesEnv, SWITCH, cloud_provider,
    load_balancer::{API_PORT, SCENARIO_PORT},
};
use crate::{
    Cluster,
    kubernetes::{Kind, Kube, kind},
    manifest, output,
    paths::write,
    repository, tools, within,
};

const NAME: &str = "real";
const CLUSTER_ROLE_BINDING: Kind = Kind::new("rbac.authorization.k8s.io/v1", "ClusterRoleBinding");

/// Like `eventually`, for what takes several boots.
pub async fn patiently<T>(what: &str, check: impl AsyncFnMut() -> Result<T>) -> Result<T> {
    let start = std::time::Instant::now();
    let outcome = within(Duration::from_secs(900), what, check).await?;
    eprintln!("{:>6.0} s for {what}", start.elapsed().as_secs_f32());
    Ok(outcome)
}

pub struct RealCluster<'a> {
    cluster: Cluster<'a>,
    env: &'a NodesEnv,
    /// Its API, during a partition too.
    pub kube: Kube,
    /// The path of a kubeconfig that does the same.
    pub kubeconfig: String,
    _cloud_provider: JoinSet<()>,
}

impl<'a> Deref for RealCluster<'a> {
    type Target = Cluster<'a>;

    fn deref(&self) -> &Cluster<'a> {
        &self.cluster
    }
}

impl NodesEnv {
    /// Makes a cluster, and waits until all its Nodes are ready.
    pub async fn boot_cluster(
        &self,
        version: &str,
        control_planes: usize,
        workers: usize,
    ) -> Result<RealCluster<'_>> {
        let template = repository()?.join("templates/cluster-template-external-loadbalancer.yaml");
        let services =
            json!({"spec": {"clusterNetwork": {"services": {"cidrBlocks": ["198.18.128.0/20"]}}}});
        let plan = self
            .cluster(NAME)
            .templates(vec![template])
            .control_planes(control_planes)
            .workers(workers)
            .set("KUBERNETES_VERSION", version)
            .set("VSPHERE_TEMPLATE", format!("node-{version}"))
            .set("VSPHERE_SERVER", SWITCH)
            .set("CONTROL_PLANE_ENDPOINT_IP", SWITCH)
            .set("CONTROL_PLANE_ENDPOINT_PORT", API_PORT)
            .set("POD_CIDR", "198.19.0.0/16")
            .patch(kind::CLUSTER, services)
            .edit(kind::KUBEADM_CONTROL_PLANE, fit_the_lab);
        let cluster = plan.create_as_written().await?;

        let (kube, kubeconfig) =
            patiently("the first API server", async || self.log_in().await).await?;
        let mut cloud_provider = JoinSet::new();
        cloud_provider.spawn(cloud_provider::run(kube.clone(), self.vcenter.clone()));
        patiently("kubeadm's add-ons", async || mend_corefile(&kube).await).await?;
        let cluster =
            RealCluster { cluster, env: self, kube, kubeconfig, _cloud_provider: cloud_provider };
        cluster.running(control_planes, workers).await?;
        Ok(cluster)
    }

    /// The lab's client takes a token, which an administrator's certificate must first get.
    async fn log_in(&self) -> Result<(Kube, String)> {
        let secret = self.kube.get(kind::SECRET, &format!("{NAME}-kubeconfig")).await?;
        let file = String::from_utf8(STANDARD.decode(secret.text("/data/value"))?)?;
        let file =
            file.replace(&format!("{SWITCH}:{API_PORT}"), &format!("{SWITCH}:{SCENARIO_PORT}"));
        let kubeconfig = write(&self.directory, "real.kubeconfig", &file)?;
        let binding = CLUSTER_ROLE_BINDING.object("lab", json!({
            "roleRef": {"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": "cluster-admin"},
            "subjects": [{"kind": "ServiceAccount", "name": "default", "namespace": "kube-public"}],
        }));
        let binding = write(&self.directory, "binding.json", binding.to_string())?;
        // Until there is one, kubectl would take more of the CPU than the node does.
        ensure!(
            self.vcenter.vms().await?.iter().any(|vm| !vm.address.is_empty()),
            "no VM has an address"
        );
        tokio::time::sleep(Duration::from_secs(3)).await;
        kubectl(&kubeconfig, &format!("apply --server-side --filename {binding}")).await?;
        let token =
            kubectl(&kubeconfig, "create token default --namespace kube-public --duration 24h")
                .await?;

        let authority =
            manifest::parse(&file)?[0]["clusters"][0]["cluster"]["certificate-authority-data"]
                .take();
        let authority =
            String::from_utf8(STANDARD.decode(authority.as_str().context("no authority")?)?)?;
        Ok((Kube::new(&format!("{SWITCH}:{SCENARIO_PORT}"), &authority, token.trim())?, kubeconfig))
    }
}

async fn kubectl(kubeconfig: &str, line: &str) -> Result<String> {
    let mut kubectl = tools::command("kubectl").await?;
    output(kubectl.args(["--kubeconfig", kubeconfig, "--cache-dir="]).args(line.split(' '))).await
}

/// The images are the lab's own, and its two cores may be too busy to renew a Lease in 15 s.
fn fit_the_lab(control_plane: &mut Value) {
    let configuration = &mut control_plane["spec"]["kubeadmConfigSpec"]["clusterConfiguration"];
    configuration["imageRepository"] = "images.mooring.test".into();
    for component in ["controllerManager", "scheduler"] {
        let arguments = &mut configuration[component]["extraArgs"];
        let own = arguments.as_array().cloned().unwrap_or_default();
        let patient =
            [("lease-duration", "60s"), ("renew-deadline", "50s"), ("retry-period", "5s")].map(
                |(name, value)| json!({"name": format!("leader-elect-{name}"), "value": value}),
            );
        *arguments = own.into_iter().chain(patient).collect();
    }
}

/// The image's CoreDNS is older than two lines of kubeadm's configuration.
async fn mend_corefile(kube: &Kube) -> Result<()> {
    let system = kube.in_namespace("kube-system");
    let stored = system.get(kind::CONFIG_MAP, "coredns").await?;
    let lines =
        stored.text("/data/Corefile").lines().filter(|line| !line.trim().starts_with("disable "));
    let mended: String = lines.flat_map(|line| [line, "\n"]).collect();
    system.patch(kind::CONFIG_MAP, "coredns", json!({"data": {"Corefile": mended}})).await
}

impl RealCluster<'_> {
    pub async fn kubectl(&self, line: &str) -> Result<String> {
        kubectl(&self.kubeconfig, line).await
    }

    /// Waits for exactly so many Machines, each with a ready Node, and for a vote for each of the control plane.
    pub async fn running(&self, control_planes: usize, workers: usize) -> Result<()> {
        patiently(
            &format!("{control_planes} control plane and {workers} worker nodes"),
            async || {
                self.runs(&self.kube, control_planes, workers).await?;
                let names = self.control_planes().await?;
                let members = self.etcd_members(&names[0]).await?;
                ensure!(
                    members == Vec::from_iter(names.into_iter().map(|name| (name, true))),
                    "etcd has {members:?}"
                );
                Ok(())
            },
        )
        .await
    }

    /// The name of each member, as one node's etcd has them, and whether it votes.
    pub async fn etcd_members(&self, node: &str) -> Result<Vec<(String, bool)>> {
        let list = "cd /etc/kubernetes/pki/etcd; curl --silent --show-error --max-time 10 --data {} --cacert ca.crt \
            --cert healthcheck-client.crt --key healthcheck-client.key https://127.0.0.1:2379/v3/cluster/member/list";
        let answer: Value = serde_json::from_str(&self.env.on_node(node, list).await?)?;
        let members = answer["members"].as_array().with_context(|| answer.to_string())?.iter();
        let mut members: Vec<_> = members
            .map(|it| (it["name"].as_str().unwrap_or_default().to_owned(), it["isLearner"] != true))
            .collect();
        members.sort();
        Ok(members)
    }
}
