//! What a VM is given just before it is powered on.

use anyhow::Result;
use mooring_lab::{
    GatewayEnv,
    vcenter::{self, Fault, FaultKind},
};
use mooring_proto::v1::{
    pci_device::{Kind, Passthrough},
    virtual_machine::PowerState,
    *,
};

use crate::client::{Client, Reply, count, govc, no_rest_login, refused};

const TAGGING: &str = "POST /api/cis/tagging/tag-association attach-multiple-tags-to-object";

async fn start(client: &Client, vm: &VmIdentity, wanted: &Prerequisites) -> Reply<Operation> {
    let (identity, prerequisites) = (Some(vm.clone()), Some(wanted.clone()));
    let request = PowerOnVirtualMachineRequest { identity, prerequisites, ..Default::default() };
    client.vms().power_on_virtual_machine(request).await
}

async fn wanted(env: &GatewayEnv) -> Result<Prerequisites> {
    govc(env, "tags.category.create backup").await?;
    let tag = govc(env, "tags.create -c backup nightly").await?;
    let vgpu = Kind::VgpuProfile("grid_t4-4q".into());
    let card = Passthrough { vendor_id: 0x10de, device_id: 0x1eb8, custom_label: "fast".into() };
    let kinds = [vgpu.clone(), vgpu, Kind::Passthrough(card)];
    Ok(Prerequisites {
        hardware_version: "vmx-19".into(),
        pci_devices: kinds.map(|kind| PciDevice { kind: Some(kind) }).into(),
        tag_ids: vec![tag.trim().to_owned()],
        ..Prerequisites::default()
    })
}

pub async fn a_crash_after_any_step_leaves_each_done_once(env: &GatewayEnv) -> Result<()> {
    let wanted = wanted(env).await?;
    let vm = Client::of(env).create("gpu-1").await?;
    for step in ["UpgradeVM_Task", "ReconfigVM_Task", TAGGING] {
        let held = env.vcenter.inject(Fault::new(FaultKind::HoldReply).on(step)).await?;
        start(&Client::of(env), &vm, &wanted).await?;
        env.vcenter.struck(held).await?;
        env.gateway.kill().await?;
        env.vcenter.clear(held).await?;
        assert_eq!(env.vcenter.vm("gpu-1").await?.power_state, "poweredOff", "at {step}");
        env.gateway.start().await?;
    }
    let client = Client::of(env);
    client.succeeds(start(&client, &vm, &wanted).await).await?;

    let found = client.vm(&vm).await?;
    assert_eq!((found.power_state(), &*found.hardware_version), (PowerState::On, "vmx-19"));
    assert_eq!(found.pci_devices, wanted.pci_devices);
    assert_eq!(govc(env, "tags.attached.ls -r /DC0/vm/kubernetes/gpu-1").await?.trim(), "nightly");
    for method in ["UpgradeVM_Task", "ReconfigVM_Task", "PowerOnVM_Task"] {
        assert_eq!(count(env, method).await?, 1, "{method}");
    }
    Ok(())
}

pub async fn a_vm_that_cannot_have_them_stays_off_and_a_running_one_is_not_changed(
    env: &GatewayEnv,
) -> Result<()> {
    let (client, wanted) = (Client::of(env), wanted(env).await?);
    let vm = client.create("web-1").await?;
    let only = Prerequisites::default;
    let named = Prerequisites { tag_ids: vec!["nightly".into()], ..only() };
    refused(start(&client, &vm, &named).await, ErrorReason::InvalidArgument);
    for (field, impossible) in [
        ("hardware_version", Prerequisites { hardware_version: "vmx-98".into(), ..only() }),
        ("tag_ids", Prerequisites { tag_ids: vec!["urn:vmomi:gone".into()], ..only() }),
    ] {
        let started = start(&client, &vm, &impossible).await;
        let problem = client.fails(started, ErrorReason::VcenterFault).await?.problem.unwrap();
        assert_eq!(problem.metadata["field"], format!("prerequisites.{field}"));
    }
    assert_eq!(count(env, "PowerOnVM_Task").await?, 0);

    let storage_policy = "vSAN Default Storage Policy".into();
    let older = Prerequisites { hardware_version: "vmx-10".into(), storage_policy, ..only() };
    client.succeeds(start(&client, &vm, &older).await).await?;
    let spec = env.vcenter.requests("ReconfigVM_Task").await?.remove(0).arguments["spec"].take();
    assert!(spec["vmProfile"][0]["profileId"].is_string(), "{spec}");
    assert_eq!(spec["vmProfile"], spec["deviceChange"][0]["profile"]);

    client.succeeds(start(&client, &vm, &wanted).await).await?;
    assert_eq!(govc(env, "tags.attached.ls -r /DC0/vm/kubernetes/web-1").await?.trim(), "nightly");
    no_rest_login(env).await?;
    let before = env.vcenter.calls_but_waits().await?;
    let template =
        ResolveTemplateRequest { template: vcenter::TEMPLATE.into(), ..Default::default() };
    let template = client.vms().resolve_template(template).await?.into_inner();
    assert_eq!(
        (&*template.guest_id, template.disks[0].capacity_bytes),
        ("ubuntu64Guest", 20 << 30)
    );
    assert_eq!(env.vcenter.calls_but_waits().await?, before);
    let found = client.vm(&vm).await?;
    assert_eq!((found.hardware_version, found.pci_devices), (template.hardware_version, vec![]));
    Ok(())
}
