//! How a host stands, and what is on it.

use mooring_proto::v1::{
    HostStatus,
    host_status::{Connection, Maintenance},
};

use super::{Disk, Effects, Inventory, Place, PlaceKind, TaskKind};

impl Inventory {
    pub(super) fn host_status(&self, host: &Place) -> HostStatus {
        let connection = match host.detail("runtime.connectionState") {
            Some("connected") => Connection::Connected,
            Some("notResponding") => Connection::NotResponding,
            Some("disconnected") => Connection::Disconnected,
            _ => Connection::Unspecified,
        };
        // The flag stays false for as long as the task waits.
        let mut tasks = self.unfinished_tasks();
        let maintenance = if host.detail("runtime.inMaintenanceMode") == Some("true") {
            Maintenance::Entered
        } else if tasks.any(|task| {
            task.kind == TaskKind::EnterMaintenance && task.entity.as_ref() == Some(&host.id)
        }) {
            Maintenance::Entering
        } else {
            Maintenance::Unspecified
        };
        let ha_state = host.detail("runtime.dasHostState.state").unwrap_or_default().to_owned();
        HostStatus { connection: connection.into(), ha_state, maintenance: maintenance.into() }
    }

    pub(super) fn note_host_changed(&self, host: &str, effects: &mut Effects) {
        let on_it = self.vms().filter(|vm| vm.host.as_deref() == Some(host));
        effects.changed.extend(on_it.map(|vm| vm.id.clone()));
    }

    /// Whether the disk is on a datastore that only this host mounts.
    pub fn is_local_to(&self, host: &Place, disk: &Disk) -> bool {
        let holds_it = |place: &&Place| {
            host.lists("datastore", &place.id)
                && disk.file.starts_with(&format!("[{}]", place.name))
        };
        let Some(datastore) = self.places().find(holds_it) else { return false };
        let mut others =
            self.places().filter(|other| other.kind == PlaceKind::Host && other.id != host.id);
        !others.any(|other| other.lists("datastore", &datastore.id))
    }
}
