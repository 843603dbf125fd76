//! What people and networks do to clusters and their objects.

use mooring_api::{
    external::capi::{Cluster, Machine},
    v1beta2::{VSphereMachine, VSphereVM},
};

use super::{Fault, Mend};
use crate::{
    event_queue::SimEvent,
    model::{Cut, Model},
};

impl Model {
    pub(super) fn strike_kubernetes(&mut self, fault: Fault) -> Option<String> {
        if self.restore.is_under_way() {
            return None;
        }
        let name = self.choose_victim()?;
        let site = self.site_of(&name)?;
        let cluster = self.sites[site].name.clone();
        match fault {
            Fault::Partition if self.sites[site].cut.is_none() => {
                let cuts = [Cut::Everyone, Cut::Everyone, Cut::ClusterApi, Cut::Mooring];
                let cut = self.random.pick(&cuts);
                self.sites[site].cut = Some(cut);
                self.stir();
                self.mend_later(Mend::Heal(site));
                return Some(format!("{cluster} from {cut:?}"));
            }
            Fault::Pause if self.sites[site].paused_since.is_none() => self.pause(site),
            Fault::Backup => self.take_backup(),
            Fault::Restore => self.begin_restore(),
            Fault::Scaling => {
                let site = &mut self.sites[site];
                site.workers = (site.workers + self.random.pick(&[0, 2, 4])).saturating_sub(1);
                site.control_plane_size = site.control_plane_size.max(self.random.pick(&[1, 1, 3]));
                let sizes = format!("{cluster} to {} + {}", site.control_plane_size, site.workers);
                self.stir();
                return Some(sizes);
            }
            Fault::ClusterDeleted if self.random.percent(40) => self.delete_cluster(site),
            Fault::MachineDeleted | Fault::ObjectDeleted | Fault::FinalizerStripped => {
                return self.delete_objects(fault, &name);
            }
            _ => return None,
        }
        Some(cluster)
    }

    fn delete_objects(&mut self, fault: Fault, name: &str) -> Option<String> {
        self.api.machines.get(name)?;
        let what = match (fault, self.random.below(4)) {
            (Fault::MachineDeleted, _) => {
                self.delete_machine(name);
                "Machine"
            }
            (Fault::ObjectDeleted, choice) => {
                self.witness.doomed.insert(name.into());
                self.witness.past_hooks.insert(name.into());
                if choice < 2 {
                    self.delete::<VSphereMachine>(name);
                    "VSphereMachine"
                } else {
                    self.delete::<VSphereVM>(name);
                    "VSphereVM"
                }
            }
            (_, 0) => {
                self.witness.doomed.insert(name.into());
                self.witness.past_hooks.insert(name.into());
                self.erase::<Machine>(name);
                "Machine"
            }
            (_, 1) => {
                self.erase::<VSphereMachine>(name);
                "VSphereMachine"
            }
            (_, choice) => {
                self.witness.forgotten.insert(name.into());
                self.erase::<VSphereVM>(name);
                if choice == 2 {
                    "VSphereVM"
                } else {
                    self.erase::<VSphereMachine>(name);
                    "VSphereMachine and VSphereVM"
                }
            }
        };
        Some(format!("{what} {name}"))
    }

    pub fn pause(&mut self, site: usize) {
        let name = self.sites[site].name.clone();
        if self.api.clusters.has(&name) {
            self.edit(&name, |cluster: &mut Cluster| cluster.spec.paused = true);
            self.sites[site].paused_since = Some(self.now());
            self.events.cancel(|h| matches!(h, SimEvent::Mend(Mend::Unpause(s)) if *s == site));
            self.mend_later(Mend::Unpause(site));
        }
    }

    pub(super) fn unpause(&mut self, site: usize) {
        self.edit(&self.sites[site].name.clone(), |cluster: &mut Cluster| {
            cluster.spec.paused = false
        });
        self.sites[site].paused_since = None;
        self.witness.told_missing.clear();
    }
}
