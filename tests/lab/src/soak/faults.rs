//! The soak's faults, chosen by dice.

use std::time::Duration;

use anyhow::Result;
use fastrand::Rng;

use super::{Plan, WORKERS, drill, survey::Witness};
use crate::{
    Cluster, ClusterEnv,
    kubernetes::{Cut, kind},
    vcenter::{Behaviour, Fault, FaultKind},
};

#[derive(Clone, Copy)]
enum SoakFault {
    CutOrHeal,
    DestroyVm,
    LoseLease,
    RestartVCenter,
    Scale,
    DeleteMachine,
    DeleteVSphereMachine,
    DeleteInForeground,
    ReplaceVSphereCluster,
    Pause,
    MuteWatches,
    StopWebhooks,
    Drill,
}

/// Partitions and destroyed VMs are the heart of the matter, so they come up most.
const DIE: [SoakFault; 18] = {
    use SoakFault::*;
    [
        CutOrHeal,
        CutOrHeal,
        CutOrHeal,
        DestroyVm,
        DestroyVm,
        DestroyVm,
        LoseLease,
        RestartVCenter,
        Scale,
        Scale,
        DeleteMachine,
        DeleteVSphereMachine,
        DeleteInForeground,
        ReplaceVSphereCluster,
        Pause,
        MuteWatches,
        StopWebhooks,
        Drill,
    ]
};

pub(super) struct FaultInjector<'a> {
    env: &'a ClusterEnv,
    clusters: &'a [Cluster<'a>],
    witness: &'a Witness<'a>,
    dice: Rng,
    is_alone: bool,
    /// The namespaces of the drills of this round.
    drills: Vec<String>,
    /// These two go by the index of the cluster.
    cut: Vec<bool>,
    workers: Vec<usize>,
}

