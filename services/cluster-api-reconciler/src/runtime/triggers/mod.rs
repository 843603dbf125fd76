//! Which change enqueues which controller. An object that is well is reconciled only when one
//! of these says so.

mod machines;
mod references;

use std::time::Duration;

use kube::{Resource, ResourceExt};
use mooring_api::{
    external::capi::Machine,
    stored::{policy::Policy, vm_record::VmRecord, zone_settings::ZoneSettings},
    v1beta2::{VSphereCluster, VSphereVM},
};
use mooring_proto::v1::{operation::State, watch_virtual_machines_response::Event as GatewayEvent};

use super::{context::Context, world::World};
use crate::state::{Cache, Cached, Change, Controller, HasCache, IndexKey, Key, VmState};

/// Surroundings change with every clone, and each enqueue of a missing VM costs vCenter calls.
const SURROUNDINGS_DEBOUNCE: Duration = Duration::from_secs(1);
/// An operation's end brings a reconcile at once. Its progress is worth one only if it takes longer than this.
const PROGRESS_DEBOUNCE: Duration = Duration::from_secs(1);
const DEBOUNCE_PER_MACHINE: Duration = Duration::from_millis(3);

/// A cached kind, and who must hear of its changes.
pub trait Triggers: HasCache {
    fn on_change(context: &Context<impl World>, change: &Change<Self>);
}

impl<W: World> Context<W> {
    pub fn changed<K: Triggers>(&self, changes: impl IntoIterator<Item = Change<K>>) {
        changes.into_iter().for_each(|change| K::on_change(self, &change));
    }

    /// A cluster's credentials or connection changed, or events may have been missed.
    pub fn access_changed(&self, vsphere_cluster: &Key) {
        self.enqueue_left_vms();
        // An owed VM whose cluster has gone has a login under its record's key.
        if self.objects.left.get(vsphere_cluster).is_some() {
            return;
        }
        self.enqueue(Controller::Cluster, vsphere_cluster.clone());
        if let Some(cluster) = self.cluster_behind(vsphere_cluster) {
            self.enqueue_all(&self.objects.vms, &cluster, Controller::Vm);
            self.enqueue_templates_of(&cluster);
            self.enqueue(Controller::Repair, cluster);
        }
        self.enqueue_orphan_search(vsphere_cluster);
        if let Some(own) = self.objects.vsphere_clusters.get(vsphere_cluster) {
            self.enqueue_dependants(&own);
        }
    }

    /// The gateway reported something on the connection that these clusters use.
    pub fn gateway_reported(&self, vsphere_clusters: &[Key], event: &GatewayEvent) {
        let (uuids, marked) = match event {
            // vCenter cannot read this VM's UUIDs, so it may be that of any object that has not found its own.
            GatewayEvent::Changed(vm) | GatewayEvent::Removed(vm) if vm.bios_uuid.is_empty() => {
                for key in vsphere_clusters {
                    self.enqueue_by_reference(key, &vm.reference);
                    self.enqueue_unsettled(key);
                }
                return;
            }
            GatewayEvent::Changed(vm) | GatewayEvent::Removed(vm) => {
                ([&vm.instance_uuid, &vm.bios_uuid], vm.mark.is_some())
            }
            GatewayEvent::Operation(operation) => match &operation.vm {
                Some(vm) => ([&vm.instance_uuid, &vm.bios_uuid], false),
                None => return,
            },
            GatewayEvent::SurroundingsChanged(_) => {
                return vsphere_clusters.iter().for_each(|key| self.enqueue_unsettled(key));
            }
            GatewayEvent::Connection(_) | GatewayEvent::SnapshotEnd(_) => {
                self.busy_vms.forget_all();
                return vsphere_clusters.iter().for_each(|key| self.access_changed(key));
            }
            GatewayEvent::SnapshotStart(_) => return,
        };
        let uuids = uuids.into_iter().filter_map(|uuid| uuid.parse().ok());
        if matches!(event, GatewayEvent::Changed(_)) {
            uuids.clone().for_each(|uuid| self.absences.forget(uuid));
        }
        uuids.clone().for_each(|uuid| self.enqueue_records_of(uuid));
        let index_keys = uuids.map(IndexKey::Uuid);
        let vms: Vec<_> =
            index_keys.flat_map(|index_key| self.objects.vms.find(&index_key)).collect();
        let at = self.now() + self.debounce_of(event);
        vms.iter().for_each(|vm| self.world.enqueue(Controller::Vm, Key::of(&**vm), at));
        if vms.is_empty() {
            for key in vsphere_clusters {
                if marked {
                    self.enqueue_orphan_search(key);
                }
                // It may be the VM of a Node that has no Machine.
                if let (GatewayEvent::Removed(_), Some(cluster)) = (event, self.cluster_behind(key))
                {
                    self.enqueue(Controller::Repair, cluster);
                }
            }
        }
    }

