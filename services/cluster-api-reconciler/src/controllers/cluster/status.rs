//! A VSphereCluster's status.
//!
//! Once provisioned it stays `Ready`: Cluster API turns off every health check of
//! a cluster whose infrastructure is not.

use jiff::Timestamp;
use mooring_api::{
    external::capi,
    status::{
        conditions::{self, Editor, HasConditions},
        reason::Reason,
        wait::Wait,
    },
    stored::{annotations, policy::Policy},
    v1beta2::{ClusterModule, ConditionStatus, Deprecated, Initialization, VSphereCluster},
};
use mooring_proto::v1::{ErrorReason, Problem};

use super::{Observation, failure_domains};
use crate::{
    rules::{
        cluster_modules::MachineGroup,
        partition::Partition,
        shared_credentials,
        vcenter_access::{pinned, wait_for},
    },
    runtime::{status_debounce::Debounced, world::Access},
    state::Reachability,
};

const GATES: [&str; 2] = [conditions::VCENTER_AVAILABLE, conditions::FAILURE_DOMAINS_READY];

pub fn describe(
    seen: &Observation,
    paused: bool,
    now: Timestamp,
) -> (VSphereCluster, Option<Debounced>) {
    let own = &*seen.vsphere_cluster;
    let mut reported = own.clone();
    let was_paused = own
        .condition(conditions::PAUSED)
        .is_some_and(|paused| paused.status == ConditionStatus::True);
    let mut conditions = reported.edit_conditions(now);
    conditions.set_paused(paused);
    conditions.remove(conditions::WRITES_ACCEPTED);
    if paused {
        return (reported, None);
    }

    let access = pinned(seen.access.clone(), own);
    describe_accesses(&mut conditions, &access, seen);
    describe_settings(&mut conditions, seen);
    describe_modules(&mut conditions, seen);
    let offer = failure_domains::describe(&mut conditions, seen);
    describe_workload(&mut conditions, seen);
    let owned = capi::owner(own, "Cluster").is_some();
    let connected = matches!(access, Access::Ready(_));
    let provisioned = own.status.as_ref().and_then(|status| status.initialization.as_ref()?.provisioned) == Some(true)
        // Status is lost in a move, and a cluster with VMs has been provisioned.
        || (seen.has_vms && annotations::has(own, annotations::VCENTER))
        || (owned && connected && !offer.is_pending);

    let is_pending = |access: &Access| *access == Access::Pending;
    let mut wait = if is_pending(&access) || seen.other_accesses.values().any(is_pending) {
        Some(Reason::WaitingForConnection)
    } else if connected && offer.is_pending {
        Some(Reason::WaitingForFailureDomainStatus)
    } else {
        None
    };
    if capi::is_deleting(own) {
        let what =
            Wait::on("The cluster's VSphereMachines and VSphereVMs still need its credentials")
                .then("The VSphereCluster is removed once they are all gone");
        conditions.set(conditions::READY, ConditionStatus::False, Reason::Deleting, what);
        wait = Some(Reason::Deleting);
    } else if provisioned {
        conditions.summarize(&[]);
    } else if owned {
        conditions.summarize(&GATES);
    } else {
        let what = Wait::on("No Cluster owns this object").then(
            "Cluster API sets the owner once a Cluster's infrastructureRef names this object",
        );
        conditions.set(conditions::READY, ConditionStatus::False, Reason::WaitingForOwner, what);
        wait = Some(Reason::WaitingForOwner);
    }

    let status = reported.status.get_or_insert_default();
    if provisioned {
        status.initialization = Some(Initialization { provisioned: Some(true) });
    }
    if let Access::Ready(session) = access {
        status.vcenter_version = Some(session.version).filter(|version| !version.is_empty());
    }
    status.failure_domains = offer.failure_domains;
    Deprecated::refresh_plain(&mut status.deprecated, &status.conditions);
    (reported, wait.filter(|_| !was_paused).map(Debounced::Wait))
}

/// With several vCenters, the condition tells of each that is away, and names it.
fn describe_accesses(conditions: &mut Editor, own: &Access, seen: &Observation) {
    let all = || [(&seen.vsphere_cluster.spec.server, own)].into_iter().chain(&seen.other_accesses);
    let failures: Vec<_> = all()
        .filter_map(|(server, access)| match access {
            Access::Failing(problem) => Some((server, problem)),
            _ => None,
        })
        .collect();
    let worst = match failures.first() {
        _ if seen.other_accesses.is_empty() => own.clone(),
        Some(&(_, first)) => {
            let told: Vec<_> = failures
                .iter()
                .map(|(server, problem)| format!("The vCenter {server} cannot be used: {problem}"))
                .collect();
            Access::Failing(Problem { message: told.join(". "), ..first.clone() })
        }
        None if all().any(|(_, access)| *access == Access::Pending) => Access::Pending,
        None => own.clone(),
    };
    describe_access(conditions, &worst);
}

