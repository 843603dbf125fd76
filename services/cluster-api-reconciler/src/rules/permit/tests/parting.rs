use mooring_api::{
    external::{capi, ipam::IPAddressClaim},
    stored::annotations,
    v1beta2::{ClusterModule, VSphereCluster},
};
use mooring_proto::v1::DeleteClusterModuleRequest;

use crate::{
    fixtures::*,
    rules::permit::{
        Freeing, MachineCase, MachineParting, User, to_delete_module, to_free_address,
        to_let_machine_go,
    },
    state::Objects,
};

#[test]
fn a_vsphere_machine_goes_only_once_its_vm_is_accounted_for() {
    let (machine, cluster) = (machine("m"), vsphere_cluster());
    let own = vsphere_machine(&machine);
    let mut copy = own.clone();
    copy.metadata.uid = Some("restored".into());
    let base = || MachineCase {
        own: &own,
        machine: Some(&machine),
        vsphere_cluster: Some(&cluster),
        has_vsphere_vm: false,
        published: Some(BIOS),
        is_finished: false,
        obstacle: None,
    };
    let (clear, left) = (Some(MachineParting::Clear), Some(MachineParting::Left(BIOS)));
    let cases = [
        (base(), None),
        (MachineCase { published: None, ..base() }, clear.clone()),
        (MachineCase { published: None, has_vsphere_vm: true, ..base() }, None),
        (MachineCase { is_finished: true, ..base() }, clear.clone()),
        (MachineCase { own: &copy, ..base() }, clear),
        (MachineCase { own: &copy, machine: None, ..base() }, left.clone()),
        (MachineCase { vsphere_cluster: None, ..base() }, left.clone()),
        (MachineCase { obstacle: Some("a name clash"), ..base() }, left),
    ];
    for (number, (case, expected)) in cases.into_iter().enumerate() {
        assert_eq!(
            to_let_machine_go(&case).map(|permit| permit.into_act()),
            expected,
            "case {number}"
        );
    }
}

#[test]
fn an_address_that_may_be_in_use_is_freed_only_on_purpose_and_recorded() {
    let free = |annotation: &str, user: Option<User>| {
        let mut claim = IPAddressClaim::default();
        annotations::set(&mut claim, annotation, "");
        to_free_address(&claim, user.as_ref()).map(|permit| permit.into_act())
    };
    let runs = || Some(User::MayRun("it runs".into()));
    assert_eq!((free("other", None), free("other", runs())), (None, None));
    assert_eq!(free("other", Some(User::Gone)), Some(Freeing::Unused));
    assert_eq!(free(capi::DELETE_FOR_MOVE, runs()), Some(Freeing::Unused));
    assert_eq!(free(annotations::ABANDON_VM, runs()), Some(Freeing::MaybeInUse));
    assert_eq!(free(annotations::VM_LEFT, Some(User::Gone)), Some(Freeing::MaybeInUse));
    assert_eq!(free("other", Some(User::Untraceable("why"))), Some(Freeing::MaybeInUse));
}

#[test]
fn a_module_that_another_cluster_lists_is_not_deleted() {
    let with_module = |name: &str| {
        let mut cluster: VSphereCluster = named(name);
        cluster.spec.cluster_modules = vec![ClusterModule {
            control_plane: None,
            target_object_name: "md".into(),
            module_uuid: "id".into(),
        }];
        cluster
    };
    let (objects, own) = (Objects::default(), with_module("own"));
    let request = || DeleteClusterModuleRequest { module_id: "id".into(), ..Default::default() };
    objects.vsphere_clusters.watched(own.clone());
    assert!(to_delete_module(&objects, &own, true, request()).is_some());
    assert!(to_delete_module(&objects, &own, false, request()).is_none());
    objects.vsphere_clusters.watched(with_module("original"));
    assert!(to_delete_module(&objects, &own, true, request()).is_none());
}
