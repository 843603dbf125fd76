//! Each field of a VSphereMachine, seen on its VM or, where the simulator ignores it, in the request.

use anyhow::{Result, ensure};
use base64::{Engine, prelude::BASE64_STANDARD};
use mooring_lab::{ClusterEnv, eventually, kubernetes::kind, vcenter::Behaviour};
use serde_json::{Value, json};

const VSAN_POLICY_ID: &str = "aa6d5a82-1c88-45da-85d3-3d74b91a5bad";
const ENCRYPTION_POLICY_ID: &str = "4d5f673c-536f-11e6-beb8-9e71128cae77";

async fn govc(env: &ClusterEnv, line: &str) -> Result<String> {
    env.vcenter.govc(&line.split(' ').collect::<Vec<_>>()).await
}

fn everything(tag: &str) -> Value {
    let device = json!({
        "networkName": "VM Network", "macAddr": "00:50:56:0A:0B:0C", "dhcp4": true,
        "dhcp4Overrides": {"routeMetric": 50},
        "routes": [{"to": "198.51.100.0/24", "via": "192.0.2.254", "metric": 10}],
    });
    json!({
        "template": "two-disks", "cloneMode": "fullClone", "network": {"devices": [device]},
        "numCPUs": 4, "numCoresPerSocket": 2, "diskGiB": 30, "additionalDisksGiB": [3],
        "dataDisks": [
            {"name": "a", "sizeGiB": 5, "provisioningMode": "Thin"},
            {"name": "b", "sizeGiB": 6, "provisioningMode": "Thick"},
            {"name": "c", "sizeGiB": 7, "provisioningMode": "EagerlyZeroed"},
            {"name": "d", "sizeGiB": 8},
        ],
        "resources": {
            "requests": {"cpu": "1.5G", "memory": "1Gi"},
            "limits": {"cpu": 4_000_000_001u64},
            "shares": {"memory": 500},
        },
        "pciDevices": [{"vGPUProfile": "grid_t4-4q"}, {"vendorId": 4318, "deviceId": 7864, "customLabel": "fast"}],
        "hardwareVersion": "vmx-19", "tagIDs": [tag], "nestedHV": true,
        "storagePolicyName": "vSAN Default Storage Policy",
        "cryptoKeyID": "vault", "cryptoProfile": "VM Encryption Policy",
        "ftEncryptionMode": "ftEncryptionRequired", "migrateEncryption": "opportunistic",
    })
}

fn assert_sent(request: &Value, expected: Value) {
    for (pointer, value) in expected.as_object().unwrap() {
        assert_eq!(
            request.pointer(pointer).unwrap_or(&Value::Null),
            value,
            "{pointer} of {request}"
        );
    }
}

