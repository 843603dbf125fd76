//! Looks after the records of VMs that have outlived their objects. An owed VM is destroyed once
//! vCenter can reach it, and any record goes once its VM is seen to have been destroyed.

mod brought;
mod clearing;
mod login;
mod owed;

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use jiff::Timestamp;
use mooring_api::{
    external::capi,
    status::reason::Reason,
    stored::{
        left::{self, Kind, Left},
        vm_record::VmRecord,
    },
    v1beta2::VSphereCluster,
};
use mooring_proto::v1::{LookupVirtualMachineRequest, VmIdentity};
use parking_lot::Mutex;

use crate::{
    rules::{
        absence::{Finding, Gone, Verdict, weigh},
        permit::Acts,
    },
    runtime::{
        context::Context,
        queue::ReconcileResult,
        world::{Event, Session},
    },
    state::{Heartbeat, IndexKey, Key},
};

const RETRY: Duration = Duration::from_secs(60);

#[derive(Default)]
pub(super) struct State {
    /// By record.
    records: Mutex<BTreeMap<Key, History>>,
}

#[derive(Default, Clone)]
struct History {
    /// When its VM's destruction was last asked for.
    asked: Option<Timestamp>,
    /// The last warning, which is not sent again.
    warned: String,
}

/// A record, and the VSphereCluster that it came from if that exists.
struct Record {
    key: Key,
    left: Left,
    cluster: Option<Arc<VSphereCluster>>,
}

pub(super) async fn reconcile(
    context: &Context<impl Acts>,
    state: &State,
    key: &Key,
) -> ReconcileResult {
    if !context.objects.left.is_listed() {
        return Ok(Some(context.now() + RETRY / 12));
    }
    let Some(left) = context.objects.left.get(key) else {
        context.world.detach(key);
        state.records.lock().remove(key);
        return brought::record(context, key).await.map(|()| None);
    };
    let cluster = context.objects.vsphere_cluster_of(&Key::new(&left.namespace, &left.cluster));
    let record = &Record { key: key.clone(), left, cluster };
    match record.left.kind {
        Kind::OwedVm => follow_debt(context, state, record).await,
        Kind::Vm | Kind::MissingVm => follow_left_vm(context, record).await,
        Kind::Disks | Kind::Address => Ok(None),
    }
}

async fn follow_left_vm(context: &Context<impl Acts>, record: &Record) -> ReconcileResult {
    if !record.is_frozen(context)
        && let Ok(session) = login::session(context, record)
        && let finding = record.look_up(context, &session).await
        && let Verdict::Gone(Gone::Destroyed { .. }) = verdict(context, &finding)
    {
        clearing::destroyed(context, record).await?;
    }
    Ok(None)
}

async fn follow_debt(
    context: &Context<impl Acts>,
    state: &State,
    record: &Record,
) -> ReconcileResult {
    let (Record { key, left, .. }, objects) = (record, &context.objects);
    let retry = Ok(Some(context.now() + RETRY));
    if objects.left.has_moved(key) {
        return context.delete_left(left.kind, left.id).await.map(|()| None);
    } else if record.is_frozen(context) {
        return retry;
    }

    let holder = left.bios_uuid.and_then(|uuid| objects.vms.first(&IndexKey::Uuid(uuid)));
    let is_restored = holder.as_deref().is_some_and(|vm| {
        !capi::is_deleting(vm) && vm.metadata.namespace.as_ref() == Some(&left.namespace)
    });
    let abandonment = objects.left.get(&context.left_key(Kind::Vm, left.id));
    if is_restored || abandonment.is_some_and(|later| later.time >= left.time) {
        return clearing::strike_out(context, record).await.map(|()| None);
    } else if holder.is_some() {
        return retry;
    } else if left.debt.as_ref().is_some_and(|debt| debt.brought) {
        return brought::settle(context, record).await;
    }

    let session = match login::session(context, record) {
        Ok(session) => session,
        Err(cause) => {
            // A cluster that exists says itself why it has no login.
            if let Some(cause) = cause.filter(|_| record.cluster.is_none()) {
                let note = format!(
                    "The owed VM {} cannot be destroyed, since {cause}. Destroy it by hand, and run `mooring abandon`",
                    left.name
                );
                record.warn_once(context, state, Reason::DeletionFailed, note);
            }
            return retry;
        }
    };
    let finding = record.look_up(context, &session).await;
    match verdict(context, &finding) {
        Verdict::Present(found, _) => {
            owed::collect(context, state, record, &session, &finding, found).await
        }
        Verdict::Gone(Gone::Destroyed { .. }) => {
            clearing::destroyed(context, record).await.map(|()| None)
        }
        Verdict::Gone(Gone::Missing) => {
            let why =
                "it could not be found once its host was back, and nobody was seen to destroy it";
            clearing::give_up(context, record, Kind::MissingVm, why).await.map(|()| None)
        }
        Verdict::Suspect { until, .. } => Ok(until),
        _ if finding.is_worth_repeating() => retry,
        _ => Ok(None),
    }
}

fn verdict<'a>(context: &Context<impl Acts>, finding: &'a Finding) -> Verdict<'a> {
    weigh(finding, &VmRecord::default(), Heartbeat::NoNode, &context.settings, context.now())
}

impl Record {
    fn is_frozen(&self, context: &Context<impl Acts>) -> bool {
        let Some(own) = self.cluster.as_deref() else { return false };
        let cluster =
            context.objects.cluster_key_of(own).and_then(|key| context.objects.clusters.get(&key));
        capi::is_paused(own, cluster.as_deref()) || capi::is_moving(own)
    }

    async fn look_up(&self, context: &Context<impl Acts>, session: &Session) -> Finding {
        let (left, debt) = (&self.left, self.left.debt.clone().unwrap_or_default());
        // A record's id is its BIOS UUID if no other was ever learnt.
        let instance = Some(left.id).filter(|&id| Some(id) != left.bios_uuid);
        let identity = VmIdentity {
            bios_uuid: left.bios_uuid.map(|uuid| uuid.to_string()).unwrap_or_default(),
            instance_uuid: instance.map(|uuid| uuid.to_string()).unwrap_or_default(),
            vcenter_instance_uuid: session.vcenter.clone(),
            reference: debt.reference,
        };
        let request = LookupVirtualMachineRequest {
            parent: session.connection.clone(),
            identity: Some(identity),
            display_name: left.name.clone(),
            last_host_reference: debt.host_reference,
            ..Default::default()
        };
        Finding::look_up(context, request).await
    }

    /// The Event is on its cluster or, once that has gone, on the record.
    fn tell(&self, context: &Context<impl Acts>, reason: Reason, note: String) {
        let event = match self.cluster.as_deref() {
            Some(cluster) => Event::new(cluster, reason, note),
            None => Event::new(
                &left::named(self.left.kind, self.left.id, &self.key.namespace),
                reason,
                note,
            ),
        };
        context.publish(Event {
            cluster: Some(Key::new(&self.left.namespace, &self.left.cluster)),
            ..event
        });
    }

    fn warn_once(&self, context: &Context<impl Acts>, state: &State, reason: Reason, note: String) {
        let before = std::mem::replace(
            &mut state.records.lock().entry(self.key.clone()).or_default().warned,
            note.clone(),
        );
        if before != note {
            self.tell(context, reason, note);
        }
    }
}
