//! What the gateway and the stored records had the chance to know about a VM that is out of sight.
//!
//! It follows vCenter's truth and never reads the gateway's inventory, so a doubt that the
//! gateway should hold and does not is a failure.

use mooring_api::stored::vm_record::{Departure, VmRecord};

use crate::model::{Host, Model, VmId, host_reference};

/// How vCenter last showed a VM to this gateway process, which could tell what VM it was.
#[derive(Clone)]
pub struct LastShown {
    reference: String,
    host: usize,
    has_left: bool,
    /// It was seen to leave with no destroy, or a task showed that it had migrated.
    left_alive: bool,
}

impl Model {
    /// The gateway is told how the VM stands: `watched` as that changes, or else after a break.
    pub fn witness_report(&mut self, id: VmId, watched: bool) {
        let vm = &self.vcenter[id];
        let before = self.witness.last_shown.get_mut(&id).filter(|before| !before.has_left);
        let is_known = before.as_ref().is_some_and(|before| before.reference == vm.reference);
        if vm.is_listed() && (is_known || !vm.inaccessible) {
            let (reference, host) = (vm.reference.clone(), vm.host);
            let shown = LastShown { reference, host, has_left: false, left_alive: false };
            self.witness.last_shown.insert(id, shown);
        } else if let Some(before) = before {
            let has_task = |method| self.vcenter.has_recent_task(method, &before.reference);
            // A destroy that fails as its VM goes may have done its work all the same.
            before.left_alive = !has_task("destroy")
                && (watched && !vm.destroyed_by_task || vm.migrated_away && has_task("relocate"));
            before.has_left = true;
        }
    }

    /// Whether the gateway's memory or a stored record shows that the VM may still be there.
    pub(super) fn is_in_doubt(&self, id: VmId) -> bool {
        let (vcenter, vm) = (&self.vcenter, &self.vcenter[id]);
        let is_away = |host: usize| vcenter.hosts[host] != Host::Connected;
        let is_refused =
            |reference: &String| *reference == vm.reference && vcenter.refuses_reads(vm);
        let gone = self.witness.last_shown.get(&id).filter(|shown| shown.has_left);
        let by_gateway = gone.is_some_and(|gone| {
            gone.left_alive
                || is_away(gone.host)
                || is_refused(&gone.reference)
                || vcenter.folder_hidden
        });
        let objects = self.objects_for(&vm.name);
        let mut records = objects.iter().filter_map(|object| VmRecord::of(object).ok());
        by_gateway
            || records.any(|record| {
                let was_on = |host: usize| record.host == Some(host_reference(host));
                matches!(record.departure, Some(Departure::Unregistered | Departure::Migrated))
                    || (0..vcenter.hosts.len()).any(|host| is_away(host) && was_on(host))
                    || record.reference.as_ref().is_some_and(is_refused)
                    || record.folder.is_some() && vcenter.folder_hidden
            })
    }
}
