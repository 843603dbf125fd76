//! Destroys an owed VM that vCenter can reach again.

use std::time::Duration;

use mooring_api::{
    status::reason::Reason,
    stored::left::{Kind, Left},
};
use mooring_proto::{
    OwnDisks,
    v1::{Problem, VirtualMachine},
};

use super::{RETRY, Record, State, clearing};
use crate::{
    rules::{
        absence::Finding,
        permit::{Acts, Collection, to_destroy_owed},
    },
    runtime::{
        context::Context,
        queue::ReconcileResult,
        spans,
        world::{ApiError, Session},
    },
};

/// To repeat the request renews its lease.
const RENEW_AFTER: Duration = Duration::from_secs(5);

pub(super) async fn collect(
    context: &Context<impl Acts>,
    state: &State,
    record: &Record,
    session: &Session,
    finding: &Finding,
    found: &VirtualMachine,
) -> ReconcileResult {
    let Record { key, left, cluster } = record;
    let (now, is_under_way) = (context.now(), finding.active_operation().is_some());
    let asked = state.records.lock().get(key).and_then(|history| history.asked);
    let complain = |problem: &Problem| {
        let note = format!(
            "The owed VM {} could not be destroyed, which is tried again each minute: {problem}",
            left.name
        );
        record.warn_once(context, state, Reason::DeletionFailed, note);
    };
    let failure = finding.failed_operation().and_then(|op| op.problem.as_ref());
    failure.filter(|_| asked.is_some()).into_iter().for_each(complain);
    if let Some(due) =
        asked.map(|at| at + if is_under_way { RENEW_AFTER } else { RETRY }).filter(|&due| now < due)
    {
        return Ok(Some(due));
    }

    let collection = Collection::read(context, key, cluster.as_deref()).await?;
    let permit = match to_destroy_owed(&collection, found, session, context.now()) {
        Ok(permit) => permit,
        Err(why) => return clearing::give_up(context, record, Kind::Vm, why).await.map(|()| None),
    };
    if !is_under_way {
        record_volumes(context, left, found).await?;
    }
    if asked.is_none() {
        let note = format!(
            "The VM {} is powered off and destroyed, since {}",
            left.name,
            permit.evidence()
        );
        record.tell(context, Reason::DestroyingVM, note);
    }
    spans::permitted(permit.act().name(), permit.evidence());
    state.records.lock().entry(key.clone()).or_default().asked = Some(now);
    if let Err(problem) = context.world.change_vm(permit).await {
        complain(&problem);
    }
    Ok(Some(now + RENEW_AFTER))
}

/// It comes first, since nothing shows them once they are detached.
async fn record_volumes(
    context: &Context<impl Acts>,
    left: &Left,
    found: &VirtualMachine,
) -> Result<(), ApiError> {
    let debt = left.debt.clone().unwrap_or_default();
    let own = OwnDisks { keys: debt.own_disks, uuids: debt.own_disk_uuids };
    let known = context
        .objects
        .left
        .get(&context.left_key(Kind::Disks, left.id))
        .map(|kept| kept.files)
        .unwrap_or_default();
    let new = found.disks.iter().filter(|disk| !own.contains(disk) && !known.contains(&disk.file));
    let files: Vec<_> = known.iter().cloned().chain(new.map(|disk| disk.file.clone())).collect();
    if files == known {
        return Ok(());
    }
    let why = "they are not the VM's own, and were detached before it was destroyed".into();
    context
        .record_left(&Left {
            kind: Kind::Disks,
            time: context.now(),
            why,
            files,
            debt: None,
            ..left.clone()
        })
        .await
}
