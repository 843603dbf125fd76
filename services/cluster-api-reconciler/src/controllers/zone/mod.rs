//! The zone controller: checks each VSphereDeploymentZone against vCenter, and keeps it for as
//! long as a Machine is in it.

mod check;
mod decide;
#[cfg(test)]
mod tests;

use std::sync::Arc;

pub use check::Check;
use decide::{Action, decide};
use kube::ResourceExt;
use mooring_api::v1beta2::{VSphereDeploymentZone, VSphereFailureDomain};

use super::{Controller, PassResult, cluster};
use crate::{
    context::Context,
    state::{Key, Term},
    world::{Access, World},
};

#[derive(Debug, Clone)]
struct Observation {
    zone: Arc<VSphereDeploymentZone>,
    domain: Option<Arc<VSphereFailureDomain>>,
    /// That of a cluster with the zone's server, if there is one. A zone has no credentials.
    access: Option<Access>,
    /// The Machines that are in it.
    machines: Vec<Key>,
    check: Option<Check>,
}

pub(super) async fn reconcile(context: &Context<impl World>, key: &Key) -> PassResult {
    let objects = &context.objects;
    let Some(zone) = objects.zones.get(key) else {
        context.memory.zone_checks.lock().remove(key);
        context.memory.patience.forget(Controller::Zone, key);
        return Ok(None);
    };
    let mut seen = observe(context, zone);
    if !context.settings.scope.keeps(&*seen.zone, seen.access.is_some()) {
        return Ok(None);
    }
    loop {
        let own = &*seen.zone;
        match decide(&seen, &context.settings.scope, context.now()) {
            Action::Check(request) => {
                let outcome = context.world.check_placement(*request.clone()).await;
                let check = Check::new(*request, outcome, context.now());
                context.memory.zone_checks.lock().insert(key.clone(), check.clone());
                seen.check = Some(check);
            }
            Action::Save(saved) => return context.update(own, &saved).await.map(|()| None),
            Action::SaveDomain { old, new } => {
                return context.update(&*old, &new).await.map(|()| None);
            }
            Action::Report { reported, wait, wake_at } => {
                let due = context.report(Controller::Zone, own, &reported, wait).await?;
                return Ok(super::earliest(due, wake_at));
            }
        }
    }
}

fn observe(context: &Context<impl World>, zone: Arc<VSphereDeploymentZone>) -> Observation {
    let objects = &context.objects;
    let mut lenders = objects.vsphere_clusters.all();
    lenders.retain(|lender| cluster::is_on_server_of(&zone, lender));
    // One that selects the zone has the account that will clone into it.
    let ranked = lenders.iter().map(|lender| {
        let access = cluster::access(context, lender);
        let selecting = cluster::selected_zones(objects, lender).is_ok_and(|z| z.contains(&zone));
        ((!matches!(access, Access::Ready(_)), !selecting), access)
    });
    let machines = objects.machines.find(&Term::Zone(zone.name_any()));
    Observation {
        domain: objects.failure_domains.get(&Key::global(&zone.spec.failure_domain)),
        access: ranked.min_by_key(|&(rank, _)| rank).map(|(_, access)| access),
        machines: machines.iter().map(|machine| Key::of(&**machine)).collect(),
        check: context.memory.zone_checks.lock().get(&Key::of(&*zone)).cloned(),
        zone,
    }
}
