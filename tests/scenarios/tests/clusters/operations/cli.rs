//! `mooring doctor`, and the commands that it points to.

use anyhow::{Context, Result, ensure};
use mooring_lab::{
    ClusterEnv, eventually,
    kubernetes::{Cut, kind},
    vcenter::HOSTS,
};
use serde_json::{Value, json};

use crate::support::cli::{NEEDS_A_PERSON, Outcome, mooring};

async fn succeeds(env: &ClusterEnv, line: &str, typed: &str) -> Result<Outcome> {
    let outcome = mooring(env, line, typed).await?;
    ensure!(outcome.status == 0, "{line}: {outcome:?}");
    Ok(outcome)
}

async fn is_refused(env: &ClusterEnv, line: &str, typed: &str, why: &str) -> Result<()> {
    let outcome = mooring(env, line, typed).await?;
    ensure!(outcome.status == 1 && outcome.said.contains(why), "{line}: {outcome:?}");
    Ok(())
}

/// Waits for a finding that needs a person. Returns it, and its cluster's report.
async fn await_finding(env: &ClusterEnv, reason: &str) -> Result<(Value, Value)> {
    eventually(reason, async || {
        let outcome = mooring(env, "doctor -o json", "").await?;
        ensure!(outcome.status == NEEDS_A_PERSON, "{outcome:?}");
        let cluster = serde_json::from_str::<Value>(&outcome.printed)?["clusters"][0].take();
        let mut findings = cluster["findings"].as_array().into_iter().flatten();
        let finding = findings.find(|f| f["reason"] == reason && f["needsPerson"] == true).cloned();
        Ok((finding.context(outcome.printed)?, cluster))
    })
    .await
}

fn command_of(finding: &Value) -> Result<&str> {
    finding["command"].as_str().with_context(|| format!("no command in {finding}"))
}

pub async fn doctor_s_command_ends_a_deletion_that_a_partition_blocks(
    env: &ClusterEnv,
) -> Result<()> {
    let cluster = env.cluster("c").workers(1).create().await?;
    cluster.running(1, 1).await?;
    let worker = cluster.workers().await?.remove(0);
    let address = env.vcenter.vm(&worker).await?.address;
    let table = succeeds(env, "doctor c", "").await?.printed;
    let row = table.lines().find(|line| line.starts_with(&worker)).context(table.clone())?;
    let cells: Vec<_> = row.split_whitespace().collect();
    assert_eq!(cells, [&worker, "Running", "Ready", "on", "Ready", &address, HOSTS[0]], "{table}");

    cluster.workload()?.network.cut(Cut::Everyone).await?;
    env.kube.delete(kind::MACHINE, &worker).await?;
    env.kube.condition(kind::VSPHERE_VM, &worker, "DeletionBlocked", "True").await?;
    let (finding, report) = await_finding(env, "DrainBlocked").await?;
    assert_eq!(finding["subject"], format!("Machine/{worker}"));
    assert!(
        report["notChecked"][0].as_str().is_some_and(|what| what.starts_with("Nodes")),
        "{report}"
    );

    let release = command_of(&finding)?;
    is_refused(env, release, "", "--yes").await?;
    is_refused(env, release, "n\n", "nothing was changed").await?;
    assert!(
        !env.kube.get(kind::MACHINE, &worker).await?["metadata"]["annotations"]
            .to_string()
            .contains("exclude")
    );
    assert!(succeeds(env, release, "y\n").await?.said.contains("will not be drained"));
    env.kube.gone(kind::VSPHERE_VM, &worker).await?;
    assert!(!env.vcenter.vm_names().await?.contains(&worker));
    Ok(())
}

