//! The Dockerfile's final stages and `docker-compose.yml`, from programs built on this machine.

use std::{fs, os::unix::fs::MetadataExt, sync::Arc};

use anyhow::{Result, ensure};
use mooring_lab::{
    ClusterEnv, Port, TempDirEnv, Traces, eventually,
    kubernetes::{Kind, Management},
    output, product, tools,
    vcenter::{GATEWAY_USER, TEMPLATE},
};
use tokio::process::Command;

use crate::{VERSION, engine::Engine};

pub async fn the_image_runs_as_nobody_and_has_no_shell(env: &TempDirEnv) -> Result<()> {
    let engine = Engine::new(&env.directory)?;
    engine
        .podman(&["build", "--pull=never", "--build-arg=BUILT_ON=host", "--tag=mooring", "."])
        .await?;
    let user = engine.podman(&["image", "inspect", "--format={{.Config.User}}", "mooring"]).await?;
    assert_eq!(user.trim(), "65532:65532");

    let run = async |command: &[&str]| {
        let confined = [
            "run",
            "--rm",
            "--pull=never",
            "--network=none",
            "--read-only",
            "--cap-drop=ALL",
            "mooring",
        ];
        engine.podman(&[&confined, command].concat()).await
    };
    for program in ["cluster-api-reconciler", "vcenter-gateway", "mooring"] {
        assert_eq!(run(&[program, "--version"]).await?.trim(), format!("{program} {VERSION}"));
    }
    let refusal = run(&["/bin/sh", "-c", "true"]).await.unwrap_err().to_string();
    assert!(refusal.contains("no such file"), "{refusal}");
    Ok(())
}

/// Jaeger's image would have to be pulled, so the lab's collector listens in its place.
pub async fn compose_serves_a_simulator_a_named_vcenter_and_a_cluster(
    env: &TempDirEnv,
) -> Result<()> {
    let mut engine = Engine::new(&env.directory)?;
    engine.serve().await?;
    let (gateway, simulator, traces) = (Port::claim()?, Port::claim()?, Traces::start()?);
    let compose = async |arguments: &[&str], variables: &[(&str, &str)]| {
        let mut compose = engine.compose().await?;
        compose.env("MOORING_GATEWAY", gateway.to_string());
        compose.env("MOORING_SIMULATOR_PORT", simulator.number.to_string());
        compose.env("MOORING_OTLP_PORT", traces.endpoint().rsplit(':').next().unwrap_or_default());
        output(compose.envs(variables.iter().copied()).args(arguments)).await
    };
    let mooring = async |arguments: &[&str]| {
        let mut mooring = Command::new(product("mooring")?);
        output(mooring.env_clear().env("MOORING_GATEWAY", gateway.to_string()).args(arguments))
            .await
    };

    compose(&["up", "--detach", "gateway", "vcenter"], &[]).await?;
    eventually("the simulator's template", async || mooring(&["vm", "get", TEMPLATE]).await)
        .await?;
    let mut grpcurl = tools::command("grpcurl").await?;
    let services = output(grpcurl.args(["-plaintext", &gateway.to_string(), "list"])).await?;
    assert!(services.contains("VirtualMachineService"), "{services}");

    // The reconciler serves every namespace, so it gets a management cluster to itself.
    let management = Arc::new(Management::start(&env.directory).await?);
    let env = ClusterEnv::start(&env.directory, management, None).await?;
    env.reconciler.stop().await?;
    env.gateway.stop().await?;
    // The manual has the user apply only the CRDs.
    for webhooks in ["MutatingWebhookConfiguration", "ValidatingWebhookConfiguration"] {
        env.kube.delete(Kind::new("admissionregistration.k8s.io/v1", webhooks), "mooring").await?;
    }
    let mut variables = vec![
        ("GOVC_URL", env.vcenter.address.as_str()),
        ("GOVC_USERNAME", GATEWAY_USER.name),
        ("GOVC_PASSWORD", GATEWAY_USER.password),
    ];
    compose(&["up", "--detach", "gateway"], &variables).await?;
    eventually("an unknown issuer to be refused", async || {
        let answer = mooring(&["vm", "list"]).await.unwrap_or_else(|error| format!("{error:#}"));
        ensure!(answer.contains("certificate"), "{answer}");
        Ok(())
    })
    .await?;

    let authority = env.directory.join("vcenter-ca.pem");
    fs::write(&authority, &env.vcenter.trust.ca)?;
    let (authority, kubeconfig) = (authority.display().to_string(), &env.management.kubeconfig);
    let owner = fs::metadata(kubeconfig)?.uid().to_string();
    variables.extend([
        ("GOVC_TLS_CA_CERTS", authority.as_str()),
        ("KUBECONFIG", kubeconfig),
        ("MOORING_UID", &owner),
    ]);
    compose(&["--profile=reconciler", "up", "--detach", "gateway", "reconciler"], &variables)
        .await?;
    let vm = env.bare_cluster("c").create().await?.provision("m").await?;
    let found = mooring(&["vm", "find", &vm.bios_uuid, "--connection=govc"]).await?;
    assert!(found.contains(&vm.address), "{found}");
    eventually("spans of both services", async || {
        let spans = traces.spans();
        for service in ["vcenter-gateway", "cluster-api-reconciler"] {
            ensure!(spans.iter().any(|span| span.service == service), "none of {service}");
        }
        Ok(())
    })
    .await?;
    compose(&["--profile=reconciler", "down"], &variables).await.map(drop)
}
