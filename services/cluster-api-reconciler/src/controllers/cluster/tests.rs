//! Tests of the cluster controller's decisions, with no server.

use std::sync::Arc;

use k8s_openapi::{api::core::v1::Secret, apimachinery::pkg::apis::meta::v1::LabelSelector};
use kube::ResourceExt;
use mooring_api::{
    external::capi,
    status::conditions::{
        self, FAILURE_DOMAINS_READY, HasConditions, READY, VCENTER_AVAILABLE,
        WORKLOAD_API_REACHABLE,
    },
    stored::{annotations, policy::Policy, trust::FirstCertificates},
    v1beta2::{ConditionStatus, IdentityKind, IdentityRef, VSphereCluster, VSphereDeploymentZone},
};
use mooring_proto::v1::{ErrorReason, Problem};

use super::{Action, FirstSight, Observation, decide};
use crate::{
    fixtures::*,
    rules::secret_finalizer,
    runtime::world::{Access, Session},
    state::{Key, Objects, Reachability},
};

fn answering(vcenter: &str) -> Access {
    Access::Ready(Session { vcenter: vcenter.into(), ..Session::default() })
}

fn observed(access: Access, has_vms: bool) -> Observation {
    let (vsphere_cluster, cluster) = (Arc::new(vsphere_cluster()), Some(Arc::new(cluster())));
    Observation {
        vsphere_cluster,
        cluster,
        access,
        secret: None,
        has_members: has_vms,
        has_vms,
        workload: None,
        zones: Ok(vec![]),
        other_accesses: Default::default(),
        refused_zones: Default::default(),
        modules: None,
        unverified: false,
        unpinned: Default::default(),
    }
}

fn own(seen: &mut Observation) -> &mut VSphereCluster {
    Arc::make_mut(&mut seen.vsphere_cluster)
}

fn truths(seen: &Observation, other: &str) -> [ConditionStatus; 2] {
    let reported = decide(seen, now()).reported;
    [READY, other].map(|type_| reported.condition(type_).unwrap().status)
}

fn saved(seen: &Observation) -> VSphereCluster {
    let Some(Action::Save(saved)) = decide(seen, now()).action else { panic!("nothing is saved") };
    *saved
}

#[test]
fn trouble_with_vcenter_blocks_provisioning_but_never_undoes_it() {
    let failing = Access::Failing(Problem::new(ErrorReason::LoginFailed, "wrong password"));
    assert_eq!(
        truths(&observed(failing.clone(), false), VCENTER_AVAILABLE),
        [ConditionStatus::False, ConditionStatus::False]
    );
    let mut seen = observed(answering(VCENTER), false);
    seen.vsphere_cluster = Arc::new(decide(&seen, now()).reported);
    seen.access = failing;
    assert_eq!(truths(&seen, VCENTER_AVAILABLE), [ConditionStatus::True, ConditionStatus::False]);
}

#[test]
fn another_vcenter_is_followed_only_by_a_cluster_with_no_vms() {
    assert_eq!(
        annotations::get(&saved(&observed(answering("other"), false)), annotations::VCENTER),
        Some("other")
    );
    let mut seen = observed(answering("other"), true);
    FirstCertificates::default().store(own(&mut seen));
    assert_eq!(
        (decide(&seen, now()).action, truths(&seen, VCENTER_AVAILABLE)),
        (None, [ConditionStatus::True, ConditionStatus::False])
    );
}

#[test]
fn only_a_cluster_that_we_were_first_to_see_is_repaired_by_default() {
    let adopted = |has_vms| {
        let mut seen = observed(Access::Pending, has_vms);
        own(&mut seen).finalizers_mut().clear();
        Policy::of(&saved(&seen)).replace
    };
    assert_eq!((adopted(false), adopted(true)), (true, false));
}

#[test]
fn it_says_when_only_cluster_api_is_cut_off() {
    let mut seen = Observation {
        workload: Some(Reachability::Reachable),
        ..observed(answering(VCENTER), true)
    };
    assert_eq!(
        truths(&seen, WORKLOAD_API_REACHABLE),
        [ConditionStatus::True, ConditionStatus::True]
    );
    edit(&mut seen.cluster).status.conditions =
        vec![capi_condition(capi::Cluster::REMOTE_CONNECTION_PROBE, ConditionStatus::False)];
    assert_eq!(
        truths(&seen, WORKLOAD_API_REACHABLE),
        [ConditionStatus::True, ConditionStatus::False]
    );
    assert_eq!(
        decide(&seen, now()).reported.condition(WORKLOAD_API_REACHABLE).unwrap().reason,
        "ClusterAPICutOff"
    );
}

#[test]
fn the_credentials_are_held_until_the_last_member_has_gone() {
    let mut seen = observed(answering(VCENTER), true);
    own(&mut seen).spec.identity_ref =
        Some(IdentityRef { kind: IdentityKind::Secret, name: "login".into() });
    delete(own(&mut seen));
    assert_eq!(decide(&seen, now()).action, None);
    seen.has_members = false;
    let Some(Action::ReleaseSecretAndSave { secret, saved }) = decide(&seen, now()).action else {
        panic!()
    };
    assert_eq!((secret.as_str(), saved.finalizers().len()), ("login", 0));
}