    /// Notes which VMs are being worked on, and returns how long this news of one can wait.
    fn debounce_of(&self, event: &GatewayEvent) -> Duration {
        let is_progress = match event {
            GatewayEvent::Operation(operation) => {
                let is_active = matches!(operation.state(), State::Queued | State::Running);
                let vm = operation.vm.as_ref().and_then(|vm| vm.instance_uuid.parse().ok());
                vm.into_iter().for_each(|vm| self.busy_vms.set(vm, is_active));
                is_active
            }
            GatewayEvent::Changed(vm) => {
                vm.instance_uuid.parse().is_ok_and(|vm| self.busy_vms.contains(vm))
            }
            _ => false,
        };
        if is_progress { PROGRESS_DEBOUNCE } else { Duration::ZERO }
    }

    /// A workload cluster's reachability, Nodes or heartbeats changed.
    pub fn workload_changed(&self, cluster: &Key) {
        self.enqueue_cluster_controller(cluster);
        self.enqueue(Controller::Repair, cluster.clone());
        for vm in self.objects.vms.find(&IndexKey::Cluster(cluster.clone())) {
            let state = self.vm_states.get(&Key::of(&*vm));
            if state.is_suspicious() || state.guest().is_some_and(|guest| guest.rests_on_lease) {
                self.enqueue(Controller::Vm, Key::of(&*vm));
            }
        }
    }

    pub(crate) fn record_vm_state(&self, vm: &Key, cluster: Option<Key>, new: VmState) {
        let old = self.vm_states.replace(vm, new.clone());
        if old == new {
            return;
        }
        self.enqueue_claims(vm);
        if old.offline_networks() != new.offline_networks() {
            let networks = [old.offline_networks(), new.offline_networks()].concat();
            self.vm_states
                .offline_on(&networks)
                .into_iter()
                .for_each(|key| self.enqueue(Controller::Vm, key));
        }
        let casts_doubt = |state: &VmState| (state.is_suspicious(), state.stranding().is_some());
        if casts_doubt(&old) != casts_doubt(&new) {
            // A vCenter's brake holds for every cluster on it.
            self.objects
                .clusters
                .all()
                .iter()
                .for_each(|c| self.enqueue(Controller::Repair, Key::of(&**c)));
        }
        if let Some(cluster) = cluster {
            if new.is_gone() && !old.is_gone() {
                self.world.probe_workload(&cluster);
            }
            self.enqueue_repair_soon(cluster);
        }
    }

    /// The news of a cluster's machines share each reconcile that reads the whole cluster. That waits
    /// longer in a large one, which keeps the cost of a burst from growing with the cluster.
    fn debounce_in(&self, cluster: &Key) -> Duration {
        DEBOUNCE_PER_MACHINE.mul_f64(self.cluster_sizes.get(cluster) as f64)
    }

    fn enqueue_repair_soon(&self, cluster: Key) {
        let delay = Controller::Repair.debounce().max(self.debounce_in(&cluster));
        self.world.enqueue(Controller::Repair, cluster, self.now() + delay);
    }

    fn enqueue_by_reference(&self, vsphere_cluster: &Key, reference: &str) {
        let Some(cluster) = self.cluster_behind(vsphere_cluster) else { return };
        for vm in self.objects.vms.find(&IndexKey::Cluster(cluster)) {
            if VmRecord::of(&vm).is_ok_and(|record| record.reference.as_deref() == Some(reference))
            {
                self.enqueue(Controller::Vm, Key::of(&*vm));
            }
        }
    }

    fn enqueue_unsettled(&self, vsphere_cluster: &Key) {
        let Some(cluster) = self.cluster_behind(vsphere_cluster) else { return };
        self.enqueue_templates_of(&cluster);
        let at = self.now() + SURROUNDINGS_DEBOUNCE;
        for vm in self.objects.vms.find(&IndexKey::Cluster(cluster)) {
            let key = Key::of(&*vm);
            if !matches!(
                self.vm_states.get(&key),
                VmState::Present(_) | VmState::Cloning | VmState::Destroyed
            ) {
                self.world.enqueue(Controller::Vm, key, at);
            }
        }
    }

    /// The checks wait, so that a burst of changes costs one.
    fn enqueue_templates_of(&self, cluster: &Key) {
        for template in self.objects.templates.find(&IndexKey::Cluster(cluster.clone())) {
            self.world.enqueue(
                Controller::MachineTemplate,
                Key::of(&*template),
                self.now() + SURROUNDINGS_DEBOUNCE,
            );
        }
    }

    /// The search waits, so that a burst of deletions costs one listing.
    fn enqueue_orphan_search(&self, vsphere_cluster: &Key) {
        self.orphan_finders.outdate_searches();
        let at = self.now() + self.settings.missing_vm_grace;
        self.world.enqueue(Controller::OrphanVms, vsphere_cluster.clone(), at);
    }

    /// An object that claimed a VM has gone. Any cluster on that VM's vCenter may be the one to tell.
    fn enqueue_every_orphan_search(&self) {
        for vsphere_cluster in self.objects.vsphere_clusters.all() {
            self.enqueue_orphan_search(&Key::of(&*vsphere_cluster));
        }
    }

