//! A fleet of provisioned machines: one that the provider made, and copies of it.

use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use futures::{StreamExt, TryStreamExt, stream};
use mooring_lab::{
    kubernetes::{Object, kind},
    vcenter::Vm,
};
use tokio::time::sleep;
use uuid::Uuid;

use crate::{
    bench_env::{BenchEnv, Provider, metric},
    life::Batch,
    objects::{add_cluster, join},
    renaming::Renaming,
    workloads::Workloads,
};

/// etcd takes 128 writes in one transaction, and a machine has three objects.
const MACHINES_AT_ONCE: usize = 40;
const CLUSTERS_AT_ONCE: usize = 16;
const VMS_AT_ONCE: usize = 1000;

const LOOK: Duration = Duration::from_millis(20);
/// How long a peer must make no vCenter call, to count as having looked at everything.
const SILENCE: Duration = Duration::from_secs(5);

pub struct Fleet<'a> {
    pub env: &'a BenchEnv,
    /// The first is the model. Each has its objects.
    pub vms: Vec<Vm>,
    objects: Vec<Object>,
    cluster_size: usize,
    /// With these, each cluster has a workload API, and each machine a Node.
    workloads: Option<&'a Workloads>,
}

pub fn cluster_name(number: usize) -> String {
    format!("fleet-{number}")
}

impl<'a> Fleet<'a> {
    /// Has the provider make the model.
    pub async fn found(
        env: &'a BenchEnv,
        cluster_size: usize,
        workloads: Option<&'a Workloads>,
    ) -> Result<Self> {
        let cluster = cluster_name(0);
        env.start().await?;
        add_cluster(env, &cluster, workloads.map(|it| it.kubeconfig(&cluster)).as_deref()).await?;
        let batch = Batch::new(env, None, &[&cluster], 1);
        batch.provision().await?;
        let name = batch.names().next().context("the batch is empty")?;
        if let Some(workloads) = workloads {
            let vm = env.vcenter.vm(name).await?;
            workloads.add_node(&cluster, &vm);
            join(env, &vm).await?;
        }
        env.rest().await?;
        let mut objects = vec![];
        for kind in [kind::MACHINE, kind::VSPHERE_MACHINE, kind::VSPHERE_VM] {
            objects.push(env.management.kube().get(kind, name).await?);
        }
        env.stop().await?;
        Ok(Self { env, vms: vec![env.vcenter.vm(name).await?], objects, cluster_size, workloads })
    }

    /// Adds machines until there are so many. The provider must be stopped.
    pub async fn grow(&mut self, size: usize) -> Result<()> {
        let (env, first) = (self.env, self.vms.len());
        let clusters = first.div_ceil(self.cluster_size)..size.div_ceil(self.cluster_size);
        if !clusters.is_empty() {
            env.start().await?;
            let add = async |name: String| {
                add_cluster(env, &name, self.workloads.map(|it| it.kubeconfig(&name)).as_deref())
                    .await
            };
            stream::iter(clusters.map(cluster_name))
                .map(add)
                .buffer_unordered(CLUSTERS_AT_ONCE)
                .try_collect::<()>()
                .await?;
            env.rest().await?;
            env.stop().await?;
        }
        let vms = self.copy_vms("node", first..size).await?;
        for some in vms.chunks(MACHINES_AT_ONCE) {
            let mut copies = vec![];
            for vm in some {
                let mut renaming = Renaming::default();
                renaming.add_vm(&self.vms[0], vm);
                let cluster = cluster_name(self.vms.len() / self.cluster_size);
                renaming.add(&cluster_name(0), &cluster);
                self.workloads.iter().for_each(|workloads| workloads.add_node(&cluster, vm));
                for object in &self.objects {
                    renaming.add(object.text("/metadata/uid"), &Uuid::new_v4().to_string());
                }
                for object in &self.objects {
                    copies.push(renaming.json(object)?);
                }
                self.vms.push(vm.clone());
            }
            env.management.restore(&copies).await?;
        }
        env.rest().await
    }

    /// Copies the model's VM alone.
    pub async fn copy_vms(&self, prefix: &str, numbers: std::ops::Range<usize>) -> Result<Vec<Vm>> {
        let names: Vec<_> = numbers.map(|n| format!("{prefix}-{n:05}")).collect();
        let mut vms = vec![];
        for some in names.chunks(VMS_AT_ONCE) {
            vms.extend(self.env.vcenter.replicate(&self.vms[0], some).await?);
        }
        Ok(vms)
    }

    /// Starts the provider, and returns the seconds until it has looked at every VM.
    pub async fn start_provider(&self) -> Result<f64> {
        let vcenter = &self.env.vcenter;
        let (mut calls, started) = (vcenter.calls().await?, Instant::now());
        self.env.start().await?;
        if let Provider::Mooring(mooring) = &self.env.provider {
            // A VM is looked up only once the inventory is current, and all are queued by then.
            let lookups =
                || metric(&mooring.gateway, "gateway_grpc_calls_total", "LookupVirtualMachine");
            let queued = || metric(&mooring.reconciler, "mooring_queue_depth", "");
            while lookups().await? < self.vms.len() as f64 || queued().await? > 0.0 {
                sleep(LOOK).await;
            }
            return Ok(started.elapsed().as_secs_f64());
        }
        let mut last_call = None;
        while last_call.is_none_or(|at: Instant| at.elapsed() < SILENCE) {
            sleep(LOOK).await;
            let now = vcenter.calls().await?;
            if now != calls {
                (calls, last_call) = (now, Some(Instant::now()));
            }
        }
        Ok((last_call.unwrap_or(started) - started).as_secs_f64())
    }
}
