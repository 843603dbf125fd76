//! From a checked request to a running operation.

use std::{sync::Arc, time::Instant};

use mooring_proto::v1::{
    self as api, Absent, ErrorReason, Problem, VirtualMachine,
    absent::Evidence,
    lookup_virtual_machine_response::Answer,
    operation::{Kind, State},
};
use tracing::{Instrument, field};

use super::{
    Change, CloneRequest, Job, Operation, Operations, clone, clone_plan, job::refuse_if_protected,
    record::Subject,
};
use crate::{
    connection::{Connection, InUse},
    identity::{Identity, Uuids},
    lookup::look_up,
    problem::{not_current, shutting_down},
    request::check_request_id,
};

/// What every request for a change has.
pub struct Request {
    connection: InUse,
    request_id: String,
}

impl Request {
    pub fn new(connection: &Arc<Connection>, request_id: &str) -> Result<Self, Problem> {
        check_request_id(request_id)?;
        Ok(Self { connection: connection.acquire(), request_id: request_id.to_owned() })
    }

    fn operation(&self, subject: Subject, kind: Kind, status: api::Operation) -> Arc<Operation> {
        let status =
            api::Operation { kind: kind.into(), request_id: self.request_id.clone(), ..status };
        Arc::new(Operation::new(Arc::clone(&self.connection), subject, status))
    }
}

impl Operations {
    pub async fn change_vm(
        self: &Arc<Self>,
        request: Request,
        identity: Identity,
        change: Change,
    ) -> Result<api::Operation, Problem> {
        let connection = &request.connection;
        let repeated = || self.repeated(connection, &request.request_id, &identity, Some(&change));
        if let Some(earlier) = repeated()? {
            return Ok(earlier.get());
        }
        let response = look_up(connection, self, identity.clone().into()).await;
        let vcenter = response.vcenter_instance_uuid;
        let (subject, is_gone) = match (response.answer, &change) {
            (
                Some(Answer::Absent(Absent { evidence: Some(Evidence::Destroyed(_)) })),
                Change::Destroy(_),
            ) => {
                let uuids = connection.state().inventory.likely_uuids(&identity);
                (
                    Subject { vcenter, uuids, reference: identity.reference.unwrap_or_default() },
                    true,
                )
            }
            (answer, _) => {
                let vm = present(answer, &identity)?;
                refuse_if_protected(&vm.display_name, vm.template, &vm.managed_by)?;
                let uuids = Uuids {
                    bios: vm.bios_uuid.parse().ok(),
                    instance: vm.instance_uuid.parse().ok(),
                };
                (Subject { vcenter, uuids, reference: vm.reference }, false)
            }
        };

        let status = api::Operation { state: State::Running.into(), ..Default::default() };
        let operation = request.operation(subject, change.kind(), status);
        if let Some(earlier) = self.admit(&operation, Some(&change))? {
            return Ok(earlier.get());
        }
        Ok(self.launch(operation, |job| async move {
            if is_gone { Ok(()) } else { job.persist(|| change.attempt(&job)).await }
        }))
    }

