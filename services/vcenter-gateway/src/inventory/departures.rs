//! Finds the VMs that have left, of which a busy day brings thousands.

use std::collections::{BTreeMap, BTreeSet};

use mooring_syntax::bios_uuid;
use uuid::Uuid;

use super::{Departure, Fate, Id};
use crate::identity::Uuids;

#[derive(Debug, Clone, Default)]
pub(super) struct Departures {
    by_id: BTreeMap<Id, Departure>,
    by_uuid: BTreeSet<(Uuid, Id)>,
    unsettled: BTreeSet<Id>,
}

fn keys(uuids: Uuids) -> impl Iterator<Item = Uuid> {
    uuids.bios.map(bios_uuid::canonical).into_iter().chain(uuids.instance)
}

impl Departures {
    pub fn get(&self, id: &str) -> Option<&Departure> {
        self.by_id.get(id)
    }

    pub fn len(&self) -> usize {
        self.by_id.len()
    }

    pub fn values(&self) -> impl Iterator<Item = &Departure> {
        self.by_id.values()
    }

    pub fn unsettled(&self) -> impl Iterator<Item = &Departure> {
        self.unsettled.iter().filter_map(|id| self.get(id))
    }

    /// Those that may have one of these UUIDs, in order of id.
    pub fn sharing(&self, uuids: Uuids) -> impl Iterator<Item = &Departure> {
        let under =
            |key| self.by_uuid.range((key, Id::default())..).take_while(move |it| it.0 == key);
        let ids: BTreeSet<_> = keys(uuids).flat_map(under).map(|(_, id)| id).collect();
        ids.into_iter().filter_map(|id| self.get(id))
    }

    pub fn insert(&mut self, gone: Departure) {
        self.remove(&gone.id);
        self.by_uuid.extend(keys(gone.uuids).map(|key| (key, gone.id.clone())));
        self.unsettled.extend((gone.fate == Fate::Unsettled).then(|| gone.id.clone()));
        self.by_id.insert(gone.id.clone(), gone);
    }

    pub fn settle(&mut self, id: &str, fate: Fate) {
        if let Some(gone) = self.by_id.get_mut(id) {
            gone.fate = fate;
            self.unsettled.remove(id);
        }
    }

    pub fn remove(&mut self, id: &str) {
        let Some(gone) = self.by_id.remove(id) else { return };
        self.unsettled.remove(id);
        for key in keys(gone.uuids) {
            self.by_uuid.remove(&(key, gone.id.clone()));
        }
    }
}
