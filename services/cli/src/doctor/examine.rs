//! What a cluster as a whole waits for, and its table.

use cluster_api_reconciler::rules::{
    absence::Gone,
    orphan_nodes::{Fate, fate},
};
use jiff::SignedDuration;
use k8s_openapi::api::core::v1::Node;
use kube::ResourceExt;
use mooring_api::{
    external::capi,
    provider_id,
    status::{
        conditions::{self, HasConditions},
        reason::Reason,
        wait::{Wait, release_command},
    },
    stored::{
        ledger::{Entry, Kind, Ledger},
        left,
        policy::Policy,
    },
    traces::TracePhase,
    v1beta2::{Condition, VSphereCluster},
};
use mooring_proto::v1::lookup_virtual_machine_response::Answer;
use mooring_syntax::bios_uuid;

use super::{
    capv, causes,
    finding::{Clock, Finding, Source},
    machine,
    observe::{Observation, bios_uuid},
    report::{ClusterReport, Provider, Row, traces_of, vm_state},
    rollout,
};
use crate::{
    doctor::forecast::Forecast,
    kubernetes::{Family, Group, title},
};

/// A reconciler that runs has written to a new VSphereCluster by then.
const FIRST_RECONCILE: SignedDuration = SignedDuration::from_secs(60);

pub fn cluster(group: &Group, seen: &Observation, clock: Clock) -> ClusterReport {
    let mut findings = Vec::from_iter(reconciler(group, seen, clock));
    findings.extend(stale_caches(seen));
    findings.extend(pause(group));
    findings.extend(group.unreadable.iter().map(|object| {
        let what = format!(
            "Mooring cannot read it, and leaves it alone until it is corrected: {}",
            object.error
        );
        Finding::new(&object.title, Source::Doctor, Reason::Unreadable, Wait::on(what))
    }));
    findings.extend(if group.is_managed_by_capv() {
        capv::findings(group, seen, clock)
    } else {
        under_mooring(group, seen, clock)
    });
    report(group, seen, findings)
}

fn under_mooring(group: &Group, seen: &Observation, clock: Clock) -> Vec<Finding> {
    let mut findings = vec![];
    if let Some(own) = group.vsphere_cluster {
        findings.extend(from_conditions(own, clock));
        findings.extend(from_ledger(own, &group.namespace));
    }
    // One finding speaks for a host and all its machines.
    let tells_of_hosts = group
        .vsphere_cluster
        .is_some_and(|own| own.condition(conditions::HOSTS_REACHABLE).is_some());
    for family in group.families.iter().filter(|family| !(tells_of_hosts && family.is_stranded())) {
        let own = machine::findings(group, family, seen, clock).into_iter();
        findings.extend(own.map(|finding| Finding { trace_id: current_trace(family), ..finding }));
    }
    let orphans = seen.orphan_nodes(group);
    findings.extend(orphans.filter_map(|node| orphan_node(group, node, seen.vm_under(node))));
    let unusable = group.templates.iter().filter_map(|template| {
        Some(Finding::of(&title(*template), template.condition(conditions::TEMPLATE_USABLE)?))
    });
    findings.extend(unusable);
    findings.extend(rollout::findings(group, &findings, clock));
    causes::fold(group, findings)
}

fn current_trace(family: &Family) -> Option<String> {
    let status = family.vsphere_machine.and_then(|own| own.status.as_ref());
    let is_deleting = family.is_deleting()
        || family.vsphere_machine.is_some_and(mooring_api::external::capi::is_deleting)
        || family.vm().is_some_and(mooring_api::external::capi::is_deleting);
    let phase = match status.and_then(|status| status.initialization.as_ref()?.provisioned) {
        _ if is_deleting => TracePhase::Deletion,
        None | Some(false) if family.vsphere_machine.is_some() => TracePhase::Provisioning,
        _ => TracePhase::Repair,
    };
    Some(traces_of(family)?.hexadecimal(phase))
}

pub fn report(group: &Group, seen: &Observation, findings: Vec<Finding>) -> ClusterReport {
    let families = group.families.iter();
    let machines = (families.map(|family| Row::of_machine(family, seen.vm_of(family), seen)))
        .chain(seen.orphan_nodes(group).map(|node| Row::of_node(node, seen.vm_under(node))))
        .collect();

    let mut not_checked = seen.blind_spots.clone();
    let causes = seen.vms.values().filter_map(|answer| match answer {
        Answer::Unknown(unknown) => {
            Some(format!("VMs shown as unknown: {}", unknown.cause.as_ref()?))
        }
        _ => None,
    });
    not_checked.extend(causes.collect::<std::collections::BTreeSet<_>>());
    ClusterReport {
        namespace: group.namespace.clone(),
        name: group.name.clone(),
        repair: group
            .vsphere_cluster
            .filter(|_| !group.is_managed_by_capv())
            .map(|own| if Policy::of(own).replace { "replace" } else { "report" }),
        provider: if group.is_managed_by_capv() { Provider::Capv } else { Provider::Mooring },
        machines,
        findings,
        not_checked,
    }
}

