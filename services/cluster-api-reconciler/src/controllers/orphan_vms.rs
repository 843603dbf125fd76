//! Reports VMs that carry our mark and have no object. It never touches them: the
//! object may be in another management cluster, or in a restore that has not ended.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
    time::Duration,
};

use jiff::Timestamp;
use mooring_api::claimants::Claimants;
use mooring_proto::v1::{ListVirtualMachinesRequest, Problem, VirtualMachine};

use super::PassResult;
use crate::{
    context::Context,
    state::{Key, Objects, Term},
    world::{Access, Detour, Event, World},
};

const RETRY: Duration = Duration::from_secs(60);

/// Clusters that share a connection see the same VMs, so one search serves them all for a moment.
#[derive(Default)]
pub(super) struct Searches {
    /// Counts the reasons to search again.
    news: u64,
    by_connection: BTreeMap<String, Search>,
}

#[derive(Clone)]
struct Search {
    candidates: Vec<VirtualMachine>,
    /// The count of news when it began.
    news: u64,
    shared_until: Timestamp,
}

impl Searches {
    pub(super) fn note_news(&mut self) {
        self.news += 1;
    }

    fn recent(&mut self, connection: &str, now: Timestamp) -> Option<Search> {
        self.by_connection.retain(|_, search| now < search.shared_until);
        self.by_connection.get(connection).cloned()
    }
}

pub(super) async fn reconcile(context: &Context<impl World>, key: &Key) -> PassResult {
    let (mut orphans, mut again) = (vec![], None);
    let cluster = context.objects.vsphere_clusters.get(key);
    if cluster.is_some() {
        // The connection's return brings another pass.
        let Access::Ready(session) = context.world.access(key, &Detour::default()) else {
            return Ok(None);
        };
        let Ok(search) = shared_search(context, session.connection).await else {
            return Ok(Some(context.now() + RETRY));
        };
        // The news that brought this pass may be younger than another cluster's search.
        let is_behind = search.news != context.memory.orphan_searches.lock().news;
        again = is_behind.then(|| context.now() + context.settings.missing_vm_grace);
        orphans = search.candidates;
        keep_orphans(&mut orphans, &context.objects);
    }

    let mut known = context.memory.orphan_vms.lock();
    let reported: BTreeSet<_> = known.values().flatten().collect();
    for (vm, cluster) in orphans
        .iter()
        .filter(|vm| !reported.contains(&vm.instance_uuid))
        .zip(cluster.iter().cycle())
    {
        let note = format!(
            "The VM {} ({}) in this cluster's vCenter was cloned by Mooring, and has no object. It is left alone; see `mooring orphans`",
            vm.display_name, vm.bios_uuid
        );
        context.publish(Event::warning(&**cluster, "OrphanVM", note));
    }
    known.insert(key.clone(), orphans.into_iter().map(|vm| vm.instance_uuid).collect());
    known.retain(|_, orphans| !orphans.is_empty());
    context.metrics.orphan_vms.set(known.values().flatten().collect::<BTreeSet<_>>().len() as i64);
    Ok(again)
}

/// Whether it has our mark, and the indexes know no object for it.
fn may_be_orphan(vm: &VirtualMachine, owner: &str, objects: &Objects) -> bool {
    let mut terms = [&vm.instance_uuid, &vm.bios_uuid]
        .into_iter()
        .filter_map(|uuid| uuid.parse().ok())
        .map(Term::Uuid);
    vm.own_mark().is_some_and(|mark| mark.owner == owner)
        && terms.all(|term| objects.vms.first(&term).is_none())
}

/// Applies the rule of `mooring orphans`, which takes a walk over every object.
fn keep_orphans(vms: &mut Vec<VirtualMachine>, objects: &Objects) {
    if vms.is_empty() {
        return;
    }
    let claimants = Claimants::among(
        objects.vms.all().iter().map(Arc::as_ref),
        objects.machines.all().iter().map(Arc::as_ref),
        objects.vsphere_machines.all().iter().map(Arc::as_ref),
    );
    vms.retain(|vm| match (vm.bios_uuid.parse(), vm.instance_uuid.parse()) {
        (Ok(bios), Ok(instance)) => claimants.of(bios, instance, &vm.display_name).is_none(),
        _ => false,
    });
}

async fn shared_search(
    context: &Context<impl World>,
    connection: String,
) -> Result<Search, Problem> {
    let searches = &context.memory.orphan_searches;
    if let Some(search) = searches.lock().recent(&connection, context.now()) {
        return Ok(search);
    }
    let news = searches.lock().news;
    let candidates = candidates(context, connection.clone()).await?;
    let shared_until = context.now() + context.settings.missing_vm_grace / 3;
    let search = Search { candidates, news, shared_until };
    searches.lock().by_connection.insert(connection, search.clone());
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
        let mut searches = Searches::default();
        let search = Search { candidates: vec![], news: 0, shared_until: at(10) };
        searches.by_connection.insert("a".into(), search);
        let asked = [("a", 9), ("b", 9), ("a", 10)];
        let shared = asked.map(|(connection, now)| searches.recent(connection, at(now)).is_some());
        assert_eq!(shared, [true, false, false]);
        assert!(searches.by_connection.is_empty());
    }
}
