//! A host that waits for its VMs to leave.

use std::time::Duration;

use anyhow::{Result, ensure};
use mooring_lab::{
    ClusterEnv, eventually,
    kubernetes::kind,
    throughout,
    vcenter::{Fault, FaultKind, HOSTS},
};
use serde_json::json;

use super::{doctor_finds, lacks, put_on, seen_on};
use crate::support::{
    govc,
    repairs::{exactly, is_kept},
};

const BLOCKS: (&str, &str) = ("BlocksMaintenance", "HostEnteringMaintenance");

pub async fn blockers_are_named_and_replaced_one_at_a_time_if_asked(
    env: &ClusterEnv,
) -> Result<()> {
    let plan = env.cluster("c").workers(2).edit(kind::VSPHERE_MACHINE_TEMPLATE, |template| {
        if template["metadata"]["name"] != "c" {
            template["spec"]["template"]["spec"]["pciDevices"] =
                json!([{"vGPUProfile": "grid_t4-4q"}]);
        }
    });
    let cluster = plan.create().await?;
    cluster.running(1, 2).await?;
    let [movable] = &exactly(cluster.control_planes().await?)?;
    let [first, second] = &exactly(cluster.workers().await?)?;
    put_on(env, HOSTS[1], &[movable, first, second]).await?;

    let story = async {
        for name in [first, second] {
            env.kube
                .reason(kind::VSPHERE_MACHINE, name, BLOCKS, &[HOSTS[1], "vGPU", "not replace"])
                .await?;
        }
        seen_on(env, HOSTS[0], movable).await?;
        lacks(env, kind::VSPHERE_VM, movable, BLOCKS.0).await?;
        doctor_finds(env, &[BLOCKS.1; 2]).await?;
        env.reconciler
            .shows(&format!("mooring_machines_blocking_maintenance{{host={:?}}}", HOSTS[1]), 2)
            .await?;

        let slow = env.vcenter.inject(Fault::new(FaultKind::SlowClone)).await?;
        cluster.set("maintenance", Some("replace")).await?;
        env.kube.event(first, "ReplacingMachine", &["is drained"]).await?;
        env.kube.gone(kind::MACHINE, first).await?;
        assert_eq!(env.kube.events(first, "DeletionReleased").await?, [""; 0]);
        env.kube.reason(kind::VSPHERE_VM, second, BLOCKS, &["another machine"]).await?;
        throughout(
            Duration::from_secs(3),
            "the second waits for the first's successor",
            async || is_kept(env, second).await,
        )
        .await?;
        env.vcenter.clear(slow).await?;
        env.kube.gone(kind::MACHINE, second).await?;
        cluster.running(1, 2).await
    };
    let (enter, path) = (
        async {
            // govc gives up sooner than a slow machine may need, and the task goes on.
            drop(govc(env, &format!("host.maintenance.enter {}", HOSTS[1])).await);
            Ok(())
        },
        format!("/DC0/host/DC0_C0/{}", HOSTS[1]),
    );
    tokio::try_join!(story, enter)?;
    eventually("the host to be in maintenance", async || {
        ensure!(
            govc(env, &format!("object.collect -s {path} runtime.inMaintenanceMode")).await?.trim()
                == "true"
        );
        Ok(())
    })
    .await
}
