//! Applies `--watch-filter` to reconciles. The caches hold everything, so that another instance's VM
//! is never taken for an orphan.

use super::{context::Context, scope::filter_label, world::World};
use crate::state::{Cache, Cached, Controller, IndexKey, Key, Objects};

/// An object with no label follows its cluster: CAPV's VSphereVMs and claims have none.
pub fn admits(context: &Context<impl World>, controller: Controller, key: &Key) -> bool {
    let (objects, scope) = (&context.objects, &context.settings.scope);
    if scope.watch_filter.is_empty() {
        return true;
    }
    let label = match controller {
        Controller::Cluster | Controller::OrphanVms | Controller::Modules => {
            objects.vsphere_clusters.get(key).map(|own| {
                filter_label(&*own).or_else(|| of_cluster(objects, &objects.cluster_key_of(&own)?))
            })
        }
        Controller::Repair => objects.clusters.get(key).map(|_| of_cluster(objects, key)),
        Controller::Machine => of(objects, &objects.vsphere_machines, key),
        Controller::Vm => of(objects, &objects.vms, key),
        Controller::Claims => of(objects, &objects.vms, key).or_else(|| {
            // One that has outlived every label is anyone's to let go.
            let claim = objects.claims.first(&IndexKey::Vm(key.clone()))?;
            let has_cluster =
                Key::cluster_of(&*claim).and_then(|it| objects.vsphere_cluster_of(&it)).is_some();
            of(objects, &objects.claims, &Key::of(&*claim))
                .filter(|label| has_cluster || label.is_some())
        }),
        Controller::Identity => of(objects, &objects.identities, key),
        Controller::Zone => of(objects, &objects.zones, key),
        Controller::MachineTemplate => of(objects, &objects.templates, key),
        // Whoever serves it would give it the same owners.
        Controller::RemediationTemplate => None,
        // Only an instance that has the credentials can do anything about it.
        Controller::LeftVms => None,
    };
    // The reconcile of an object that has gone only tidies up.
    label.is_none_or(|label| scope.admits(label.as_deref()))
}

/// Gives up the connections that were made for an object which the filter no longer admits.
pub fn drop_connections(context: &Context<impl World>, controller: Controller, key: &Key) {
    match controller {
        Controller::Cluster => context.world.detach(key),
        Controller::Repair => context.world.forget_workload(key),
        _ => {}
    }
}

fn of<K: Cached>(objects: &Objects, cache: &Cache<K>, key: &Key) -> Option<Option<String>> {
    let object = cache.get(key)?;
    let owner = || {
        Some(Key::beside(&*object, &mooring_api::external::capi::owner(&*object, "Cluster")?.name))
    };
    let cluster = Key::cluster_of(&*object).or_else(owner);
    Some(filter_label(&*object).or_else(|| of_cluster(objects, &cluster?)))
}

fn of_cluster(objects: &Objects, cluster: &Key) -> Option<String> {
    let own = objects.vsphere_cluster_of(cluster).and_then(|own| filter_label(&*own));
    own.or_else(|| filter_label(&*objects.clusters.get(cluster)?))
}
