//! The doctor's output. The JSON names are an interface: add to them, and rename none.

use std::{io, process::ExitCode, time::Duration};

use jiff::Timestamp;
use k8s_openapi::api::core::v1::Node;
use kube::ResourceExt;
use mooring_api::{
    external::capi,
    status::conditions::{self, HasConditions},
    traces::{TracePhase, Traces},
};
use mooring_proto::v1::{absent::Evidence, lookup_virtual_machine_response::Answer};
use serde::Serialize;

use super::{
    finding::{Finding, Source},
    observe::{Observation, bios_uuid},
};
use crate::{
    kubernetes::Family,
    output::{print_line, print_table, word},
};

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Report {
    pub needs_person: bool,
    pub clusters: Vec<ClusterReport>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ClusterReport {
    pub namespace: String,
    pub name: String,
    pub provider: Provider,
    /// `replace` or `report`, while Mooring is in charge.
    pub repair: Option<&'static str>,
    pub machines: Vec<Row>,
    pub findings: Vec<Finding>,
    pub not_checked: Vec<String>,
}

/// Who looked after a cluster last.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Provider {
    Mooring,
    Capv,
}

/// One machine in every system. `none` means that it is not there, and no value that it was not read.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Row {
    pub name: String,
    pub machine: String,
    pub vsphere_machine: String,
    pub vm: Option<String>,
    pub node: Option<String>,
    pub address: Option<String>,
    pub host: Option<String>,
    pub bios_uuid: Option<String>,
    pub provisioning_trace_id: Option<String>,
}

pub fn traces_of(family: &Family) -> Option<Traces> {
    family.vsphere_machine.and_then(Traces::of_machine).or_else(|| Traces::of_vm(family.vm()?))
}

const NONE: &str = "none";
const NEEDS_A_PERSON: u8 = 3;

pub fn vm_state(answer: &Answer) -> String {
    match answer {
        Answer::Present(present) => present
            .vm
            .as_ref()
            .map_or(String::new(), |vm| word(vm.power_state().as_str_name(), "POWER_STATE_")),
        Answer::Absent(absent) if matches!(absent.evidence, Some(Evidence::Destroyed(_))) => {
            "destroyed".into()
        }
        Answer::Absent(_) => "missing".into(),
        Answer::Unknown(_) => "unknown".into(),
        Answer::Ambiguous(_) => "ambiguous".into(),
    }
}

pub fn is_ready(node: &Node) -> bool {
    let mut conditions = node.status.iter().flat_map(|status| status.conditions.iter().flatten());
    conditions.any(|condition| condition.type_ == "Ready" && condition.status == "True")
}

fn node_state(node: &Node) -> String {
    readiness(is_ready(node))
}

fn readiness(is_ready: bool) -> String {
    if is_ready { "Ready" } else { "NotReady" }.to_owned()
}

impl Row {
    pub fn of_machine(family: &Family, vm: Option<&Answer>, seen: &Observation) -> Self {
        let machine = family.machine.map(|machine| match machine.status.phase.as_str() {
            _ if capi::is_deleting(machine) => "Deleting",
            "" => "Pending",
            phase => phase,
        });
        let vsphere_machine = family.vsphere_machine.map(|own| {
            if capi::is_deleting(own) {
                "Deleting".to_owned()
            } else {
                readiness(own.condition(conditions::READY).is_some_and(conditions::is_good))
            }
        });
        Self {
            name: family.name(),
            machine: machine.unwrap_or(NONE).to_owned(),
            vsphere_machine: vsphere_machine.unwrap_or(NONE.to_owned()),
            vm: vm.map(vm_state),
            node: seen
                .nodes
                .as_ref()
                .map(|_| seen.node_of(family).map_or(NONE.to_owned(), node_state)),
            address: family.vm().and_then(|vm| vm.status.as_ref()?.addresses.first().cloned()),
            host: family.host().map(str::to_owned),
            bios_uuid: family.bios_uuid().map(|uuid| uuid.to_string()),
            provisioning_trace_id: traces_of(family)
                .map(|traces| traces.hexadecimal(TracePhase::Provisioning)),
        }
    }

