//! The four answers, and the doubts about a missing VM.

use anyhow::{Result, ensure};
use mooring_lab::{
    GatewayEnv, eventually,
    vcenter::{self, Behaviour, Fault, FaultKind, Place},
};
use mooring_proto::v1::{address_conflict::Address, *};
use uuid::Uuid;

use crate::client::{Client, about, clone_of, govc, refused, to_be};

fn by_bios(uuid: &str) -> VmIdentity {
    VmIdentity { bios_uuid: uuid.to_owned(), ..Default::default() }
}

fn stranger() -> VmIdentity {
    by_bios(&Uuid::new_v4().to_string())
}

pub async fn a_present_vm_is_found_by_any_identity_with_no_call(env: &GatewayEnv) -> Result<()> {
    let client = Client::of(env);
    let id = client.create("web-1").await?;
    let swapped = Uuid::from_bytes_le(id.bios_uuid.parse::<Uuid>()?.into_bytes());
    let other = client.create("web-2").await?;
    let calls = env.vcenter.calls_but_waits().await?;
    for identity in [
        by_bios(&id.bios_uuid.to_uppercase()),
        by_bios(&swapped.to_string()),
        VmIdentity { instance_uuid: id.instance_uuid.clone(), ..Default::default() },
        VmIdentity { reference: id.reference.clone(), ..Default::default() },
        VmIdentity { reference: other.reference, ..id.clone() },
    ] {
        assert_eq!(client.vm(&identity).await?.display_name, "web-1", "{identity:?}");
    }
    assert_eq!(env.vcenter.calls_but_waits().await?, calls);

    govc(env, "object.rename /DC0/vm/kubernetes/web-1 50%25%2f50%25").await?;
    client.await_vm(&id, |vm| vm.display_name == "50%/50%").await.map(drop)
}

pub async fn a_destroy_by_someone_else_is_known_even_to_a_new_replica(
    env: &GatewayEnv,
) -> Result<()> {
    let client = Client::of(env);
    let id = client.create("web-1").await?;
    govc(env, "vm.destroy web-1").await?;
    client.await_verdict(&about(&by_bios(&id.bios_uuid)), "destroyed by admin").await?;

    env.gateway.restart().await?;
    let client = Client::of(env);
    client.expect(&about(&id), "destroyed by admin").await?;
    client.expect(&about(&by_bios(&id.bios_uuid)), "missing []").await
}

pub async fn an_unregistered_vm_is_doubted_until_it_returns(env: &GatewayEnv) -> Result<()> {
    let client = Client::of(env);
    let id = client.create("web-1").await?;
    env.vcenter.unregister("web-1").await?;
    client.await_verdict(&about(&id), "missing [Unregistered]").await?;

    let epoch = client.ask(about(&id)).await?.inventory_epoch;
    env.vcenter.end_sessions().await?;
    client.expect(&about(&id), "missing [Unregistered]").await?;
    assert_ne!(client.ask(about(&id)).await?.inventory_epoch, epoch);

    env.vcenter.register("web-1", vcenter::FOLDER).await?;
    let vm = client.await_vm(&by_bios(&id.bios_uuid), |_| true).await?;
    assert_ne!(vm.reference, id.reference);
    Ok(())
}

pub async fn a_vm_that_leaves_with_a_migration_is_doubted(env: &GatewayEnv) -> Result<()> {
    let client = Client::of(env);
    let id = client.create("web-1").await?;
    govc(env, &format!("vm.migrate -pool {} web-1", vcenter::RESOURCE_POOL)).await?;
    govc(env, "vm.unregister web-1").await?;
    client.await_verdict(&about(&id), "missing [Migrated]").await
}

pub async fn a_host_that_is_gone_or_disconnected_is_a_doubt(env: &GatewayEnv) -> Result<()> {
    let client = Client::of(env);
    let host = client.vm(&client.create("web-1").await?).await?.host.unwrap();
    let id = stranger();
    let on =
        |host: &str| LookupVirtualMachineRequest { last_host_reference: host.into(), ..about(&id) };
    client.expect(&on(&host.reference), "missing []").await?;
    client.expect(&on("host-9999"), "missing [HostGone]").await?;
    govc(env, &format!("host.disconnect {}", host.name)).await?;
    client.await_verdict(&on(&host.reference), "missing [HostNotConnected]").await
}

pub async fn a_hidden_vm_is_never_absent(env: &GatewayEnv) -> Result<()> {
    let id = Client::of(env).create("web-1").await?;
    for (places, question) in [
        (&[Place::Updates, Place::Reads], by_bios(&id.bios_uuid)),
        (&[Place::Updates, Place::Searches], id.clone()),
    ] {
        let fault = env.vcenter.inject(Fault::hide("web-1", places)).await?;
        env.gateway.restart().await?;
        Client::of(env).expect(&about(&question), "unknown INVENTORY_NOT_CURRENT").await?;
        env.vcenter.clear(fault).await?;
    }
    Ok(())
}

