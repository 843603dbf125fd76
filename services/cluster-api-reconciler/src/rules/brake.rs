//! When many machines fail together, suspect the observer and stop repairing.
//!
//! A VM that was seen destroyed does not count: there is no doubt about it.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use mooring_api::{
    external::capi,
    status::{
        conditions::{self, HasConditions},
        reason::Reason,
    },
    stored::{
        ledger::{Entry, Kind, Ledger},
        policy,
    },
    v1beta2::{VSphereCluster, VSphereVM},
};
use uuid::Uuid;

use super::other_vcenters;
use crate::{
    runtime::{context::Context, settings::Settings, world::World},
    state::{IndexKey, Key},
};

#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Tally {
    /// Machines that are failing now, or were repaired within the window.
    pub failing: usize,
    pub total: usize,
}

impl Tally {
    pub fn exceeds(self, settings: &Settings) -> bool {
        policy::is_too_many(self.failing, self.total, settings.brake_percent)
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Brake {
    pub cluster: Tally,
    pub vcenter: Tally,
}

/// A cluster's tally, and that of each vCenter which it uses.
#[derive(Debug, Clone, Default)]
pub struct Tallies {
    cluster: Tally,
    own_vcenter: Option<Uuid>,
    vcenters: BTreeMap<Option<Uuid>, Tally>,
}

impl Tallies {
    /// For a machine on this vCenter, or with `None` on the cluster's own.
    pub fn brake(&self, other_vcenter: Option<Uuid>) -> Brake {
        let vcenter =
            self.vcenters.get(&other_vcenter.or(self.own_vcenter)).copied().unwrap_or_default();
        Brake { cluster: self.cluster, vcenter }
    }

    /// Counts missing VMs, ghost Machines, unreachable hosts and recent losses, in the cluster and on its vCenters.
    pub fn on_losses(context: &Context<impl World>, vsphere_cluster: &VSphereCluster) -> Self {
        Self::count(context, vsphere_cluster, Kind::Loss, |machine| {
            let objects = &context.objects;
            let ghost =
                !capi::is_deleting(machine) && objects.vsphere_machine_of(machine).is_none();
            let vm = objects
                .vm_for(machine)
                .map(|vm| context.vm_states.get(&Key::of(&*vm)))
                .unwrap_or_default();
            // However many machines a host takes with it, it is one failure.
            let host = vm.stranding().map(|stranding| stranding.host.id);
            host.or_else(|| (ghost || vm.is_suspicious()).then(|| objects.bios_uuid_of(machine))?)
        })
    }

    /// Counts the machines that health checks have asked to have remediated, now or lately.
    pub fn on_remediations(
        context: &Context<impl World>,
        vsphere_cluster: &VSphereCluster,
    ) -> Self {
        Self::count(context, vsphere_cluster, Kind::Remediated, |machine| {
            context
                .objects
                .remediations
                .get(&Key::of(machine))
                .and_then(|_| context.objects.bios_uuid_of(machine))
        })
    }

    /// Counts the machines that have drifted, or were lately replaced for that.
    pub fn on_drift(context: &Context<impl World>, vsphere_cluster: &VSphereCluster) -> Self {
        Self::count(context, vsphere_cluster, Kind::Drifted, |machine| {
            context.objects.vm_for(machine).filter(|vm| shows_drift(vm))?;
            context.objects.bios_uuid_of(machine)
        })
    }

    fn count(
        context: &Context<impl World>,
        own: &VSphereCluster,
        repaired: Kind,
        failure_of: impl Fn(&capi::Machine) -> Option<Uuid>,
    ) -> Self {
        let objects = &context.objects;
        let by_vcenter = |vsphere_cluster: &VSphereCluster| {
            let home = other_vcenters::own_id(vsphere_cluster);
            let mut counted: BTreeMap<_, (BTreeSet<Uuid>, usize)> =
                [(home, Default::default())].into();
            let ledger = Ledger::of(vsphere_cluster);
            for entry in recent(&ledger, repaired, &context.settings, context.now()) {
                counted.entry(entry.vcenter.or(home)).or_default().0.insert(entry.vm);
            }
            let cluster = objects.cluster_key_of(vsphere_cluster);
            let machines =
                cluster.into_iter().flat_map(|key| objects.machines.find(&IndexKey::Cluster(key)));
            for machine in machines.filter(|machine| machine.vsphere_machine_name().is_some()) {
                let other = objects
                    .vm_for(&machine)
                    .and_then(|vm| other_vcenters::id_of(vsphere_cluster, &vm));
                let (failing, total) = counted.entry(other.or(home)).or_default();
                *total += 1;
                failing.extend(failure_of(&machine));
            }
            counted
        };
        let own_counts = by_vcenter(own);
        let failing: BTreeSet<_> = own_counts.values().flat_map(|(failing, _)| failing).collect();
        let cluster = Tally {
            failing: failing.len(),
            total: own_counts.values().map(|(_, total)| total).sum(),
        };

        let may_share = |other: &VSphereCluster| {
            Key::of(other) != Key::of(own)
                && (other.spec.failure_domain_selector.is_some()
                    || own_counts.contains_key(&other_vcenters::own_id(other)))
        };
        let all = objects.vsphere_clusters.all();
        let others =
            all.iter().filter(|other| may_share(other)).flat_map(|other| by_vcenter(other));
        let mut sums: BTreeMap<_, (BTreeSet<Uuid>, usize)> = BTreeMap::new();
        for (vcenter, (failing, total)) in others.chain(own_counts.clone()) {
            let sum = sums.entry(vcenter).or_default();
            sum.0.extend(failing);
            sum.1 += total;
        }
        let tally = |(vcenter, (failing, total)): (_, (BTreeSet<_>, _))| {
            (vcenter, Tally { failing: failing.len(), total })
        };
        let vcenters = sums.into_iter().map(tally).collect();
        Self { cluster, own_vcenter: other_vcenters::own_id(own), vcenters }
    }
}

impl Brake {
    /// Counts hosts, and not machines. Each map says whether a host cannot be reached.
    pub fn on_hosts(cluster: &BTreeMap<Uuid, bool>, vcenter: &BTreeMap<Uuid, bool>) -> Self {
        let tally = |hosts: &BTreeMap<Uuid, bool>| Tally {
            failing: hosts.values().filter(|&&is_away| is_away).count(),
            total: hosts.len(),
        };
        Self { cluster: tally(cluster), vcenter: tally(vcenter) }
    }

    /// Why such a brake holds, if it does.
    pub fn holds_for_hosts(&self, settings: &Settings) -> Option<String> {
        let Tally { failing, total } =
            [self.cluster, self.vcenter].into_iter().find(|tally| tally.exceeds(settings))?;
        Some(format!(
            "{failing} of {total} hosts cannot be reached, which is more than {}%",
            settings.brake_percent
        ))
    }

    /// Why the brake holds, if it does.
    pub fn holds(&self, settings: &Settings) -> Option<String> {
        let scopes = [(self.cluster, "this cluster's"), (self.vcenter, "this vCenter's")];
        let (Tally { failing, total }, scope) =
            scopes.into_iter().find(|(tally, _)| tally.exceeds(settings))?;
        let window = humantime::format_duration(settings.brake_window);
        Some(format!(
            "{failing} of {scope} {total} machines have failed within {window}, which is more than {}%",
            settings.brake_percent
        ))
    }
}

/// The ledger's entries that still count.
fn recent<'a>(
    ledger: &'a Ledger,
    kind: Kind,
    settings: &'a Settings,
    now: Timestamp,
) -> impl Iterator<Item = &'a Entry> {
    ledger.entries(kind).filter(move |entry| now < entry.time + settings.brake_window)
}

