//! Tests of the modules controller's decisions, with no server.

use std::sync::Arc;

use mooring_api::{
    external::capi,
    stored::{annotations, vm_record::Stage},
    v1beta2::ClusterModule,
};
use mooring_proto::v1::Problem;

use super::{Action, ClusterState, Observation, decide};
use crate::{
    fixtures::*,
    rules::cluster_modules::MachineGroup,
    runtime::{
        settings::Settings,
        world::{Access, Session},
    },
};

fn workers() -> MachineGroup {
    MachineGroup { control_plane: false, name: "md".into() }
}

fn next(seen: &Observation, gate: bool) -> Option<Action> {
    let mut settings = Settings::default();
    settings.feature_gates.node_anti_affinity = gate;
    decide(seen, &settings, now())
}

/// A cluster with a module for a MachineDeployment that has gone.
fn observed() -> Observation {
    let mut own = vsphere_cluster();
    own.spec.cluster_modules = vec![ClusterModule {
        control_plane: None,
        target_object_name: "md".into(),
        module_uuid: "1".into(),
    }];
    Observation {
        vsphere_cluster: Arc::new(own),
        cluster: Some(Arc::new(cluster())),
        access: Access::Ready(Session::default()),
        populated: Default::default(),
        existing: Default::default(),
        verified: true,
        memory: ClusterState::default(),
    }
}

#[test]
fn a_module_outlasts_its_last_vm_but_not_its_deployment() {
    let mut seen = observed();
    assert_eq!((next(&seen, true), next(&seen, false)), (Some(Action::Delete("1".into())), None));
    seen.existing.insert(workers());
    assert_eq!(next(&seen, true), None);
}

#[test]
fn a_failed_creation_waits_for_its_retry() {
    let mut seen = observed();
    Arc::make_mut(&mut seen.vsphere_cluster).spec.cluster_modules.clear();
    seen.populated.insert(workers(), Arc::default());
    assert_eq!(next(&seen, true), None, "CAPV made that VM");
    let new = vm(&vsphere_machine(&machine("m")), &record(Stage::NotAttempted));
    seen.populated.insert(workers(), Arc::new(new));
    assert!(matches!(next(&seen, true), Some(Action::Create(group, _)) if group == workers()));
    let later = now() + super::RETRY;
    seen.memory.failures.insert(Some(workers()), (Problem::default(), later));
    assert_eq!(next(&seen, true), None);
}

#[test]
fn a_deletion_needs_neither_the_gate_nor_vcenter_and_a_move_changes_nothing() {
    let mut seen = Observation { access: Access::Failing(Problem::default()), ..observed() };
    delete(Arc::make_mut(&mut seen.vsphere_cluster));
    assert_eq!(next(&seen, false), Some(Action::Delete("1".into())));
    annotations::set(Arc::make_mut(&mut seen.vsphere_cluster), capi::DELETE_FOR_MOVE, "");
    assert_eq!(next(&seen, true), None);
}
