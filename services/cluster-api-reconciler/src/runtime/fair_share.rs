//! Which of the reconciles that are due goes next, so that no vCenter or cluster holds up another.

use std::collections::{BTreeMap, HashMap, VecDeque};

use jiff::Timestamp;
use mooring_syntax::canonical_server;

use crate::state::{Controller, Key, Objects};

/// Whose work a reconcile is. Either part is empty where it is not known.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Tenant {
    server: String,
    cluster: Option<Key>,
}

impl Tenant {
    pub fn of(objects: &Objects, controller: Controller, key: &Key) -> Self {
        let (mut server, mut cluster) = (None, None);
        match controller {
            Controller::Vm | Controller::Claims => {
                if let Some(vm) = objects.vms.get(key) {
                    (server, cluster) = (vm.spec.vm.server.clone(), Key::cluster_of(&*vm));
                }
            }
            Controller::Machine => {
                cluster = objects.vsphere_machines.get(key).and_then(|it| Key::cluster_of(&*it))
            }
            Controller::Repair => cluster = Some(key.clone()),
            Controller::Cluster | Controller::Modules | Controller::OrphanVms => {
                server = objects.vsphere_clusters.get(key).map(|it| it.spec.server.clone());
                // The clusters on one vCenter take turns, so that they share a search for orphans.
                cluster = (controller != Controller::OrphanVms).then(|| key.clone());
            }
            Controller::Zone => {
                server = objects.zones.get(key).and_then(|it| it.spec.server.clone())
            }
            Controller::Identity
            | Controller::MachineTemplate
            | Controller::RemediationTemplate
            | Controller::LeftVms => {}
        }
        let server = server
            .or_else(|| Some(objects.vsphere_cluster_of(cluster.as_ref()?)?.spec.server.clone()));
        Self { server: server.as_deref().map(canonical_server).unwrap_or_default(), cluster }
    }
}

/// Each vCenter has workers of its own, which go to the cluster that has the fewest. A cluster with
/// none need not wait for one, until its vCenter has twice the limit.
pub struct FairShare {
    limit: usize,
    waiting: BTreeMap<Tenant, VecDeque<Due>>,
    waiting_count: usize,
    running: HashMap<Tenant, usize>,
    running_on: HashMap<String, usize>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Priority {
    Urgent,
    Routine,
}

struct Due {
    key: Key,
    since: Timestamp,
    priority: Priority,
}

impl FairShare {
    pub fn new(limit: usize) -> Self {
        Self {
            limit,
            waiting: BTreeMap::new(),
            waiting_count: 0,
            running: HashMap::new(),
            running_on: HashMap::new(),
        }
    }

    pub fn push(&mut self, tenant: Tenant, key: Key, since: Timestamp, priority: Priority) {
        let keys = self.waiting.entry(tenant).or_default();
        keys.insert(
            keys.partition_point(|it| it.priority <= priority),
            Due { key, since, priority },
        );
        self.waiting_count += 1;
    }

    pub fn waiting(&self) -> usize {
        self.waiting_count
    }

    /// It counts as running until [`Self::finish`].
    pub fn start(&mut self) -> Option<(Tenant, Key, Timestamp)> {
        let candidates = self.waiting.iter().filter_map(|(tenant, keys)| {
            let own = self.running.get(tenant).copied().unwrap_or(0);
            let limit = if own == 0 { 2 * self.limit } else { self.limit };
            let has_room = self.running_on.get(&tenant.server).is_none_or(|count| *count < limit);
            let first = keys.front()?;
            has_room.then_some(((own, first.priority, first.since), tenant))
        });
        let tenant = candidates.min()?.1.clone();
        let keys = self.waiting.get_mut(&tenant)?;
        let Due { key, since, .. } = keys.pop_front()?;
        if keys.is_empty() {
            self.waiting.remove(&tenant);
        }
        self.waiting_count -= 1;
        *self.running.entry(tenant.clone()).or_default() += 1;
        *self.running_on.entry(tenant.server.clone()).or_default() += 1;
        Some((tenant, key, since))
    }

    pub fn finish(&mut self, tenant: &Tenant) {
        count_down(&mut self.running_on, &tenant.server);
        count_down(&mut self.running, tenant);
    }
}

fn count_down<K: Eq + std::hash::Hash>(counts: &mut HashMap<K, usize>, key: &K) {
    match counts.get_mut(key) {
        Some(count) if *count > 1 => *count -= 1,
        _ => drop(counts.remove(key)),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::fixtures::{now, seeded};

    fn tenant(server: u8, cluster: u8) -> Tenant {
        Tenant { server: server.to_string(), cluster: Some(Key::global(cluster.to_string())) }
    }

    fn push(share: &mut FairShare, tenant: &Tenant, count: usize) {
        (0..count)
            .for_each(|_| share.push(tenant.clone(), Key::global(""), now(), Priority::Routine));
    }

    fn started(share: &mut FairShare) -> Vec<Tenant> {
        std::iter::from_fn(|| Some(share.start()?.0)).collect()
    }

    #[test]
    fn reconciles_that_hang_hold_up_no_other_vcenter_or_cluster() {
        let (mut share, [slow, neighbour, other]) =
            (FairShare::new(4), [tenant(0, 0), tenant(0, 1), tenant(1, 2)]);
        push(&mut share, &slow, 100);
        assert_eq!(started(&mut share).len(), 4);
        push(&mut share, &other, 5);
        assert_eq!(started(&mut share), vec![other; 4]);
        push(&mut share, &neighbour, 5);
        assert_eq!(started(&mut share), std::slice::from_ref(&neighbour));

        (0..2).for_each(|_| share.finish(&slow));
        assert_eq!(
            started(&mut share),
            [neighbour],
            "a free worker goes to the cluster with fewer"
        );
    }

    #[test]
    fn urgent_work_passes_a_backlog_and_keeps_its_own_order() {
        let mut share = FairShare::new(2);
        push(&mut share, &tenant(0, 0), 100);
        for name in ["a", "b"] {
            share.push(tenant(0, 0), Key::global(name), now(), Priority::Urgent);
        }
        let keys: Vec<_> = std::iter::from_fn(|| Some(share.start()?.1)).collect();
        assert_eq!(keys, ["a", "b"].map(Key::global));
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn everything_runs_and_no_vcenter_has_too_much(work in prop::collection::vec((0..2_u8, 0..9_u8), 0..80)) {
            let (mut share, mut running, mut ended) = (FairShare::new(2), VecDeque::new(), 0);
            work.iter().for_each(|&(server, cluster)| push(&mut share, &tenant(server, cluster), 1));
            loop {
                running.extend(started(&mut share));
                prop_assert!(share.running_on.values().all(|count| *count <= 4));
                let Some(oldest) = running.pop_front() else { break };
                share.finish(&oldest);
                ended += 1;
            }
            prop_assert_eq!((ended, share.waiting(), share.running.len()), (work.len(), 0, 0));
        }
    }
}
