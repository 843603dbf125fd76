//! What `doctor`, `fleet`, the metrics and the traces say of work that does not end.

use anyhow::{Context, Result, ensure};
use mooring_lab::{ClusterEnv, Traces, eventually, kubernetes::kind};
use serde_json::json;

use crate::support::{
    cli::{NEEDS_A_PERSON, doctor_finds, finding, json_of, mooring},
    repairs::{guest, partition, reconcile_with},
};

async fn has_been(env: &ClusterEnv, state: &str) -> Result<()> {
    let sample = format!(
        r#"mooring_machines_longest_seconds{{state="{state}",workload_cluster="{}/c"}}"#,
        env.kube.namespace
    );
    eventually(&sample, async || {
        ensure!(env.reconciler.metric(&sample).await? > 0.0);
        Ok(())
    })
    .await
}

pub async fn a_machine_that_never_joins_and_an_image_that_is_too_old_are_named(
    env: &ClusterEnv,
) -> Result<()> {
    let cluster = env.cluster("c").create().await?;
    env.bare_cluster("a-calm-one").create().await?;
    cluster.running(1, 0).await?;
    let table = mooring(env, "doctor c", "").await?.printed;
    assert!(table.contains("/c, repair mode replace"), "{table}");

    guest(env, "c-md-*", |it| it.hold_node = true).await?;
    cluster.scale_workers(1).await?;
    let stuck = finding(env, "c", "NotJoined").await?;
    assert_eq!(stuck["needsPerson"], false);
    has_been(env, "joining").await?;
    let screenshot =
        format!("{} --file console.png", stuck["command"].as_str().context("no command")?);
    assert_eq!(mooring(env, &screenshot, "").await?.status, 0);
    assert!(std::fs::read(env.directory.join("console.png"))?.starts_with(b"\x89PNG"));

    let (status, fleet) = json_of(env, "fleet --patience 1s").await?;
    assert_eq!(
        (status, &fleet[0]["name"], &fleet[1]["name"]),
        (NEEDS_A_PERSON, &json!("c"), &json!("a-calm-one")),
        "{fleet}"
    );
    assert_eq!(
        (&fleet[0]["machines"], &fleet[0]["needsPerson"]),
        (&json!({"ready": 1, "joining": 1}), &json!(["NotJoined"]))
    );

    guest(env, "c-md-*", |_| {}).await?;
    cluster.running(1, 1).await?;
    env.kube
        .patch(kind::KUBEADM_CONTROL_PLANE, "c", json!({"spec": {"version": "v1.35.0"}}))
        .await?;
    let mismatch = finding(env, "c", "VersionMismatch").await?;
    assert!(
        mismatch["needsPerson"] == true
            && mismatch["what"].to_string().contains("v1.35.0, and its kubelet is v1.34.3"),
        "{mismatch}"
    );
    cluster.scale_workers(2).await?;
    eventually("the waits of the control plane and of the MachineSet", async || {
        let table = mooring(env, "doctor c", "").await?.printed;
        ensure!(
            ["] KubeadmControlPlane/c: ", "] MachineSet/c-md-"]
                .iter()
                .all(|subject| table.contains(subject)),
            "{table}"
        );
        Ok(())
    })
    .await
}

pub async fn a_partition_is_one_finding_and_its_deletion_can_be_followed(
    env: &ClusterEnv,
) -> Result<()> {
    let traces = Traces::start()?;
    env.reconciler.trace_to(&traces).await?;
    reconcile_with(env, &[]).await?;
    let cluster = env.cluster("c").workers(2).create().await?;
    cluster.running(1, 2).await?;
    partition(env, &cluster).await?;
    eventually("one finding, which names each Machine", async || {
        let report = doctor_finds(env, &["Unreachable"]).await?;
        ensure!(
            report["findings"][0]["affects"].as_array().is_some_and(|all| all.len() == 3),
            "{report}"
        );
        Ok(())
    })
    .await?;

    cluster.scale_workers(1).await?;
    has_been(env, "deleting").await?;
    let blocked = finding(env, "", "DrainBlocked").await?;
    let names = || {
        Vec::from_iter(
            traces
                .spans()
                .into_iter()
                .filter(|span| blocked["traceId"] == span.trace_id)
                .map(|span| span.name),
        )
    };
    eventually("the deletion's trace, while it waits", async || {
        ensure!(names().iter().any(|name| name == "Cluster API: DrainingNode"), "{:?}", names());
        Ok(())
    })
    .await?;

    let subject = blocked["subject"].as_str().context("no subject")?;
    assert_eq!(mooring(env, &format!("release {subject} --yes"), "").await?.status, 0);
    env.reconciler.shows("mooring_delete_seconds_count", 1).await?;
    eventually("the root span, which starts before the drain", async || {
        let spans = traces.spans();
        let start = |name: &str| {
            spans
                .iter()
                .find(|span| span.name == name && blocked["traceId"] == span.trace_id)
                .map(|span| span.period.start)
        };
        ensure!(
            start("delete a machine")
                .is_some_and(|root| Some(root) <= start("Cluster API: DrainingNode"))
        );
        Ok(())
    })
    .await
}
