//! What a clone request resolves to, and what vCenter is sent.

use anyhow::{Context, Result};
use mooring_lab::{
    GatewayEnv,
    vcenter::{self, Fault},
};
use mooring_proto::v1::{clone_virtual_machine_request::Mode, *};
use serde_json::Value;

use crate::client::{Client, about, clone_of, count, govc, refused, to_be};

type Edit = fn(&mut CloneVirtualMachineRequest, &str);

const FIELDS: [(&str, Edit); 6] = [
    ("template", |request, value| request.template = value.into()),
    ("placement.datacenter", |request, value| placement(request).datacenter = value.into()),
    ("placement.folder", |request, value| placement(request).folder = value.into()),
    ("placement.resource_pool", |request, value| placement(request).resource_pool = value.into()),
    ("placement.datastore", |request, value| placement(request).datastore = value.into()),
    ("nics[0].network", |request, value| request.nics[0].network = value.into()),
];

fn placement(request: &mut CloneVirtualMachineRequest) -> &mut Placement {
    request.placement.get_or_insert_default()
}

fn trial(edit: Edit, value: &str) -> CloneVirtualMachineRequest {
    let mut request = CloneVirtualMachineRequest { validate_only: true, ..clone_of("trial") };
    edit(&mut request, value);
    request
}

async fn last_spec(env: &GatewayEnv) -> Result<Value> {
    let mut request = env.vcenter.requests("CloneVM_Task").await?.pop().context("no clone")?;
    Ok(request.arguments["spec"].take())
}

pub async fn every_form_of_locator_gives_the_same_plan(env: &GatewayEnv) -> Result<()> {
    let client = Client::of(env);
    let checked = client.start_clone(&trial(|_, _| (), "")).await?.into_inner();
    assert_eq!(checked.name, "");
    let plan = checked.clone_plan.unwrap();
    let id = |object: &Option<InventoryObject>| object.as_ref().unwrap().reference.clone();
    let (template, folder, pool) = (id(&plan.template), id(&plan.folder), id(&plan.resource_pool));
    let by_reference = VmIdentity { reference: template.clone(), ..Default::default() };
    let template_uuid = client.vm(&by_reference).await?.instance_uuid;
    let spellings: [&[&str]; 6] = [
        &[
            "/DC0/vm/node-template",
            "./node-template",
            "node-t*",
            &template,
            &format!("VirtualMachine:{template}"),
            &template_uuid,
        ],
        &["DC0", "/DC0", "DC?"],
        &[
            "kubernetes",
            "vm/kubernetes",
            "/DC0/vm/kubernetes/",
            &folder,
            &format!("Folder:{folder}"),
        ],
        &[vcenter::RESOURCE_POOL, "*/Resources", "DC0_C0/Resources", "Resources", &pool],
        &["LocalDS_0", "/DC0/datastore/LocalDS_0", "*", &id(&plan.datastore)],
        &["/DC0/network/VM Network", "VM*"],
    ];
    for ((field, edit), values) in FIELDS.into_iter().zip(spellings) {
        for value in values {
            let checked = client.start_clone(&trial(edit, value)).await;
            let checked = checked.with_context(|| format!("{field} {value}"))?.into_inner();
            assert_eq!(checked.clone_plan.as_ref(), Some(&plan), "{field} {value}");
        }
    }
    assert_eq!(count(env, "CloneVM_Task").await?, 0);
    Ok(())
}

pub async fn a_bad_locator_is_refused_with_its_field_and_value(env: &GatewayEnv) -> Result<()> {
    let client = Client::of(env);
    for (field, edit) in FIELDS {
        let problem =
            refused(client.start_clone(&trial(edit, "typo")).await, ErrorReason::LocatorNotFound);
        assert_eq!((&*problem.metadata["field"], &*problem.metadata["value"]), (field, "typo"));
        assert!(problem.message.contains(field) && problem.message.contains("typo"), "{problem}");
    }
    let problem =
        refused(client.start_clone(&trial(FIELDS[5].1, "*")).await, ErrorReason::LocatorAmbiguous);
    assert!(problem.message.contains("/DC0/network/DC0_DVPG0"), "{problem}");
    Ok(())
}

