//! A machine on a host that vCenter cannot reach goes only if it serves no more, and its VM is then
//! destroyed as soon as it can be.

use kube::ResourceExt;
use mooring_api::{
    external::capi,
    status::conditions::{self, HasConditions},
    stored::{
        left::{Kind, Left},
        policy::Policy,
    },
};

use super::{STALENESS, limits::Brake};
use crate::{
    event_queue::{MINUTE, Millis},
    journal::require,
    model::{Host, Model, VmId},
};

const DEAD_HOST_TIMEOUT: Millis = 5 * MINUTE;

/// A time for which a VM's host was disconnected.
#[derive(Clone, Copy)]
pub struct Outage {
    host: usize,
    since: Millis,
    until: Option<Millis>,
}

impl Model {
    pub fn witness_host(&mut self, id: VmId) {
        let (now, host) = (self.now(), self.vcenter[id].host);
        let is_away = self.vcenter.hosts[host] == Host::Disconnected;
        match self.witness.outages.get_mut(&id) {
            // So short a return may have gone unseen.
            Some(outage) if outage.until.is_none_or(|until| now < until + STALENESS) => {
                outage.until = outage.until.or(Some(now)).filter(|_| !is_away);
            }
            _ if is_away => {
                self.witness.outages.insert(id, Outage { host, since: now, until: None });
            }
            _ => {}
        }
    }

    /// Set if the reconciler may believe that the VM's host has been away for the whole timeout.
    pub(super) fn long_outage(&self, id: VmId) -> Option<Outage> {
        let now = self.now();
        self.witness.outages.get(&id).copied().filter(|outage| {
            outage.since + DEAD_HOST_TIMEOUT <= now
                && outage.until.is_none_or(|until| now < until + STALENESS)
        })
    }

    /// Whether its Node, if it has one, has been silent for so long, or was until just now.
    pub(super) fn has_been_silent(&self, id: VmId, time: Millis) -> bool {
        let (now, mut nodes) = (self.now(), self.sites.iter().flat_map(|site| &site.nodes));
        nodes.find(|node| node.vm == id).is_none_or(|node| {
            node.silent_since.is_some_and(|since| since + time <= now)
                || now < node.recovered_at + STALENESS
        })
    }

    /// Whether the reconciler may let this machine go for its host's sake. If so, that is counted.
    pub(super) fn is_written_off(&mut self, machine: &str) -> bool {
        let Some((id, site)) = self.live_vm(machine).zip(self.site_of(machine)) else {
            return false;
        };
        let cluster = self.sites[site].name.clone();
        let replaces =
            self.api.vsphere_clusters.get(&cluster).is_some_and(|own| Policy::of(&own).replace);
        let Some(outage) = self
            .long_outage(id)
            .filter(|_| replaces && self.has_been_silent(id, DEAD_HOST_TIMEOUT))
        else {
            return false;
        };
        self.journal.count("machine written off");
        self.check_brake_for(Brake::Losses, machine, &format!("{cluster}-host{}", outage.host));
        true
    }

    pub(super) fn check_debt(&mut self, id: VmId) {
        let name = self.vcenter[id].name.clone();
        let cluster =
            self.site_of(&name).and_then(|site| self.api.clusters.get(&self.sites[site].name));
        let may_go = cluster.is_none_or(|cluster| capi::is_deleting(&*cluster))
            || self.has_been_silent(id, 0);
        let is_asked = self.witness.doomed.contains(&name);
        require!(
            self,
            "owed",
            is_asked && may_go && self.long_outage(id).is_some(),
            "{name} was owed too soon"
        );
        self.journal.count("VM owed");
    }

    pub(super) fn is_owed(&self, id: VmId) -> bool {
        self.debts().any(|debt| debt.id == self.vcenter[id].instance)
    }

    fn debts(&self) -> impl Iterator<Item = Left> {
        let records = self.api.left.values().filter_map(|stored| Left::of(stored).ok());
        records.filter(|left| left.kind == Kind::OwedVm)
    }

    /// At rest every host is back.
    pub(super) fn review_hosts(&mut self) {
        let unpaid = self
            .vcenter
            .ids()
            .find(|&id| self.is_owed(id) && self.vcenter[id].exists() && !self.has_replica(id));
        require!(self, "owed", unpaid.is_none(), "the VM {unpaid:?} is still owed");
        for site in 0..self.sites.len() {
            self.review_spread(site);
        }
    }

    fn review_spread(&mut self, site: usize) {
        let site = &self.sites[site];
        let mut machines = self.api.machines.of_cluster(&site.name);
        machines.retain(|machine| machine.is_control_plane());
        let vms = machines
            .iter()
            .filter_map(|machine| Some(&self.vcenter[self.vcenter.vm_of(&machine.name_any())?]));
        let hosts: Vec<_> = vms.filter(|vm| vm.is_online()).map(|vm| vm.host).collect();
        let is_settled = machines.iter().all(|it| {
            !capi::is_deleting(&**it)
                && self.api.vms.has(&it.name_any())
                && self.complaints(&it.name_any()).is_empty()
        });
        let Some(own) = self
            .api
            .vsphere_clusters
            .get(&site.name)
            .filter(|_| is_settled && (machines.len(), hosts.len()) == (3, 3))
        else {
            return;
        };
        let survivors = |lost: &usize| hosts.iter().filter(|&host| host != lost).count();
        let is_at_risk = hosts.iter().any(|lost| !site.is_quorate(survivors(lost), 3));
        let is_said = own.condition(conditions::CONTROL_PLANE_SPREAD).is_some();
        require!(
            self,
            "spread",
            is_said == is_at_risk,
            "with the hosts {hosts:?}, a warning is {is_said}"
        );
    }
}
