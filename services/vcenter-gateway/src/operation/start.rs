//! From a checked request to a running operation.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use mooring_limits::Reservation;
use mooring_proto::{
    v1 as api,
    v1::{
        Absent, Problem, VirtualMachine,
        absent::Evidence,
        lookup_virtual_machine_response::Answer,
        operation::{Kind, State},
    },
};
use tracing::Instrument;

use super::{
    CloneRequest, Job, Operation, Operations, VmChange, clone,
    clone_plan::{Plan, Planned},
    extra_config,
    job::refuse_if_protected,
    record::{Lease, Subject},
    table::Requester,
};
use crate::{
    access::{Audit, Audited, Caller, Ticket, out_of_memory},
    connection::{Connection, InUse},
    identity::{Identity, Uuids},
    lookup::{look_up, present},
    problem::shutting_down,
    request::check_request_id,
};

/// What every request for a change has.
pub struct Request<'a> {
    caller: &'a Caller,
    connection: InUse,
    request_id: &'a str,
    lease: Lease,
    /// Learns which VM is meant.
    audit: &'a mut Audit,
}

/// What an operation holds of the gateway's limits, until it ends.
struct Places {
    _tickets: [Ticket; 2],
    memory: Reservation,
}

impl<'a> Request<'a> {
    pub fn new(
        caller: &'a Caller,
        connection: InUse,
        request_id: &'a str,
        audit: &'a mut Audit,
    ) -> Result<Self, Problem> {
        audit.connection.clone_from(&connection.name);
        check_request_id(request_id)?;
        let lease = Lease { length: None, since: Instant::now() };
        Ok(Self { caller, connection, request_id, lease, audit })
    }

    #[must_use]
    pub fn leased_for(self, length: Option<Duration>) -> Self {
        Self { lease: Lease { length, ..self.lease }, ..self }
    }

    fn requester(&self) -> Requester<'_> {
        Requester {
            client: &self.caller.name,
            connection: &self.connection,
            request_id: self.request_id,
        }
    }

    fn operation(&self, subject: Subject, kind: Kind, status: api::Operation) -> Arc<Operation> {
        let (request_id, client) = (self.request_id.to_owned(), self.caller.name.clone());
        let status = api::Operation { kind: kind.into(), request_id, client, ..status };
        Arc::new(Operation::new(Arc::clone(&self.connection), subject, status, self.lease))
    }

    fn places(&self, kind: Kind) -> Result<Places, Problem> {
        let (connection, client) = (&self.connection, self.connection.quotas_of(self.caller));
        let tickets = match kind {
            Kind::Clone => [client.clones.take()?, connection.clones.take()?],
            _ => [client.changes.take()?, connection.changes.take()?],
        };
        Ok(Places { _tickets: tickets, memory: connection.budgets.requests.open(&connection.name) })
    }
}

