//! The zone controller: checks each VSphereDeploymentZone against vCenter, and keeps it for as
//! long as a Machine is in it.

mod check;
mod decide;
#[cfg(test)]
mod tests;

use std::{collections::BTreeMap, sync::Arc};

use check::Check;
use decide::{Action, decide};
use kube::ResourceExt;
use mooring_api::{
    external::capi,
    v1beta2::{VSphereDeploymentZone, VSphereFailureDomain},
};
use mooring_syntax::canonical_server;
use parking_lot::Mutex;

use crate::{
    rules::{other_vcenters, vcenter_access, zones},
    runtime::{
        context::Context,
        queue::ReconcileResult,
        time::earliest,
        world::{Access, World},
    },
    state::{Controller, IndexKey, Key},
};

#[derive(Default)]
pub(super) struct State {
    /// The latest check of each zone.
    checks: Mutex<BTreeMap<Key, Check>>,
}

#[derive(Debug, Clone)]
struct Observation {
    zone: Arc<VSphereDeploymentZone>,
    domain: Option<Arc<VSphereFailureDomain>>,
    /// That of a cluster with the zone's server, or of one that logs in with the zone's identity.
    access: Option<Access>,
    /// The machines that are in it, or reach their vCenter only through it.
    machines: Vec<Key>,
    check: Option<Check>,
}

pub(super) async fn reconcile(
    context: &Context<impl World>,
    state: &State,
    key: &Key,
) -> ReconcileResult {
    let objects = &context.objects;
    let Some(zone) = objects.zones.get(key) else {
        state.checks.lock().remove(key);
        context.status_debounce.forget(Controller::Zone, key);
        return Ok(None);
    };
    let mut seen = observe(context, state, zone);
    if !context.settings.scope.keeps(&*seen.zone, seen.access.is_some()) {
        return Ok(None);
    }
    loop {
        let own = &*seen.zone;
        match decide(&seen, &context.settings.scope, context.now()) {
            Action::Check(request) => {
                let outcome = context.world.check_placement(*request.clone()).await;
                let check = Check::new(*request, outcome, context.now());
                state.checks.lock().insert(key.clone(), check.clone());
                seen.check = Some(check);
            }
            Action::Save(saved) => return context.update(own, &saved).await.map(|()| None),
            Action::SaveDomain { old, new } => {
                return context.update(&*old, &new).await.map(|()| None);
            }
            Action::Report { reported, wait, requeue_at } => {
                let due = context.report(Controller::Zone, own, &reported, wait).await?;
                return Ok(earliest(due, requeue_at));
            }
        }
    }
}

fn observe(
    context: &Context<impl World>,
    state: &State,
    zone: Arc<VSphereDeploymentZone>,
) -> Observation {
    let objects = &context.objects;
    let clusters = objects.vsphere_clusters.all();
    // One that selects the zone has the account that will clone into it.
    let ranked = clusters.iter().filter_map(|lender| {
        let selecting = zones::selected(objects, lender).is_ok_and(|z| z.contains(&zone));
        let access = if zone.is_on_server_of(lender) {
            vcenter_access::access(context, lender)
        } else if selecting && other_vcenters::refusal(objects, lender, &zone).is_none() {
            vcenter_access::other_accesses(context, lender)
                .remove(&canonical_server(zone.spec.server.as_ref()?))?
        } else {
            return None;
        };
        Some(((!matches!(access, Access::Ready(_)), !selecting), access))
    });
    let inside = objects.machines.find(&IndexKey::Zone(zone.name_any()));
    let mut machines: Vec<_> = inside.iter().map(|machine| Key::of(&**machine)).collect();
    if capi::is_deleting(&*zone) {
        machines.extend(other_vcenters::dependants(objects, &zone));
    }
    Observation {
        domain: objects.failure_domains.get(&Key::global(&zone.spec.failure_domain)),
        access: ranked.min_by_key(|&(rank, _)| rank).map(|(_, access)| access),
        machines,
        check: state.checks.lock().get(&Key::of(&*zone)).cloned(),
        zone,
    }
}
