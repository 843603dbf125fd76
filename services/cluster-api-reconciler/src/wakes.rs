//! Which change wakes which controller. No controller polls, so a wake that is
//! missing here is an object that sticks.

use std::time::Duration;

use kube::Resource;
use mooring_api::{
    annotations,
    capi::{Cluster, Machine, MachineHealthCheck},
    policy::Policy,
    v1beta2::{VSphereCluster, VSphereMachine, VSphereRemediation, VSphereVM},
};
use mooring_proto::v1::watch_virtual_machines_response::Event as GatewayEvent;

use crate::{
    context::Context,
    controllers::Controller,
    state::{Cache, Cached, Change, Key, Objects, Sighting, Term},
    world::World,
};

/// Surroundings change with every clone, and each wake of a missing VM costs vCenter calls.
const SURROUNDINGS_DEBOUNCE: Duration = Duration::from_secs(1);

/// A cached kind, and who must hear of its changes.
pub trait Wakes: Cached {
    fn cache(objects: &Objects) -> &Cache<Self>;
    fn wake(context: &Context<impl World>, change: &Change<Self>);
}

impl<W: World> Context<W> {
    pub fn changed<K: Wakes>(&self, changes: impl IntoIterator<Item = Change<K>>) {
        changes.into_iter().for_each(|change| K::wake(self, &change));
    }

    /// A cluster's credentials or connection changed, or events may have been missed.
    pub fn access_changed(&self, vsphere_cluster: &Key) {
        self.wake(Controller::Cluster, vsphere_cluster.clone());
        if let Some(cluster) = self.cluster_behind(vsphere_cluster) {
            self.wake_all(&self.objects.vms, &cluster, Controller::Vm);
            self.wake(Controller::Repair, cluster);
        }
        self.wake_orphan_search(vsphere_cluster);
    }

    /// The gateway reported something on the connection that these clusters use.
    pub fn gateway_reported(&self, vsphere_clusters: &[Key], event: &GatewayEvent) {
        let (uuids, marked) = match event {
            GatewayEvent::Changed(vm) | GatewayEvent::Removed(vm) => {
                ([&vm.instance_uuid, &vm.bios_uuid], vm.mark.is_some())
            }
            GatewayEvent::Operation(operation) => match &operation.vm {
                Some(vm) => ([&vm.instance_uuid, &vm.bios_uuid], false),
                None => return,
            },
            GatewayEvent::SurroundingsChanged(_) => {
                return vsphere_clusters.iter().for_each(|key| self.wake_unsettled(key));
            }
            GatewayEvent::Connection(_) | GatewayEvent::SnapshotEnd(_) => {
                return vsphere_clusters.iter().for_each(|key| self.access_changed(key));
            }
            GatewayEvent::SnapshotStart(_) => return,
        };
        let terms = uuids.into_iter().filter_map(|uuid| uuid.parse().ok()).map(Term::Uuid);
        let vms: Vec<_> = terms.flat_map(|term| self.objects.vms.find(&term)).collect();
        vms.iter().for_each(|vm| self.wake(Controller::Vm, Key::of(&**vm)));
        if vms.is_empty() {
            for key in vsphere_clusters {
                if marked {
                    self.wake_orphan_search(key);
                }
                // It may be the VM of a Node that has no Machine.
                if let (GatewayEvent::Removed(_), Some(cluster)) = (event, self.cluster_behind(key))
                {
                    self.wake(Controller::Repair, cluster);
                }
            }
        }
    }

    /// A workload cluster's reachability, Nodes or heartbeats changed.
    pub fn workload_changed(&self, cluster: &Key) {
        self.wake_cluster_controller(cluster);
        self.wake(Controller::Repair, cluster.clone());
        for vm in self.objects.vms.find(&Term::Cluster(cluster.clone())) {
            if self.sightings.get(&Key::of(&*vm)).is_suspicious() {
                self.wake(Controller::Vm, Key::of(&*vm));
            }
        }
    }

