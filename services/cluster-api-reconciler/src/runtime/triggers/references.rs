//! Who hears of changes to what machines refer to: templates, addresses, identities and zones.

use k8s_openapi::api::core::v1::Namespace;
use kube::{Resource, ResourceExt};
use mooring_api::{
    external::{
        capi::MachineDeployment,
        ipam::{self, IPAddress, IPAddressClaim},
    },
    stored::zone_settings::ZoneSettings,
    v1beta2::{
        VSphereClusterIdentity, VSphereDeploymentZone, VSphereFailureDomain,
        VSphereMachineTemplate, VSphereRemediationTemplate,
    },
};

use super::{Triggers, meaning};
use crate::{
    runtime::{context::Context, world::World},
    state::{Change, Controller, IndexKey, Key},
};

/// The VSphereVM that a claim in the object's namespace is named for.
pub fn claimant(object: &impl Resource, claim: &str) -> Option<Key> {
    ipam::claimant(claim).map(|vm| Key::beside(object, vm))
}

fn enqueue_identity(context: &Context<impl World>, name: String) {
    for user in context.objects.vsphere_clusters.find(&IndexKey::Identity(name.clone())) {
        context.enqueue(Controller::Cluster, Key::of(&*user));
    }
    for zone in context.objects.zones.all() {
        if ZoneSettings::of(&zone).identity.as_ref() == Some(&name) {
            context.enqueue(Controller::Zone, Key::of(&*zone));
            enqueue_every_cluster(context);
        }
    }
    context.enqueue(Controller::Identity, Key::global(name));
}

/// Any may have VMs in a zone with an identity, whatever it selects now.
fn enqueue_every_cluster(context: &Context<impl World>) {
    for cluster in context.objects.vsphere_clusters.all() {
        context.enqueue(Controller::Cluster, Key::of(&*cluster));
    }
}

fn enqueue_machines_in(context: &Context<impl World>, zone: &VSphereDeploymentZone) {
    for machine in context.objects.machines.find(&IndexKey::Zone(zone.name_any())) {
        if let Some(name) = machine.vsphere_machine_name() {
            context.enqueue(Controller::Machine, Key::beside(&*machine, name));
            context.enqueue_vms_for(&machine);
        }
    }
}

impl Triggers for VSphereRemediationTemplate {
    fn on_change(context: &Context<impl World>, change: &Change<Self>) {
        change
            .new
            .iter()
            .for_each(|new| context.enqueue(Controller::RemediationTemplate, Key::of(&**new)));
    }
}

impl Triggers for VSphereMachineTemplate {
    fn on_change(context: &Context<impl World>, change: &Change<Self>) {
        change
            .new
            .iter()
            .for_each(|new| context.enqueue(Controller::MachineTemplate, Key::of(&**new)));
    }
}

impl Triggers for MachineDeployment {
    fn on_change(context: &Context<impl World>, change: &Change<Self>) {
        for deployment in change.sides().filter(|_| change.affects(|it| it.spec.clone())) {
            context.enqueue_templates_of(&Key::beside(deployment, &deployment.spec.cluster_name));
            context.enqueue_modules_of(&Key::beside(deployment, &deployment.spec.cluster_name));
        }
    }
}

impl Triggers for IPAddressClaim {
    fn on_change(context: &Context<impl World>, change: &Change<Self>) {
        for vm in change.sides().filter_map(|claim| claimant(claim, &claim.name_any())) {
            context.enqueue(Controller::Claims, vm.clone());
            context.enqueue(Controller::Vm, vm);
        }
    }
}

impl Triggers for IPAddress {
    fn on_change(context: &Context<impl World>, change: &Change<Self>) {
        for vm in change.sides().filter_map(|it| claimant(it, &it.spec.claim_ref.name)) {
            context.enqueue(Controller::Vm, vm);
        }
    }
}

impl Triggers for Namespace {
    fn on_change(context: &Context<impl World>, change: &Change<Self>) {
        if change.affects(|namespace| namespace.labels().clone()) {
            let identities = context.objects.identities.all();
            identities.iter().for_each(|identity| enqueue_identity(context, identity.name_any()));
        }
    }
}

impl Triggers for VSphereClusterIdentity {
    fn on_change(context: &Context<impl World>, change: &Change<Self>) {
        change.sides().for_each(|identity| enqueue_identity(context, identity.name_any()));
    }
}

impl Triggers for VSphereDeploymentZone {
    fn on_change(context: &Context<impl World>, change: &Change<Self>) {
        let clusters = context.objects.vsphere_clusters.all();
        for selecting in clusters.iter().filter(|it| it.spec.failure_domain_selector.is_some()) {
            context.enqueue(Controller::Cluster, Key::of(&**selecting));
        }
        for zone in change.sides() {
            context.enqueue(Controller::Zone, Key::of(zone));
            if change.affects(|zone| (meaning(zone), zone.spec.clone())) {
                enqueue_machines_in(context, zone);
                if let Some(identity) = ZoneSettings::of(zone).identity {
                    context.enqueue(Controller::Identity, Key::global(identity));
                    enqueue_every_cluster(context);
                }
            }
        }
    }
}

impl Triggers for VSphereFailureDomain {
    fn on_change(context: &Context<impl World>, change: &Change<Self>) {
        for zone in context.objects.zones.all() {
            if change.sides().any(|domain| domain.name_any() == zone.spec.failure_domain) {
                context.enqueue(Controller::Zone, Key::of(&*zone));
                enqueue_machines_in(context, &zone);
            }
        }
    }
}
