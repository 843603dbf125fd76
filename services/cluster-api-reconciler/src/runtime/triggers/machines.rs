//! Who hears of changes to a cluster's own objects and its machines'.

use mooring_api::{
    external::capi::{self, Cluster, DeletionPhase, Machine, MachineHealthCheck},
    stored::{annotations, left, policy::Policy, trust::Trust, vm_record},
    v1beta2::{VSphereCluster, VSphereMachine, VSphereRemediation, VSphereVM},
};

use super::{Triggers, meaning};
use crate::{
    runtime::{context::Context, scope::filter_label, spans, world::World},
    state::{Cached, Change, Controller, IndexKey, Key},
};

impl Triggers for Cluster {
    fn on_change(context: &Context<impl World>, change: &Change<Self>) {
        let gates =
            change.affects(|c| (meaning(c), c.spec.clone(), c.status.initialization.clone()));
        if !gates && !change.affects(|cluster| cluster.status.clone()) {
            return;
        }
        for cluster in change.sides() {
            let key = Key::of(cluster);
            if let Some(name) = cluster.vsphere_cluster_name() {
                context.enqueue(Controller::Cluster, Key::beside(cluster, name));
            }
            if gates {
                context.enqueue_members(&key);
                let checks = context.objects.health_checks.find(&IndexKey::Cluster(key.clone()));
                checks.iter().for_each(|check| enqueue_template_of(context, check));
            }
            context.enqueue(Controller::Repair, key);
        }
    }
}

impl Triggers for Machine {
    fn on_change(context: &Context<impl World>, change: &Change<Self>) {
        change
            .new
            .iter()
            .for_each(|new| spans::deletion_moved_on(&context.objects, change.old.as_deref(), new));
        let gates = change.affects(|machine| {
            let progress = (
                machine.status.node_ref.is_some(),
                machine.deletion_phase().is_some_and(DeletionPhase::is_past_hooks),
            );
            (meaning(machine), machine.spec.clone(), progress)
        });
        if !gates && !change.affects(|machine| machine.status.clone()) {
            return;
        }
        if change.new.is_none() {
            context.enqueue_every_orphan_search();
        }
        for machine in change.sides() {
            let Some(name) = machine.vsphere_machine_name() else { continue };
            if gates {
                context.enqueue(Controller::Machine, Key::beside(machine, name));
                context.enqueue_vms_for(machine);
                context.enqueue_modules_soon(&Key::beside(machine, &machine.spec.cluster_name));
            }
            if let (None, Some(zone)) = (&change.new, &machine.spec.failure_domain) {
                context.enqueue(Controller::Zone, Key::global(zone));
            }
            context.enqueue_repair_soon(Key::beside(machine, &machine.spec.cluster_name));
        }
    }
}

impl Triggers for MachineHealthCheck {
    fn on_change(context: &Context<impl World>, change: &Change<Self>) {
        for check in change.sides() {
            context.enqueue(Controller::Repair, Key::beside(check, &check.spec.cluster_name));
        }
        if let Some(check) = change.new.as_ref().filter(|_| change.affects(|it| it.spec.clone())) {
            enqueue_template_of(context, check);
        }
    }
}

fn enqueue_template_of(context: &Context<impl World>, check: &MachineHealthCheck) {
    if let Some(name) = check.remediation_template() {
        context.enqueue(Controller::RemediationTemplate, Key::beside(check, name));
    }
}

impl Triggers for VSphereCluster {
    fn on_change(context: &Context<impl World>, change: &Change<Self>) {
        let gates = change.affects(|cluster| {
            let vcenter = annotations::get(cluster, annotations::VCENTER).map(str::to_owned);
            let settings = (Policy::of(cluster), Trust::of(cluster), filter_label(cluster));
            (cluster.spec.clone(), settings, vcenter, cluster.index_keys())
        });
        for vsphere_cluster in change.sides() {
            context.enqueue(Controller::Cluster, Key::of(vsphere_cluster));
            for owed in left::owed_by(vsphere_cluster) {
                let record = context.left_key(owed.kind, owed.id);
                // clusterctl's mark replaces every other annotation, so only the old side has the debts.
                if change.sides().any(capi::is_moving) {
                    context.objects.left.note_moved(&record);
                }
                context.enqueue(Controller::LeftVms, record);
            }
            if change.affects(|cluster| (meaning(cluster), cluster.spec.clone())) {
                context.enqueue_dependants(vsphere_cluster);
            }
            if change.new.is_none() {
                context.enqueue(Controller::OrphanVms, Key::of(vsphere_cluster));
            }
            if let Some(cluster) = context.objects.cluster_key_of(vsphere_cluster) {
                if gates {
                    context.enqueue_members(&cluster);
                }
                context.enqueue(Controller::Repair, cluster);
            }
        }
    }
}

impl Triggers for VSphereMachine {
    fn on_change(context: &Context<impl World>, change: &Change<Self>) {
        if let Some(old) = &change.old {
            spans::machine_changed(context, old, change.new.as_deref());
        }
        if change.new.is_none() {
            context.enqueue_every_orphan_search();
            change
                .sides()
                .filter_map(Key::cluster_of)
                .for_each(|cluster| context.enqueue_templates_of(&cluster));
        }
        let gates = change.affects(|machine| (meaning(machine), machine.spec.provider_id.clone()));
        for vsphere_machine in change.sides() {
            context.enqueue(Controller::Machine, Key::of(vsphere_machine));
            if gates {
                let vm = context.objects.vm_of(vsphere_machine);
                vm.iter().for_each(|vm| context.enqueue(Controller::Vm, Key::of(&**vm)));
                context
                    .objects
                    .machine_of(vsphere_machine)
                    .iter()
                    .for_each(|m| context.enqueue_vms_for(m));
            }
        }
        context.member_changed(change);
    }
}

impl Triggers for VSphereVM {
    fn on_change(context: &Context<impl World>, change: &Change<Self>) {
        for vm in change.sides() {
            context.enqueue(Controller::Vm, Key::of(vm));
            context.enqueue_claims(&Key::of(vm));
            let family = context.objects.family_of(vm);
            if let Some(owner) = &family.vsphere_machine {
                context.enqueue(Controller::Machine, Key::of(&**owner));
            }
            if let (None, Some(machine)) = (&change.old, &family.machine) {
                context.enqueue_vms_for(machine);
            }
            if let (true, Some(cluster)) = (change.affects(|_| ()), Key::cluster_of(vm)) {
                context.enqueue_modules_soon(&cluster);
            }
        }
        if change.old.is_none() {
            // It may be the object that an orphan lacked, whichever cluster found that.
            let finders = context.orphan_finders.all();
            finders.iter().for_each(|finder| context.enqueue_orphan_search(finder));
        } else if change.new.is_none() {
            context.enqueue_every_orphan_search();
        }
        if change.old.is_none() || change.new.is_none() {
            change
                .sides()
                .filter_map(vm_record::bios_uuid)
                .for_each(|vm| context.enqueue_records_of(vm));
        }
        context.member_changed(change);
    }
}

impl Triggers for VSphereRemediation {
    fn on_change(context: &Context<impl World>, change: &Change<Self>) {
        change
            .sides()
            .filter_map(Key::cluster_of)
            .for_each(|key| context.enqueue(Controller::Repair, key));
    }
}