    pub fn of_node(node: &Node, vm: Option<&Answer>) -> Self {
        Self {
            name: node.name_any(),
            machine: NONE.to_owned(),
            vsphere_machine: NONE.to_owned(),
            vm: vm.map(vm_state),
            node: Some(node_state(node)),
            address: None,
            host: None,
            bios_uuid: bios_uuid(node).map(|uuid| uuid.to_string()),
            provisioning_trace_id: None,
        }
    }
}

impl Report {
    pub fn new(clusters: Vec<ClusterReport>) -> Self {
        let needs_person =
            clusters.iter().flat_map(|c| &c.findings).any(|finding| finding.needs_person);
        Self { needs_person, clusters }
    }

    pub fn exit_code(&self) -> ExitCode {
        ExitCode::from(if self.needs_person { NEEDS_A_PERSON } else { 0 })
    }

    pub fn print(&self, now: Timestamp) -> io::Result<()> {
        for cluster in &self.clusters {
            cluster.print(now)?;
            print_line("")?;
        }
        let findings = || self.clusters.iter().flat_map(|cluster| &cluster.findings);
        let is_partial = self.clusters.iter().any(|cluster| !cluster.not_checked.is_empty());
        print_line(&match (
            findings().filter(|finding| finding.needs_person).count(),
            findings().count(),
        ) {
            (_, 0) if is_partial => "Nothing is wrong in what could be checked.".to_owned(),
            (_, 0) => "Nothing is wrong.".to_owned(),
            (0, _) => "Nothing needs a person.".to_owned(),
            (1, _) => "1 finding needs a person.".to_owned(),
            (count, _) => format!("{count} findings need a person."),
        })
    }
}

impl ClusterReport {
    fn print(&self, now: Timestamp) -> io::Result<()> {
        let provider = match self.repair {
            _ if self.provider == Provider::Capv => ", managed by CAPV".to_owned(),
            Some(mode) => format!(", repair mode {mode}"),
            None => String::new(),
        };
        print_line(&match self.name.as_str() {
            "" => format!("Outside any cluster, in namespace {}{provider}", self.namespace),
            name => format!("Cluster {}/{name}{provider}", self.namespace),
        })?;
        let rows = self.machines.iter().map(|row| {
            let known = [&row.name, &row.machine, &row.vsphere_machine].map(String::clone);
            let ([name, machine, own], [vm, node, address, host]) = (
                known,
                [&row.vm, &row.node, &row.address, &row.host]
                    .map(|cell| cell.clone().unwrap_or_default()),
            );
            [name, machine, own, vm, node, address, host]
        });
        print_table(["NAME", "MACHINE", "VSPHEREMACHINE", "VM", "NODE", "ADDRESS", "HOST"], rows)?;
        for what in &self.not_checked {
            print_line(&format!("Not checked: {what}"))?;
        }
        self.findings.iter().try_for_each(|finding| print_finding(finding, now))
    }
}

fn print_finding(finding: &Finding, now: Timestamp) -> io::Result<()> {
    let verdict = if finding.needs_person { "NEEDS A PERSON" } else { "note" };
    let source = match finding.source {
        Source::Mooring => " (Mooring)",
        Source::ClusterApi => " (Cluster API)",
        Source::Capv => " (CAPV)",
        Source::Doctor => "",
    };
    print_line("")?;
    print_line(&format!("[{verdict}] {}: {}{source}", finding.subject, finding.reason))?;
    let since = finding.since.map(|since| {
        let age = Duration::from_secs(now.duration_since(since).as_secs().try_into().unwrap_or(0));
        format!("{since:.0} ({} ago)", humantime::format_duration(age))
    });
    let wait = &finding.wait;
    let affects = (!finding.affects.is_empty()).then(|| finding.affects.join(", "));
    let parts = [
        ("What", Some(&wait.what)),
        ("Affects", affects.as_ref()),
        ("Since", since.as_ref()),
        ("Next", wait.next.as_ref()),
        ("Mooring", finding.after_switch.as_ref()),
        ("Replace", finding.under_replace.as_ref()),
        ("Command", wait.command.as_ref()),
        ("Trace", finding.trace_id.as_ref()),
    ];
    for (label, text) in parts {
        if let Some(text) = text {
            print_line(&format!("  {:9}{text}", format!("{label}:")))?;
        }
    }
    Ok(())
}
