//! A machine's life, as a real Jaeger shows it.

use std::{
    collections::HashMap,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, ensure};
use base64::{Engine, engine::general_purpose::STANDARD};
use mooring_lab::{
    ClusterEnv, Jaeger, Port, Step, Traces, eventually,
    kubernetes::kind,
    vcenter::{Behaviour, CLUSTER_USER, Fault, FaultKind},
};
use serde_json::{Value, json};

const TOKEN: &str = "bootstrap-secret-0123456789";
const CLONE: &str = "provision a machine > client CloneVirtualMachine > server CloneVirtualMachine";

/// Waits for a trace to be whole and to have a span at each path.
async fn shown(jaeger: &Jaeger, id: &str, paths: &[&str]) -> Result<Vec<Step>> {
    eventually(&format!("the trace {id}"), async || {
        let steps = jaeger.trace(id).await?;
        let all: Vec<_> = steps.iter().map(|step| &*step.path).collect();
        for path in paths {
            ensure!(all.contains(path), "no {path:?} in {all:#?}");
        }
        ensure!(!all.iter().any(|path| path.starts_with('?')), "a parent is missing in {all:#?}");
        Ok(steps)
    })
    .await
}

async fn trace_ids(env: &ClusterEnv, machine: &str) -> Result<HashMap<String, String>> {
    eventually("the traces' ids", async || {
        let object = env.kube.get(kind::VSPHERE_MACHINE, machine).await?;
        let annotation =
            &object["metadata"]["annotations"]["mooring.infrastructure.cluster.x-k8s.io/traces"];
        let pairs = annotation
            .as_str()
            .context("no annotation")?
            .split(' ')
            .filter_map(|pair| pair.split_once('='));
        Ok(pairs.map(|(chapter, id)| (chapter.to_owned(), id.to_owned())).collect())
    })
    .await
}

async fn waits_for(env: &ClusterEnv, reason: &str) -> Result<()> {
    env.kube
        .reason(kind::VSPHERE_MACHINE, "m", ("VirtualMachineProvisioned", reason), &[])
        .await
        .map(drop)
}

