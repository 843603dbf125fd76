//! Hosts that die, enter maintenance or carry too much: `docs/hosts.md`.

mod dead;
mod maintenance;
mod owed;
mod spread;

use anyhow::{Result, ensure};
use mooring_lab::{
    ClusterEnv, Scenario, eventually,
    kubernetes::{AddressPool, kind},
    vcenter::NETWORK,
};
use serde_json::{Value, json};

use crate::support::{cli::doctor_finds, lacks, repairs::reconcile_with};

pub fn scenarios() -> Vec<Scenario> {
    mooring_lab::scenarios![
        dead::capacity_returns_and_the_vms_are_destroyed_when_the_host_does,
        owed::a_debt_and_its_address_follow_a_move,
        spread::a_control_plane_is_kept_apart_and_loses_a_host_only_with_quorum,
        dead::isolation_an_ha_restart_and_a_partition_replace_nothing,
        maintenance::blockers_are_named_and_replaced_one_at_a_time_if_asked,
        dead::one_command_gets_out_and_the_records_clear_themselves,
        owed::a_debt_outlives_its_cluster_unless_a_person_strikes_it_out,
    ]
}

const TIMEOUT: &str = "--dead-host-timeout=3s";

async fn be_hasty(env: &ClusterEnv) -> Result<()> {
    reconcile_with(env, &[TIMEOUT]).await
}

/// Migrates the VMs, and waits until Mooring has seen that.
async fn put_on(env: &ClusterEnv, host: &str, names: &[impl AsRef<str>]) -> Result<()> {
    for name in names {
        env.vcenter.migrate(name.as_ref(), host).await?;
        seen_on(env, host, name.as_ref()).await?;
    }
    Ok(())
}

async fn seen_on(env: &ClusterEnv, host: &str, name: &str) -> Result<()> {
    eventually(&format!("{name} to be seen on {host}"), async || {
        let vm = env.kube.get(kind::VSPHERE_VM, name).await?;
        ensure!(vm.text("/status/host") == host, "{}", vm["status"]);
        Ok(())
    })
    .await
}

/// Workers take their addresses from the pool.
fn pooled() -> Value {
    let device = json!({"networkName": NETWORK, "addressesFromPools": [AddressPool::reference()]});
    json!({"spec": {"template": {"spec": {"network": {"devices": [device]}}}}})
}
