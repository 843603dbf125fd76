//! What one connection knows of its vCenter: VMs, the places that they live in,
//! tasks, and the VMs that have left.
//!
//! It is plain data. Updates and the time come in as arguments, and what callers
//! should be told comes out as [`Effects`]; nothing here does I/O.

mod apply;
mod departure;
mod departures;
mod device;
mod host;
mod index;
mod place;
pub mod properties;
mod render;
mod resource;
mod task;
#[cfg(test)]
mod tests;
mod vm;
mod weight;

use std::{
    collections::{BTreeMap, BTreeSet},
    ops::Bound,
    sync::Arc,
    time::Instant,
};

use index::{Index, Key};
use mooring_proto::v1::{ErrorReason, Problem};
use mooring_syntax::bios_uuid;
use mooring_vsphere::{ObjectUpdate, UpdateKind};

use self::departures::Departures;
use crate::identity::{Identity, Uuids};

pub use apply::Effects;
pub use departure::{Departure, Fate};
pub use device::Disk;
pub use place::{Place, PlaceKind};
pub use render::render_question;
pub use task::{CloneTarget, Progress, Task, TaskDetails, TaskKind};
pub use vm::Vm;

/// A managed object id, such as `vm-42`.
pub type Id = Arc<str>;

#[derive(Debug, Clone)]
pub struct Inventory {
    /// Whether vCenter has been seen to report that a task joined the recent ones.
    pub hears_of_new_tasks: bool,
    /// `about.instanceUuid` of the vCenter that this describes.
    pub vcenter: String,
    pub root_folder: Id,
    pub built_at: Instant,
    vms: BTreeMap<Id, Arc<Vm>>,
    index: Index,
    places: BTreeMap<Id, Place>,
    tasks: BTreeMap<Id, Task>,
    /// Every lookup asks for these, and after a burst they are few among the rest.
    unfinished: BTreeSet<Id>,
    departures: Departures,
}

impl Inventory {
    pub fn new(vcenter: &str, root_folder: &str, now: Instant) -> Self {
        Self {
            hears_of_new_tasks: false,
            vcenter: vcenter.to_owned(),
            root_folder: root_folder.into(),
            built_at: now,
            vms: BTreeMap::new(),
            index: Index::default(),
            places: BTreeMap::new(),
            tasks: BTreeMap::new(),
            unfinished: BTreeSet::new(),
            departures: Departures::default(),
        }
    }

    pub fn vm(&self, id: &str) -> Option<&Arc<Vm>> {
        self.vms.get(id)
    }

    pub fn vm_count(&self) -> usize {
        self.vms.len()
    }

    pub fn vms(&self) -> impl Iterator<Item = &Arc<Vm>> {
        self.vms.values()
    }

    /// In order of id, starting after this one.
    pub fn vms_after(&self, id: &str) -> impl Iterator<Item = &Arc<Vm>> {
        self.vms.range::<str, _>((Bound::Excluded(id), Bound::Unbounded)).map(|(_, vm)| vm)
    }

    /// The VMs that have at least one of these UUIDs, in order of id.
    pub fn vms_sharing(&self, uuids: &Uuids) -> Vec<&Arc<Vm>> {
        let keys = [
            uuids.bios.map(bios_uuid::canonical).map(Key::Bios),
            uuids.instance.map(Key::Instance),
        ];
        let ids: BTreeSet<_> = keys.into_iter().flatten().flat_map(|k| self.index.get(k)).collect();
        ids.into_iter().filter_map(|id| self.vms.get(id)).collect()
    }

    pub fn vms_named(&self, name: &str) -> impl Iterator<Item = &Arc<Vm>> + use<'_> {
        self.indexed(Key::Name(name.into()))
    }

    /// The VMs whose UUIDs have never been readable.
    pub fn unidentifiable(&self) -> impl Iterator<Item = &Arc<Vm>> {
        self.indexed(Key::Unidentifiable)
    }

    /// The VMs of which vCenter would not give some property, in order of id.
    pub fn partly_withheld(&self) -> impl Iterator<Item = &Arc<Vm>> {
        self.indexed(Key::PartlyWithheld)
    }

    /// Whether an update changes something that the inventory lacks, and should have.
    pub fn lacks_subject_of(&self, update: &ObjectUpdate) -> bool {
        let id = update.object.id.as_str();
        let is_known = match update.object.kind.as_str() {
            "VirtualMachine" => {
                self.vm(id).is_some()
                    || self.departure(id).is_some_and(|gone| gone.destruction().is_some())
            }
            other => PlaceKind::of(other).is_none() || self.place(id).is_some(),
        };
        update.kind == UpdateKind::Modify && !is_known
    }

    fn indexed(&self, key: Key) -> impl Iterator<Item = &Arc<Vm>> {
        self.index.get(key).filter_map(|id| self.vms.get(id))
    }

    pub fn place(&self, id: &str) -> Option<&Place> {
        self.places.get(id)
    }

    pub fn places(&self) -> impl Iterator<Item = &Place> {
        self.places.values()
    }

    /// The place with this id, then its parent, and so on below the root folder.
    pub fn lineage<'a>(&'a self, id: Option<&str>) -> impl Iterator<Item = &'a Place> + use<'a> {
        // Two moves, seen one at a time, can make a cycle for a moment.
        const MAX_DEPTH: usize = 64;
        let first = id.and_then(|id| self.place(id));
        std::iter::successors(first, |place| self.place(place.parent.as_ref()?))
            .take_while(|place| place.id != self.root_folder)
            .take(MAX_DEPTH)
    }

    /// A place's name, or its id if the account cannot see it.
    pub fn name_of<'a>(&'a self, id: &'a str) -> &'a str {
        self.place(id).map_or(id, |place| &place.name)
    }

    /// The compute cluster or standalone host above a pool or a host.
    pub fn compute_resource_of(&self, id: &str) -> Result<&Place, Problem> {
        let mut above = self.lineage(Some(id));
        above.find(|place| place.kind == PlaceKind::ComputeResource).ok_or_else(|| {
            let name = self.name_of(id);
            let message =
                format!("the vCenter account cannot read the compute cluster of {name:?}");
            let problem = Problem::new(ErrorReason::PermissionDenied, message);
            problem.with("privilege", "System.Read").with("object", id)
        })
    }

    /// The UUIDs of the VM that an identity most likely means, present or departed.
    /// This files operations under a VM; it is no judgement that the VM exists.
    pub fn likely_uuids(&self, identity: &Identity) -> Uuids {
        let wanted = identity.uuids;
        if wanted.instance.is_some() {
            return wanted;
        }
        let hinted = identity.reference.as_deref().and_then(|id| {
            self.vm(id).map(|vm| vm.uuids).or(self.departure(id).map(|gone| gone.uuids))
        });
        let present = self.vms_sharing(&wanted).into_iter().map(|vm| vm.uuids);
        let departed = self.departures_of(identity).map(|gone| gone.uuids);
        let mut known = hinted.into_iter().chain(present).chain(departed);
        known.find(|uuids| wanted.all_in(uuids)).unwrap_or(wanted)
    }
}