    /// Enqueues what a cluster lends its login to, or holds back from deletion.
    fn enqueue_dependants(&self, vsphere_cluster: &VSphereCluster) {
        for zone in self.objects.zones.all() {
            let identity = ZoneSettings::of(&zone).identity;
            if zone.is_on_server_of(vsphere_cluster) || identity.is_some() {
                self.enqueue(Controller::Zone, Key::of(&*zone));
            }
            identity
                .into_iter()
                .for_each(|name| self.enqueue(Controller::Identity, Key::global(name)));
        }
        for index_key in vsphere_cluster.index_keys() {
            if let IndexKey::Identity(name) = index_key {
                self.enqueue(Controller::Identity, Key::global(name));
            }
        }
        self.enqueue_modules(vsphere_cluster);
    }

    fn may_have_modules(&self, vsphere_cluster: &VSphereCluster) -> bool {
        !vsphere_cluster.spec.cluster_modules.is_empty()
            || self.settings.feature_gates.node_anti_affinity
            || Policy::of(vsphere_cluster).spread_control_plane
    }

    fn enqueue_modules(&self, vsphere_cluster: &VSphereCluster) {
        if self.may_have_modules(vsphere_cluster) {
            self.enqueue(Controller::Modules, Key::of(vsphere_cluster));
        }
    }

    /// A Machine or VSphereVM of the cluster has changed.
    fn enqueue_modules_soon(&self, cluster: &Key) {
        if let Some(own) = self.objects.vsphere_cluster_of(cluster)
            && self.may_have_modules(&own)
        {
            let at = self.now() + self.debounce_in(cluster);
            self.world.enqueue(Controller::Modules, Key::of(&*own), at);
        }
    }

    fn enqueue_modules_of(&self, cluster: &Key) {
        self.objects.vsphere_cluster_of(cluster).iter().for_each(|own| self.enqueue_modules(own));
    }

    fn enqueue_claims(&self, vm: &Key) {
        let has_pools = |vm: &VSphereVM| {
            vm.spec.vm.network.devices.iter().any(|device| !device.addresses_from_pools.is_empty())
        };
        let wants_some = self.objects.vms.get(vm).is_some_and(|vm| has_pools(&vm));
        if wants_some || self.objects.claims.first(&IndexKey::Vm(vm.clone())).is_some() {
            self.enqueue(Controller::Claims, vm.clone());
        }
    }

    fn cluster_behind(&self, vsphere_cluster: &Key) -> Option<Key> {
        self.objects.cluster_key_of(&*self.objects.vsphere_clusters.get(vsphere_cluster)?)
    }

    fn enqueue_cluster_controller(&self, cluster: &Key) {
        if let Some(vsphere_cluster) = self.objects.vsphere_cluster_of(cluster) {
            self.enqueue(Controller::Cluster, Key::of(&*vsphere_cluster));
        }
    }

    fn enqueue_all<K: Cached>(&self, cache: &Cache<K>, cluster: &Key, controller: Controller) {
        for object in cache.find(&IndexKey::Cluster(cluster.clone())) {
            self.enqueue(controller, Key::of(&*object));
        }
    }

    fn enqueue_members(&self, cluster: &Key) {
        self.enqueue_all(&self.objects.vsphere_machines, cluster, Controller::Machine);
        self.enqueue_all(&self.objects.vms, cluster, Controller::Vm);
        self.enqueue_modules_of(cluster);
        // A claim can outlive its VSphereVM, so the claims are gone through too.
        let vms = self.objects.vms.find(&IndexKey::Cluster(cluster.clone()));
        vms.iter().for_each(|vm| self.enqueue_claims(&Key::of(&**vm)));
        for claim in self.objects.claims.find(&IndexKey::Cluster(cluster.clone())) {
            references::claimant(&*claim, &claim.name_any())
                .iter()
                .for_each(|vm| self.enqueue_claims(vm));
        }
    }

    /// Enqueues the Machine's VSphereVM, and its stand-in if it has both.
    fn enqueue_vms_for(&self, machine: &Machine) {
        let named = self.objects.vms.find(&IndexKey::Machine(Key::of(machine)));
        for vm in named.into_iter().chain(self.objects.vm_for(machine)) {
            self.enqueue(Controller::Vm, Key::of(&*vm));
        }
    }

    /// A machine or VM changed. A deleting cluster waits for the last of them to go.
    fn member_changed<K: Cached>(&self, change: &Change<K>) {
        for cluster in change.sides().filter_map(Key::cluster_of) {
            if change.affects(|member| member.meta().finalizers.clone()) {
                self.enqueue_cluster_controller(&cluster);
            }
            self.enqueue_repair_soon(cluster);
        }
    }
}

/// The metadata that decisions read: not the version, which changes with every write.
fn meaning<K: Resource>(object: &K) -> impl PartialEq + use<K> {
    let meta = object.meta().clone();
    (meta.uid, meta.labels, meta.annotations, meta.owner_references, meta.deletion_timestamp)
}
