//! A cluster of CAPV's as a whole.

use k8s_openapi::api::core::v1::Node;
use kube::ResourceExt;
use mooring_api::{
    status::{conditions::HasConditions, reason::Reason, wait::Wait},
    stored::{
        annotations,
        policy::{DEFAULT_BRAKE_PERCENT, Policy, is_too_many},
        trust::Trust,
    },
    v1beta2::VSphereCluster,
};
use mooring_proto::v1::{absent::Evidence, lookup_virtual_machine_response::Answer};

use super::{other_thumbprint, reported};
use crate::{
    doctor::{
        finding::{Clock, Finding, Source},
        forecast::Forecast,
        observe::{Observation, evidence},
        report::vm_state,
    },
    kubernetes::{Family, Group, title},
};

pub fn findings(
    group: &Group,
    own: &VSphereCluster,
    seen: &Observation,
    clock: Clock,
) -> Vec<Finding> {
    let subject = title(own);
    let mut findings = reported(&subject, own.conditions(), clock);
    findings.extend(certificate(group, own));
    findings.extend(brake(group, &subject, seen));

    let policy = Policy::of(own);
    for mistake in policy.mistakes {
        let finding =
            Finding::new(&subject, Source::Doctor, Reason::InvalidAnnotation, Wait::on(mistake));
        findings.push(finding.after_switch("It falls back to the most cautious setting"));
    }
    if policy.replace {
        let what = format!("The cluster's {} setting is replace already", annotations::REPAIR);
        let finding = Finding::note(&subject, Reason::RepairsAtOnce, what);
        findings.push(
            finding.after_switch(
                "The repairs that are listed under Replace begin as soon as you switch",
            ),
        );
    }
    findings
}

fn certificate(group: &Group, own: &VSphereCluster) -> Option<Finding> {
    if Trust::of(own).names_nothing() {
        let what = "spec.thumbprint is not set, so vCenter's certificate is not checked";
        return Some(Finding::note(&title(own), Reason::CertificateNotVerified, what).after_switch(
            "It pins the first certificate that it sees if the cluster has VMs, and otherwise trusts only the system's roots",
        ));
    }
    let machines = group.families.iter().filter_map(|family| family.vsphere_machine);
    let count = machines.filter(|machine| other_thumbprint(group, machine).is_some()).count();
    let what =
        format!("{count} of its VSphereMachines have a thumbprint that is not the cluster's");
    (count > 0).then(|| {
        Finding::note(&title(own), Reason::ThumbprintsDiffer, what)
            .after_switch("It goes by what the cluster trusts, so make sure that this is current")
    })
}

/// Machines of other clusters on the same vCenter can make the brake hold too.
fn brake(group: &Group, subject: &str, seen: &Observation) -> Option<Finding> {
    let is_failing = |family: &&Family| {
        let vm = seen.vm_of(family);
        family.is_ghost() || matches!(vm.and_then(evidence), Some(Evidence::Missing(_)))
    };
    let (failing, total) = (group.families.iter().filter(is_failing).count(), group.families.len());
    let what = format!(
        "{failing} of {total} machines are missing or ghosts. Check that this vCenter account may see their VMs"
    );
    is_too_many(failing, total, DEFAULT_BRAKE_PERCENT).then(|| {
        Finding::note(subject, Reason::ManyMissing, what).after_switch(
            "With the default --brake-percent, its brake holds: they stay Ready, and each is repaired only after `mooring release`",
        )
    })
}

pub fn orphan_node(node: &Node, vm: Option<&Answer>) -> Finding {
    let (name, state) = (node.name_any(), vm.map_or("not checked".to_owned(), vm_state));
    let what = format!("The Node has no Machine, and its VM is {state}");
    let finding = Finding::note(&format!("Node/{name}"), Reason::NodeWithoutMachine, what);
    match Forecast::of(vm, false) {
        Forecast::InDoubt | Forecast::NodeAlive => {
            finding.after_switch("It is left alone, since its VM may be running elsewhere")
        }
        Forecast::Gone(_) => Finding { needs_person: true, ..finding }
            .after_switch("It is reported in an Event")
            .under_replace("It is deleted once its Lease has been stale for long enough"),
        Forecast::NotMissing => {
            finding.after_switch("It is left alone unless its VM is found to be gone")
        }
    }
}
