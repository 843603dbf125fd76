//! Who hears of changes to a cluster's own objects and its machines'.

use mooring_api::{
    annotations,
    capi::{Cluster, Machine, MachineHealthCheck},
    policy::Policy,
    trust::Trust,
    v1beta2::{VSphereCluster, VSphereMachine, VSphereRemediation, VSphereVM},
};

use super::{Wakes, meaning};
use crate::{
    context::Context,
    controllers::{Controller, narration},
    scope::filter_label,
    state::{Cache, Cached, Change, Key, Objects},
    world::World,
};

impl Wakes for Cluster {
    fn cache(objects: &Objects) -> &Cache<Self> {
        &objects.clusters
    }

    fn wake(context: &Context<impl World>, change: &Change<Self>) {
        let gates =
            change.affects(|c| (meaning(c), c.spec.clone(), c.status.initialization.clone()));
        if !gates && !change.affects(|cluster| cluster.status.clone()) {
            return;
        }
        for cluster in change.sides() {
            let key = Key::of(cluster);
            if let Some(name) = cluster.vsphere_cluster_name() {
                context.wake(Controller::Cluster, Key::beside(cluster, name));
            }
            if gates {
                context.wake_members(&key);
            }
            context.wake(Controller::Repair, key);
        }
    }
}

impl Wakes for Machine {
    fn cache(objects: &Objects) -> &Cache<Self> {
        &objects.machines
    }

    fn wake(context: &Context<impl World>, change: &Change<Self>) {
        let gates = change.affects(|machine| {
            (meaning(machine), machine.spec.clone(), machine.status.node_ref.is_some())
        });
        if !gates && !change.affects(|machine| machine.status.clone()) {
            return;
        }
        if change.new.is_none() {
            context.wake_every_orphan_search();
        }
        for machine in change.sides() {
            let Some(name) = machine.vsphere_machine_name() else { continue };
            if gates {
                context.wake(Controller::Machine, Key::beside(machine, name));
                context.wake_vms_for(machine);
                context.wake_modules_of(&Key::beside(machine, &machine.spec.cluster_name));
            }
            if let (None, Some(zone)) = (&change.new, &machine.spec.failure_domain) {
                context.wake(Controller::Zone, Key::global(zone));
            }
            context.wake(Controller::Repair, Key::beside(machine, &machine.spec.cluster_name));
        }
    }
}

impl Wakes for MachineHealthCheck {
    fn cache(objects: &Objects) -> &Cache<Self> {
        &objects.health_checks
    }

    fn wake(context: &Context<impl World>, change: &Change<Self>) {
        for check in change.sides() {
            context.wake(Controller::Repair, Key::beside(check, &check.spec.cluster_name));
        }
    }
}

impl Wakes for VSphereCluster {
    fn cache(objects: &Objects) -> &Cache<Self> {
        &objects.vsphere_clusters
    }

    fn wake(context: &Context<impl World>, change: &Change<Self>) {
        let gates = change.affects(|cluster| {
            let vcenter = annotations::get(cluster, annotations::VCENTER).map(str::to_owned);
            let settings = (Policy::of(cluster), Trust::of(cluster), filter_label(cluster));
            (cluster.spec.clone(), settings, vcenter, cluster.terms())
        });
        for vsphere_cluster in change.sides() {
            context.wake(Controller::Cluster, Key::of(vsphere_cluster));
            if change.affects(|cluster| (meaning(cluster), cluster.spec.clone())) {
                context.wake_dependants(vsphere_cluster);
            }
            if change.new.is_none() {
                context.wake(Controller::OrphanVms, Key::of(vsphere_cluster));
            }
            if let Some(cluster) = context.objects.cluster_key_of(vsphere_cluster) {
                if gates {
                    context.wake_members(&cluster);
                }
                context.wake(Controller::Repair, cluster);
            }
        }
    }
}

impl Wakes for VSphereMachine {
    fn cache(objects: &Objects) -> &Cache<Self> {
        &objects.vsphere_machines
    }

    fn wake(context: &Context<impl World>, change: &Change<Self>) {
        if let Some(old) = &change.old {
            narration::machine_changed(old, change.new.as_deref());
        }
        let gates = change.affects(|machine| (meaning(machine), machine.spec.provider_id.clone()));
        for vsphere_machine in change.sides() {
            context.wake(Controller::Machine, Key::of(vsphere_machine));
            if gates {
                let vm = context.objects.vm_of(vsphere_machine);
                vm.iter().for_each(|vm| context.wake(Controller::Vm, Key::of(&**vm)));
                context
                    .objects
                    .machine_of(vsphere_machine)
                    .iter()
                    .for_each(|m| context.wake_vms_for(m));
            }
        }
        context.member_changed(change);
    }
}

impl Wakes for VSphereVM {
    fn cache(objects: &Objects) -> &Cache<Self> {
        &objects.vms
    }

    fn wake(context: &Context<impl World>, change: &Change<Self>) {
        for vm in change.sides() {
            context.wake(Controller::Vm, Key::of(vm));
            context.wake_claims(&Key::of(vm));
            let family = context.objects.family_of(vm);
            if let Some(owner) = &family.vsphere_machine {
                context.wake(Controller::Machine, Key::of(&**owner));
            }
            if let (None, Some(machine)) = (&change.old, &family.machine) {
                context.wake_vms_for(machine);
            }
            if let (true, Some(cluster)) = (change.affects(|_| ()), &family.vsphere_cluster) {
                context.wake_modules(cluster);
            }
        }
        if change.old.is_none() {
            // It may be the object that an orphan lacked, whichever cluster found that.
            let finders = context.memory.finders_of_orphans();
            finders.iter().for_each(|finder| context.wake_orphan_search(finder));
        } else if change.new.is_none() {
            context.wake_every_orphan_search();
        }
        context.member_changed(change);
    }
}

impl Wakes for VSphereRemediation {
    fn cache(objects: &Objects) -> &Cache<Self> {
        &objects.remediations
    }

    fn wake(context: &Context<impl World>, change: &Change<Self>) {
        change
            .sides()
            .filter_map(Key::cluster_of)
            .for_each(|key| context.wake(Controller::Repair, key));
    }
}