impl Operations {
    /// Starts a change only on a VM that a lookup finds present, and that the caller may change.
    /// A destroy of a VM that was seen destroyed succeeds with no call. Any other answer, a
    /// missing VM among them, is an error.
    pub async fn change_vm(
        self: &Arc<Self>,
        request: Request<'_>,
        identity: Identity,
        change: VmChange,
    ) -> Result<api::Operation, Problem> {
        let connection = &request.connection;
        if let Some(earlier) = self.repeated(request.requester(), &identity, Some(&change))? {
            return Ok(earlier.get());
        }
        let mut places = request.places(change.kind())?;
        if let VmChange::Reconfigure(change) = &change {
            places.memory.grow(change.weight()).map_err(out_of_memory)?;
        }
        let response = look_up(connection, self.as_ref(), identity.clone().into()).await;
        let vcenter = response.vcenter_instance_uuid;
        let (subject, is_gone) = match (response.answer, &change) {
            (
                Some(Answer::Absent(Absent { evidence: Some(Evidence::Destroyed(_)) })),
                VmChange::Destroy(_),
            ) => {
                let uuids = connection.state().inventory.likely_uuids(&identity);
                (
                    Subject { vcenter, uuids, reference: identity.reference.unwrap_or_default() },
                    true,
                )
            }
            (answer, _) => {
                let vm = present(answer, &identity)?;
                check_changeable(request.caller, &vm, request.audit)?;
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
        Ok(self.launch(operation, places, request.audit.clone(), |job| async move {
            if is_gone { Ok(()) } else { job.persist(|| change.attempt(&job)).await }
        }))
    }

    pub async fn clone_vm(
        self: &Arc<Self>,
        request: Request<'_>,
        clone: CloneRequest,
    ) -> Result<api::Operation, Problem> {
        let (caller, connection) = (request.caller, &request.connection);
        caller.check_owner(&clone.owner)?;
        let identity = clone.identity();
        if !clone.validate_only
            && let Some(earlier) = self.repeated(request.requester(), &identity, None)?
        {
            return Ok(earlier.get());
        }
        let mut places = request.places(Kind::Clone)?;
        let (vcenter, exists) = connection
            .with_inventory(identity.vcenter.as_deref(), |inventory, _| {
                let made = clone::existing(inventory, clone.instance_uuid)?;
                if let Some(vm) = made {
                    caller.check_vm(&vm.name, vm.mark.as_ref(), vm.uuids.instance)?;
                }
                Ok((inventory.vcenter.clone(), made.is_some()))
            })
            .await?;
        let planned = match self.plan_clone(connection, caller, &vcenter, &clone).await {
            Ok(Planned::AfterImport(..)) if exists => None,
            Ok(planned) => Some(planned),
            // The repeat of a clone that was made succeeds even if the template has since gone.
            Err(_) if exists && !clone.validate_only => None,
            Err(problem) => return Err(problem),
        };
        let clone_plan = planned.as_ref().map(|planned| planned.summary().clone());
        let subject = Subject { vcenter, uuids: identity.uuids, reference: String::new() };
        if clone.validate_only {
            let status =
                api::Operation { state: State::Succeeded.into(), clone_plan, ..Default::default() };
            let status = request.operation(subject, Kind::Clone, status).status();
            return Ok(api::Operation { name: String::new(), ..status });
        }

        let slots = self.clone_slots(&subject.vcenter);
        let (weight, slot) = match &planned {
            Some(Planned::Ready(plan)) => (plan.weight(), slots.clone().try_acquire_owned().ok()),
            Some(Planned::AfterImport(..)) => {
                (extra_config::weight(&clone.config.extra_config), None)
            }
            None => (0, None),
        };
        places.memory.grow(weight).map_err(out_of_memory)?;
        let must_queue = slot.is_none() && !exists;
        let state = if must_queue { State::Queued } else { State::Running };
        let status = api::Operation { state: state.into(), clone_plan, ..Default::default() };
        let operation = request.operation(subject, Kind::Clone, status);
        if let Some(earlier) = self.admit(&operation, None)? {
            return Ok(earlier.get());
        }
        let (instance_uuid, lease) = (clone.instance_uuid, clone.queue_lease);
        let (operations, caller) = (self.clone(), caller.clone());
        Ok(self.launch(operation, places, request.audit.clone(), |job| async move {
            let plan = match planned {
                Some(planned) => Some(operations.await_plan(&job, &caller, clone, planned).await?),
                None => None,
            };
            let _slot = if must_queue { clone::queue(&job, slots, lease).await? } else { slot };
            job.persist(|| clone::attempt(&job, instance_uuid, plan.as_deref(), lease)).await?;
            let Some(plan) = &plan else { return Ok(()) };
            job.persist(|| clone::finish(&job, instance_uuid, plan)).await
        }))
    }

    /// Has the template imported, if it must be. The item can get a new version meanwhile.
    async fn await_plan(
        &self,
        job: &Job,
        caller: &Caller,
        request: CloneRequest,
        mut planned: Planned,
    ) -> Result<Box<Plan>, Problem> {
        loop {
            let order = match planned {
                Planned::Ready(plan) => return Ok(plan),
                Planned::AfterImport(order, _) => order,
            };
            let import = job.cancellable(self.libraries.import(&job.connection, *order));
            let import = clone::leased(job, request.queue_lease, import);
            import.instrument(tracing::info_span!("wait for the import")).await??;
            planned = self
                .plan_clone(&job.connection, caller, &job.operation.subject.vcenter, &request)
                .await?;
            job.operation.update(|status| status.clone_plan = Some(planned.summary().clone()));
        }
    }

    /// Runs the work in the caller's trace, and returns the status that it starts with.
    fn launch<Work>(
        self: &Arc<Self>,
        operation: Arc<Operation>,
        places: Places,
        mut audit: Audit,
        work: impl FnOnce(Arc<Job>) -> Work,
    ) -> api::Operation
    where
        Work: Future<Output = Result<(), Problem>> + Send + 'static,
    {
        let status = operation.status();
        let kind = mooring_proto::enum_label(status.kind().as_str_name(), "KIND_");
        let span = tracing::info_span!(
            "operation",
            otel.name = kind.replace('_', " "),
            operation = operation.name,
            client = operation.client,
            vsphere.vm.name = audit.vm_name,
            vsphere.vm.instance_uuid = status.vm.as_ref().map(|vm| &vm.instance_uuid),
        );
        (audit.operation, audit.vm) =
            (operation.name.clone(), status.vm.clone().unwrap_or_default());
        // A gateway that is killed writes no second line.
        audit.write("STARTED");
        operation.announce();
        let job = Arc::new(Job::new(operation.clone()));
        let (operations, started) = (self.clone(), Instant::now());
        // A task of its own, so that even a panic ends the operation and frees its VM.
        let work = self.stop.clone().run_until_cancelled_owned(work(job.clone()));
        let work = tokio::spawn(work.instrument(span.clone()));
        let conclude = async move {
            let result = work.await.ok().flatten().unwrap_or_else(|| Err(shutting_down()));
            if let Err(problem) = &result {
                mooring_telemetry::record_failure(
                    &tracing::Span::current(),
                    problem.reason().wire_name(),
                    &problem.message,
                );
                tracing::warn!(kind, reason = problem.reason().wire_name(), %problem, "operation failed");
            }
            audit.vm = operation.status().vm.unwrap_or_default();
            let result = result.audit(&audit);
            drop(places);
            operations.metrics.operation_ended(&kind, result.as_ref().err(), started.elapsed());
            operation.end(result, job.has_touched());
            operations.retire(&operation);
        };
        self.jobs.spawn(conclude.instrument(span));
        status
    }
}

/// Refuses a VM that nobody may change, or that is not the caller's.
pub fn check_changeable(
    caller: &Caller,
    vm: &VirtualMachine,
    audit: &mut Audit,
) -> Result<(), Problem> {
    audit.vm_name.clone_from(&vm.display_name);
    audit.vm.reference.clone_from(&vm.reference);
    refuse_if_protected(&vm.display_name, vm.template, &vm.managed_by)?;
    caller.check_vm(&vm.display_name, vm.mark.as_ref(), vm.instance_uuid.parse().ok())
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