impl<'a> FaultInjector<'a> {
    pub fn new(
        env: &'a ClusterEnv,
        clusters: &'a [Cluster<'a>],
        witness: &'a Witness<'a>,
        plan: &Plan,
    ) -> Self {
        let (cut, workers) = (vec![false; clusters.len()], vec![WORKERS; clusters.len()]);
        Self {
            env,
            clusters,
            witness,
            dice: Rng::with_seed(plan.seed),
            is_alone: plan.is_alone,
            drills: vec![],
            cut,
            workers,
        }
    }

    pub fn wanted_workers(&self) -> &[usize] {
        &self.workers
    }

    pub fn up_to(&mut self, longest: Duration) -> Duration {
        longest.mul_f64(self.dice.f64())
    }

    /// Causes one fault, and returns its name and its subject.
    pub async fn strike(&mut self) -> Result<(&'static str, String)> {
        loop {
            let (fault, n) =
                (DIE[self.dice.usize(..DIE.len())], self.dice.usize(..self.clusters.len()));
            if let Some(caused) = self.cause(fault, n).await? {
                return Ok(caused);
            }
        }
    }

    /// Returns nothing if the cluster offers no victim.
    async fn cause(
        &mut self,
        fault: SoakFault,
        n: usize,
    ) -> Result<Option<(&'static str, String)>> {
        let (env, cluster) = (self.env, &self.clusters[n]);
        let name = cluster.name.clone();
        let victim = self.victim(cluster).await?;
        let webhooks = env.management.webhooks();
        Ok(Some(match (fault, victim) {
            (SoakFault::StopWebhooks | SoakFault::Drill, _) if !self.is_alone => return Ok(None),
            (SoakFault::StopWebhooks | SoakFault::Drill | SoakFault::ReplaceVSphereCluster, _)
                if !webhooks.is_running() =>
            {
                return Ok(None);
            }
            (SoakFault::StopWebhooks, _) => {
                webhooks.stop().await.map(|()| ("stop the webhooks", String::new()))?
            }
            (SoakFault::ReplaceVSphereCluster, _) => {
                env.kube.replace_with_its_spec(kind::VSPHERE_CLUSTER, &name).await?;
                ("replace the VSphereCluster", name)
            }
            (SoakFault::Pause, _) => cluster.set_paused(true).await.map(|()| ("pause", name))?,
            (SoakFault::MuteWatches, _) => {
                let spared = self.dice.choice(["vspherevms", "vspheremachines", "machines"]);
                env.reconciler_network.mute_watches(spared).await?;
                ("mute the watches", format!("but those of {}", spared.unwrap_or_default()))
            }
            (SoakFault::CutOrHeal, _) => {
                let network = &cluster.workload()?.network;
                self.cut[n] = !self.cut[n];
                match (self.cut[n], self.dice.u8(..3)) {
                    (false, _) => network.heal().await.map(|()| ("heal", name))?,
                    (true, 0) => network
                        .cut(Cut::ClusterApi)
                        .await
                        .map(|()| ("cut Cluster API off", name))?,
                    (true, _) => network.cut(Cut::Everyone).await.map(|()| ("cut", name))?,
                }
            }
            (SoakFault::RestartVCenter, _) => {
                let outage = Duration::from_secs(self.dice.u64(2..=15));
                env.vcenter.inject(Fault::new(FaultKind::Restart).lasting(outage)).await?;
                ("restart vCenter", format!("for {outage:?}"))
            }
            (SoakFault::Scale, _) => {
                let others = (WORKERS - 1..=WORKERS + 1).filter(|&count| count != self.workers[n]);
                self.workers[n] = self.dice.choice(others.collect::<Vec<_>>()).unwrap_or(WORKERS);
                cluster.scale_workers(self.workers[n]).await?;
                ("scale", format!("{name} to {}", self.workers[n]))
            }
            (_, None) => return Ok(None),
            (SoakFault::LoseLease, Some(victim)) => {
                env.vcenter
                    .guests_behave(&victim, Behaviour { no_address: true, ..Behaviour::default() })
                    .await?;
                ("lose the DHCP lease", victim)
            }
            (SoakFault::DestroyVm, Some(victim)) => {
                self.witness.doom(&victim);
                let destroyed = env.vcenter.govc(&["vm.destroy", &victim]).await;
                return self.unless_too_late(destroyed.map(drop), "destroy the VM", victim).await;
            }
            (SoakFault::DeleteInForeground, Some(victim)) => {
                let deleted = env.kube.delete_in_foreground(kind::MACHINE, &victim).await;
                return self.unless_too_late(deleted, "delete in the foreground", victim).await;
            }
            (SoakFault::Drill, Some(victim)) => {
                let namespace = format!("drill-{:x}", self.dice.u32(..));
                self.drills.push(namespace.clone());
                let restored =
                    drill::restore(env, &name, &victim, &namespace, self.dice.bool()).await;
                return self.unless_too_late(restored, "restore a copy", victim).await;
            }
            (SoakFault::DeleteMachine, Some(victim)) => {
                let deleted = env.kube.delete(kind::MACHINE, &victim).await;
                return self.unless_too_late(deleted, "delete the Machine", victim).await;
            }
            (SoakFault::DeleteVSphereMachine, Some(victim)) => {
                self.witness.doom(&victim);
                let deleted = env.kube.delete(kind::VSPHERE_MACHINE, &victim).await;
                return self.unless_too_late(deleted, "delete the VSphereMachine", victim).await;
            }
        }))
    }

    /// A worker that has joined, and that no fault has doomed yet. It may be deleting.
    async fn victim(&mut self, cluster: &Cluster<'_>) -> Result<Option<String>> {
        let mut machines = cluster.machines().await?;
        machines.retain(|machine| {
            let is_worker =
                machine["metadata"]["labels"].get("cluster.x-k8s.io/set-name").is_some();
            is_worker
                && !machine.text("/status/nodeRef/name").is_empty()
                && !self.witness.is_doomed(machine.name())
        });
        Ok(self.dice.choice(machines).map(|machine| machine.name().to_owned()))
    }

    /// A victim that was being deleted anyway can be gone before the blow lands.
    async fn unless_too_late(
        &self,
        blow: Result<()>,
        fault: &'static str,
        victim: String,
    ) -> Result<Option<(&'static str, String)>> {
        match blow {
            Ok(()) => Ok(Some((fault, victim))),
            Err(_) if !self.witness.is_wanted(&victim).await? => Ok(None),
            Err(error) => Err(error),
        }
    }

    pub async fn mend_all(&mut self) -> Result<()> {
        self.env.vcenter.clear_all().await?;
        self.env.vcenter.guests_behave("*", Behaviour::default()).await?;
        self.env.reconciler_network.heal().await?;
        let webhooks = self.env.management.webhooks();
        if !webhooks.is_running() {
            webhooks.start().await?;
            // Cluster API backs off for up to a quarter of an hour from a creation that was refused.
            for name in self.env.kube.names(kind::MACHINE_SET).await? {
                let now = format!("{:?}", std::time::SystemTime::now());
                self.env
                    .kube
                    .annotate(kind::MACHINE_SET, &name, "lab.example/woken", Some(&now))
                    .await?;
            }
        }
        for cluster in self.clusters {
            cluster.workload()?.network.heal().await?;
            cluster.set_paused(false).await?;
        }
        for namespace in self.drills.drain(..) {
            drill::delete(self.env, &namespace).await?;
        }
        self.cut.fill(false);
        Ok(())
    }
}
