//! Where a real vCenter is less tidy than the simulator.

use std::time::Duration;

use anyhow::{Result, ensure};
use mooring_lab::{
    GatewayEnv, eventually,
    vcenter::{self, Fault, FaultKind},
};
use mooring_proto::v1::*;

use crate::client::{Client, about, clone_of, count, govc, to_be};

pub async fn a_policy_with_data_services_is_applied_after_the_clone(
    env: &GatewayEnv,
) -> Result<()> {
    let (client, policy) = (Client::of(env), "VM Encryption Policy");
    let request = CloneVirtualMachineRequest { storage_policy: policy.into(), ..clone_of("web-1") };
    let done = client.succeeds(client.start_clone(&request).await).await?;
    assert!(done.clone_plan.unwrap().storage_policy_deferred);

    let identity = Some(to_be(&request));
    let question =
        DiagnoseVirtualMachineRequest { identity, with_storage_policy: true, ..Default::default() };
    assert_eq!(
        client.vms().diagnose_virtual_machine(question).await?.into_inner().storage_policy,
        policy
    );
    assert_eq!(count(env, "ReconfigVM_Task").await?, 1);
    assert_eq!(env.vcenter.traffic().await?["policySessions"], 1);
    Ok(())
}

pub async fn an_orphaned_vm_is_a_doubt_only_if_it_could_be_the_one(env: &GatewayEnv) -> Result<()> {
    let client = Client::of(env);
    let request = LookupVirtualMachineRequest {
        folder: vcenter::FOLDER.into(),
        ..about(&to_be(&clone_of("web-1")))
    };
    client.expect(&request, "missing []").await?;
    for name in [vcenter::ORPHAN, ""] {
        let request = LookupVirtualMachineRequest { display_name: name.into(), ..request.clone() };
        client.expect(&request, "unknown UNIDENTIFIABLE_VM").await?;
    }
    Ok(())
}

pub async fn a_question_is_shown_and_a_destroy_cancels_it(env: &GatewayEnv) -> Result<()> {
    let client = Client::of(env);
    let id = client.create("web-1").await?;
    env.vcenter.inject(Fault::new(FaultKind::Question)).await?;
    let halted = client.fails(client.power_on(&id).await, ErrorReason::QuestionPending).await?;
    assert!(halted.problem.unwrap().message.contains("moved or copied"));
    assert_eq!(client.vm(&id).await?.question.unwrap().choices.len(), 3);
    assert_eq!(count(env, "AnswerVM").await?, 0);

    client.succeeds(client.destroy(&id).await).await?;
    assert_eq!((count(env, "AnswerVM").await?, env.vcenter.vms().await?.len()), (1, 0));
    Ok(())
}

pub async fn tasks_are_followed_with_no_notice_of_the_recent_ones(env: &GatewayEnv) -> Result<()> {
    let client = Client::of(env);
    let id = client.boot("web-1").await?;
    client
        .succeeds(
            client
                .power_off(&id, power_off_virtual_machine_request::Mode::Hard, Duration::ZERO)
                .await,
        )
        .await?;
    let reads = env.vcenter.requests("RetrievePropertiesEx").await?;
    assert!(reads.iter().all(|read| !read.body.contains(">task-")), "a task had to be polled");

    govc(env, "vm.destroy web-1").await?;
    eventually("the administrator to be named", async || {
        let verdict = client.verdict(&about(&id)).await?;
        assert!(!verdict.starts_with("missing"), "{verdict}");
        ensure!(verdict == "destroyed by admin", "{verdict}");
        Ok(())
    })
    .await?;
    assert!(env.vcenter.traffic().await?["compressed"] > 0);
    Ok(())
}

pub async fn a_path_that_is_gone_is_not_an_object_that_is_gone(env: &GatewayEnv) -> Result<()> {
    let mut modules = Client::of(env).modules();
    let request = CreateClusterModuleRequest {
        resource_pool: vcenter::RESOURCE_POOL.into(),
        ..Default::default()
    };
    let module_id = modules.create_cluster_module(request).await?.into_inner().module_id;
    let calls = env.vcenter.calls().await?;
    assert!(calls.contains_key("POST /api/session"), "{calls:?}");

    let gone = env.vcenter.inject(Fault::new(FaultKind::PathGone).on("DELETE *modules*")).await?;
    let request = DeleteClusterModuleRequest { parent: String::new(), module_id };
    assert!(modules.delete_cluster_module(request.clone()).await.is_err());
    env.vcenter.clear(gone).await?;
    modules.delete_cluster_module(request).await?;
    assert_eq!(govc(env, "cluster.module.ls").await?.trim(), "");
    Ok(())
}
