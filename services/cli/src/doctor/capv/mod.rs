//! Changing providers: what is wrong while CAPV is in charge and what Mooring would do about
//! it, and what must be settled before going back.

mod cluster;
mod machine;
pub mod way_back;

use mooring_api::{
    status::{conditions, wait::Wait},
    v1beta2::{Condition, VSphereMachine},
};

use super::{
    finding::{Clock, Finding, Source},
    machine::{add_capi_findings, pause},
    observe::Observation,
};
use crate::kubernetes::Group;

pub fn findings(group: &Group, seen: &Observation, clock: Clock) -> Vec<Finding> {
    let mut findings = vec![];
    if let Some(own) = group.vsphere_cluster {
        findings.extend(cluster::findings(group, own, seen, clock));
    }
    for family in &group.families {
        let mut own = machine::findings(group, family, seen, clock);
        own.extend(pause(family, &family.title()));
        // A note must not hide that Cluster API waits for something else.
        let (mut notes, troubles): (Vec<_>, _) = own
            .into_iter()
            .partition(|finding| finding.source == Source::Doctor && !finding.needs_person);
        findings.extend(add_capi_findings(troubles, family, clock));
        findings.append(&mut notes);
    }
    findings.extend(
        seen.orphan_nodes(group).map(|node| cluster::orphan_node(node, seen.vm_under(node))),
    );
    findings
}

/// CAPV's conditions do not say what comes next, and often have no message.
fn reported(subject: &str, conditions: &[Condition], clock: Clock) -> Vec<Finding> {
    let told_elsewhere = [conditions::READY, conditions::PAUSED];
    let bad = (conditions.iter())
        .filter(|c| !conditions::is_good(c) && !told_elsewhere.contains(&c.type_.as_str()));
    bad.map(|condition| {
        let what = match condition.message.trim() {
            "" => format!("{} is {:?}", condition.type_, condition.status),
            message => message.to_owned(),
        };
        let finding = Finding::quoting(subject, Source::Capv, &condition.reason, Wait::on(what));
        Finding { needs_person: !conditions::is_expected(condition), ..finding }
            .since(condition.last_transition_time.0)
            .limited_by(clock)
    })
    .collect()
}

/// The machine's own thumbprint, which CAPV prefers, if that is not its cluster's.
fn other_thumbprint<'a>(group: &Group, machine: &'a VSphereMachine) -> Option<&'a str> {
    let own = machine.spec.vm.thumbprint.as_deref()?;
    (Some(own) != group.vsphere_cluster?.spec.thumbprint.as_deref()).then_some(own)
}
