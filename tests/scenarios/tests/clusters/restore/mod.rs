//! A cluster's objects move to another management cluster, or come back from a backup.

mod backups;
mod moving;

use mooring_lab::Scenario;

pub fn scenarios() -> Vec<Scenario> {
    mooring_lab::scenarios![
        moving::clusterctl_move_keeps_every_vm_and_address,
        backups::a_restore_kind_by_kind_deletes_nothing,
        backups::a_day_old_backup_deletes_no_machine_and_no_vm,
        backups::a_moved_cluster_keeps_its_vms_and_addresses,
        backups::a_cluster_that_is_collected_for_its_own_stale_owner_costs_no_vm,
        backups::a_restore_that_the_garbage_collector_takes_apart_costs_no_vm,
        backups::stale_owner_references_cost_no_vm,
    ]
}
