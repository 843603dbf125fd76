//! The controllers. Each `reconcile` observes, decides and acts, and keeps its own state.

mod cluster;
mod cluster_modules;
mod identity;
mod ip_claims;
mod left_vms;
mod machine;
mod machine_template;
mod orphan_vms;
mod remediation_template;
mod repair;
mod vm;
mod zone;

use std::time::Duration;

use crate::{
    rules::permit::Acts,
    runtime::{context::Context, queue::ReconcileResult, resync, time::earliest, watch_filter},
    state::{Controller, Key},
};

/// An undecodable object is in no index, so its end enqueues nobody.
const UNDECODABLE_RETRY: Duration = Duration::from_secs(5);

/// What each controller remembers between reconciles. Losing it costs time, never safety.
#[derive(Default)]
pub struct Controllers {
    vm: vm::State,
    repair: repair::State,
    orphan_vms: orphan_vms::State,
    ip_claims: ip_claims::State,
    left_vms: left_vms::State,
    cluster_modules: cluster_modules::State,
    zone: zone::State,
}

impl Controllers {
    /// The caller never runs two reconciles at once for the same controller and key.
    pub async fn reconcile(
        &self,
        context: &Context<impl Acts>,
        controller: Controller,
        key: &Key,
    ) -> ReconcileResult {
        if !watch_filter::admits(context, controller, key) {
            watch_filter::drop_connections(context, controller, key);
            return Ok(None);
        }
        if context.objects.blocked_by_undecodable(controller, key) {
            return Ok(Some(context.now() + UNDECODABLE_RETRY));
        }
        let requeue_at = match controller {
            Controller::Cluster => cluster::reconcile(context, key).await,
            Controller::Machine => machine::reconcile(context, key).await,
            Controller::Vm => vm::reconcile(context, &self.vm, key).await,
            Controller::Repair => repair::reconcile(context, &self.repair, key).await,
            Controller::OrphanVms => orphan_vms::reconcile(context, &self.orphan_vms, key).await,
            Controller::Claims => ip_claims::reconcile(context, &self.ip_claims, key).await,
            Controller::Modules => {
                cluster_modules::reconcile(context, &self.cluster_modules, key).await
            }
            Controller::LeftVms => left_vms::reconcile(context, &self.left_vms, key).await,
            Controller::Identity => identity::reconcile(context, key).await,
            Controller::Zone => zone::reconcile(context, &self.zone, key).await,
            Controller::MachineTemplate => machine_template::reconcile(context, key).await,
            Controller::RemediationTemplate => remediation_template::reconcile(context, key).await,
        }?;
        let is_waiting = resync::is_waiting(&context.objects, controller, key);
        Ok(earliest(requeue_at, is_waiting.then(|| context.now() + resync::RESYNC)))
    }
}