/// A snapshot's age alone does not count, since it would hold up the deletion of a VM with volumes.
pub fn shows_drift(vm: &VSphereVM) -> bool {
    vm.condition(conditions::VM_DRIFTED).is_some_and(|it| !it.has_reason(Reason::OldSnapshot))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_takes_more_than_one_and_more_than_a_fifth() {
        let cases = [
            (1, 1, false),
            (1, 3, false),
            (2, 3, true),
            (2, 9, true),
            (2, 10, false),
            (3, 10, true),
            (2, 0, true),
        ];
        for (failing, total, holds) in cases {
            assert_eq!(
                Tally { failing, total }.exceeds(&Settings::default()),
                holds,
                "{failing} of {total}"
            );
        }
    }

    #[test]
    fn at_a_hundred_percent_it_never_holds() {
        let off = Settings { brake_percent: 100, ..Settings::default() };
        for (failing, total) in [(4, 4), (5, 4), (2, 0)] {
            assert!(!Tally { failing, total }.exceeds(&off), "{failing} of {total}");
        }
    }

    #[test]
    fn a_vcenters_brake_holds_for_a_cluster_that_lost_only_one() {
        let brake = Brake {
            cluster: Tally { failing: 1, total: 3 },
            vcenter: Tally { failing: 3, total: 9 },
        };
        assert!(brake.holds(&Settings::default()).unwrap().starts_with("3 of this vCenter's 9"));
    }
}
