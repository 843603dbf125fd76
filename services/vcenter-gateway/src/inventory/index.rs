//! Finds VMs by something other than their id.

use std::{collections::BTreeSet, net::IpAddr, sync::Arc};

use mooring_syntax::bios_uuid;
use uuid::Uuid;

use super::{Id, Vm, device::Nic};

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Key {
    Bios(Uuid),
    Instance(Uuid),
    Name(Arc<str>),
    Unidentifiable,
    PartlyWithheld,
    Mac(Arc<str>),
    Ip(IpAddr),
}

/// Any key can belong to several VMs.
#[derive(Debug, Clone, Default)]
pub(super) struct Index(BTreeSet<(Key, Id)>);

impl Index {
    pub fn get(&self, key: Key) -> impl Iterator<Item = &Id> {
        let entries = self.0.range((key.clone(), Id::default())..);
        entries.take_while(move |(own, _)| *own == key).map(|(_, id)| id)
    }

    pub fn insert(&mut self, vm: &Vm) {
        self.0.extend(keys(vm).map(|key| (key, vm.id.clone())));
    }

    pub fn remove(&mut self, vm: &Vm) {
        for key in keys(vm) {
            self.0.remove(&(key, vm.id.clone()));
        }
    }
}

fn keys(vm: &Vm) -> impl Iterator<Item = Key> {
    let single = [
        vm.uuids.bios.map(bios_uuid::canonical).map(Key::Bios),
        vm.uuids.instance.map(Key::Instance),
        Some(Key::Name(vm.name.clone())),
        vm.uuids.is_empty().then_some(Key::Unidentifiable),
        (!vm.withheld.is_empty()).then_some(Key::PartlyWithheld),
    ];
    single.into_iter().flatten().chain(vm.nics.iter().flat_map(|nic| address_keys(vm, nic)))
}

pub(super) fn address_keys<'a>(vm: &'a Vm, nic: &'a Nic) -> impl Iterator<Item = Key> + 'a {
    let mac = (!nic.mac.is_empty()).then(|| Key::Mac(nic.mac.to_ascii_lowercase().into()));
    mac.into_iter().chain(vm.addresses_of(nic).map(Key::Ip))
}