pub async fn every_field_takes_effect_before_the_first_boot(env: &ClusterEnv) -> Result<()> {
    for line in [
        "vm.clone -vm node-template -on=false -pool /DC0/host/DC0_C0/Resources two-disks",
        "vm.disk.create -vm two-disks -name two-disks/second -size 1G",
        "kms.add -n server -a kms.invalid vault",
        "tags.category.create backup",
        "datastore.mkdir volumes",
    ] {
        govc(env, line).await?;
    }
    let tag = govc(env, "tags.create -c backup nightly").await?;
    let cluster = env.bare_cluster("c").create().await?;
    cluster.add_machine("m", everything(tag.trim())).await?;
    let vm = cluster.provisioned("m").await?;

    assert_eq!(vm.disks_gib, [30, 3, 5, 6, 7, 8]);
    assert_eq!(vm.macs, ["00:50:56:0a:0b:0c"]);
    let metadata =
        String::from_utf8(BASE64_STANDARD.decode(&vm.extra_config["guestinfo.metadata"])?)?;
    for line in ["route-metric: 50", "- to: \"198.51.100.0/24\"", "via: \"192.0.2.254\""] {
        assert!(metadata.contains(line), "{metadata}");
    }
    assert_eq!(govc(env, "collect -s /DC0/vm/kubernetes/m config.version").await?.trim(), "vmx-19");
    assert_eq!(govc(env, "tags.attached.ls -r /DC0/vm/kubernetes/m").await?.trim(), "nightly");

    let mut requests = env.vcenter.requests("").await?;
    requests.retain(|call| call.method.ends_with("_Task") || call.method.contains("tagging"));
    let steps: Vec<_> = requests.iter().filter_map(|call| call.method.rsplit('/').next()).collect();
    let (clone, edit, upgrade) = ("CloneVM_Task", "ReconfigVM_Task", "UpgradeVM_Task");
    let tag = "tag-association attach-multiple-tags-to-object";
    assert_eq!(steps, [clone, edit, upgrade, edit, tag, "PowerOnVM_Task"]);
    let clone = &requests[0].arguments["spec"];
    assert_sent(
        clone,
        json!({
            "/config/numCoresPerSocket": 2,
            "/config/cpuAllocation": {"reservation": 1500, "limit": 4001},
            "/config/memoryAllocation": {"reservation": 1024, "shares": {"shares": 500, "level": "custom"}},
            "/config/nestedHVEnabled": true,
            "/config/migrateEncryption": "opportunistic",
            "/config/ftEncryptionMode": "ftEncryptionRequired",
            "/config/crypto/cryptoKeyId/providerId/id": "vault",
            "/config/vmProfile/0/profileId": ENCRYPTION_POLICY_ID,
            "/location/profile": null,
            "/location/disk/0/profile/0/profileId": VSAN_POLICY_ID,
            "/location/disk/1/profile/0/profileId": VSAN_POLICY_ID,
        }),
    );
    let modes =
        [json!([true, null]), json!([false, null]), json!([false, true]), json!([null, null])];
    for (index, mode) in (2..).zip(modes) {
        assert_sent(
            &clone["config"]["deviceChange"][index],
            json!({
                "/fileOperation": "create", "/device/unitNumber": index, "/profile/0/profileId": VSAN_POLICY_ID,
                "/device/backing/thinProvisioned": mode[0], "/device/backing/eagerlyScrub": mode[1],
            }),
        );
    }
    assert_sent(
        &requests[3].arguments["spec"],
        json!({
            "/memoryReservationLockedToMax": true,
            "/deviceChange/0/device/backing/vgpu": "grid_t4-4q",
            "/deviceChange/1/device/backing/allowedDevice": [{"vendorId": 4318, "deviceId": 7864}],
            "/deviceChange/1/device/backing/customLabel": "fast",
        }),
    );

    // A device that goes is reported, and a running VM is not changed for it.
    let devices = govc(env, "device.ls -vm m").await?;
    let card = devices.lines().rfind(|line| line.contains("VirtualPCIPassthrough")).unwrap();
    govc(env, &format!("device.remove -vm m {}", card.split(' ').next().unwrap())).await?;
    env.kube.complaint(kind::VSPHERE_VM, "m", "PCIDevicesDetached", &["10de:1eb8"]).await?;
    env.kube.get(kind::VSPHERE_MACHINE, "m").await?.has("Ready", "True")?;
    assert_eq!(env.vcenter.calls().await?[edit], 2);

    // Of its seven disks, only the volume is detached.
    govc(env, "vm.disk.create -vm m -name volumes/data.vmdk -size 1M").await?;
    cluster.delete_machine("m").await?;
    let detach = env.vcenter.requests(edit).await?.remove(2).arguments;
    assert_sent(
        &detach,
        json!({
            "/spec/deviceChange/0/device/backing/fileName": "[LocalDS_0] volumes/data.vmdk",
            "/spec/deviceChange/1": null,
        }),
    );
    assert!(govc(env, "datastore.ls volumes").await?.contains("data.vmdk"));
    Ok(())
}