fn reconciler(group: &Group, seen: &Observation, clock: Clock) -> Option<Finding> {
    let (what, since) = match (seen.leaderless, group.vsphere_cluster) {
        (Some(since), _) => ("No reconciler holds the leader's Lease", since),
        (None, Some(own)) if own.conditions().is_empty() => {
            let created = own.creation_timestamp()?.0;
            if clock.now.duration_since(created) < FIRST_RECONCILE {
                return None;
            }
            (
                "No reconciler has looked at this cluster; one may be limited to another namespace",
                Some(created),
            )
        }
        _ => return None,
    };
    let wait = Wait::on(format!(
        "{what}. Until one does, nothing is cloned, repaired or deleted, and conditions go stale"
    ));
    let subject = if group.is_managed_by_capv() {
        "capv-controller-manager"
    } else {
        "cluster-api-reconciler"
    };
    Some(Finding::new(subject, Source::Doctor, Reason::NotRunning, wait).since(since))
}

fn stale_caches(seen: &Observation) -> Option<Finding> {
    let wait = Wait::on(format!(
        "The leading reconciler cannot list or watch these kinds: {}. Until it can, nothing is cloned, repaired or deleted. Its log gives the cause",
        seen.stale_caches.join(", ")
    ));
    (seen.leaderless.is_none() && !seen.stale_caches.is_empty())
        .then(|| Finding::new("cluster-api-reconciler", Source::Doctor, Reason::StaleCache, wait))
}

fn pause(group: &Group) -> Option<Finding> {
    let cluster = group.cluster.filter(|cluster| cluster.spec.paused)?;
    let unpause = r#"--type merge -p '{"spec":{"paused":false}}'"#;
    let wait = Wait::on("The Cluster is paused, so nothing is cloned, repaired or deleted")
        .command(format!("kubectl -n {} patch cluster {} {unpause}", group.namespace, group.name));
    // A pause is someone's choice, and is trouble only once it holds a deletion.
    let needs_person =
        capi::is_deleting(cluster) || group.families.iter().any(|family| family.is_deleting());
    Some(Finding {
        needs_person,
        ..Finding::new(&title(cluster), Source::Doctor, Reason::Paused, wait)
    })
}

fn from_conditions(own: &VSphereCluster, clock: Clock) -> Vec<Finding> {
    let told_elsewhere = |condition: &Condition| match condition.type_.as_str() {
        conditions::PAUSED => true,
        conditions::READY => condition.has_reason(Reason::NotReady),
        _ => false,
    };
    let bad = own.conditions().iter().filter(|c| !conditions::is_good(c) && !told_elsewhere(c));
    bad.map(|condition| Finding::of(&title(own), condition).limited_by(clock)).collect()
}

fn from_ledger(own: &VSphereCluster, namespace: &str) -> Vec<Finding> {
    let (ledger, subject) = (Ledger::of(own), title(own));
    let abandoned = ledger.entries(Kind::Abandoned).map(|entry| {
        let what = format!(
            "The VM of {} was abandoned, and may still exist: see `mooring vm find {}` and `mooring orphans`. \
             This record goes when the VM is seen destroyed. To keep the VM, remove the record",
            entry.name, entry.vm
        );
        let wait = Wait::on(what).command(format!("kubectl -n {namespace} annotate {subject} {}-", entry.key()));
        Finding::new(&subject, Source::Mooring, Reason::VMAbandoned, wait).since(entry.time)
    });
    let is_owed = |entry: &Entry| left::owed_by(own).any(|owed| owed.bios_uuid == Some(entry.vm));
    let owed = ledger.owed_nodes().filter(|entry| !is_owed(entry)).map(|entry| {
        let wait = Wait::on(format!("The VM of {} is gone, and its Node may remain", entry.name))
            .then("Any such Node is deleted once the workload API answers, unless it is alive");
        Finding::new(&subject, Source::Mooring, Reason::NodeOwed, wait).since(entry.time)
    });
    abandoned.chain(owed).collect()
}

fn orphan_node(group: &Group, node: &Node, vm: Option<&Answer>) -> Option<Finding> {
    let (own, uuid) = (group.vsphere_cluster?, bios_uuid(node)?);
    if Ledger::of(own).owed_nodes().any(|owed| bios_uuid::same(owed.vm, uuid)) {
        return None;
    }
    // vCenter misses a physical server too.
    let names_a_vm = node
        .spec
        .as_ref()
        .and_then(|spec| provider_id::parse(spec.provider_id.as_deref()?))
        .is_some();
    let is_known_vm = matches!(vm, Some(Answer::Present(_)))
        || matches!(Forecast::of(vm, false), Forecast::Gone(Gone::Destroyed { .. }));
    if !names_a_vm && !is_known_vm {
        return None;
    }
    let (name, policy) = (node.name_any(), Policy::of(own));
    let state = vm.map_or("not checked".to_owned(), vm_state);
    let wait = Wait::on(format!("The Node has no Machine, and its VM is {state}"));
    let is_braked =
        own.condition(conditions::REPAIR_BRAKED).is_some() && !policy.released.contains(&name);
    let by_hand = format!("kubectl delete node {name}  # in the workload cluster");
    let wait = match Forecast::of(vm, false) {
        Forecast::NotMissing => wait.then("It is left alone unless its VM is found to be gone"),
        Forecast::InDoubt | Forecast::NodeAlive => wait.command(by_hand),
        Forecast::Gone(gone) => match fate(&gone, policy.replace, is_braked) {
            Fate::Reported => Wait::on(format!("{}. The cluster is set to report only", wait.what))
                .command(by_hand),
            Fate::Braked => wait.command(release_command(Some(&group.namespace), &name)),
            Fate::Deleted => {
                wait.then("It is deleted once its Lease has been stale for long enough")
            }
        },
    };
    Some(Finding::new(&format!("Node/{name}"), Source::Doctor, Reason::NodeWithoutMachine, wait))
}