pub async fn a_full_clone_has_what_was_asked_for(env: &GatewayEnv) -> Result<()> {
    let client = Client::of(env);
    let name = "größe <&> \"1\"";
    let mut request = CloneVirtualMachineRequest {
        cpus: 4,
        cores_per_socket: Some(2),
        memory_mib: 4096,
        disk_sizes_gib: vec![25],
        extra_config: [("guestinfo.userdata".into(), "bootstrap <secret> & more".into())].into(),
        ..clone_of(name)
    };
    request
        .nics
        .push(NicSpec { network: "DC0_DVPG0".into(), mac_address: "00:50:56:00:00:01".into() });
    let vm = client.vm(&client.make(&request).await?).await?;

    let truth = env.vcenter.vms().await?.remove(0);
    assert_eq!((truth.cpus, truth.memory_mib, &truth.disks_gib[..]), (4, 4096, &[25][..]));
    assert_eq!(truth.extra_config["guestinfo.userdata"], "bootstrap <secret> & more");
    assert_eq!(
        truth.extra_config["mooring.mark"],
        format!("v1;{};scenarios", request.instance_uuid)
    );
    let networks: Vec<_> = vm.nics.iter().map(|nic| &nic.network_name).collect();
    assert_eq!(networks, [vcenter::NETWORK, "DC0_DVPG0"]);
    assert_eq!((&*vm.display_name, &*vm.nics[1].mac_address), (name, "00:50:56:00:00:01"));
    assert!(!format!("{vm:?}{}", env.gateway.log()?).contains("<secret>"));

    let spec = last_spec(env).await?;
    assert_eq!(spec["location"]["diskMoveType"], "moveAllDiskBackingsAndDisallowSharing");
    assert_eq!(spec["config"]["numCoresPerSocket"], 2);
    assert_eq!(spec["config"]["flags"]["diskUuidEnabled"], true);
    assert_eq!(spec["config"]["vAppConfigRemoved"], true);
    assert_eq!((&spec["powerOn"], &spec["snapshot"]), (&Value::Bool(false), &Value::Null));
    Ok(())
}

pub async fn a_linked_clone_names_its_snapshot_and_warns_of_what_it_ignores(
    env: &GatewayEnv,
) -> Result<()> {
    let client = Client::of(env);
    let linked = |name, snapshot: &str| CloneVirtualMachineRequest {
        mode: Mode::Linked.into(),
        snapshot: snapshot.into(),
        disk_sizes_gib: vec![25],
        ..clone_of(name)
    };
    let plan =
        client.succeeds(client.start_clone(&linked("a", "base")).await).await?.clone_plan.unwrap();
    assert!(plan.warnings[0].contains("25 GiB is ignored"), "{plan:?}");
    let spec = last_spec(env).await?;
    assert_eq!(spec["location"]["diskMoveType"], "createNewChildDiskBacking");
    assert_eq!(spec["snapshot"]["value"], plan.snapshot_reference);
    assert_eq!(env.vcenter.vm("a").await?.disks_gib, [20]);

    let problem =
        refused(client.start_clone(&linked("b", "typo")).await, ErrorReason::TemplateMismatch);
    assert!(problem.message.contains("no snapshot \"typo\""), "{problem}");
    assert_eq!(env.vcenter.vm_names().await?, ["a"]);
    Ok(())
}