pub async fn trouble_is_unknown_with_its_cause(env: &GatewayEnv) -> Result<()> {
    let client = Client::of(env);
    let id = client.create("web-1").await?;
    let elsewhere = VmIdentity { vcenter_instance_uuid: Uuid::new_v4().to_string(), ..id.clone() };
    client.expect(&about(&elsewhere), "unknown VCENTER_MISMATCH").await?;
    refused(client.destroy(&elsewhere).await, ErrorReason::VcenterMismatch);

    let in_folder =
        LookupVirtualMachineRequest { folder: vcenter::FOLDER.into(), ..about(&stranger()) };
    for (fault, verdict) in [
        (
            Fault::no_permission("System.Read").on("RetrievePropertiesEx"),
            "unknown FOLDER_UNREADABLE",
        ),
        (Fault::no_permission("System.View").on("FindAllByUuid"), "unknown PERMISSION_DENIED"),
        (Fault::new(FaultKind::Unavailable).on("FindAllByUuid"), "unknown VCENTER_UNREACHABLE"),
    ] {
        let fault = env.vcenter.inject(fault).await?;
        client.expect(&in_folder, verdict).await?;
        env.vcenter.clear(fault).await?;
        client.expect(&in_folder, "missing []").await?;
    }

    govc(env, "vm.change -vm web-1 -e SET.runtime.connectionState=orphaned").await?;
    client.await_verdict(&about(&id), "unknown VM_INACCESSIBLE").await?;
    refused(client.destroy(&id).await, ErrorReason::VmInaccessible);
    Ok(())
}

pub async fn a_mistyped_folder_blocks_only_a_vm_that_existed(env: &GatewayEnv) -> Result<()> {
    let client = Client::of(env);
    let within =
        |folder: &str, id| LookupVirtualMachineRequest { folder: folder.into(), ..about(&id) };
    client.expect(&within("typo", stranger()), "unknown FOLDER_UNREADABLE").await?;
    client.expect(&within("typo", to_be(&clone_of("never"))), "missing []").await?;
    client.expect(&within("Folder:group-9999", stranger()), "missing []").await
}

pub async fn a_copy_is_never_taken_for_the_original(env: &GatewayEnv) -> Result<()> {
    let client = Client::of(env);
    let id = client.create("web-1").await?;
    let copy = client.create("copy").await?;
    govc(env, &format!("vm.change -vm copy -uuid {}", id.bios_uuid)).await?;
    let shared = by_bios(&id.bios_uuid);
    client.await_verdict(&about(&shared), "ambiguous 2").await?;
    refused(client.destroy(&shared).await, ErrorReason::VmAmbiguous);
    let hinted = VmIdentity { reference: id.reference.clone(), ..shared.clone() };
    assert_eq!(client.vm(&hinted).await?.display_name, "web-1");
    let half = VmIdentity { instance_uuid: copy.instance_uuid, ..stranger() };
    client.expect(&about(&half), "ambiguous 1").await?;

    client.succeeds(client.destroy(&id).await).await?;
    client.expect(&about(&id), "destroyed by gateway").await?;
    client.succeeds(client.destroy(&hinted).await).await?;
    assert_eq!(env.vcenter.vm_names().await?, ["copy"]);
    Ok(())
}

pub async fn a_shared_address_names_the_other_vm(env: &GatewayEnv) -> Result<()> {
    let client = Client::of(env);
    let behaviour = Behaviour { address: Some("192.0.2.200".into()), ..Default::default() };
    env.vcenter.guests_behave("*", behaviour).await?;
    let (one, other) = (client.boot("web-1").await?, client.boot("web-2").await?);
    let shared = AddressConflict {
        address: Some(Address::IpAddress("192.0.2.200".into())),
        other_vm: Some(InventoryObject {
            reference: other.reference.clone(),
            name: "web-2".into(),
        }),
    };
    eventually("the conflict", async || {
        let conflicts = client.present(&one).await?.conflicts;
        ensure!(conflicts.contains(&shared), "{conflicts:?}");
        Ok(())
    })
    .await?;
    client.succeeds(client.destroy(&other).await).await?;
    assert_eq!(client.present(&one).await?.conflicts, []);
    Ok(())
}

pub async fn a_list_comes_in_pages(env: &GatewayEnv) -> Result<()> {
    let client = Client::of(env);
    for name in ["a", "b", "c"] {
        client.create(name).await?;
    }
    let mut request =
        ListVirtualMachinesRequest { page_size: 2, marked_only: true, ..Default::default() };
    let first = client.vms().list_virtual_machines(request.clone()).await?.into_inner();
    request.page_token = first.next_page_token;
    let last = client.vms().list_virtual_machines(request.clone()).await?.into_inner();
    assert_eq!((first.virtual_machines.len(), last.next_page_token.as_str()), (2, ""));
    let vms = [first.virtual_machines, last.virtual_machines].concat();
    let mut names: Vec<_> = vms.iter().map(|vm| &vm.display_name).collect();
    names.sort();
    assert_eq!(names, ["a", "b", "c"]);

    let get = async |name: String| {
        client.vms().get_virtual_machine(GetVirtualMachineRequest { name }).await
    };
    assert_eq!(get(vms[0].name.clone()).await?.into_inner(), vms[0]);
    refused(get(format!("{}99", vms[0].name)).await, ErrorReason::VmNotFound);
    request.page_token = "made up".into();
    refused(client.vms().list_virtual_machines(request).await, ErrorReason::InvalidArgument);
    Ok(())
}