pub async fn each_power_off_mode_stops_a_stubborn_guest_in_its_own_way(
    env: &ClusterEnv,
) -> Result<()> {
    let stubborn = Behaviour { ignore_shutdown: true, ..Behaviour::default() };
    env.vcenter.guests_behave("*", stubborn).await?;
    let cluster = env.bare_cluster("c").create().await?;
    let stop = async |name: &str, mut spec: Value| {
        spec["snapshot"] = "base".into();
        cluster.add_machine(name, spec).await?;
        let vm = cluster.provisioned(name).await?;
        let status = env.kube.get(kind::VSPHERE_VM, name).await?;
        ensure!(status.text("/status/cloneMode") == "linkedClone", "{}", status["status"]);
        env.kube.delete(kind::MACHINE, name).await?;
        if name == "soft" {
            env.kube
                .condition(kind::VSPHERE_VM, name, "GuestSoftPowerOffSucceeded", "False")
                .await?;
            govc(env, "vm.power -off soft").await?;
        }
        env.kube.gone(kind::MACHINE, name).await?;
        let mut calls = env.vcenter.requests("").await?;
        calls.retain(|call| call.target == vm.reference);
        let methods = calls.into_iter().map(|call| call.method);
        Ok(methods.skip_while(|method| method != "PowerOnVM_Task").skip(1).collect::<Vec<_>>())
    };
    let (hard, soft, try_soft) = tokio::try_join!(
        stop("hard", json!({"powerOffMode": "hard"})),
        stop("soft", json!({"powerOffMode": "soft"})),
        stop("try", json!({"powerOffMode": "trySoft", "guestSoftPowerOffTimeoutSeconds": 2})),
    )?;
    assert_eq!(hard, ["PowerOffVM_Task", "Destroy_Task"]);
    assert_eq!(soft, ["ShutdownGuest", "Destroy_Task"]);
    assert_eq!(try_soft, ["ShutdownGuest", "PowerOffVM_Task", "Destroy_Task"]);
    Ok(())
}

pub async fn bootstrap_data_is_wiped_once_unless_that_is_switched_off(
    env: &ClusterEnv,
) -> Result<()> {
    env.reconciler.restart_with(&["--wipe-bootstrap-data=false"]).await?;
    let cluster = env.cluster("c").create().await?;
    let name = eventually("the Node to join", async || {
        let machines = cluster.machines().await?;
        ensure!(machines.len() == 1 && machines[0]["status"]["nodeRef"].is_object());
        machines[0].has("Ready", "True")?;
        Ok(machines[0].name().to_owned())
    })
    .await?;
    env.reconciler.stop().await?;
    let before = env.vcenter.vm(&name).await?.extra_config;
    assert!(before.contains_key("guestinfo.userdata"));

    let (calls, writes) =
        (env.vcenter.requests("").await?.len(), env.reconciler_network.writes().await?.len());
    env.reconciler.restart_with(&[]).await?;
    cluster.running(1, 0).await?;
    let mut expected = before;
    expected.retain(|key, _| !key.starts_with("guestinfo.userdata"));
    assert_eq!(env.vcenter.vm(&name).await?.extra_config, expected);

    // This is all that the wipe adds to a machine's budget, a restart included.
    env.reconciler.stop().await?;
    let lookups = r#"gateway_grpc_calls_total{method="LookupVirtualMachine",code="Ok"}"#;
    let earlier = env.gateway.metric(lookups).await?;
    govc(env, &format!("vm.power -reset {name}")).await?;
    env.reconciler.start().await?;
    eventually("the new process to look the VM up", async || {
        ensure!(env.gateway.metric(lookups).await? > earlier);
        Ok(())
    })
    .await?;
    cluster.running(1, 0).await?;
    assert_eq!(env.vcenter.guest(&name).await?.boots, 2);
    let mut calls = env.vcenter.requests("").await?.split_off(calls);
    calls.retain(|call| call.body.contains(r#"type="VirtualMachine""#));
    let methods: Vec<_> = calls.iter().map(|call| &call.method).collect();
    assert_eq!(methods, ["RetrievePropertiesEx", "ReconfigVM_Task"]);
    let mut writes = env.reconciler_network.writes().await?.split_off(writes);
    writes.retain(|write| write.contains("/vspherevms/") && !write.contains("/status"));
    assert_eq!(writes.len(), 1, "{writes:?}");
    Ok(())
}
