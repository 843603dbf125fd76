//! When many machines fail together, suspect the observer and stop repairing.
//!
//! A VM that was seen destroyed does not count: there is no doubt about it.

use std::collections::BTreeSet;

use jiff::Timestamp;
use mooring_api::{
    external::capi,
    stored::{
        annotations,
        ledger::{Kind, Ledger},
        policy,
    },
    v1beta2::VSphereCluster,
};
use uuid::Uuid;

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

impl Brake {
    /// Counts missing VMs, ghost Machines and recent losses, in the cluster and on its vCenter.
    pub fn on_losses(context: &Context<impl World>, vsphere_cluster: &VSphereCluster) -> Self {
        Self::count(context, vsphere_cluster, Kind::Loss, |machine| {
            let objects = &context.objects;
            let ghost =
                !capi::is_deleting(machine) && objects.vsphere_machine_of(machine).is_none();
            ghost
                || objects
                    .vm_for(machine)
                    .is_some_and(|vm| context.vm_states.get(&Key::of(&*vm)).is_suspicious())
        })
    }

    /// Counts the machines that health checks have asked to have remediated, now or lately.
    pub fn on_remediations(
        context: &Context<impl World>,
        vsphere_cluster: &VSphereCluster,
    ) -> Self {
        Self::count(context, vsphere_cluster, Kind::Remediated, |machine| {
            context.objects.remediations.get(&Key::of(machine)).is_some()
        })
    }

    fn count(
        context: &Context<impl World>,
        own: &VSphereCluster,
        repaired: Kind,
        is_failing: impl Fn(&capi::Machine) -> bool,
    ) -> Self {
        let tally = |vsphere_cluster: &VSphereCluster| {
            let cluster = context.objects.cluster_key_of(vsphere_cluster);
            let mut machines = cluster
                .map(|key| context.objects.machines.find(&IndexKey::Cluster(key)))
                .unwrap_or_default();
            machines.retain(|machine| machine.vsphere_machine_name().is_some());
            let mut failing =
                recent(&Ledger::of(vsphere_cluster), repaired, &context.settings, context.now());
            let failing_now = machines.iter().filter(|machine| is_failing(machine));
            failing.extend(failing_now.filter_map(|machine| context.objects.bios_uuid_of(machine)));
            Tally { failing: failing.len(), total: machines.len() }
        };
        let cluster = tally(own);
        let vcenter_of = |c: &VSphereCluster| {
            annotations::get(c, annotations::VCENTER).map(str::to_ascii_lowercase)
        };
        let others = context.objects.vsphere_clusters.all().into_iter().filter(|other| {
            Key::of(&**other) != Key::of(own) && vcenter_of(other) == vcenter_of(own)
        });
        let vcenter = others.map(|other| tally(&other)).fold(cluster, |sum, next| Tally {
            failing: sum.failing + next.failing,
            total: sum.total + next.total,
        });
        Self { cluster, vcenter }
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

/// The VMs with a ledger entry that still counts.
pub fn recent(ledger: &Ledger, kind: Kind, settings: &Settings, now: Timestamp) -> BTreeSet<Uuid> {
    ledger
        .entries(kind)
        .filter(|entry| now < entry.time + settings.brake_window)
        .map(|entry| entry.vm)
        .collect()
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
