//! `mooring check`.

use std::fs;

use anyhow::{Result, ensure};
use mooring_lab::{
    GatewayEnv, output,
    vcenter::{self, Behaviour, Fault, GATEWAY_USER, Role},
};
use serde_json::{Value, json};
use tokio::process::Command;

use crate::{client::govc, commands::mooring};

/// The exit status, and each line that is not `ok` as "result check: detail".
async fn check(env: &GatewayEnv, flags: &str) -> Result<(i32, Vec<String>)> {
    let (status, printed, error) = mooring(env, &format!("check -o json {flags}")).await?;
    let lines: Vec<Value> = serde_json::from_str(&printed).map_err(|_| anyhow::anyhow!(error))?;
    let text = |line: &Value, key: &str| line[key].as_str().unwrap_or_default().to_owned();
    let notable = lines.iter().filter(|line| line["result"] != "ok");
    let brief = notable.map(|line| {
        format!("{} {}: {}", text(line, "result"), text(line, "check"), text(line, "detail"))
    });
    Ok((status, brief.collect()))
}

fn everywhere() -> Role {
    Role { everywhere: true, ..Role::default() }
}

const PLACE: &str =
    "--template node-template --folder kubernetes --pool */Resources --datastore LocalDS_0";

pub async fn check_lists_all_that_is_missing(env: &GatewayEnv) -> Result<()> {
    let at_the_root =
        "warning privilege: StorageProfile.View is missing on /, for storage policies";
    assert_eq!(check(env, PLACE).await?, (0, vec![at_the_root.to_owned()]));
    env.vcenter.grant(&everywhere()).await?;
    env.gateway.restart().await?;
    assert_eq!(check(env, PLACE).await?, (0, vec![]));
    for privilege in ["VirtualMachine.Inventory.Delete", "VirtualMachine.Config.AddNewDisk"] {
        env.vcenter.inject(Fault::no_permission(privilege).on("Destroy_Task")).await?;
    }
    let (status, lines) = check(
        env,
        "--template node-template --folder kubernetes --pool gold --datastore ssd --scratch-vm",
    )
    .await?;
    let expected = [
        "failed resource pool: resource_pool \"gold\" matches no",
        "failed datastore: datastore \"ssd\" matches no",
        "failed privilege: VirtualMachine.Inventory.Delete is missing on /DC0/vm/kubernetes",
        "warning privilege: VirtualMachine.Config.AddNewDisk is missing",
        "skipped scratch VM",
    ];
    let is_as_expected =
        lines.len() == 5 && lines.iter().zip(expected).all(|(line, start)| line.starts_with(start));
    assert!(status == 3 && is_as_expected, "{lines:#?}");
    assert!(env.vcenter.changes().await?.is_empty());

    for (key, value, start) in
        [("password", json!("wrong"), "failed login"), ("thumbprints", json!([]), "failed trust")]
    {
        let mut connection = env.connection();
        connection[key] = value;
        env.configure_gateway(&json!({"connections": [connection]})).await?;
        let (status, lines) = check(env, PLACE).await?;
        assert!(status == 3 && lines.len() == 1 && lines[0].starts_with(start), "{lines:?}");
    }
    Ok(())
}

pub async fn check_asks_of_a_role_only_what_is_needed(env: &GatewayEnv) -> Result<()> {
    let mut role = everywhere();
    role.privileges.remove("VirtualMachine.Interact.Reset");
    env.vcenter.grant(&role).await?;
    let (status, lines) = check(env, PLACE).await?;
    assert!(
        status == 0
            && lines.len() == 1
            && lines[0].starts_with("warning privilege: VirtualMachine.Interact.Reset"),
        "{lines:?}"
    );

    let hosts = vec![
        "/DC0/host/DC0_C0/DC0_C0_H0",
        "/DC0/host/DC0_C0/DC0_C0_H1",
        "/DC0/host/DC0_C0/DC0_C0_H2",
    ];
    for (unreadable, words) in
        [(hosts, "the hosts of"), (vec!["/DC0/network/DVS0"], "the switch of")]
    {
        env.vcenter.grant(&Role { unreadable, ..Role::default() }).await?;
        env.gateway.restart().await?;
        let (_, lines) = check(env, &format!("{PLACE} --network DC0_DVPG0")).await?;
        assert!(lines.iter().any(|line| line.contains(words)), "{lines:?}");
    }
    Ok(())
}

pub async fn the_printed_command_creates_the_role(env: &GatewayEnv) -> Result<()> {
    let printed = env.mooring(&["check", "--print-role"]).await?;
    let mut shell = Command::new("sh");
    let words =
        output(shell.args(["-c", &format!("govc() {{ echo \"$@\"; }}\n{printed}")])).await?;
    let words: Vec<_> = words.split_whitespace().collect();
    assert_eq!(words[..2], ["role.create", "mooring"]);
    assert_eq!(words[2..], Vec::from_iter(Role::default().privileges));
    Ok(())
}