#[test]
fn a_vanished_clusters_secret_stays_while_a_machine_or_another_cluster_may_need_it() {
    let (secret, elsewhere) = (Key::new("ns", "login"), Key::new("other", "login"));
    let needed = |objects: &Objects| {
        [&secret, &elsewhere].map(|it| secret_finalizer::may_be_needed(objects, it))
    };
    let (with_machine, with_vm, with_cluster) =
        (Objects::default(), Objects::default(), Objects::default());
    assert_eq!(needed(&with_machine), [false, false]);

    let owner = vsphere_machine(&machine("m"));
    with_vm.vms.watched(vm(&owner, &Default::default()));
    with_machine.vsphere_machines.watched(owner);
    let mut user: VSphereCluster = named("paused");
    user.spec.identity_ref = Some(IdentityRef { kind: IdentityKind::Secret, name: "login".into() });
    with_cluster.vsphere_clusters.watched(user);
    for objects in [&with_machine, &with_vm, &with_cluster] {
        assert_eq!(needed(objects), [true, false]);
    }

    with_machine.vsphere_clusters.watched(vsphere_cluster());
    assert_eq!(needed(&with_machine), [false, false]);
}

#[test]
fn a_shared_secret_goes_with_its_last_cluster() {
    let [first, last]: [VSphereCluster; 2] = [named("first"), named("last")];
    let shared =
        secret_finalizer::claimed(&secret_finalizer::claimed(&Secret::default(), &first), &last);
    let hold = |secret: &Secret| (secret.finalizers().len(), secret.owner_references().len());
    let after_first =
        secret_finalizer::released::<VSphereCluster>(&shared, &first.name_any(), true, |_| true);
    assert_eq!((hold(&shared), hold(&after_first)), ((1, 2), (1, 1)));
    assert_eq!(
        hold(&secret_finalizer::released::<VSphereCluster>(
            &after_first,
            &last.name_any(),
            true,
            |_| true
        )),
        (0, 1)
    );
    assert_eq!(
        hold(&secret_finalizer::released::<VSphereCluster>(
            &after_first,
            &last.name_any(),
            false,
            |_| true
        )),
        (0, 0)
    );
}

#[test]
fn a_cluster_that_someone_else_manages_is_not_written() {
    let mut seen = observed(answering("other"), false);
    annotations::set(own(&mut seen), capi::MANAGED_BY, "");
    let decision = decide(&seen, now());
    assert_eq!((decision.action, &decision.reported), (None, &*seen.vsphere_cluster));
}

#[test]
fn the_first_machine_waits_for_an_unchecked_zone_but_not_for_a_failed_one() {
    let zone = |name, server: &str, ready| {
        let mut zone: VSphereDeploymentZone = named(name);
        zone.spec.server = Some(server.into());
        zone.status.get_or_insert_default().ready = ready;
        Arc::new(zone)
    };
    let offered = |second| {
        let mut seen = observed(answering(VCENTER), false);
        own(&mut seen).spec.failure_domain_selector = Some(Default::default());
        seen.zones = Ok(vec![
            zone("a", "https://vcenter.example", Some(true)),
            zone("b", "vcenter.example", second),
            zone("elsewhere", "other.example", None),
        ]);
        seen.refused_zones.insert("elsewhere".into(), "is on another vCenter".into());
        let domains = decide(&seen, now()).reported.status.unwrap().failure_domains;
        (domains.len(), truths(&seen, FAILURE_DOMAINS_READY))
    };
    assert_eq!(offered(None), (2, [ConditionStatus::False, ConditionStatus::False]));
    assert_eq!(offered(Some(false)), (1, [ConditionStatus::True, ConditionStatus::False]));
    assert_eq!(offered(Some(true)), (2, [ConditionStatus::True, ConditionStatus::True]));
}

#[test]
fn a_first_certificate_is_pinned_once_and_only_where_one_is_awaited() {
    let stored = |seen: &Observation| FirstCertificates::of(&saved(seen)).unwrap().0;
    let mut seen = observed(Access::Pending, true);
    assert_eq!(stored(&seen), [].into(), "a new cluster pins nothing");

    let server = |name: &str| format!("https://{name}/sdk");
    seen.unpinned = [
        (server("a"), FirstSight::Pin("AA".into())),
        (server("b"), FirstSight::Awaited),
        (server("c"), FirstSight::Trusted),
    ]
    .into();
    assert_eq!(stored(&seen), [(server("a"), Some("AA".into())), (server("b"), None)].into());

    *own(&mut seen) = saved(&seen);
    seen.unpinned = [(server("b"), FirstSight::Trusted)].into();
    delete(own(&mut seen));
    assert_eq!(stored(&seen), [(server("a"), Some("AA".into()))].into());
}

#[test]
fn selecting_every_zone_where_there_is_none_is_no_trouble() {
    let mut seen = observed(answering(VCENTER), false);
    for (labels, is_trouble) in [(None, false), (Some([("site".into(), "a".into())].into()), true)]
    {
        own(&mut seen).spec.failure_domain_selector =
            Some(LabelSelector { match_labels: labels, ..Default::default() });
        let reported = decide(&seen, now()).reported;
        assert_eq!(reported.condition(conditions::FAILURE_DOMAINS_READY).is_some(), is_trouble);
    }
}