    pub(crate) fn record_sighting(&self, vm: &Key, cluster: Option<Key>, new: Sighting) {
        let old = self.sightings.replace(vm, new.clone());
        if old == new {
            return;
        }
        if old.offline_networks() != new.offline_networks() {
            let networks = [old.offline_networks(), new.offline_networks()].concat();
            self.sightings
                .offline_on(&networks)
                .into_iter()
                .for_each(|key| self.wake(Controller::Vm, key));
        }
        if old.is_suspicious() != new.is_suspicious() {
            // A vCenter's brake holds for every cluster on it.
            self.objects
                .clusters
                .all()
                .iter()
                .for_each(|c| self.wake(Controller::Repair, Key::of(&**c)));
        }
        if let Some(cluster) = cluster {
            if new.is_gone() && !old.is_gone() {
                self.world.probe_workload(&cluster);
            }
            self.wake(Controller::Repair, cluster);
        }
    }

    fn wake_unsettled(&self, vsphere_cluster: &Key) {
        let Some(cluster) = self.cluster_behind(vsphere_cluster) else { return };
        let at = self.now() + SURROUNDINGS_DEBOUNCE;
        for vm in self.objects.vms.find(&Term::Cluster(cluster)) {
            let key = Key::of(&*vm);
            if !matches!(
                self.sightings.get(&key),
                Sighting::Present(_) | Sighting::Cloning | Sighting::Destroyed
            ) {
                self.world.wake(Controller::Vm, key, at);
            }
        }
    }

    /// The search waits, so that a burst of deletions costs one listing.
    fn wake_orphan_search(&self, vsphere_cluster: &Key) {
        let at = self.now() + self.settings.missing_vm_grace;
        self.world.wake(Controller::OrphanVms, vsphere_cluster.clone(), at);
    }

    fn cluster_behind(&self, vsphere_cluster: &Key) -> Option<Key> {
        self.objects.cluster_key_of(&*self.objects.vsphere_clusters.get(vsphere_cluster)?)
    }

    fn wake_cluster_controller(&self, cluster: &Key) {
        if let Some(vsphere_cluster) = self.objects.vsphere_cluster_of(cluster) {
            self.wake(Controller::Cluster, Key::of(&*vsphere_cluster));
        }
    }

    fn wake_all<K: Cached>(&self, cache: &Cache<K>, cluster: &Key, controller: Controller) {
        for object in cache.find(&Term::Cluster(cluster.clone())) {
            self.wake(controller, Key::of(&*object));
        }
    }

    fn wake_members(&self, cluster: &Key) {
        self.wake_all(&self.objects.vsphere_machines, cluster, Controller::Machine);
        self.wake_all(&self.objects.vms, cluster, Controller::Vm);
    }

    /// Wakes the Machine's VSphereVM, and its stand-in if it has both.
    fn wake_vms_for(&self, machine: &Machine) {
        let named = self.objects.vms.find(&Term::Machine(Key::of(machine)));
        for vm in named.into_iter().chain(self.objects.vm_for(machine)) {
            self.wake(Controller::Vm, Key::of(&*vm));
        }
    }

    /// A machine or VM changed. A deleting cluster waits for the last of them to go.
    fn member_changed<K: Cached>(&self, change: &Change<K>) {
        for cluster in change.sides().filter_map(Key::cluster_of) {
            if change.new.is_none() {
                self.wake_cluster_controller(&cluster);
            }
            self.wake(Controller::Repair, cluster);
        }
    }
}

/// The metadata that decisions read: not the version, which changes with every write.
fn meaning<K: Resource>(object: &K) -> impl PartialEq + use<K> {
    let meta = object.meta().clone();
    (meta.uid, meta.labels, meta.annotations, meta.owner_references, meta.deletion_timestamp)
}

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
        for machine in change.sides() {
            let Some(name) = machine.vsphere_machine_name() else { continue };
            if gates {
                context.wake(Controller::Machine, Key::beside(machine, name));
                context.wake_vms_for(machine);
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
            (cluster.spec.clone(), Policy::of(cluster), vcenter, cluster.terms())
        });
        for vsphere_cluster in change.sides() {
            context.wake(Controller::Cluster, Key::of(vsphere_cluster));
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
            let family = context.objects.family_of(vm);
            if let Some(owner) = &family.vsphere_machine {
                context.wake(Controller::Machine, Key::of(&**owner));
            }
            if let (None, Some(machine)) = (&change.old, &family.machine) {
                context.wake_vms_for(machine);
            }
            if let (true, Some(cluster)) = (change.affects(|_| ()), &family.vsphere_cluster) {
                context.wake_orphan_search(&Key::of(&**cluster));
            }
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
