//! `mooring history`: Mooring's own record, joined with vCenter's events.

use std::{
    collections::{BTreeMap, BTreeSet},
    process::ExitCode,
    time::{Duration, SystemTime},
};

use anyhow::{Result, ensure};
use futures::future::join_all;
use jiff::{SignedDuration, Timestamp};
use k8s_openapi::api::core::v1::ConfigMap;
use kube::{ResourceExt, api::ListParams};
use mooring_api::{
    status::reason::Reason,
    stored::{
        history::{self, Entry},
        vm_record::VmRecord,
    },
};
use mooring_proto::v1::{Connection, Event, ListEventsRequest};
use serde::Serialize;

use crate::{
    gateway::{GatewayFlags, answer},
    kubernetes::{Family, Fleet, Group, KubeFlags, Management, connection_to, qualified_name},
    output::{Format, print_json, print_line, print_table},
};

const INCOMPLETE: u8 = 4;
const ECHO: SignedDuration = SignedDuration::from_secs(6);
/// With as many references, that is the gateway's limit.
const NAMES_PER_CALL: usize = 5000;

#[derive(clap::Args)]
pub struct History {
    /// A Cluster or a Machine, which need not exist any more.
    name: String,
    #[command(flatten)]
    sources: Sources,
    #[command(flatten)]
    kube: KubeFlags,
}

#[derive(clap::Args)]
pub struct Sources {
    /// How far back to look.
    #[arg(long, value_name = "TIME", default_value = "720h", value_parser = mooring_syntax::parse_duration)]
    pub since: Duration,
    /// The namespace that Mooring is installed in. Without it, every namespace is searched.
    #[arg(long, value_name = "NAME")]
    records_namespace: Option<String>,
}

/// The JSON names are an interface: add to them, and rename none.
#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Timeline {
    entries: Vec<Happening>,
    not_read: Vec<String>,
}

#[derive(PartialEq, Eq, PartialOrd, Ord, Serialize)]
struct Happening {
    time: Timestamp,
    /// `mooring` or `vcenter`.
    source: &'static str,
    subject: String,
    /// The reason of an Event, or the type of vCenter's.
    reason: String,
    who: String,
    what: String,
}

impl History {
    pub async fn run(self, flags: &GatewayFlags, format: Format) -> Result<ExitCode> {
        let management = self.kube.connect().await?;
        let (namespace, name) = qualified_name(&self.name);
        let namespace = namespace.unwrap_or(&management.namespace);
        let fleet = Fleet::read(&management, Some(namespace)).await?;
        let groups = fleet.groups();
        let timeline = self.sources.read(&management, flags, &groups, (namespace, name)).await;
        let exists = groups
            .iter()
            .any(|group| group.is_named(name) || Family::named(&group.families, name).is_some());
        ensure!(
            exists || !timeline.entries.is_empty() || !timeline.not_read.is_empty(),
            "nothing is known of a Cluster or a Machine {name:?} in namespace {namespace}"
        );
        match format {
            Format::Json => print_json(&timeline)?,
            Format::Table => timeline.print()?,
        }
        Ok(ExitCode::from(if timeline.not_read.is_empty() { 0 } else { INCOMPLETE }))
    }
}

/// Where to look in vCenter.
#[derive(Default)]
struct Wanted {
    names: BTreeSet<String>,
    /// By vCenter. A VM that was renamed is found by these.
    references: BTreeMap<String, BTreeSet<String>>,
}

impl Sources {
    pub fn records_namespace(&self) -> Option<&str> {
        self.records_namespace.as_deref().map(str::trim)
    }

