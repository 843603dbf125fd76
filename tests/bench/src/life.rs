//! The work that every side is timed on: machines are provisioned, and then deleted.

use std::{collections::BTreeSet, time::Instant};

use anyhow::{Result, ensure};
use futures::future::try_join_all;
use mooring_lab::{eventually, kubernetes::kind};
use tokio::sync::Semaphore;

use crate::{
    api::Event,
    bench_env::BenchEnv,
    floor::Floor,
    objects::{add_machine, is_provisioned, pass_hooks, release_machine},
    processes::Amounts,
};

/// How many machines the benchmark itself writes at once.
const WRITERS: usize = 16;

/// The benchmark creates and deletes each VSphereMachine.
pub const OWN_WRITES: f64 = 2.0;

pub struct Batch<'a> {
    env: &'a BenchEnv,
    /// It does the provider's work, if it is there.
    floor: Option<&'a Floor<'a>>,
    /// Each machine's name, and its cluster's.
    machines: Vec<(String, &'a str)>,
    writers: Semaphore,
}

pub struct Lap {
    pub seconds: f64,
    pub cpu: Amounts,
}

impl<'a> Batch<'a> {
    /// So many machines with new names, dealt out over the clusters.
    pub fn new(
        env: &'a BenchEnv,
        floor: Option<&'a Floor<'a>>,
        clusters: &[&'a str],
        count: usize,
    ) -> Self {
        let batch = uuid::Uuid::new_v4().simple().to_string();
        let names = (0..count).map(|n| format!("m{batch:.8}n{n}"));
        let machines = names.zip(clusters.iter().copied().cycle()).collect();
        Self { env, floor, machines, writers: Semaphore::new(WRITERS) }
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.machines.iter().map(|(name, _)| name.as_str())
    }

    /// From the first write until every VSphereMachine is seen to be provisioned.
    pub async fn provision(&self) -> Result<Lap> {
        let work = try_join_all(self.machines.iter().map(async |(name, cluster)| {
            let made = self.in_turn(add_machine(self.env, cluster, name)).await?;
            match self.floor {
                Some(floor) => floor.provision(name, &made).await,
                None => Ok(()),
            }
        }));
        self.time(work, |event| is_provisioned(&event.object)).await
    }

    /// From the first deletion of a VSphereMachine until the last is seen to go. As under
    /// Cluster API, each Machine is being deleted by then, and goes afterwards.
    pub async fn delete(&self) -> Result<Lap> {
        let api = &self.env.api;
        try_join_all(self.names().map(|name| self.in_turn(api.delete(kind::MACHINE, name))))
            .await?;
        try_join_all(self.names().map(|name| self.in_turn(pass_hooks(self.env, name)))).await?;
        let work = try_join_all(self.names().map(async |name| {
            self.in_turn(api.delete(kind::VSPHERE_MACHINE, name)).await?;
            match self.floor {
                Some(floor) => floor.delete(name).await,
                None => Ok(()),
            }
        }));
        let lap = self.time(work, |event| event.r#type == "DELETED").await?;
        try_join_all(self.names().map(|name| self.in_turn(release_machine(self.env, name))))
            .await?;
        Ok(lap)
    }

    /// Fails unless so many of the machines have a VM that runs with an address, and the rest none.
    pub async fn expect_vms(&self, count: usize) -> Result<()> {
        let names: BTreeSet<_> = self.names().collect();
        eventually(&format!("{count} running VMs"), async || {
            let mut vms = self.env.vcenter.vms().await?;
            vms.retain(|vm| names.contains(vm.name.as_str()));
            let running = vms.iter().filter(|vm| !vm.address.is_empty()).count();
            ensure!((vms.len(), running) == (count, count), "{running} of {} run", vms.len());
            Ok(())
        })
        .await
    }

    async fn in_turn<T>(&self, write: impl Future<Output = Result<T>>) -> Result<T> {
        let _turn = self.writers.acquire().await?;
        write.await
    }

    async fn time<T>(
        &self,
        work: impl Future<Output = Result<T>>,
        ends: impl Fn(&Event) -> bool,
    ) -> Result<Lap> {
        let mut watch = self.env.api.watch(kind::VSPHERE_MACHINE).await?;
        let mut open: BTreeSet<_> = self.names().collect();
        let (cpu, started) = (self.env.cpu()?, Instant::now());
        let all_ended = async {
            while !open.is_empty() {
                let event = watch.next().await?;
                if ends(&event) {
                    open.remove(event.object.name());
                }
            }
            let seconds = started.elapsed().as_secs_f64();
            Ok(Lap { seconds, cpu: self.env.cpu()?.since(&cpu) })
        };
        Ok(tokio::try_join!(work, all_ended)?.1)
    }
}
