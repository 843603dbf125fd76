//! What a cluster's control plane, MachineDeployments and MachineSets wait for.

use jiff::Timestamp;
use kube::ResourceExt;
use mooring_api::{
    external::capi::{self, Condition, Machine},
    status::wait::Wait,
    v1beta2::ConditionStatus,
};

use super::finding::{Clock, Finding, Source};
use crate::kubernetes::{Group, MachineOwner};

/// Cluster API's conditions that are true while there is work to do. The earlier says more.
const WAITS: [&str; 4] = ["Remediating", "ScalingUp", "ScalingDown", "RollingOut"];

pub fn findings(group: &Group, others: &[Finding], clock: Clock) -> Vec<Finding> {
    if group.cluster.is_none_or(|cluster| cluster.spec.paused || capi::is_deleting(cluster)) {
        return vec![];
    }
    let is_explained = others.iter().any(|finding| finding.needs_person);
    let is_told_by_a_set = |owner: &MachineOwner| {
        group
            .owners
            .iter()
            .any(|set| set.deployment.as_ref() == Some(&owner.title) && wait_of(set).is_some())
    };
    let waiting = group.owners.iter().filter(|owner| !is_told_by_a_set(owner));
    let each = waiting.filter_map(|owner| {
        let condition = wait_of(owner).or_else(|| shortage(owner))?;
        let what = if condition.message.is_empty() { &condition.type_ } else { &condition.message };
        let wait = Wait::on(what.split_whitespace().collect::<Vec<_>>().join(" "))
            .then("Cluster API goes on once the machines that it waits for are healthy");
        // A long rollout is routine for as long as its Machines go on joining.
        let since = last_progress(group, owner).max(Some(condition.last_transition_time.0));
        let finding = Finding::quoting(&owner.title, Source::ClusterApi, &condition.reason, wait)
            .since(since);
        let finding = Finding { affects: Vec::from_iter(owner.deployment.clone()), ..finding };
        let finding = if is_explained { finding } else { finding.limited_by(clock) };
        // Until it is overdue, the machines' own findings tell of a shortage.
        (finding.needs_person || condition.status == ConditionStatus::True).then_some(finding)
    });
    each.collect()
}

fn condition<'a>(
    owner: &'a MachineOwner,
    type_: &str,
    status: ConditionStatus,
) -> Option<&'a Condition> {
    owner.conditions.iter().find(|it| it.type_ == type_ && it.status == status)
}

fn wait_of(owner: &MachineOwner) -> Option<&Condition> {
    let found = WAITS.iter().find_map(|type_| condition(owner, type_, ConditionStatus::True))?;
    let is_meant = condition(owner, "Paused", ConditionStatus::True).is_some()
        || owner.waits_for_deletions && found.type_ == "RollingOut";
    (!is_meant).then_some(found)
}

/// Machines that are replaced before any is overdue leave only this sign.
fn shortage(owner: &MachineOwner) -> Option<&Condition> {
    condition(owner, "Available", ConditionStatus::False)
}

/// Workers wait for the control plane, so its progress is theirs too.
fn last_progress(group: &Group, owner: &MachineOwner) -> Option<Timestamp> {
    let pool =
        owner.deployment.as_ref().unwrap_or(&owner.title).split_once('/').map(|(_, name)| name);
    let is_its = |machine: &Machine| {
        let deployment = machine.labels().get(capi::DEPLOYMENT_NAME_LABEL).map(String::as_str);
        machine.is_control_plane()
            || deployment.or(capi::owner(machine, "MachineSet").map(|set| set.name.as_str()))
                == pool
    };
    let joined = group
        .families
        .iter()
        .filter_map(|family| family.machine)
        .filter(|it| it.status.node_ref.is_some() && is_its(it));
    joined
        .flat_map(|it| [&it.metadata.creation_timestamp, &it.metadata.deletion_timestamp])
        .flatten()
        .map(|time| time.0)
        .max()
}