pub async fn an_abandoned_vm_is_an_orphan_until_a_person_destroys_it(
    env: &ClusterEnv,
) -> Result<()> {
    let cluster = env.bare_cluster("c").create().await?;
    tokio::try_join!(cluster.provision("left-behind"), cluster.provision("still-owned"))?;
    let set_state = async |state: &str| {
        let setting = format!("SET.runtime.connectionState={state}");
        env.vcenter.govc(&["vm.change", "-vm", "left-behind", "-e", &setting]).await
    };
    set_state("orphaned").await?;
    env.kube.condition(kind::VSPHERE_VM, "left-behind", "VirtualMachineLocated", "Unknown").await?;
    env.kube.delete(kind::MACHINE, "left-behind").await?;
    let (finding, _) = await_finding(env, "DeletionFailed").await?;
    succeeds(env, &format!("{} --yes", command_of(&finding)?), "").await?;
    env.kube.gone(kind::MACHINE, "left-behind").await?;
    await_finding(env, "VMAbandoned").await?;

    set_state("connected").await?;
    let await_orphan = async |kept_because: Value| {
        eventually("the orphan", async || {
            let listed: Value =
                serde_json::from_str(&succeeds(env, "orphans -o json", "").await?.printed)?;
            let is_alone = listed[0]["name"] == "left-behind" && listed[1].is_null();
            ensure!(is_alone && listed[0]["keptBecause"] == kept_because, "{listed}");
            Ok(())
        })
        .await
    };
    await_orphan("it is not powered off".into()).await?;
    let destroy = "orphans destroy left-behind";
    is_refused(env, &format!("{destroy} --yes"), "", "not powered off").await?;
    env.vcenter.govc(&["vm.power", "-off", "left-behind", "still-owned"]).await?;
    await_orphan(Value::Null).await?;

    // Seen from another namespace, a VM still has its object.
    is_refused(
        env,
        "orphans destroy still-owned --yes -n kube-public",
        "",
        "VSphereVM/still-owned",
    )
    .await?;
    is_refused(env, &format!("{destroy} --yes --owner other"), "", "the mark of").await?;
    let unreachable = env.directory.join("unreachable.kubeconfig");
    let kubeconfig = json!({
        "current-context": "c",
        "contexts": [{"name": "c", "context": {"cluster": "c"}}],
        // The gateway's port answers, but not as an API server.
        "clusters": [{"name": "c", "cluster": {"server": format!("http://{}", env.gateway_address())}}],
    });
    std::fs::write(&unreachable, kubeconfig.to_string())?;
    is_refused(
        env,
        &format!("{destroy} --yes --kubeconfig {}", unreachable.display()),
        "",
        "cannot list",
    )
    .await?;
    is_refused(env, destroy, "no\n", "nothing was changed").await?;
    assert_eq!(env.vcenter.vm_names().await?, ["left-behind", "still-owned"]);

    assert!(succeeds(env, destroy, "yes\n").await?.said.contains(".vmdk"));
    assert_eq!(env.vcenter.vm_names().await?, ["still-owned"]);
    Ok(())
}

pub async fn doctor_works_without_the_reconciler_or_the_gateway(env: &ClusterEnv) -> Result<()> {
    let lease = format!("--leader-election-id={}", env.kube.namespace);
    let patient = ["--leader-elect-lease-duration=120s", "--leader-elect-renew-deadline=100s"];
    env.reconciler.restart_with(&["--leader-elect=true", &lease, patient[0], patient[1]]).await?;
    let cluster = env.bare_cluster("c").create().await?;
    tokio::try_join!(cluster.provision("a"), cluster.provision("b"))?;
    env.reconciler.stop().await?;
    // With no connection in the gateway, the doctor makes one from the cluster's Secret.
    env.configure_gateway(&json!({})).await?;
    env.vcenter.govc(&["vm.destroy", "a"]).await?;
    let (_, report) = await_finding(env, "NotRunning").await?;
    let vms = [0, 1].map(|row| report["machines"][row]["vm"].as_str());
    assert_eq!(vms, [Some("destroyed"), Some("on")], "{report}");

    env.gateway.stop().await?;
    let outcome = mooring(env, "doctor", "").await?;
    let told =
        ["Not checked: VMs: cannot reach the gateway", "[NEEDS A PERSON] cluster-api-reconciler"];
    assert!(
        outcome.status == NEEDS_A_PERSON && told.iter().all(|text| outcome.printed.contains(text)),
        "{outcome:?}"
    );
    is_refused(env, "doctor typo", "", "no vSphere cluster \"typo\"").await?;

    is_refused(env, "release typo --yes", "", "no Machine or Node").await?;
    for name in ["b", "a", "b"] {
        succeeds(env, &format!("release {name} --yes"), "").await?;
    }
    let own = env.kube.get(kind::VSPHERE_CLUSTER, "c").await?;
    assert_eq!(
        own["metadata"]["annotations"]["mooring.infrastructure.cluster.x-k8s.io/release-machines"],
        "a,b"
    );
    Ok(())
}
