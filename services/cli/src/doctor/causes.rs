//! Makes one finding of those that have one cause.

use mooring_api::status::{
    conditions::{self, HasConditions},
    reason::Reason,
};

use super::finding::{Finding, Source};
use crate::kubernetes::{Family, Group, title};

pub fn fold(group: &Group, mut findings: Vec<Finding>) -> Vec<Finding> {
    if let Some(partition) =
        absorb(&mut findings, group, conditions::WORKLOAD_API_REACHABLE, follows_from_a_partition)
    {
        // Cluster API goes on calling them ready for some minutes.
        partition.add_affected(group.families.iter().map(Family::title));
    }
    absorb(&mut findings, group, conditions::VCENTER_AVAILABLE, waits_for_vcenter);
    let mut folded: Vec<Finding> = vec![];
    for finding in findings {
        match folded
            .iter_mut()
            .find(|first| (&first.reason, &first.wait) == (&finding.reason, &finding.wait))
        {
            Some(first) => first.take_in(finding),
            None => folded.push(finding),
        }
    }
    folded
}

/// Moves the symptoms into the finding of this condition of the VSphereCluster, and returns that.
fn absorb<'f>(
    findings: &'f mut Vec<Finding>,
    group: &Group,
    type_: &str,
    is_symptom: fn(&Finding) -> bool,
) -> Option<&'f mut Finding> {
    let own = group.vsphere_cluster?;
    let (subject, condition) = (title(own), own.condition(type_)?);
    let is_cause = |it: &Finding| it.subject == subject && it.reason == condition.reason;
    findings.iter().find(|it| is_cause(it))?;
    let symptoms: Vec<_> =
        findings.extract_if(.., |it| it.subject != subject && is_symptom(it)).collect();
    let cause = findings.iter_mut().find(|it| is_cause(it))?;
    symptoms.into_iter().for_each(|symptom| cause.take_in(symptom));
    Some(cause)
}

/// A deletion keeps its own finding, for the command that ends its wait.
fn follows_from_a_partition(finding: &Finding) -> bool {
    match finding.reason.parse() {
        Ok(Reason::NotJoined) => true,
        Ok(Reason::NotReady) => finding.source == Source::ClusterApi,
        _ => finding.source == Source::ClusterApi && !finding.subject.starts_with("Machine/"),
    }
}

fn waits_for_vcenter(finding: &Finding) -> bool {
    use Reason::*;
    finding.source == Source::Mooring
        && finding.wait.command.is_none()
        && matches!(
            finding.reason.parse(),
            Ok(WaitingForVCenter
                | WaitingForConnection
                | VCenterUnreachable
                | LoginFailed
                | CertificateUntrusted)
        )
}

impl Finding {
    fn take_in(&mut self, other: Self) {
        self.needs_person |= other.needs_person;
        self.add_affected([other.subject].into_iter().chain(other.affects));
    }

    fn add_affected(&mut self, subjects: impl Iterator<Item = String>) {
        for subject in subjects {
            if subject != self.subject && !self.affects.contains(&subject) {
                self.affects.push(subject);
            }
        }
    }
}
