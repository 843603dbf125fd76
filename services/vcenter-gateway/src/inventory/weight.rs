//! About how much memory an inventory takes. Each part that vCenter can make long is counted.

use prost::Message;

use super::{Departure, Inventory, Place, Progress, Task, Vm};

/// An entry in a map or the index, with its key and what the allocator adds.
const ENTRY: usize = 96;

impl Inventory {
    pub fn weight(&self) -> usize {
        let vms = self.vms().map(|vm| of_vm(vm));
        let (places, tasks) = (self.places().map(of_place), self.tasks.values().map(of_task));
        vms.chain(places).chain(tasks).chain(self.departures.values().map(of_departure)).sum()
    }

    pub fn object_count(&self) -> usize {
        self.vms.len() + self.places.len() + self.tasks.len() + self.departures.len()
    }
}

fn of_texts<'a>(texts: impl IntoIterator<Item = &'a str>) -> usize {
    texts.into_iter().map(str::len).sum()
}

fn of_vm(vm: &Vm) -> usize {
    let own = [
        &*vm.id,
        &vm.name,
        &vm.reported_bios_uuid,
        &vm.reported_instance_uuid,
        &vm.managed_by,
        &vm.labels,
        &vm.guest_id,
        &vm.hardware_version,
        &vm.directory,
    ];
    let places = [&vm.folder, &vm.host].into_iter().flatten().map(|id| &**id);
    let entries = (vm.disks.iter().map(|disk| disk.file.len() + disk.uuid.len()))
        .chain(vm.nics.iter().map(|nic| {
            ENTRY + 2 * nic.mac.len() + nic.backing.as_ref().map_or(0, |it| it.weight())
        }))
        .chain(vm.pci_devices.iter().map(Message::encoded_len))
        .chain(vm.mark.iter().map(Message::encoded_len))
        .chain(vm.snapshots.iter().map(Message::encoded_len))
        .chain(vm.stamp.iter().map(|it| of_texts([&*it.item, &it.version, &it.source])))
        .chain(
            vm.question
                .iter()
                .flat_map(|it| it.choices.values().chain([&it.text]).map(String::len)),
        )
        .chain(vm.withheld.iter().map(String::len));
    size_of::<Vm>()
        + 4 * ENTRY
        + vm.guest_addresses.len() * ENTRY
        + of_texts(own.into_iter().chain(places))
        + entries.map(|bytes| ENTRY + bytes).sum::<usize>()
}

fn of_place(place: &Place) -> usize {
    let own = [
        &*place.id,
        &place.type_name,
        &place.name,
        &place.stored_name,
        place.parent.as_deref().unwrap_or_default(),
    ];
    size_of::<Place>()
        + ENTRY
        + of_texts(own.into_iter().chain(place.details.iter().map(|(_, value)| &**value)))
}

fn of_task(task: &Task) -> usize {
    let details = &task.details;
    let own = [
        &*task.id,
        &details.description_id,
        &details.entity_name,
        &details.user,
        &details.activation_id,
        task.entity.as_deref().unwrap_or_default(),
    ];
    let fault = if let Progress::Failed(fault) = &task.progress { fault.weight() } else { 0 };
    size_of::<Task>() + ENTRY + of_texts(own) + fault
}

fn of_departure(gone: &Departure) -> usize {
    let vm = &gone.last_seen;
    let entries = 1 + vm.nics.len() + vm.disks.len() + vm.pci_devices.len();
    size_of::<Departure>() + entries * ENTRY + 2 * vm.encoded_len()
}