pub async fn a_machine_s_life_is_three_traces_in_jaeger_and_holds_no_secret(
    env: &ClusterEnv,
) -> Result<()> {
    let jaeger = Jaeger::start(&env.directory).await?;
    env.gateway.trace_to(&jaeger.receiver).await?;
    env.reconciler.trace_to(&jaeger.receiver).await?;
    env.gateway.restart_with(&["--log-level=trace", "--max-concurrent-clones=1"]).await?;
    env.reconciler.restart_with(&["--log-level=trace"]).await?;
    let cluster = env.bare_cluster("c").create().await?;
    let [lost] = <[_; 1]>::try_from(cluster.deploy(1).await?).ok().context("one worker")?;

    let config = json!({"apiGroup": "bootstrap.cluster.x-k8s.io", "kind": "KubeadmConfig", "name": "absent"});
    cluster.add_booting("m", json!({"metadata": {"labels": {"cluster.x-k8s.io/control-plane": ""}}, "spec": {"bootstrap": {"configRef": config}}}), json!({})).await?;
    waits_for(env, "WaitingForBootstrapData").await?;
    let ids = trace_ids(env, "m").await?;
    env.reconciler.restart().await?;
    let doctor = env
        .mooring(&["doctor", "--kubeconfig", &env.management.kubeconfig, "-n", &env.kube.namespace])
        .await;
    assert!(format!("{doctor:?}").contains(&ids["provisioning"]), "{doctor:?}");

    // The lost worker's successor holds the one place for a clone, so that m's has to queue.
    let repair = trace_ids(env, &lost).await?.remove("repair").context("no id")?;
    let slow = env.vcenter.inject(Fault::new(FaultKind::SlowClone)).await?;
    env.vcenter.govc(&["vm.destroy", &lost]).await?;
    env.vcenter.struck(slow).await?;
    let held_since = Instant::now();
    let successor =
        env.vcenter.requests("CloneVM_Task").await?.pop().context("no clone")?.operation_id;

    let data = format!("#cloud-config\n# {TOKEN}\n");
    cluster
        .add(kind::SECRET, "data", json!({"stringData": {"value": data, "format": "cloud-config"}}))
        .await?;
    env.vcenter.guests_behave("m", Behaviour { no_address: true, ..Behaviour::default() }).await?;
    env.kube
        .patch(kind::MACHINE, "m", json!({"spec": {"bootstrap": {"dataSecretName": "data"}}}))
        .await?;
    env.gateway.shows(r#"gateway_operations_in_flight{state="queued"}"#, 1).await?;
    // vCenter can quote what it was sent.
    let quoting =
        Fault::task("InvalidArgument").saying(&format!("bad value {}", STANDARD.encode(&data)));
    env.vcenter.inject(quoting.on("CloneVM_Task").times(1)).await?;
    let held_for = held_since.elapsed();
    env.vcenter.clear(slow).await?;
    waits_for(env, "WaitingForIPAllocation").await?;
    env.vcenter.guests_behave("m", Behaviour::default()).await?;
    cluster.provisioned("m").await?;

    let within_clone = ["wait in the clone queue", "CloneVM_Task", "vCenter task"]
        .map(|span| format!("{CLONE} > clone > {span}"));
    let others = [
        "provision a machine > wait for bootstrap data",
        "provision a machine > create VSphereVM",
        "provision a machine > client PowerOnVirtualMachine > server PowerOnVirtualMachine > power on > vCenter task",
        "provision a machine > wait for the guest's address",
    ];
    let paths: Vec<_> = within_clone.iter().map(String::as_str).chain(others).collect();
    let steps = shown(&jaeger, &ids["provisioning"], &paths).await?;
    let at = |path: &str| steps.iter().find(|step| step.path == path).unwrap();
    // Each was in a condition, which takes 5 s; the first was mostly before the restart.
    assert!([others[0], others[3]].iter().all(|path| at(path).duration >= Duration::from_secs(5)));
    assert_eq!(
        (&*at(CLONE).service, &at(&within_clone[2]).tags["error.type"]),
        ("vcenter-gateway", &json!("InvalidArgument"))
    );
    assert!(
        steps.len() < 60 && !steps.iter().any(|step| step.path.contains("Lookup")),
        "{steps:#?}"
    );

    let slow_task = shown(&jaeger, &successor, &["provision a machine"]).await?;
    assert!(
        slow_task
            .iter()
            .any(|step| step.path.ends_with("vCenter task") && step.duration >= held_for / 2)
    );
    shown(&jaeger, &repair, &["repair: replace machine > delete Machine"]).await?;

    cluster.delete_machine("m").await?;
    let destroy = "delete a machine > client DestroyVirtualMachine > server DestroyVirtualMachine > destroy > Destroy_Task";
    shown(&jaeger, &ids["deletion"], &["delete a machine > delete VSphereVM", destroy]).await?;

    env.vcenter.set_password(CLUSTER_USER.name, "changed").await?;
    env.vcenter.end_sessions().await?;
    env.kube.complaint(kind::VSPHERE_CLUSTER, "c", "VCenterAvailable", &["password"]).await?;
    env.save_state().await?;
    let (traces, state) = (
        Value::from(jaeger.everything().await?).to_string(),
        std::fs::read_to_string(env.directory.join("state.json"))?,
    );
    assert!(!traces.contains("WaitForUpdatesEx") && traces.contains("bad value [hidden]"));
    assert!(
        [env.gateway.log()?, env.reconciler.log()?]
            .iter()
            .all(|log| log.contains(&ids["provisioning"]))
    );
    for (place, text) in [
        ("spans", traces),
        ("objects and Events", state),
        ("the gateway's log", env.gateway.log()?),
        ("the reconciler's log", env.reconciler.log()?),
    ] {
        for secret in [
            TOKEN,
            &STANDARD.encode(&data)[20..50],
            CLUSTER_USER.password,
            &STANDARD.encode(CLUSTER_USER.password),
        ] {
            assert!(!text.contains(secret), "{secret} is in {place}");
        }
    }
    Ok(())
}

pub async fn a_dead_collector_holds_up_nothing(env: &ClusterEnv) -> Result<()> {
    // It takes connections and never answers, and an export would wait for an hour.
    let silent = std::net::TcpListener::bind("127.0.0.1:0")?;
    for service in [&env.gateway, &env.reconciler] {
        service.export_to(&format!("http://{}", silent.local_addr()?)).await?;
    }
    let cluster = env.bare_cluster("c").create().await?;
    cluster.provision("m").await?;
    cluster.delete_machine("m").await?;
    env.reconciler.stop().await?;
    env.gateway.stop().await?;
    silent.set_nonblocking(true)?;
    silent.accept().map(drop).context("no span was ever sent")
}

pub async fn spans_go_by_either_protocol_to_a_collector_that_the_system_trusts(
    env: &ClusterEnv,
) -> Result<()> {
    let roots = env.directory.join("roots.pem");
    std::fs::write(&roots, env.authority.pem())?;
    let roots = roots.to_str().context("the path is not text")?;
    for (protocol, is_grpc) in [("grpc", true), ("HTTP/protobuf", false), ("carrier-pigeon", true)]
    {
        let collector =
            Traces::over_tls(&env.authority, &env.directory.join("collector"), is_grpc).await?;
        env.gateway.trace_to(&collector).await?;
        env.gateway
            .restart_in(&[("SSL_CERT_FILE", roots), ("OTEL_EXPORTER_OTLP_PROTOCOL", protocol)])
            .await?;
        env.mooring(&["vm", "list"]).await?;
        eventually(&format!("a span over {protocol}"), async || {
            collector.spans().pop().context("none")
        })
        .await?;
    }
    env.gateway.logs(&["WARN", "carrier-pigeon"]).await?;
    let closed = Port::claim()?;
    env.gateway.export_to(&format!("http://{closed}")).await?;
    env.mooring(&["vm", "list"]).await?;
    env.gateway.logs(&["WARN", "spans cannot be exported"]).await.map(drop)
}
