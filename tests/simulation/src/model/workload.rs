//! A workload cluster: its API, its etcd members, and its Nodes with their Leases.

use uuid::Uuid;

use super::{HealthCheck, Model, VmId};
use crate::{event_queue::Millis, journal::note};

/// Who cannot reach the workload API.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Cut {
    Everyone,
    ClusterApi,
    Mooring,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Node {
    pub name: String,
    pub uid: String,
    pub vm: VmId,
    /// As its guest reports it.
    pub bios_uuid: Uuid,
    /// The cloud provider sets it a little after the Node registers.
    pub has_provider_id: bool,
    /// When it stopped renewing its Lease.
    pub silent_since: Option<Millis>,
    /// It renews its Lease and is not ready, which no restart mends.
    pub lacks_cni: bool,
    /// When it last became healthy.
    pub recovered_at: Millis,
}

/// One cluster: what its owners want, and what runs.
#[derive(Clone, Default)]
pub struct Site {
    pub name: String,
    pub control_plane_size: usize,
    pub workers: usize,
    pub machines_made: usize,
    /// The most Machines that it has had at once.
    pub largest: usize,
    pub external_etcd: bool,
    /// Whether its guests report their BIOS UUIDs in the other byte order.
    pub swaps_uuids: bool,
    pub health_check: Option<HealthCheck>,
    /// Since when its health check has been paused, or has selected nothing.
    pub unchecked_since: Option<Millis>,
    /// Whether the guest of its first control plane machine never starts Kubernetes.
    pub has_false_start: bool,
    pub paused_since: Option<Millis>,
    pub cut: Option<Cut>,
    /// Whether a first control plane machine has ever come up.
    pub initialized: bool,
    /// With external etcd, these are only API servers.
    pub etcd_members: Vec<VmId>,
    pub nodes: Vec<Node>,
}

impl Site {
    pub fn new(name: &str, control_plane_size: usize, workers: usize) -> Self {
        Self { name: name.into(), control_plane_size, workers, ..Self::default() }
    }

    pub fn next_machine_name(&self, control_plane: bool) -> String {
        format!("{}-{}{}", self.name, if control_plane { "cp" } else { "w" }, self.machines_made)
    }

    pub fn is_quorate(&self, running: usize, members: usize) -> bool {
        running > if self.external_etcd { 0 } else { members / 2 }
    }
}

impl Model {
    pub fn api_serves(&self, site: usize) -> bool {
        let members = &self.sites[site].etcd_members;
        let running = members.iter().filter(|&&vm| self.vcenter[vm].is_online()).count();
        self.sites[site].is_quorate(running, members.len())
    }

    pub fn cluster_api_reaches(&self, site: usize) -> bool {
        matches!(self.sites[site].cut, None | Some(Cut::Mooring)) && self.api_serves(site)
    }

    pub fn mooring_reaches(&self, site: usize) -> bool {
        matches!(self.sites[site].cut, None | Some(Cut::ClusterApi)) && self.api_serves(site)
    }

    pub(super) fn drop_etcd_members(&mut self, site: usize, leaves: impl Fn(&str) -> bool) {
        self.sites[site].etcd_members.retain(|&vm| !leaves(&self.vcenter[vm].name));
    }

    pub fn remove_nodes(&mut self, site: usize, goes: impl Fn(&Node) -> bool) {
        self.sites[site].nodes.retain(|node| !goes(node));
        self.stir();
    }

    pub(super) fn run_kubelets(&mut self, site: usize) {
        let (now, serves) = (self.now(), self.api_serves(site));
        let mut changed = false;
        for node in &mut self.sites[site].nodes {
            let renews = serves && self.vcenter[node.vm].is_online();
            changed |= renews != node.silent_since.is_none() || renews && !node.has_provider_id;
            if renews && node.silent_since.is_some() {
                node.recovered_at = now;
            }
            node.silent_since = node.silent_since.or(Some(now)).filter(|_| !renews);
            node.has_provider_id |= renews;
        }
        for id in self.vcenter.ids() {
            let (vm, cluster) = (&self.vcenter[id], &self.sites[site]);
            let is_dud = cluster.has_false_start && vm.name.ends_with("-cp0");
            let founds = vm.is_control_plane() && !cluster.initialized;
            if vm.site == Some(site)
                && !is_dud
                && vm.is_online()
                && (serves || founds)
                && cluster.nodes.iter().all(|node| node.name != vm.name)
            {
                self.register_node(site, id);
                changed = true;
            }
        }
        if changed {
            self.stir();
        }
    }

    fn register_node(&mut self, site: usize, id: VmId) {
        note!(self, "guest: {} registers its Node", self.vcenter[id].name);
        let (vm, cluster) = (&mut self.vcenter[id], &mut self.sites[site]);
        if vm.is_control_plane() && !vm.has_joined {
            cluster.initialized = true;
            cluster.etcd_members.push(id);
        }
        vm.has_joined = true;
        let (name, uid) = (vm.name.clone(), self.random.uuid().to_string());
        let bios_uuid = if cluster.swaps_uuids { vm.swapped_bios() } else { vm.bios };
        cluster.nodes.push(Node {
            name,
            uid,
            vm: id,
            bios_uuid,
            recovered_at: self.events.now(),
            ..Node::default()
        });
    }
}