    pub async fn read(
        &self,
        management: &Management,
        flags: &GatewayFlags,
        groups: &[Group<'_>],
        (namespace, name): (&str, &str),
    ) -> Timeline {
        let mut timeline = Timeline::default();
        let since = Timestamp::now()
            .saturating_sub(self.since)
            .unwrap_or(Timestamp::MIN)
            .max(Timestamp::UNIX_EPOCH);
        let stored = management
            .list::<ConfigMap>(
                self.records_namespace(),
                ListParams::default().labels(history::LABEL),
            )
            .await;
        let stored = stored
            .map_err(|error| timeline.not_read.push(format!("Mooring's own record: {error:#}")))
            .unwrap_or_default();
        let mut entries: Vec<_> = stored
            .iter()
            .flat_map(history::entries)
            .filter(|entry| entry.namespace == namespace)
            .collect();

        let mut groups = groups.iter().filter(|group| group.namespace == namespace);
        let cluster = groups.clone().find(|group| group.is_named(name));
        let families: Vec<_> = match cluster {
            Some(group) => group.families.iter().collect(),
            None => Vec::from_iter(groups.find_map(|group| Family::named(&group.families, name))),
        };
        let cluster_name = cluster.map_or(name, |group| &group.name);
        let mut wanted = Wanted::default();
        wanted.names.extend(families.iter().flat_map(|family| family.names()));
        if cluster.is_some() || entries.iter().any(|entry| entry.cluster == name) {
            entries.retain(|entry| entry.cluster == cluster_name);
            wanted.names.extend(
                entries
                    .iter()
                    .map(|entry| entry.subject.clone())
                    .filter(|subject| subject != cluster_name),
            );
        } else {
            wanted.names.insert(name.to_owned());
            entries.retain(|entry| wanted.names.iter().any(|name| concerns(entry, name)));
        }
        for vm in families.iter().filter_map(|family| family.vm()) {
            wanted.names.insert(vm.name_any());
            if let Ok(VmRecord { vcenter: Some(vcenter), reference: Some(reference), .. }) =
                VmRecord::of(vm)
            {
                wanted.references.entry(vcenter).or_default().insert(reference);
            }
        }

        timeline
            .entries
            .extend(entries.into_iter().filter(|entry| since <= entry.time).map(Happening::from));
        if let Err(error) = timeline.add_events(management, flags, cluster, &wanted, since).await {
            timeline.not_read.push(format!("vCenter's events: {error:#}"));
        }
        timeline.entries.sort();
        // A machine's objects each tell of the same thing, and so do some of vCenter's events.
        let mut told = BTreeMap::new();
        timeline.entries.retain(|it| {
            let before = told.insert([&it.subject, &it.who, &it.what].map(String::clone), it.time);
            before.is_none_or(|before| it.time.duration_since(before) > ECHO)
        });
        timeline
    }
}

/// A command or a brake is recorded on the cluster, and names its machines.
fn concerns(entry: &Entry, name: &str) -> bool {
    let mut words = entry.note.split(|c: char| !(c.is_alphanumeric() || "-.".contains(c)));
    entry.subject == name || words.any(|word| word.trim_end_matches('.') == name)
}

impl Timeline {
    async fn add_events(
        &mut self,
        management: &Management,
        flags: &GatewayFlags,
        cluster: Option<&Group<'_>>,
        wanted: &Wanted,
        since: Timestamp,
    ) -> Result<()> {
        let gateway = flags.connect().await?;
        let mut known = gateway.list_connections().await?;
        if let Some(group) = cluster.filter(|_| gateway.parent.is_empty()) {
            // That registers one, if the gateway has just restarted.
            group.connection(management, &gateway, &known).await?;
            known = gateway.list_connections().await?;
        }
        // What is gone no longer says which vCenter it was in, so one connection to each is asked.
        let is_asked = |it: &&Connection| match gateway.parent.as_str() {
            "" => connection_to(&known, &it.vcenter_instance_uuid)
                .is_none_or(|best| best.name == it.name),
            chosen => it.name == chosen,
        };
        let asked: Vec<_> = known.iter().filter(is_asked).collect();
        ensure!(!asked.is_empty(), "the gateway has no such connection to a vCenter");
        let names = Vec::from_iter(wanted.names.iter().cloned());
        let read = async |connection: &&Connection| {
            let references = Vec::from_iter(
                wanted
                    .references
                    .get(&connection.vcenter_instance_uuid)
                    .into_iter()
                    .flatten()
                    .cloned(),
            );
            let (mut events, mut truncated, mut references) =
                (vec![], false, references.chunks(NAMES_PER_CALL));
            for names in names.chunks(NAMES_PER_CALL) {
                let request = ListEventsRequest {
                    parent: connection.name.clone(),
                    since: Some(SystemTime::from(since).into()),
                    vm_names: names.to_vec(),
                    vm_references: references.next().unwrap_or_default().to_vec(),
                };
                let page = answer(gateway.inventory().list_events(request).await)?;
                events.extend(page.events);
                truncated |= page.truncated;
            }
            anyhow::Ok((events, truncated))
        };
        for (connection, read) in asked.iter().zip(join_all(asked.iter().map(read)).await) {
            let address = &connection.address;
            match read {
                Ok((events, truncated)) => {
                    self.entries.extend(
                        events
                            .into_iter()
                            .filter_map(|event| Happening::of(event, &connection.username)),
                    );
                    self.not_read.extend(truncated.then(|| format!("The older events of {address}, which has too many; pass a shorter --since")));
                }
                Err(error) => self.not_read.push(format!("The events of {address}: {error:#}")),
            }
        }
        Ok(())
    }

