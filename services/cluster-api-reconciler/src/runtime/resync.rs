//! No wait rests on a trigger alone: an object that waits is reconciled again within a minute.
//! That costs no write if nothing has changed, and nothing at all for an object that is well.

use std::time::Duration;

use mooring_api::{
    external::capi,
    status::conditions::{self, HasConditions},
    stored::ledger::Ledger,
};

use crate::state::{Cache, Cached, Controller, IndexKey, Key, Objects};

pub const RESYNC: Duration = Duration::from_secs(60);

pub fn is_waiting(objects: &Objects, controller: Controller, key: &Key) -> bool {
    match controller {
        Controller::Cluster | Controller::Modules => one_waits(&objects.vsphere_clusters, key),
        Controller::Machine => one_waits(&objects.vsphere_machines, key),
        Controller::Vm => one_waits(&objects.vms, key),
        Controller::Identity => one_waits(&objects.identities, key),
        Controller::Zone => one_waits(&objects.zones, key),
        Controller::Claims => {
            let claims = objects.claims.find(&IndexKey::Vm(key.clone()));
            one_waits(&objects.vms, key) || claims.iter().any(|claim| capi::is_deleting(&**claim))
        }
        Controller::Repair => cluster_waits(objects, key),
        Controller::OrphanVms
        | Controller::LeftVms
        | Controller::MachineTemplate
        | Controller::RemediationTemplate => false,
    }
}

fn one_waits<K: Cached + HasConditions>(cache: &Cache<K>, key: &Key) -> bool {
    cache.get(key).is_some_and(|object| waits(&*object))
}

/// An object with no condition has yet to get anywhere.
fn waits(object: &(impl Cached + HasConditions)) -> bool {
    let all = object.conditions();
    capi::is_deleting(object) || all.is_empty() || !all.iter().all(conditions::is_good)
}

fn cluster_waits(objects: &Objects, cluster: &Key) -> bool {
    let members = IndexKey::Cluster(cluster.clone());
    let own = objects.vsphere_cluster_of(cluster);
    let is_ghost = |machine: &capi::Machine| {
        machine
            .vsphere_machine_name()
            .is_some_and(|name| objects.vsphere_machines.get(&Key::beside(machine, name)).is_none())
    };
    own.is_some_and(|own| waits(&*own) || Ledger::of(&own).owed_nodes().next().is_some())
        || objects.remediations.first(&members).is_some()
        || objects
            .machines
            .find(&members)
            .iter()
            .any(|machine| capi::is_deleting(&**machine) || is_ghost(machine))
        || objects.vms.find(&members).iter().any(|vm| waits(&**vm))
}
