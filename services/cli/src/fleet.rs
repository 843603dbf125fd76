//! `mooring fleet`. It reads only the management cluster, so a cluster that is cut off costs no time.

use std::{
    cmp::Reverse,
    collections::{BTreeMap, BTreeSet},
    process::ExitCode,
};

use anyhow::{Result, ensure};
use mooring_api::{
    external::capi::Machine,
    status::conditions::{self, HasConditions},
    v1beta2::ConditionStatus,
};
use serde::Serialize;

use crate::{
    doctor::{ClusterReport, Settings},
    kubernetes::{Family, Fleet, Group, KubeFlags},
    output::{Format, print_json, print_line, print_table},
};

#[derive(clap::Args)]
pub struct ShowFleet {
    #[command(flatten)]
    settings: Settings,
    #[command(flatten)]
    kube: KubeFlags,
}

/// The JSON names are an interface: add to them, and rename none.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Summary {
    namespace: String,
    name: String,
    machines: BTreeMap<State, usize>,
    vcenters: BTreeSet<String>,
    repair: Option<&'static str>,
    /// The reasons of the doctor's findings that need a person, and then of the others.
    needs_person: BTreeSet<String>,
    notes: BTreeSet<String>,
    not_checked: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, strum::Display)]
#[serde(rename_all = "camelCase")]
#[strum(serialize_all = "lowercase")]
enum State {
    Ready,
    Provisioning,
    Joining,
    #[strum(to_string = "not ready")]
    NotReady,
    Deleting,
}

impl ShowFleet {
    pub async fn run(self, format: Format) -> Result<ExitCode> {
        let (management, namespace) = (self.kube.connect().await?, self.kube.chosen_namespace());
        let fleet =
            Fleet::read(&management, namespace).await?.with_plans(&management, namespace).await;
        let groups = fleet.groups();
        ensure!(
            !groups.is_empty(),
            "there is no vSphere cluster in {}",
            namespace.map_or("any namespace".into(), |name| format!("namespace {name}"))
        );
        let report = self.settings.examine(&management, None, &fleet, &groups).await;
        let exit_code = report.exit_code();
        let mut summaries: Vec<_> = groups
            .iter()
            .zip(report.clusters)
            .map(|(group, examined)| Summary::of(group, examined))
            .collect();
        summaries.sort_by_key(|it| {
            Reverse((
                it.needs_person.len(),
                it.machines.get(&State::NotReady).copied(),
                it.notes.len(),
            ))
        });
        match format {
            Format::Json => print_json(&summaries)?,
            Format::Table => {
                print_table(
                    ["CLUSTER", "MACHINES", "VCENTER", "REPAIR", "NEEDS A PERSON", "NOTES"],
                    summaries.iter().map(Summary::row),
                )?;
                for what in BTreeSet::from_iter(summaries.iter().flat_map(|it| &it.not_checked)) {
                    print_line(&format!("Not checked: {what}"))?;
                }
            }
        }
        Ok(exit_code)
    }
}

impl Summary {
    fn of(group: &Group, examined: ClusterReport) -> Self {
        let mut machines = BTreeMap::new();
        group
            .families
            .iter()
            .for_each(|family| *machines.entry(State::of(family)).or_default() += 1);
        let others = group.families.iter().filter_map(|family| group.other_server(family));
        let servers =
            group.vsphere_cluster.map(|own| own.spec.server.as_str()).into_iter().chain(others);
        let reasons = |urgent| {
            examined
                .findings
                .iter()
                .filter(|it| it.needs_person == urgent)
                .map(|it| it.reason.clone())
                .collect()
        };
        Self {
            machines,
            vcenters: servers.map(mooring_syntax::canonical_server).collect(),
            needs_person: reasons(true),
            notes: reasons(false),
            namespace: examined.namespace,
            name: examined.name,
            repair: examined.repair,
            not_checked: examined.not_checked,
        }
    }

    fn row(&self) -> [String; 6] {
        let list = |items: &BTreeSet<String>| Vec::from_iter(items.iter().cloned()).join(", ");
        [
            format!("{}/{}", self.namespace, self.name),
            Vec::from_iter(self.machines.iter().map(|(state, count)| format!("{count} {state}")))
                .join(", "),
            list(&self.vcenters),
            self.repair.unwrap_or_default().to_owned(),
            list(&self.needs_person),
            list(&self.notes),
        ]
    }
}

impl State {
    fn of(family: &Family) -> Self {
        let has_vm = family
            .vsphere_machine
            .and_then(|own| own.condition(conditions::READY))
            .is_some_and(conditions::is_good);
        match family.machine {
            _ if family.is_deleting() => Self::Deleting,
            Some(machine)
                if has_vm && machine.condition_is(Machine::READY, ConditionStatus::True) =>
            {
                Self::Ready
            }
            Some(machine) if has_vm && machine.status.node_ref.is_none() => Self::Joining,
            _ if !family.is_ghost()
                && !family.vsphere_machine.is_some_and(|own| own.is_provisioned()) =>
            {
                Self::Provisioning
            }
            _ => Self::NotReady,
        }
    }
}