    pub async fn clone_vm(
        self: &Arc<Self>,
        request: Request,
        clone: CloneRequest,
    ) -> Result<api::Operation, Problem> {
        let connection = &request.connection;
        let identity = clone.identity();
        if !clone.validate_only
            && let Some(earlier) =
                self.repeated(connection, &request.request_id, &identity, None)?
        {
            return Ok(earlier.get());
        }
        let (vcenter, exists) = connection
            .with_inventory(identity.vcenter.as_deref(), |inventory, _| {
                Ok((
                    inventory.vcenter.clone(),
                    clone::existing(inventory, clone.instance_uuid)?.is_some(),
                ))
            })
            .await?;
        let plan = match clone_plan::make(connection, &vcenter, &clone, &self.claims).await {
            Ok(plan) => Some(plan),
            // The repeat of a clone that was made succeeds even if the template has since gone.
            Err(_) if exists && !clone.validate_only => None,
            Err(problem) => return Err(problem),
        };
        let clone_plan = plan.as_ref().map(|plan| plan.summary.clone());
        let subject = Subject { vcenter, uuids: identity.uuids, reference: String::new() };
        if clone.validate_only {
            let status =
                api::Operation { state: State::Succeeded.into(), clone_plan, ..Default::default() };
            let status = request.operation(subject, Kind::Clone, status).status();
            return Ok(api::Operation { name: String::new(), ..status });
        }

        let slots = self.clone_slots(&subject.vcenter);
        let slot = slots.clone().try_acquire_owned().ok();
        let must_queue = slot.is_none() && !exists;
        let state = if must_queue { State::Queued } else { State::Running };
        let status = api::Operation { state: state.into(), clone_plan, ..Default::default() };
        let operation = request.operation(subject, Kind::Clone, status);
        if let Some(earlier) = self.admit(&operation, None)? {
            return Ok(earlier.get());
        }
        let (instance_uuid, lease) = (clone.instance_uuid, clone.queue_lease);
        Ok(self.launch(operation, |job| async move {
            let _slot = if must_queue { clone::queue(&job, slots, lease).await? } else { slot };
            job.persist(|| clone::attempt(&job, instance_uuid, plan.as_ref(), lease)).await
        }))
    }

    /// Runs the work in the caller's trace, and returns the status that it starts with.
    fn launch<Work>(
        self: &Arc<Self>,
        operation: Arc<Operation>,
        work: impl FnOnce(Arc<Job>) -> Work,
    ) -> api::Operation
    where
        Work: Future<Output = Result<(), Problem>> + Send + 'static,
    {
        let status = operation.status();
        let kind = crate::metrics::label(status.kind().as_str_name(), "KIND_");
        let span = tracing::info_span!(
            "operation",
            otel.name = kind,
            otel.status_code = field::Empty,
            name = operation.name,
            instance_uuid = status.vm.as_ref().map(|vm| &vm.instance_uuid),
        );
        operation.announce();
        let job = Arc::new(Job::new(operation.clone()));
        let (operations, started) = (self.clone(), Instant::now());
        // A task of its own, so that even a panic ends the operation and frees its VM.
        let work = self.stop.clone().run_until_cancelled_owned(work(job.clone()));
        let work = tokio::spawn(work.instrument(span.clone()));
        let conclude = async move {
            let result = work.await.ok().flatten().unwrap_or_else(|| Err(shutting_down()));
            match &result {
                Ok(()) => tracing::info!(kind, "operation succeeded"),
                Err(problem) => {
                    tracing::Span::current().record("otel.status_code", "error");
                    tracing::warn!(kind, reason = problem.reason().wire_name(), %problem, "operation failed");
                }
            }
            operations.metrics.operation_ended(&kind, result.as_ref().err(), started.elapsed());
            operation.end(result, job.has_touched());
            operations.retire(&operation);
        };
        self.jobs.spawn(conclude.instrument(span));
        status
    }
}

/// The one VM with this identity, and the vCenter that has it.
pub async fn find_present(
    connection: &Arc<Connection>,
    operations: &Operations,
    identity: Identity,
) -> Result<(VirtualMachine, String), Problem> {
    let response = look_up(connection, operations, identity.clone().into()).await;
    Ok((present(response.answer, &identity)?, response.vcenter_instance_uuid))
}

fn present(answer: Option<Answer>, identity: &Identity) -> Result<VirtualMachine, Problem> {
    match answer {
        Some(Answer::Present(api::Present { vm: Some(vm), .. })) => Ok(vm),
        Some(Answer::Absent(_)) => {
            Err(Problem::new(ErrorReason::VmNotFound, format!("no VM has {identity}")))
        }
        Some(Answer::Ambiguous(ambiguous)) => {
            let ids: Vec<_> = ambiguous.candidates.iter().map(|vm| &*vm.reference).collect();
            let message =
                format!("no one VM has {identity}; the candidates are {}", ids.join(", "));
            Err(Problem::new(ErrorReason::VmAmbiguous, message))
        }
        Some(Answer::Unknown(api::Unknown { cause: Some(cause), .. })) => Err(cause),
        _ => Err(not_current("the lookup gave no answer")),
    }
}
