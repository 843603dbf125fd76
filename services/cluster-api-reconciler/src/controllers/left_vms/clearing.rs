//! Takes away what stood for a VM. The record goes last, so that a crash leaves nothing else behind.

use mooring_api::{
    external::capi,
    status::reason::Reason,
    stored::{
        annotations,
        ledger::{self, Entry, Ledger},
        left::{Kind, Left},
    },
    v1beta2::VSphereCluster,
};

use super::Record;
use crate::{
    rules::{addresses::claimed_for, other_vcenters, permit::Acts},
    runtime::{
        context::Context,
        world::{AnnotationChanges, ApiError, Event, World},
    },
    state::{IndexKey, Key},
};

/// The VM was seen to be destroyed, so its addresses are freed, and any Node that it has follows it.
pub(super) async fn destroyed(
    context: &Context<impl World>,
    record: &Record,
) -> Result<(), ApiError> {
    let (left, cluster) = (&record.left, record.cluster.as_deref());
    let claims = context.objects.claims.find(&IndexKey::Vm(Key::new(&left.namespace, &left.name)));
    for claim in claims.iter().filter(|claim| {
        claimed_for(claim) == Some(left.id) && annotations::has(&***claim, annotations::VM_LEFT)
    }) {
        // Otherwise its deletion would be recorded as freeing an address that may be in use.
        let mut unused = (**claim).clone();
        annotations::set(&mut unused, annotations::VM_LEFT, annotations::VM_DESTROYED);
        let unused = context.world.update(&**claim, &unused).await?;
        context.delete(&unused).await?;
    }
    if let Some(cluster) = cluster.filter(|&cluster| !annotations::has(cluster, capi::MANAGED_BY)) {
        context.annotate(cluster, &ledger_changes(context, left, cluster)).await?;
    }
    strike_out(context, record).await?;
    let note = format!("The VM {} has been destroyed, so its record is cleared", left.name);
    cluster
        .into_iter()
        .for_each(|cluster| context.publish(Event::new(cluster, Reason::Deleted, &note)));
    Ok(())
}

fn ledger_changes(
    context: &Context<impl World>,
    left: &Left,
    cluster: &VSphereCluster,
) -> AnnotationChanges {
    let (ledger, vm) = (Ledger::of(cluster), left.bios_uuid.unwrap_or(left.id));
    let mut changes: AnnotationChanges = ledger
        .get(ledger::Kind::Abandoned, vm)
        .map(|entry| (entry.key(), None))
        .into_iter()
        .collect();
    // A VM that started with its host may have registered again.
    let has_api = context
        .objects
        .cluster_key_of(cluster)
        .is_some_and(|key| context.world.workload(&key).is_some());
    if left.debt.is_some() && has_api && ledger.can_add(ledger::Kind::OwedNode, vm) {
        let vcenter = left
            .vcenter
            .as_ref()
            .and_then(|id| id.parse().ok())
            .filter(|&id| Some(id) != other_vcenters::own_id(cluster));
        let entry = Entry {
            kind: ledger::Kind::OwedNode,
            vm,
            name: left.name.clone(),
            time: context.now(),
            vcenter,
        };
        changes.insert(entry.key(), Some(entry.value()));
    }
    changes
}

/// Turns a debt into a record of this kind. `why` continues "The VM was left, since ...".
pub(super) async fn give_up(
    context: &Context<impl Acts>,
    record: &Record,
    kind: Kind,
    why: &str,
) -> Result<(), ApiError> {
    let left =
        Left { kind, time: context.now(), why: why.to_owned(), debt: None, ..record.left.clone() };
    context.record_left(&left).await?;
    strike_out(context, record).await?;
    let note = format!(
        "The VM {} is no longer owed, since {why}. `mooring left` lists such VMs",
        left.name
    );
    record.tell(context, Reason::VMAbandoned, note);
    Ok(())
}

pub(super) async fn strike_out(
    context: &Context<impl World>,
    record: &Record,
) -> Result<(), ApiError> {
    let (left, cluster) = (&record.left, record.cluster.as_deref());
    if let Some(cluster) = cluster
        .filter(|&cluster| left.debt.is_some() && annotations::has(cluster, &left.annotation_key()))
    {
        context.annotate(cluster, &[(left.annotation_key(), None)].into()).await?;
    }
    context.delete_left(left.kind, left.id).await
}