fn describe_access(conditions: &mut Editor, access: &Access) {
    let (status, reason, message) = match access {
        Access::Ready(_) => (ConditionStatus::True, Reason::Available, String::new()),
        Access::Failing(problem) => {
            let reason = match problem.reason() {
                _ if shared_credentials::is_refusal(problem) => Reason::ServerNotListed,
                ErrorReason::LoginFailed => Reason::LoginFailed,
                ErrorReason::CertificateUntrusted => Reason::CertificateUntrusted,
                _ => Reason::VCenterUnreachable,
            };
            (ConditionStatus::False, reason, wait_for(&problem.message, problem).to_string())
        }
        Access::Pending => {
            let wait = Wait::on("The gateway is logging in and loading the inventory")
                .then("VM work goes on when that is done");
            (ConditionStatus::Unknown, Reason::WaitingForConnection, wait.to_string())
        }
    };
    conditions.set(conditions::VCENTER_AVAILABLE, status, reason, message);
}

fn describe_modules(conditions: &mut Editor, seen: &Observation) {
    let (type_, spec) = (conditions::CLUSTER_MODULES_READY, &seen.vsphere_cluster.spec);
    let is_by_annotation = |module: &ClusterModule| {
        MachineGroup::in_module(module).control_plane
            && annotations::has(&*seen.vsphere_cluster, annotations::ANTI_AFFINITY)
    };
    match &seen.modules {
        Some(None) => conditions.set(type_, ConditionStatus::True, Reason::Ready, ""),
        Some(Some(why)) => {
            conditions.set(type_, ConditionStatus::False, Reason::NotReady, Wait::on(why))
        }
        None if spec.cluster_modules.iter().all(is_by_annotation)
            || spec.disable_cluster_module == Some(true) =>
        {
            conditions.remove(type_)
        }
        None => {
            let what = "New VMs do not join spec.clusterModules, since the reconciler runs without --feature-gates=NodeAntiAffinity=true";
            conditions.set(type_, ConditionStatus::False, Reason::FeatureGateOff, Wait::on(what));
        }
    }
}

fn describe_settings(conditions: &mut Editor, seen: &Observation) {
    let own = &*seen.vsphere_cluster;
    if seen.unverified {
        let what = format!(
            "The credentials are sent without checking vCenter's certificate, since the annotation {} is skip. Set spec.thumbprint, and remove the annotation",
            annotations::CERTIFICATE_CHECK
        );
        let wait = Wait::on(what).then("The cluster works meanwhile");
        conditions.set(
            conditions::CERTIFICATE_VERIFIED,
            ConditionStatus::False,
            Reason::CertificateNotVerified,
            wait,
        );
    } else {
        conditions.remove(conditions::CERTIFICATE_VERIFIED);
    }
    let Policy { mut mistakes, skip_certificate_check, .. } = Policy::of(own);
    if skip_certificate_check && !seen.unverified {
        mistakes.push(format!("annotation {} has no effect, since the cluster names what to trust or the reconciler runs with --require-certificate-check", annotations::CERTIFICATE_CHECK));
    }
    mistakes.extend(annotations::unknown(own, annotations::belongs_on_a_cluster));
    match mistakes.join("; ") {
        mistakes if mistakes.is_empty() => conditions.remove(conditions::SETTINGS_VALID),
        mistakes => conditions.set(
            conditions::SETTINGS_VALID,
            ConditionStatus::False,
            Reason::InvalidAnnotation,
            Wait::on(mistakes),
        ),
    }
}

/// The object with a status that says why it, or its Secret, could not be written.
pub fn refused(own: &VSphereCluster, why: &str, now: Timestamp) -> VSphereCluster {
    let mut reported = own.clone();
    let wait = Wait::on(format!("Mooring could not update this object or its Secret: {why}"));
    reported.edit_conditions(now).set(
        conditions::WRITES_ACCEPTED,
        ConditionStatus::False,
        Reason::WriteRefused,
        wait,
    );
    reported
}

fn describe_workload(conditions: &mut Editor, seen: &Observation) {
    let (Some(ours), Some(cluster)) = (&seen.workload, &seen.cluster) else { return };
    match Partition::of(ours, cluster) {
        Some(partition) => {
            let wait = Wait::on(&partition.what).then(
                "VMs are cloned, powered and destroyed as usual; drains and joins wait until the workload API answers",
            );
            conditions.set(
                conditions::WORKLOAD_API_REACHABLE,
                ConditionStatus::False,
                partition.reason,
                wait,
            );
        }
        None if *ours == Reachability::Reachable => conditions.set(
            conditions::WORKLOAD_API_REACHABLE,
            ConditionStatus::True,
            Reason::Reachable,
            "",
        ),
        None => {}
    }
}
