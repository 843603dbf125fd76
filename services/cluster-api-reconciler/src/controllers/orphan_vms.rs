//! Reports VMs that carry our mark and have no object. It never touches them: the
//! object may be in another management cluster, or in a restore that has not ended.

use std::{collections::BTreeSet, sync::Arc, time::Duration};

use mooring_api::claimants::Claimants;
use mooring_proto::v1::{ListVirtualMachinesRequest, Problem, VirtualMachine};

use super::PassResult;
use crate::{
    context::Context,
    state::{Key, Objects, Term},
    world::{Access, Detour, Event, World},
};

const RETRY: Duration = Duration::from_secs(60);

pub(super) async fn reconcile(context: &Context<impl World>, key: &Key) -> PassResult {
    let mut orphans = vec![];
    let cluster = context.objects.vsphere_clusters.get(key);
    if cluster.is_some() {
        // The connection's return brings another pass.
        let Access::Ready(session) = context.world.access(key, &Detour::default()) else {
            return Ok(None);
        };
        let Ok(found) = search(context, session.connection).await else {
            return Ok(Some(context.now() + RETRY));
        };
        orphans = found;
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
    Ok(None)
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

/// Each page is sifted as it comes: every cluster searches, and all marked VMs are many.
async fn search(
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
            keep_orphans(&mut vms, &context.objects);
            return Ok(vms);
        }
        request.page_token = page.next_page_token;
    }
}
