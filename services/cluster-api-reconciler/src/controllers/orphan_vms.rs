//! Reports VMs that carry our mark and have no object. It never touches them: the
//! object may be in another management cluster, or in a restore that has not ended.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
    time::Duration,
};

use jiff::Timestamp;
use mooring_api::{relations::VmOwners, status::reason::Reason};
use mooring_proto::v1::{ListVirtualMachinesRequest, Problem, VirtualMachine};
use parking_lot::Mutex;

use crate::{
    rules::vcenter_access,
    runtime::{
        context::Context,
        queue::ReconcileResult,
        time::earliest,
        world::{Event, World},
    },
    state::{IndexKey, Key, Objects},
};

const RETRY: Duration = Duration::from_secs(60);

#[derive(Default)]
pub(super) struct State {
    /// By connection. Clusters that share one see the same VMs, so one search serves them all for
    /// a moment.
    searches: Mutex<BTreeMap<String, Search>>,
    /// The instance UUIDs of orphan VMs, by the VSphereCluster that found them.
    found: Mutex<BTreeMap<Key, BTreeSet<String>>>,
}

#[derive(Clone)]
struct Search {
    candidates: Vec<VirtualMachine>,
    /// That of `OrphanFinders`, when it began.
    generation: u64,
    shared_until: Timestamp,
}

impl State {
    fn recent_search(&self, connection: &str, now: Timestamp) -> Option<Search> {
        let mut searches = self.searches.lock();
        searches.retain(|_, search| now < search.shared_until);
        searches.get(connection).cloned()
    }
}

pub(super) async fn reconcile(
    context: &Context<impl World>,
    state: &State,
    key: &Key,
) -> ReconcileResult {
    let (mut orphans, mut again, mut is_whole) = (vec![], None, true);
    let cluster = context.objects.vsphere_clusters.get(key);
    if let Some(cluster) = &cluster {
        for session in vcenter_access::sessions(context, cluster) {
            // The connection's return brings another reconcile.
            let Some(session) = session else {
                is_whole = false;
                continue;
            };
            let Ok(search) = shared_search(context, state, session.connection).await else {
                (is_whole, again) = (false, earliest(again, Some(context.now() + RETRY)));
                continue;
            };
            // The news that brought this reconcile may be younger than another cluster's search.
            if search.generation != context.orphan_finders.generation() {
                again = earliest(again, Some(context.now() + context.settings.missing_vm_grace));
            }
            orphans.extend(search.candidates);
        }
        keep_orphans(&mut orphans, &context.objects);
    }

    let mut known = state.found.lock();
    let reported: BTreeSet<_> = known.values().flatten().collect();
    for (vm, cluster) in orphans
        .iter()
        .filter(|vm| !reported.contains(&vm.instance_uuid))
        .zip(cluster.iter().cycle())
    {
        let note = format!(
            "The VM {} ({}) in a vCenter of this cluster was cloned by Mooring, and has no object. It is left alone; see `mooring orphans`",
            vm.display_name, vm.bios_uuid
        );
        context.publish(Event::new(&**cluster, Reason::OrphanVM, note));
    }
    let own = known.entry(key.clone()).or_default();
    // What was found on a vCenter that is away still stands.
    own.retain(|_| !is_whole);
    own.extend(orphans.into_iter().map(|vm| vm.instance_uuid));
    known.retain(|_, orphans| !orphans.is_empty());
    context.orphan_finders.replace(known.keys().cloned().collect());
    context.metrics.orphan_vms.set(known.values().flatten().collect::<BTreeSet<_>>().len() as i64);
    Ok(again)
}

/// Whether it has our mark, and the indexes know no object for it.
fn may_be_orphan(vm: &VirtualMachine, owner: &str, objects: &Objects) -> bool {
    let mut index_keys = [&vm.instance_uuid, &vm.bios_uuid]
        .into_iter()
        .filter_map(|uuid| uuid.parse().ok())
        .map(IndexKey::Uuid);
    vm.own_mark().is_some_and(|mark| mark.owner == owner)
        && index_keys.all(|index_key| objects.vms.first(&index_key).is_none())
}

/// Applies the rule of `mooring orphans`, which takes a walk over every object.
fn keep_orphans(vms: &mut Vec<VirtualMachine>, objects: &Objects) {
    if vms.is_empty() {
        return;
    }
    let owners = VmOwners::among(
        objects.vms.all().iter().map(Arc::as_ref),
        objects.machines.all().iter().map(Arc::as_ref),
        objects.vsphere_machines.all().iter().map(Arc::as_ref),
    );
    vms.retain(|vm| match (vm.bios_uuid.parse(), vm.instance_uuid.parse()) {
        (Ok(bios), Ok(instance)) => owners.of(bios, instance, &vm.display_name).is_none(),
        _ => false,
    });
}

async fn shared_search(
    context: &Context<impl World>,
    state: &State,
    connection: String,
) -> Result<Search, Problem> {
    if let Some(search) = state.recent_search(&connection, context.now()) {
        return Ok(search);
    }
    let generation = context.orphan_finders.generation();
    let candidates = candidates(context, connection.clone()).await?;
    let shared_until = context.now() + context.settings.missing_vm_grace / 3;
    let search = Search { candidates, generation, shared_until };
    state.searches.lock().insert(connection, search.clone());
    Ok(search)
}

/// Each page is sifted as it comes, since all marked VMs are many.
async fn candidates(
    context: &Context<impl World>,
    parent: String,
) -> Result<Vec<VirtualMachine>, Problem> {
    let mut request = ListVirtualMachinesRequest {
        parent,
        page_size: 200,
        marked_only: true,
        ..Default::default()
    };
    let mut vms = vec![];
    loop {
        let page = context.world.list(request.clone()).await?;
        let marked = page.virtual_machines.into_iter();
        vms.extend(
            marked.filter(|vm| may_be_orphan(vm, &context.settings.owner_name, &context.objects)),
        );
        if page.next_page_token.is_empty() {
            return Ok(vms);
        }
        request.page_token = page.next_page_token;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_search_is_shared_only_on_its_connection_and_only_for_a_moment() {
        let at = |second| Timestamp::from_second(second).unwrap();
        let state = State::default();
        let search = Search { candidates: vec![], generation: 0, shared_until: at(10) };
        state.searches.lock().insert("a".into(), search);
        let asked = [("a", 9), ("b", 9), ("a", 10)];
        let shared =
            asked.map(|(connection, now)| state.recent_search(connection, at(now)).is_some());
        assert_eq!(shared, [true, false, false]);
        assert!(state.searches.lock().is_empty());
    }
}