pub async fn check_takes_a_scratch_vm_through_its_life_and_leaves_none(
    env: &GatewayEnv,
) -> Result<()> {
    env.vcenter.grant(&everywhere()).await?;
    let file = env.directory.join("report.json");
    let scratch = format!("{PLACE} --scratch-vm --report {}", file.display());
    let (status, lines) = check(env, &scratch).await?;
    let notable: Vec<_> =
        lines.iter().map(|line| line.split(' ').take(3).collect::<Vec<_>>().join(" ")).collect();
    let expected = [
        "skipped assumption: clone-policy",
        "skipped assumption: clone-encryption",
        // The simulator keeps a destroyed VM in its module.
        "warning assumption: leaves-module",
        "skipped assumption: library-clone",
    ];
    assert!(status == 0 && notable == expected, "{lines:#?}");
    let changes: Vec<_> =
        env.vcenter.changes().await?.into_iter().map(|(method, _)| method).collect();
    assert_eq!(
        changes,
        [
            "CloneVM_Task",
            "ReconfigVM_Task",
            "PowerOnVM_Task",
            "ReconfigVM_Task",
            "ShutdownGuest",
            "Destroy_Task"
        ]
    );
    assert_eq!(govc(env, "cluster.module.ls").await?.trim(), "");

    let text = fs::read_to_string(&file)?;
    let report: Value = serde_json::from_str(&text)?;
    assert_eq!(report["assumptions"]["destroy-task"]["result"], "holds");
    for private in [
        GATEWAY_USER.password,
        &env.vcenter.address,
        &env.vcenter.instance_uuid,
        vcenter::TEMPLATE,
        vcenter::DATASTORE,
        "kubernetes",
    ] {
        assert!(!text.contains(private), "{text}");
    }

    env.vcenter
        .guests_behave("*", Behaviour { tools_silent: true, ..Behaviour::default() })
        .await?;
    let (status, lines) = check(env, &format!("{scratch} --guest-timeout 1s")).await?;
    assert!(status == 3 && lines[0].starts_with("failed guest"), "{lines:?}");
    assert!(env.vcenter.vm_names().await?.is_empty());
    Ok(())
}

pub async fn a_scratch_vm_tries_a_library_and_a_policy_if_asked(env: &GatewayEnv) -> Result<()> {
    env.vcenter.add_library("images").await?;
    env.vcenter.add_ovf_item("images", "node").await?;
    let file = env.directory.join("report.json").display().to_string();
    let place = PLACE.replace(vcenter::TEMPLATE, "library://images/node");
    let mut line = vec!["check", "--scratch-vm", "--report", &file, "--network", vcenter::NETWORK];
    line.extend(place.split(' ').chain(["--storage-policy", "vSAN Default Storage Policy"]));
    env.mooring(&line).await?;
    let report: Value = serde_json::from_slice(&fs::read(&file)?)?;
    for assumption in ["library-clone", "clone-policy"] {
        assert_eq!(report["assumptions"][assumption]["result"], "holds", "{report:#}");
    }
    Ok(())
}

pub async fn check_reads_the_variables_of_the_templates(env: &GatewayEnv) -> Result<()> {
    let failed = async |variables: &[(&str, &str)]| {
        let mut command = Command::new(mooring_lab::product("mooring")?);
        command
            .arg("check")
            .envs(env.client_environment())
            .env("GOVC_FOLDER", "overridden")
            .env("VSPHERE_FOLDER", "");
        let printed =
            String::from_utf8(command.envs(variables.iter().copied()).output().await?.stdout)?;
        ensure!(printed.ends_with("failed.\n"), "{printed}");
        let checks = printed
            .lines()
            .filter_map(|line| line.strip_prefix("FAILED")?.split_whitespace().next());
        anyhow::Ok(Vec::from_iter(checks).join(" "))
    };
    assert_eq!(failed(&[("VSPHERE_DATACENTER", "DC0\r\n")]).await?, "");
    assert_eq!(failed(&[("VSPHERE_DATACENTER", "nope")]).await?, "datacenter");
    let places = [
        "VSPHERE_FOLDER",
        "VSPHERE_RESOURCE_POOL",
        "VSPHERE_DATASTORE",
        "VSPHERE_NETWORK",
        "VSPHERE_TEMPLATE",
    ];
    assert_eq!(
        failed(&places.map(|name| (name, "nope"))).await?,
        "template folder resource datastore network"
    );
    assert_eq!(
        failed(&[("VSPHERE_TEMPLATE", "node-template"), ("VSPHERE_DISK_GIB", "1")]).await?,
        "disks"
    );
    let login = [
        ("VSPHERE_SERVER", &*env.vcenter.address),
        ("VSPHERE_TLS_THUMBPRINT", &env.vcenter.trust.sha1),
        ("VSPHERE_USERNAME", "cluster"),
        ("VSPHERE_PASSWORD", "wrong"),
    ];
    assert_eq!(failed(&login).await?, "login");
    let left = crate::commands::json_of(env, "connection list").await?;
    assert!(left[1].is_null(), "a wrong password is still being tried: {left}");
    assert_eq!(
        failed(&[("VSPHERE_SERVER", "other.invalid"), ("MOORING_CONNECTION", "lab")]).await?,
        "connection"
    );
    Ok(())
}
