//! Who hears of changes to what machines refer to: templates, addresses, identities and zones.

use k8s_openapi::api::core::v1::Namespace;
use kube::{Resource, ResourceExt};
use mooring_api::{
    capi::MachineDeployment,
    ipam::{self, IPAddress, IPAddressClaim},
    v1beta2::{
        VSphereClusterIdentity, VSphereDeploymentZone, VSphereFailureDomain, VSphereMachineTemplate,
    },
};

use super::{Wakes, meaning};
use crate::{
    context::Context,
    controllers::Controller,
    state::{Cache, Change, Key, Objects, Term},
    world::World,
};

/// The VSphereVM that a claim in the object's namespace is named for.
pub fn claimant(object: &impl Resource, claim: &str) -> Option<Key> {
    ipam::claimant(claim).map(|vm| Key::beside(object, vm))
}

fn wake_identity(context: &Context<impl World>, name: String) {
    for user in context.objects.vsphere_clusters.find(&Term::Identity(name.clone())) {
        context.wake(Controller::Cluster, Key::of(&*user));
    }
    context.wake(Controller::Identity, Key::global(name));
}

fn wake_machines_in(context: &Context<impl World>, zone: &VSphereDeploymentZone) {
    for machine in context.objects.machines.find(&Term::Zone(zone.name_any())) {
        if let Some(name) = machine.vsphere_machine_name() {
            context.wake(Controller::Machine, Key::beside(&*machine, name));
            context.wake_vms_for(&machine);
        }
    }
}

impl Wakes for VSphereMachineTemplate {
    fn cache(objects: &Objects) -> &Cache<Self> {
        &objects.templates
    }

    fn wake(context: &Context<impl World>, change: &Change<Self>) {
        change.new.iter().for_each(|new| context.wake(Controller::Capacity, Key::of(&**new)));
    }
}

impl Wakes for MachineDeployment {
    fn cache(objects: &Objects) -> &Cache<Self> {
        &objects.deployments
    }

    fn wake(context: &Context<impl World>, change: &Change<Self>) {
        for deployment in change.sides().filter(|_| change.affects(|_| ())) {
            context.wake_modules_of(&Key::beside(deployment, &deployment.spec.cluster_name));
        }
    }
}

impl Wakes for IPAddressClaim {
    fn cache(objects: &Objects) -> &Cache<Self> {
        &objects.claims
    }

    fn wake(context: &Context<impl World>, change: &Change<Self>) {
        for vm in change.sides().filter_map(|claim| claimant(claim, &claim.name_any())) {
            context.wake(Controller::Claims, vm.clone());
            context.wake(Controller::Vm, vm);
        }
    }
}

impl Wakes for IPAddress {
    fn cache(objects: &Objects) -> &Cache<Self> {
        &objects.addresses
    }

    fn wake(context: &Context<impl World>, change: &Change<Self>) {
        for vm in change.sides().filter_map(|it| claimant(it, &it.spec.claim_ref.name)) {
            context.wake(Controller::Vm, vm);
        }
    }
}

impl Wakes for Namespace {
    fn cache(objects: &Objects) -> &Cache<Self> {
        &objects.namespaces
    }

    fn wake(context: &Context<impl World>, change: &Change<Self>) {
        if change.affects(|namespace| namespace.labels().clone()) {
            let identities = context.objects.identities.all();
            identities.iter().for_each(|identity| wake_identity(context, identity.name_any()));
        }
    }
}

impl Wakes for VSphereClusterIdentity {
    fn cache(objects: &Objects) -> &Cache<Self> {
        &objects.identities
    }

    fn wake(context: &Context<impl World>, change: &Change<Self>) {
        change.sides().for_each(|identity| wake_identity(context, identity.name_any()));
    }
}

impl Wakes for VSphereDeploymentZone {
    fn cache(objects: &Objects) -> &Cache<Self> {
        &objects.zones
    }

    fn wake(context: &Context<impl World>, change: &Change<Self>) {
        let clusters = context.objects.vsphere_clusters.all();
        for selecting in clusters.iter().filter(|it| it.spec.failure_domain_selector.is_some()) {
            context.wake(Controller::Cluster, Key::of(&**selecting));
        }
        for zone in change.sides() {
            context.wake(Controller::Zone, Key::of(zone));
            if change.affects(|zone| (meaning(zone), zone.spec.clone())) {
                wake_machines_in(context, zone);
            }
        }
    }
}

impl Wakes for VSphereFailureDomain {
    fn cache(objects: &Objects) -> &Cache<Self> {
        &objects.failure_domains
    }

    fn wake(context: &Context<impl World>, change: &Change<Self>) {
        for zone in context.objects.zones.all() {
            if change.sides().any(|domain| domain.name_any() == zone.spec.failure_domain) {
                context.wake(Controller::Zone, Key::of(&*zone));
                wake_machines_in(context, &zone);
            }
        }
    }
}
