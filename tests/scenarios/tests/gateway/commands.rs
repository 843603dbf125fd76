//! `mooring`, as someone with no Kubernetes uses it.

use std::fs;

use anyhow::Result;
use mooring_lab::{
    GatewayEnv, output, product,
    vcenter::{self, CLUSTER_USER, Fault},
};
use serde_json::{Value, json};
use tokio::process::Command;

use crate::{
    client::{Client, govc},
    programs::{Running, run},
};

pub async fn mooring(env: &GatewayEnv, command: &str) -> Result<(i32, String, String)> {
    run(env, "mooring", &command.split(' ').collect::<Vec<_>>()).await
}

pub async fn json_of(env: &GatewayEnv, command: &str) -> Result<Value> {
    let (_, printed, error) = mooring(env, &format!("{command} -o json")).await?;
    serde_json::from_str(&printed).map_err(|_| anyhow::anyhow!("{command}: {error}"))
}

pub async fn a_vm_is_cloned_powered_and_destroyed(env: &GatewayEnv) -> Result<()> {
    let clone = "vm clone web-1 --template node-template --folder kubernetes --cpus 3 --disk-gib 30 --set note=@note --power-on";
    fs::write(env.directory.join("note"), "\u{feff}\r\n")?;
    assert!(mooring(env, clone).await?.2.contains("the file is empty"));
    fs::write(env.directory.join("note"), "from a file")?;
    let made = json_of(env, clone).await?;
    let vm = env.vcenter.vm("web-1").await?;
    assert_eq!(
        (vm.cpus, vm.disks_gib, vm.macs.len(), &*vm.extra_config["note"]),
        (3, vec![30], 1, "from a file")
    );
    assert_eq!((&made["powerState"], &made["mark"]["owner"]), (&json!("on"), &json!("admin")));
    let again = json_of(env, &format!("{clone} --instance-uuid {}", vm.instance_uuid)).await?;
    assert_eq!(again["reference"], made["reference"]);

    for name in [
        "web-1",
        "/DC0/vm/kubernetes/web-1",
        &vm.bios_uuid.to_uppercase(),
        &format!("VirtualMachine:{}", vm.reference),
    ] {
        assert!(
            mooring(env, &format!("vm get {name}")).await?.1.contains(&vm.instance_uuid),
            "{name}"
        );
    }
    for guess in ["web-*", &vm.reference] {
        assert_eq!(mooring(env, &format!("vm destroy --yes --force {guess}")).await?.0, 1);
    }
    assert!(mooring(env, "vm destroy --yes web-1").await?.2.contains("is powered on"));
    assert_eq!(json_of(env, "vm power reset --hard web-1").await?["powerState"], "on");
    assert_eq!(json_of(env, "vm power off --hard web-1").await?["powerState"], "off");

    let (status, _, asked) = mooring(env, "vm destroy web-1").await?;
    assert!(
        status == 1 && asked.contains("deleted: [LocalDS_0]") && asked.contains("--yes"),
        "{asked}"
    );
    json_of(env, "vm clone web-1 --template node-template --linked").await?;
    assert!(mooring(env, "vm destroy --yes web-1").await?.2.contains("is ambiguous"));
    assert_eq!(env.vcenter.vm_names().await?.len(), 2);
    assert_eq!(mooring(env, "vm destroy --yes /DC0/vm/kubernetes/web-1").await?.0, 0);
    assert_ne!(env.vcenter.vm("web-1").await?.reference, vm.reference);
    Ok(())
}

pub async fn watches_show_everyone_s_work_across_a_restart(env: &GatewayEnv) -> Result<()> {
    let start = |arguments: &[&str]| {
        Running::start(
            env,
            Command::new(product("mooring")?).envs(env.client_environment()).args(arguments),
        )
    };
    let (vms, tasks) = (start(&["vm", "watch"])?, start(&["task", "watch", "-o", "json"])?);
    vms.prints(&["added", "node-template"]).await?;
    let slow = env.vcenter.inject(Fault::new(vcenter::FaultKind::SlowClone)).await?;
    let clone = start(&["vm", "clone", "web-1", "--template", "node-template"])?;
    clone.prints(&["Cloning web-1: task-"]).await?;
    tasks.prints(&["clone", "running"]).await?;
    env.vcenter.clear(slow).await?;
    clone.prints(&["web-1", "off"]).await?;
    vms.prints(&["added", "web-1"]).await?;

    let listed = json_of(env, "task list").await?;
    let last = listed.as_array().unwrap().last().unwrap();
    assert_eq!([&last["state"], &last["user"]], ["succeeded", "gateway"], "{listed}");
    assert_eq!(json_of(env, "connection list").await?[0]["state"], "ready");

    env.gateway.kill().await?;
    govc(env, "vm.destroy web-1").await?;
    env.gateway.start().await?;
    vms.prints(&["removed", "web-1"]).await?;
    tasks.prints(&["destroy", "succeeded", "admin"]).await.map(drop)
}

pub async fn one_command_starts_a_gateway_from_govc_s_variables(env: &GatewayEnv) -> Result<()> {
    let id = Client::of(env).create("web-1").await?;
    let known_hosts = env.directory.join("known_hosts");
    fs::write(&known_hosts, format!("{} {}\r\n", env.vcenter.address, env.vcenter.trust.sha1))?;
    let mut command = Command::new(product("mooring")?);
    command.env_clear().args(["gateway", "--listen=127.0.0.1:0", "--log-format=json"]);
    command.env("GOVC_URL", format!("{}@{}", CLUSTER_USER.name, env.vcenter.address));
    command.env("GOVC_PASSWORD", CLUSTER_USER.password).env("GOVC_TLS_KNOWN_HOSTS", known_hosts);
    let gateway = Running::start(env, &mut command)?;
    let serving: Value = serde_json::from_str(&gateway.prints(&["serving"]).await?)?;

    let mut find = Command::new(product("mooring")?);
    find.env_clear().env("MOORING_GATEWAY", serving["address"].as_str().unwrap());
    assert!(output(find.args(["vm", "find", &id.bios_uuid])).await?.contains("web-1"));
    Ok(())
}

pub async fn bash_completes_a_command(env: &GatewayEnv) -> Result<()> {
    let script = env.mooring(&["completions", "bash"]).await?;
    fs::write(env.directory.join("completions"), script)?;
    let complete = "source completions; COMP_WORDS=(mooring vm po); COMP_CWORD=2; _mooring mooring po vm; echo $COMPREPLY";
    let mut bash = Command::new("bash");
    assert_eq!(output(bash.current_dir(&env.directory).args(["-c", complete])).await?, "power\n");
    Ok(())
}
