//! Tells a machine's provisioning, deletion and repairs as traces.
//!
//! A reconcile makes no span of its own, since most change nothing. Its writes and its requests for
//! changes become children of the machine's current phase, and so does each wait once it is over.

use std::{collections::BTreeMap, time::SystemTime};

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use kube::ResourceExt;
use mooring_api::{
    external::capi::{self, Machine},
    status::{
        conditions::{self, HasConditions},
        reason::Reason,
        wait::Wait,
    },
    stored::vm_record::{Stage, VmRecord},
    traces::{TracePhase, Traces},
    v1beta2::{Condition, VSphereMachine, VSphereVM},
};
use mooring_telemetry::{DurableTrace, FinishedSpan};
use parking_lot::Mutex;
use prometheus_client::metrics::histogram::Histogram;

use super::{
    context::Context,
    world::{Event, World},
};
use crate::state::{Controller, Key, Object, Objects};

/// The phase that a reconcile of this object is part of. A machine in service is in none.
pub fn trace_of(objects: &Objects, controller: Controller, key: &Key) -> Option<DurableTrace> {
    match controller {
        Controller::Machine => of_machine(&*objects.vsphere_machines.get(key)?),
        Controller::Vm | Controller::Claims => of_vm(&*objects.vms.get(key)?),
        _ => None,
    }
}

fn of_machine(machine: &VSphereMachine) -> Option<DurableTrace> {
    current_trace(
        Traces::of_machine(machine)?,
        capi::is_deleting(machine),
        machine.is_provisioned(),
    )
}

fn of_vm(vm: &VSphereVM) -> Option<DurableTrace> {
    // The record says so one write before the status does, and that write is part of the phase.
    let has_been_ready = vm.status.as_ref().is_some_and(|status| status.ready.is_some())
        && VmRecord::of(vm).is_ok_and(|record| record.stage == Stage::Provisioned);
    current_trace(Traces::of_vm(vm)?, capi::is_deleting(vm), has_been_ready)
}

fn current_trace(traces: Traces, is_deleting: bool, is_provisioned: bool) -> Option<DurableTrace> {
    let phase = if is_deleting { TracePhase::Deletion } else { TracePhase::Provisioning };
    (is_deleting || !is_provisioned).then(|| DurableTrace::new(traces.id(phase)))
}

fn about(object: &impl Object) -> Vec<(&'static str, String)> {
    vec![
        ("k8s.namespace.name", object.namespace().unwrap_or_default()),
        ("mooring.cluster", Key::cluster_of(object).map(|key| key.name.into()).unwrap_or_default()),
        ("mooring.machine", object.name_any()),
    ]
}

/// Sends the root span of each phase that this change to a VSphereMachine ends, and counts its time.
pub fn machine_changed(
    context: &Context<impl World>,
    old: &VSphereMachine,
    new: Option<&VSphereMachine>,
) {
    let Some(traces) = Traces::of_machine(old) else { return };
    let conclude =
        |phase, name: &str, start: Option<Time>, failure: Option<String>, times: &Histogram| {
            let start = start.map_or(context.now(), |time| time.0);
            if failure.is_none() && !capi::is_moving(old) {
                times.observe(context.now().duration_since(start).as_secs_f64().max(0.0));
            }
            let whole = FinishedSpan {
                name: name.to_owned(),
                start: start.into(),
                attributes: about(old),
                failure,
            };
            DurableTrace::new(traces.id(phase)).conclude(whole);
        };
    let new = new.filter(|new| new.uid() == old.uid());
    let was_provisioning = !old.is_provisioned() && !capi::is_deleting(old);
    if was_provisioning && new.is_none_or(|new| new.is_provisioned() || capi::is_deleting(new)) {
        let failure = (!new.is_some_and(VSphereMachine::is_provisioned))
            .then(|| "it was deleted first".to_owned());
        let times = &context.metrics.provision_seconds;
        conclude(
            TracePhase::Provisioning,
            "provision a machine",
            old.creation_timestamp(),
            failure,
            times,
        );
    }
    if new.is_none() {
        let by_machine =
            context.objects.machine_of(old).and_then(|it| it.metadata.deletion_timestamp.clone());
        let asked = by_machine.into_iter().chain(old.metadata.deletion_timestamp.clone()).min();
        conclude(
            TracePhase::Deletion,
            "delete a machine",
            asked,
            None,
            &context.metrics.delete_seconds,
        );
    }
}

/// Marks each step of a Machine's deletion as it begins, so that the trace can be read while one lasts.
pub fn deletion_moved_on(objects: &Objects, old: Option<&Machine>, new: &Machine) {
    let step = |machine: &Machine| capi::is_deleting(machine).then(|| machine.deletion_phase());
    if let Some(phase) = step(new).filter(|&now| old.and_then(step) != Some(now))
        && let Some(own) = objects.vsphere_machine_of(new)
        && let Some(traces) = Traces::of_machine(&own)
    {
        let name = phase
            .map_or("the Machine is deleted".to_owned(), |phase| format!("Cluster API: {phase:?}"));
        let mark = FinishedSpan {
            name,
            start: SystemTime::now(),
            attributes: about(&*own),
            failure: None,
        };
        DurableTrace::new(traces.id(TracePhase::Deletion)).add(mark);
    }
}