    fn print(&self) -> std::io::Result<()> {
        if self.entries.is_empty() {
            print_line("Nothing is on record for that time.")?;
        } else {
            let rows = self.entries.iter().map(|it| {
                [format!("{:.0}", it.time), it.subject.clone(), it.who.clone(), it.what.clone()]
            });
            print_table(["TIME", "SUBJECT", "WHO", "WHAT"], rows)?;
        }
        self.not_read.iter().try_for_each(|what| print_line(&format!("Not read: {what}")))
    }
}

impl From<Entry> for Happening {
    fn from(entry: Entry) -> Self {
        let who = if entry.reason == Reason::CommandRun.as_str() { "a person" } else { "Mooring" };
        let what = format!("{}: {}", entry.reason, entry.note.replace('\n', ". "));
        Self {
            time: entry.time,
            source: "mooring",
            subject: entry.subject,
            reason: entry.reason,
            who: who.to_owned(),
            what,
        }
    }
}

impl Happening {
    fn of(event: Event, own_account: &str) -> Option<Self> {
        let (what, by_default) = meaning(&event.r#type);
        let who = match event.user.as_str() {
            "" => by_default.to_owned(),
            user if account(user) == account(own_account) => {
                format!("{user} (the gateway's account)")
            }
            user => user.to_owned(),
        };
        let (vm, time) = (event.vm?, event.time?);
        let place =
            if event.host.is_empty() { String::new() } else { format!(" on {}", event.host) };
        Some(Self {
            time: Timestamp::new(time.seconds, time.nanos).ok()?,
            source: "vcenter",
            subject: vm.name,
            who,
            what: format!("The VM {} {what}{place}", vm.reference),
            reason: event.r#type.clone(),
        })
    }
}

/// vCenter writes `name@domain` as `DOMAIN\name`.
fn account(user: &str) -> String {
    user.split_once('\\')
        .map_or(user.to_owned(), |(domain, name)| format!("{name}@{domain}"))
        .to_lowercase()
}

/// What an event says, and who did it if it names no user.
fn meaning(type_: &str) -> (&str, &'static str) {
    match type_ {
        "VmCreatedEvent" | "VmDeployedEvent" | "VmClonedEvent" => ("was made", "vCenter"),
        "VmRegisteredEvent" => ("was registered", "vCenter"),
        "VmRemovedEvent" => ("was destroyed or unregistered", "vCenter"),
        "VmPoweredOnEvent" | "DrsVmPoweredOnEvent" => ("was powered on", "vCenter"),
        "VmPoweredOffEvent" => ("was powered off", "the guest or its host"),
        "VmSuspendedEvent" => ("was suspended", "the guest or its host"),
        "VmResettingEvent" => ("was reset", "vCenter"),
        "VmGuestShutdownEvent" => ("was asked to shut down", "vCenter"),
        "VmGuestRebootEvent" => ("was asked to reboot", "vCenter"),
        "VmReconfiguredEvent" => ("was reconfigured", "vCenter"),
        "VmRenamedEvent" => ("was renamed", "vCenter"),
        "VmResourcePoolMovedEvent" => ("was moved to another resource pool", "vCenter"),
        "VmMigratedEvent" | "VmRelocatedEvent" => ("was migrated, and is", "vCenter"),
        "DrsVmMigratedEvent" => ("was migrated, and is", "DRS"),
        "VmDisconnectedEvent" => ("was cut off from vCenter", "vCenter"),
        "VmOrphanedEvent" => ("was orphaned", "vCenter"),
        "VmPowerOffOnIsolationEvent" => ("was powered off, isolated", "vSphere HA"),
        "VmDasBeingResetEvent" => ("was reset", "vSphere HA"),
        "VmFailoverFailed" => ("could not be restarted", "vSphere HA"),
        "com.vmware.vc.ha.VmRestartedByHAEvent" => ("was restarted", "vSphere HA"),
        "com.vmware.vc.vm.VmStateRevertedToSnapshot" => ("was reverted to a snapshot", "vCenter"),
        other => (other, "vCenter"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_entry_concerns_a_machine_that_it_names_and_not_one_whose_name_it_contains() {
        let entry = |note: &str| Entry {
            time: Timestamp::UNIX_EPOCH,
            namespace: "n".into(),
            cluster: "c".into(),
            subject: "c".into(),
            reason: String::new(),
            note: note.into(),
        };
        assert!(concerns(&entry("ann ran `mooring release web-1` at noon"), "web-1"));
        assert!(concerns(&entry("It replaces web-1."), "web-1"));
        assert!(!concerns(&entry("ann ran `mooring release web-12`"), "web-1"));
    }

    #[test]
    fn an_event_says_who() {
        let who = |type_: &str, user: &str| {
            let event = Event {
                r#type: type_.into(),
                user: user.into(),
                time: Some(Default::default()),
                vm: Some(Default::default()),
                ..Default::default()
            };
            Happening::of(event, "k8s@vsphere.local").unwrap().who
        };
        assert_eq!(
            who("VmRemovedEvent", "VSPHERE.LOCAL\\K8s"),
            "VSPHERE.LOCAL\\K8s (the gateway's account)"
        );
        assert_eq!(who("VmRemovedEvent", "CORP\\k8s"), "CORP\\k8s");
        assert_eq!(who("com.vmware.vc.ha.VmRestartedByHAEvent", ""), "vSphere HA");
    }
}
