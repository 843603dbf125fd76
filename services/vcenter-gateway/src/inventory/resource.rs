//! Hosts, datastores, networks and pools as the API shows them.

use std::collections::{HashMap, HashSet};

use mooring_proto::v1::{Resource, Space, resource::Kind};

use super::{Inventory, Place, PlaceKind, Vm, render::is_plugged_into};

fn kind_of(place: &Place) -> Kind {
    match place.kind {
        PlaceKind::Host => Kind::Host,
        PlaceKind::Datastore => Kind::Datastore,
        PlaceKind::Network | PlaceKind::Portgroup | PlaceKind::OpaqueNetwork => Kind::Network,
        PlaceKind::Pool => Kind::ResourcePool,
        _ => Kind::Unspecified,
    }
}

impl Inventory {
    /// In order of reference.
    pub fn resources(&self, kind: Kind) -> Vec<Resource> {
        let places: Vec<_> = self.places().filter(|place| kind_of(place) == kind).collect();
        let mut counts: HashMap<&str, i32> = HashMap::new();
        for vm in self.vms() {
            used_by(vm, kind, &places)
                .into_iter()
                .for_each(|id| *counts.entry(id).or_default() += 1);
        }
        let count = |place: &Place| counts.get(&*place.id).copied().unwrap_or(0);
        places
            .iter()
            .map(|place| Resource { vm_count: count(place), ..self.resource(place) })
            .collect()
    }

    /// With no `vm_count`. A datastore cluster passes for one datastore.
    pub fn resource(&self, place: &Place) -> Resource {
        let members = self.places().filter(|member| {
            place.is_datastore_cluster() && member.parent.as_ref() == Some(&place.id)
        });
        let sum = |a: Space, b: Space| Space {
            capacity: a.capacity.saturating_add(b.capacity),
            free: a.free.saturating_add(b.free),
        };
        Resource {
            kind: if place.is_datastore_cluster() { Kind::Datastore } else { kind_of(place) }
                .into(),
            reference: place.id.to_string(),
            display_name: place.name.clone(),
            path: self.path_of(&place.id),
            r#type: place.type_name.clone(),
            vm_count: 0,
            host_status: (place.kind == PlaceKind::Host).then(|| self.host_status(place)),
            storage: place.storage().or_else(|| members.filter_map(Place::storage).reduce(sum)),
            memory: None,
        }
    }

    /// Like [`Self::resources`], with free space as it was last announced.
    pub fn steady_resources(&self, kind: Kind) -> Vec<Resource> {
        let mut all = self.resources(kind);
        for resource in &mut all {
            if let Some((storage, place)) =
                resource.storage.as_mut().zip(self.place(&resource.reference))
            {
                storage.free = place.announced_free;
            }
        }
        all
    }
}

/// The ids of those of these places that a VM uses.
fn used_by<'a>(vm: &'a Vm, kind: Kind, places: &[&'a Place]) -> HashSet<&'a str> {
    let those = |uses: &dyn Fn(&Place) -> bool| {
        places.iter().filter(|place| uses(place)).map(|place| &*place.id).collect()
    };
    match kind {
        Kind::Host => vm.host.as_deref().into_iter().collect(),
        Kind::ResourcePool => vm.pool.as_deref().into_iter().collect(),
        Kind::Network => those(&|network| vm.nics.iter().any(|nic| is_plugged_into(nic, network))),
        _ => {
            let files = vm.disks.iter().map(|disk| &disk.file).chain([&vm.directory]);
            let names: Vec<_> =
                files.filter_map(|file| Some(file.strip_prefix('[')?.split_once(']')?.0)).collect();
            those(&|datastore| names.contains(&datastore.name.as_str()))
        }
    }
}
