//! What the API server has counts, whatever the caches say.

use std::sync::Arc;

use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition;
use kube::ResourceExt;
use mooring_api::{
    external::capi::{self, Machine, MachineHealthCheck},
    stored::{annotations, vm_record::Stage},
    v1beta2::VSphereVM,
};

use super::api_server::ApiServer;
use crate::{
    fixtures::*,
    rules::{
        permit::{Chain, Lineage, Owners},
        view::{Member, View},
    },
    runtime::world::ApiError,
    state::Family,
};

fn control_plane(name: &str) -> Machine {
    let mut machine = machine(name);
    machine.labels_mut().insert(capi::CONTROL_PLANE_LABEL.into(), String::new());
    machine
}

fn annotated<K: kube::Resource>(mut object: K, key: &str) -> K {
    annotations::set(&mut object, key, "");
    object
}

fn as_cached() -> ApiServer {
    let check = named::<MachineHealthCheck>("check");
    ApiServer::default()
        .with(cluster())
        .with(vsphere_cluster())
        .with(check)
        .with(control_plane("a"))
        .with(control_plane("b"))
        .with(machine("w"))
}

/// The view once the named one of two control plane machines and a worker has been confirmed.
async fn confirmed(api_server: ApiServer, name: &str) -> Result<View, ApiError> {
    let member = |machine| Member { machine: Arc::new(machine), ..Member::default() };
    let mut view = View {
        cluster: Arc::new(cluster()),
        vsphere_cluster: Arc::new(vsphere_cluster()),
        health_checks: vec![Arc::new(named("check"))],
        members: [control_plane("a"), control_plane("b"), machine("w")].map(member).into(),
        ..View::default()
    };
    view.confirm(&api_server.context(), &[name.to_owned()].into()).await.map(|()| view)
}

#[tokio::test]
async fn a_pause_a_move_or_a_changed_ledger_confirms_nothing() {
    assert!(confirmed(as_cached(), "w").await.is_ok());
    for api_server in [
        as_cached().with(annotated(cluster(), capi::DELETE_FOR_MOVE)),
        as_cached().with({
            let mut paused = cluster();
            paused.spec.paused = true;
            paused
        }),
        as_cached().with(annotated(vsphere_cluster(), annotations::REPAIR)),
    ] {
        assert!(matches!(confirmed(api_server, "w").await, Err(ApiError::Stale)));
    }
}

#[tokio::test]
async fn a_machine_is_read_again_with_its_health_checks_and_its_quorum() {
    let ahead = || {
        as_cached()
            .with(annotated(named::<MachineHealthCheck>("check"), capi::PAUSED))
            .with(annotated(control_plane("b"), capi::PAUSED))
            .with(annotated(machine("w"), capi::PAUSED))
    };
    let view = confirmed(ahead(), "w").await.unwrap();
    assert!(view.members[2].is_untouchable() && capi::is_paused(&*view.health_checks[0], None));
    assert!(view.members[2].confirmed.is_some() && view.members[0].confirmed.is_none());
    assert!(confirmed(ahead(), "a").await.unwrap().members[1].is_untouchable());
}

fn own_machine() -> Machine {
    let mut machine = machine("m");
    machine.spec.infrastructure_ref = serde_json::from_value(serde_json::json!({"apiGroup": mooring_api::v1beta2::GROUP, "kind": "VSphereMachine", "name": "infra"})).unwrap();
    machine
}

fn own_vm() -> VSphereVM {
    vm(&vsphere_machine(&machine("m")), &record(Stage::Provisioned))
}

#[tokio::test]
async fn a_vsphere_vm_that_has_changed_has_no_lineage() {
    let mut newer = own_vm();
    newer.metadata.resource_version = Some("2".into());
    let context = ApiServer::default().with(newer).context();
    assert!(matches!(
        Lineage::read(&context, &own_vm(), &Family::default()).await,
        Err(ApiError::Stale)
    ));
}

#[tokio::test]
async fn a_machine_that_the_cache_lacks_is_found() {
    let machine = own_machine();
    let context =
        ApiServer::default().with(own_vm()).with(vsphere_machine(&machine)).with(machine).context();
    let lineage = Lineage::read(&context, &own_vm(), &Family::default()).await.unwrap();
    assert!(lineage.family.machine.is_some());
}

#[tokio::test]
async fn a_machine_with_no_owner_has_no_whole_chain() {
    let owners = Owners::of(&as_cached().context(), &machine("w"), None).await.unwrap();
    assert!(matches!(owners.chain, Chain::Gone(_)));
}

#[tokio::test]
async fn a_deleted_clusters_owner_is_in_doubt_even_if_no_reference_leads_to_the_cluster() {
    let (context, mut machine) = (as_cached().context(), machine("w"));
    owned_by(&mut machine, "Unfollowed");
    for (is_owned, is_deleting, expected) in [
        (true, false, Chain::Whole),
        (false, true, Chain::Whole),
        (true, true, Chain::Unverified("Platform c".into())),
    ] {
        let mut cluster = cluster();
        if is_owned {
            owned_by(&mut cluster, "Platform");
        }
        if is_deleting {
            delete(&mut cluster);
        }
        assert_eq!(Owners::of(&context, &machine, Some(&cluster)).await.unwrap().chain, expected);
    }
}

#[tokio::test]
async fn a_crd_that_is_younger_than_the_object_was_deleted_since() {
    let made = |seconds_ago| Some(mooring_api::status::conditions::whole_seconds(ago(seconds_ago)));
    let mut vm = own_vm();
    delete(&mut vm);
    vm.metadata.creation_timestamp = made(60);
    let mut crd: CustomResourceDefinition = named("clusters.cluster.x-k8s.io");
    for (age, is_deleted) in [(59, true), (60, false)] {
        crd.metadata.creation_timestamp = made(age);
        let context = ApiServer::default().with(vm.clone()).with(crd.clone()).context();
        let lineage = Lineage::read(&context, &vm, &Family::default()).await.unwrap();
        assert_eq!(lineage.deleted_crd == crd.metadata.name, is_deleted);
    }
}

#[tokio::test]
async fn a_deleted_crd_is_not_held_by_a_machine_that_waits_for_its_hooks() {
    let mut vm = own_vm();
    delete(&mut vm);
    let (mut early, mut late) = (own_machine(), own_machine());
    delete(&mut early);
    delete_past_hooks(&mut late);
    for (machine, deleted) in
        [(early, Some("vspherevms.infrastructure.cluster.x-k8s.io")), (late, None)]
    {
        let context = ApiServer::default()
            .with(named::<CustomResourceDefinition>("machines.cluster.x-k8s.io"))
            .with(vm.clone())
            .with(vsphere_machine(&machine))
            .with(machine)
            .context();
        let lineage = Lineage::read(&context, &vm, &Family::default()).await.unwrap();
        assert_eq!(lineage.deleted_crd.as_deref(), deleted);
    }
}