pub async fn a_request_that_cannot_work_is_refused_before_anything_is_sent(
    env: &GatewayEnv,
) -> Result<()> {
    use ErrorReason::{InvalidArgument, NameInUse, TemplateMismatch};
    let client = Client::of(env);
    client.create("taken").await?;
    let cases: [(Edit, ErrorReason, &str); 9] = [
        (|r, _| r.instance_uuid.clear(), InvalidArgument, "instance_uuid"),
        (|r, _| r.owner.clear(), InvalidArgument, "owner"),
        (|r, _| r.display_name = "n".repeat(81), InvalidArgument, "display_name"),
        (|r, _| r.cpus = -1, InvalidArgument, "cpus"),
        (|r, _| r.nics[0].mac_address = "00:50".into(), InvalidArgument, "nics[0].mac_address"),
        (
            |r, _| r.extra_config = [("Mooring.Mark".into(), "x".into())].into(),
            InvalidArgument,
            "extra_config",
        ),
        (
            |r, _| r.extra_config = [("a".into(), "\0".into())].into(),
            InvalidArgument,
            "extra_config",
        ),
        (|r, _| r.disk_sizes_gib = vec![10], TemplateMismatch, "disk_sizes_gib[0]"),
        (|r, _| r.display_name = "taken".into(), NameInUse, "display_name"),
    ];
    for (edit, reason, field) in cases {
        let request = CloneVirtualMachineRequest { validate_only: false, ..trial(edit, "") };
        assert_eq!(refused(client.start_clone(&request).await, reason).metadata["field"], field);
    }
    assert_eq!(count(env, "CloneVM_Task").await?, 1);
    Ok(())
}

pub async fn a_refusal_by_vcenter_names_the_datastore_or_the_privilege(
    env: &GatewayEnv,
) -> Result<()> {
    let (client, request) = (Client::of(env), clone_of("web-1"));
    let privilege = "Datastore.AllocateSpace";
    for (fault, reason, key, value) in [
        (Fault::task("NoDiskSpace"), ErrorReason::DatastoreFull, "object", vcenter::DATASTORE),
        (Fault::no_permission(privilege), ErrorReason::PermissionDenied, "privilege", privilege),
    ] {
        env.vcenter.inject(fault.on("CloneVM_Task").times(1)).await?;
        let failed = client.fails(client.start_clone(&request).await, reason).await?;
        assert!(failed.changed_nothing);
        assert_eq!(failed.problem.unwrap().metadata[key], value);
        client.expect(&about(&to_be(&request)), "missing []").await?;
    }
    client.make(&request).await.map(drop)
}

pub async fn a_source_that_another_product_manages_is_refused(env: &GatewayEnv) -> Result<()> {
    let client = Client::of(env);
    let source = client.create("source").await?;
    govc(env, "vm.change -vm source -managed-by com.example.recovery").await?;
    client.await_vm(&source, |vm| !vm.managed_by.is_empty()).await?;
    let request = CloneVirtualMachineRequest { template: "source".into(), ..clone_of("web-1") };
    refused(client.start_clone(&request).await, ErrorReason::TemplateMismatch);
    Ok(())
}

pub async fn a_repeat_succeeds_even_when_the_template_is_gone(env: &GatewayEnv) -> Result<()> {
    let request = clone_of("web-1");
    let id = Client::of(env).make(&request).await?;
    govc(env, "vm.unregister node-template").await?;
    env.gateway.restart().await?;
    assert_eq!(Client::of(env).make(&request).await?, id);
    assert_eq!(count(env, "CloneVM_Task").await?, 1);
    Ok(())
}

pub async fn labels_are_written_by_a_clone_and_replaced_by_a_reconfiguration(
    env: &GatewayEnv,
) -> Result<()> {
    let client = Client::of(env);
    let labelled = |key: &str| [(key.to_owned(), "<a \"b\">".to_owned())].into();
    let id = client
        .make(&CloneVirtualMachineRequest { labels: labelled("first"), ..clone_of("web-1") })
        .await?;
    assert_eq!(client.vm(&id).await?.labels, labelled("first"));
    let request = ReconfigureVirtualMachineRequest {
        identity: Some(id.clone()),
        labels: labelled("second"),
        ..Default::default()
    };
    client.succeeds(client.vms().reconfigure_virtual_machine(request).await).await?;
    client.await_vm(&id, |vm| vm.labels == labelled("second")).await.map(drop)
}