/// Notes in the current trace on what evidence an act is taken.
pub fn permitted(act: &str, evidence: &str) {
    if mooring_telemetry::is_recording() {
        drop(tracing::info_span!(
            "permit",
            otel.name = format!("permit to {act}"),
            mooring.evidence = evidence
        ));
    }
}

/// Makes a repair as a trace that starts when the trouble was first reported.
pub async fn repairing<E: ToString>(
    name: &str,
    vm: Option<&VSphereVM>,
    why: &Event,
    repair: impl Future<Output = Result<(), E>>,
) -> Result<(), E> {
    let traces = vm.and_then(Traces::of_vm).unwrap_or_else(|| Traces(uuid::Uuid::new_v4()));
    let trace = DurableTrace::new(traces.id(TracePhase::Repair)).once_more();
    let troubles = vm.iter().flat_map(|vm| vm.conditions()).filter(|it| !conditions::is_good(it));
    let start =
        troubles.map(|it| it.last_transition_time.0.into()).min().unwrap_or_else(SystemTime::now);
    let outcome = trace.includes(repair).await;
    let mut attributes = vm.map(about).unwrap_or_default();
    attributes
        .extend([("mooring.reason", why.reason.clone()), ("mooring.message", why.note.clone())]);
    let failure = outcome.as_ref().err().map(ToString::to_string);
    trace.conclude(FinishedSpan {
        name: format!("repair: {}", name.replace('-', " ")),
        start,
        attributes,
        failure,
    });
    outcome
}

/// The wait that each object is in.
pub struct WaitSpans {
    open: Mutex<BTreeMap<(Controller, Key), Open>>,
    watched_since: SystemTime,
}

impl Default for WaitSpans {
    fn default() -> Self {
        Self { open: Mutex::default(), watched_since: SystemTime::now() }
    }
}

struct Open {
    trace: DurableTrace,
    condition: Condition,
    since: SystemTime,
}

impl WaitSpans {
    /// `reported` has the status that a reconcile has decided on, written or not.
    pub fn of_machine(&self, reported: &VSphereMachine, has_vm: bool) {
        // With a VSphereVM, its conditions are only copies of that one's.
        let wait = obstacle(reported).filter(|_| !has_vm);
        // If it is older than this process, the one before saw the wait begin.
        let created = reported.creation_timestamp().filter(|_| !capi::is_deleting(reported));
        let id = (Controller::Machine, Key::of(reported));
        self.note(
            id,
            of_machine(reported).zip(wait),
            created.map(|time| time.0.into()).filter(|time| *time < self.watched_since),
        );
    }

    pub fn of_vm(&self, reported: &VSphereVM) {
        self.note(
            (Controller::Vm, Key::of(reported)),
            of_vm(reported).zip(obstacle(reported)),
            None,
        );
    }

    pub fn end(&self, controller: Controller, key: &Key) {
        self.note((controller, key.clone()), None, None);
    }

    fn note(
        &self,
        id: (Controller, Key),
        now: Option<(DurableTrace, &Condition)>,
        first_since: Option<SystemTime>,
    ) {
        let mut waits = self.open.lock();
        let mut before = waits.remove(&id);
        let since = first_since.filter(|_| before.is_none());
        if let Some((trace, condition)) = now {
            let same = before
                .take_if(|open| open.trace == trace && open.condition.reason == condition.reason);
            let since = same.map(|open| open.since).or(since).unwrap_or_else(SystemTime::now);
            waits.insert(id, Open { trace, condition: condition.clone(), since });
        }
        if let Some(Open { trace, condition, since }) = before {
            let what = Wait::parse(&condition.message).what;
            trace.add(FinishedSpan {
                name: wait_name(&condition),
                start: since,
                failure: (!conditions::is_expected(&condition)).then(|| what.clone()),
                attributes: vec![
                    ("mooring.reason", condition.reason.into()),
                    ("mooring.message", what),
                ],
            });
        }
    }
}

/// What holds the object up, unless that is an operation, which has spans of its own.
fn obstacle(object: &impl HasConditions) -> Option<&Condition> {
    let found = object.condition(conditions::VM_PROVISIONED)?;
    let is_operation = matches!(
        found.known_reason(),
        Some(Reason::PoweringOn | Reason::Deleting | Reason::WaitingForClone)
    );
    (!conditions::is_good(found) && !is_operation).then_some(found)
}

fn wait_name(condition: &Condition) -> String {
    let awaited = match condition.known_reason() {
        Some(Reason::WaitingForOwner) => "its Machine",
        Some(Reason::WaitingForClusterInfrastructureReady) => "the VSphereCluster",
        Some(Reason::WaitingForControlPlaneInitialized) => "the control plane",
        Some(Reason::WaitingForBootstrapData) => "bootstrap data",
        Some(Reason::WaitingForIPAddress | Reason::WaitingForStaticIPAllocation) => {
            "an address to be assigned"
        }
        Some(Reason::WaitingForIPAllocation) => "the guest's address",
        Some(Reason::WaitingForVCenter) => "vCenter",
        _ => return format!("held up: {}", condition.reason),
    };
    format!("wait for {awaited}")
}
