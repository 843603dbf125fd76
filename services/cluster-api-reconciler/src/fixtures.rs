//! Objects for the tests of decisions: one healthy machine, to be spoilt case by case.

use std::{sync::Arc, time::Duration};

use jiff::Timestamp;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{OwnerReference, Time};
use kube::{Resource, ResourceExt};
use mooring_api::{
    external::capi::{self, Cluster, Machine},
    finalizers, provider_id,
    stored::{
        annotations,
        keeper::Home,
        vm_record::{Stage, VmRecord},
    },
    v1beta2::{
        CloneSpec, ConditionStatus, NetworkDevice, VSphereCluster, VSphereMachine, VSphereVM,
    },
};
use proptest::test_runner::{Config, RngSeed};
use uuid::Uuid;

use crate::runtime::metadata::{set_owner, with_finalizer};

pub const BIOS: Uuid = Uuid::from_u128(0xb105);
pub const INSTANCE: Uuid = Uuid::from_u128(0x1257);
pub const VCENTER: &str = "vcenter-1";

pub fn seeded() -> Config {
    Config {
        rng_seed: RngSeed::Fixed(1),
        cases: 1000,
        failure_persistence: None,
        ..Config::default()
    }
}

pub fn now() -> Timestamp {
    "2026-01-01T12:00:00Z".parse().unwrap()
}

pub fn ago(seconds: u64) -> Timestamp {
    now() - Duration::from_secs(seconds)
}

pub fn named<K: Resource + Default>(name: &str) -> K {
    let mut object = K::default();
    let meta = object.meta_mut();
    meta.name = Some(name.into());
    meta.namespace = Some("ns".into());
    meta.uid = Some(format!("uid-of-{name}"));
    meta.labels = Some([(capi::CLUSTER_NAME_LABEL.into(), "c".into())].into());
    object
}

/// Edits an object that an observation holds.
pub fn edit<K: Clone>(object: &mut Option<Arc<K>>) -> &mut K {
    Arc::make_mut(object.as_mut().unwrap())
}

pub fn delete(object: &mut impl Resource) {
    object.meta_mut().deletion_timestamp = Some(Time(ago(3600)));
}

pub fn owned_by(object: &mut impl Resource, kind: &str) {
    object.owner_references_mut().push(OwnerReference {
        kind: kind.into(),
        name: "c".into(),
        ..Default::default()
    });
}

pub fn capi_condition(type_: &str, status: ConditionStatus) -> capi::Condition {
    let (reason, message) = Default::default();
    capi::Condition {
        type_: type_.into(),
        status,
        reason,
        message,
        last_transition_time: Time(ago(3600)),
    }
}

pub fn cluster() -> Cluster {
    let mut cluster: Cluster = named("c");
    cluster.status.initialization.infrastructure_provisioned = true;
    cluster.status.initialization.control_plane_initialized = true;
    cluster
}

pub fn vsphere_cluster() -> VSphereCluster {
    let mut cluster = with_finalizer(&named::<VSphereCluster>("c"), finalizers::CLUSTER);
    cluster.spec.server = "vcenter.example".into();
    owned_by(&mut cluster, "Cluster");
    annotations::set(&mut cluster, annotations::VCENTER, VCENTER);
    cluster
}

pub fn machine(name: &str) -> Machine {
    let mut machine: Machine = named(name);
    machine.spec.cluster_name = "c".into();
    machine.spec.bootstrap.data_secret_name = Some("data".into());
    machine
}

fn clone_spec() -> CloneSpec {
    let mut spec = CloneSpec { template: "ubuntu".into(), ..CloneSpec::default() };
    spec.network.devices =
        vec![NetworkDevice { network_name: "lan".into(), dhcp4: Some(true), ..Default::default() }];
    spec
}

pub fn vsphere_machine(machine: &Machine) -> VSphereMachine {
    let mut own = with_finalizer(&named::<VSphereMachine>("infra"), finalizers::MACHINE);
    own.spec.vm = clone_spec().into();
    own.spec.provider_id = Some(provider_id::format(&BIOS.to_string()));
    set_owner(&mut own, machine);
    annotations::set(&mut own, annotations::OWNED_AS, "uid-of-infra");
    own
}

pub fn vm(owner: &VSphereMachine, record: &VmRecord) -> VSphereVM {
    let mut vm = with_finalizer(&named::<VSphereVM>("m"), finalizers::VM);
    vm.spec.vm = clone_spec().into();
    vm.spec.bios_uuid = record.bios_uuid.clone();
    vm.spec.bootstrap_ref = Some(mooring_api::v1beta2::BootstrapRef { name: "data".into() });
    set_owner(&mut vm, owner);
    record.store(&mut vm);
    vm
}

pub fn record(stage: Stage) -> VmRecord {
    let from = |first: Stage, value: &str| (stage >= first).then(|| value.to_owned());
    VmRecord {
        stage,
        instance_uuid: Some(INSTANCE),
        vcenter: from(Stage::Attempted, VCENTER),
        folder: from(Stage::Attempted, "group-1"),
        seen_by: from(Stage::Attempted, "uid-of-m"),
        bios_uuid: from(Stage::Cloned, &BIOS.to_string()),
        reference: from(Stage::Cloned, "vm-1"),
        own_disks: from(Stage::Cloned, "").map(|_| vec![2000]).unwrap_or_default(),
        first_addresses: from(Stage::Provisioned, "192.0.2.1").into_iter().collect(),
        ..VmRecord::default()
    }
}

/// Cluster API has taken the Machine past its hooks and its drain.
pub fn delete_past_hooks(machine: &mut Machine) {
    delete(machine);
    let reason = "WaitingForInfrastructureDeletion".into();
    machine.status.conditions.push(capi::Condition {
        reason,
        ..capi_condition(Machine::DELETING, ConditionStatus::True)
    });
}

pub fn home() -> Home {
    Home { cluster: "here".into(), namespace: "ns".into() }
}
