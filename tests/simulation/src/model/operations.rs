//! The gateway's operations: one change at a time for each VM, leases, and a queue for clones.

use std::time::Duration;

use mooring_proto::{
    v1 as wire,
    v1::{
        ClonePlan, CloneVirtualMachineRequest, ErrorReason, InventoryObject, Problem, VmIdentity,
        operation::{Kind, State},
        power_off_virtual_machine_request::Mode,
        watch_virtual_machines_response::Event,
    },
};
use vcenter_gateway::{
    identity::Uuids,
    inventory::{CloneTarget, TaskKind},
    locator::Locators,
    mark,
};

use super::{
    Model, Vm,
    tasks::Task,
    vcenter::{FOLDER, TEMPLATE},
};
use crate::{
    event_queue::{MINUTE, Millis, SimEvent, instant},
    journal::{note, require},
};

const KEPT_FOR: Millis = 10 * MINUTE;
const USER_DATA: &str = "guestinfo.userdata";

#[derive(Clone)]
pub enum Request {
    Clone(Box<CloneVirtualMachineRequest>),
    Reconfigure(wire::ReconfigureVirtualMachineRequest),
    PowerOn(wire::PowerOnVirtualMachineRequest),
    PowerOff(wire::PowerOffVirtualMachineRequest),
    Reset(wire::ResetVirtualMachineRequest),
    Destroy(wire::DestroyVirtualMachineRequest),
    Renew(String),
    Cancel(String),
}

#[derive(Clone)]
pub struct Operation {
    pub status: wire::Operation,
    pub task: Option<u64>,
    /// What it sends once someone else's task on the VM has ended.
    held: Option<Task>,
    subject: Box<Vm>,
    /// It is reported once the inventory is current, and so shows the effect.
    outcome: Option<Result<(), Problem>>,
    lease: Millis,
    /// When a queued one is dropped, or one that has ended is forgotten.
    expires: Millis,
}

impl Operation {
    pub fn is_active(&self) -> bool {
        matches!(self.status.state(), State::Queued | State::Running)
    }

    pub fn is_cloning(&self) -> bool {
        self.is_active() && self.status.kind() == Kind::Clone
    }

    /// Whether it has yet to call vCenter, so that its lease or a cancellation can still stop it.
    fn is_waiting(&self) -> bool {
        self.is_queued() || self.held.is_some()
    }

    fn is_queued(&self) -> bool {
        self.status.state() == State::Queued && self.outcome.is_none()
    }
}

fn object(reference: &str) -> Option<InventoryObject> {
    Some(InventoryObject { name: reference.into(), reference: reference.into() })
}

/// With none, it outlasts any run.
fn lease_time(lease: Option<impl TryInto<Duration>>) -> Millis {
    lease
        .and_then(|lease| lease.try_into().ok())
        .map_or(1000 * MINUTE, |lease| lease.as_millis() as Millis)
}

fn refuse<T>(reason: ErrorReason) -> Result<T, Problem> {
    Err(Problem::new(reason, reason.wire_name()))
}

impl Model {
    pub fn latest_operation(&self, uuids: Uuids) -> Option<&Operation> {
        let mut newest_first = self.gateway.operations.iter().rev();
        newest_first.find(|op| {
            uuids.all_in(&op.subject.uuids()) && (op.is_active() || self.now() < op.expires)
        })
    }

    pub fn request_change(&mut self, change: Request) -> Result<wire::Operation, Problem> {
        self.gateway_trouble()?;
        let (kind, request_id, identity) = match &change {
            Request::Clone(request) => return self.request_clone(request),
            Request::Renew(name) => return self.touch_operation(name, false),
            Request::Cancel(name) => return self.touch_operation(name, true),
            Request::Reconfigure(r) => (Kind::Reconfigure, &r.request_id, &r.identity),
            Request::PowerOn(r) => (Kind::PowerOn, &r.request_id, &r.identity),
            Request::PowerOff(r) => (Kind::PowerOff, &r.request_id, &r.identity),
            Request::Reset(r) => (Kind::Reset, &r.request_id, &r.identity),
            Request::Destroy(r) => (Kind::Destroy, &r.request_id, &r.identity),
        };
        let mut remembered = self.gateway.operations.iter();
        if let Some(earlier) =
            remembered.find(|op| !request_id.is_empty() && op.status.request_id == *request_id)
        {
            return Ok(earlier.status.clone());
        }
        let id = self.resolve(identity.clone())?;
        let is_label =
            matches!(&change, Request::Reconfigure(request) if !request.labels.is_empty());
        self.check_change(kind, id, is_label);
        let vm = self.vcenter[id].clone();
        match self.latest_operation(Uuids { bios: None, instance: Some(vm.instance) }) {
            Some(op) if op.is_active() && op.status.kind() == kind => return Ok(op.status.clone()),
            Some(op) if op.is_active() => return refuse(ErrorReason::OperationInProgress),
            _ => {}
        }
        let task = match &change {
            Request::Reconfigure(request) if is_label => Task::Label(id, request.labels.clone()),
            Request::Reconfigure(request) if request.extra_config.contains_key(USER_DATA) => {
                require!(self, "unasked", vm.has_joined, "{} lost its bootstrap data", vm.name);
                self.journal.count("bootstrap data wiped");
                Task::Wipe(id)
            }
            Request::Reconfigure(request) => {
                Task::Reconfigure(id, request.extra_config["guestinfo.metadata"].clone())
            }
            Request::PowerOff(request) if request.mode() == Mode::Soft && !vm.has_tools() => {
                return refuse(ErrorReason::GuestUnavailable);
            }
            Request::PowerOff(_) => Task::PowerOff(id),
            Request::Destroy(request) => Task::Destroy {
                id,
                own_disks: request.own_disk_keys.clone(),
                by_force: request.force_power_off,
            },
            Request::Reset(_) => Task::Reset(id),
            _ => Task::PowerOn(id),
        };
        let lease = lease_time(match &change {
            Request::PowerOff(request) => request.lease,
            Request::Reset(request) => request.lease,
            Request::Destroy(request) => request.lease,
            _ => None,
        });
        let expires = self.now() + lease;
        if vm.is_busy {
            note!(self, "gateway: {kind:?} {} waits for another task", vm.name);
            self.events.after(lease, SimEvent::LeaseEnds);
        }
        let admitted = self.admit(kind, request_id, vm, |operation| {
            (operation.held, operation.lease, operation.expires) = (Some(task), lease, expires)
        });
        self.advance_operations();
        Ok(admitted)
    }

    fn send_held(&mut self, index: usize) {
        let is_free = |task: &mut Task| task.vm().is_some_and(|id| !self.vcenter[id].is_busy);
        let Some(task) = self.gateway.operations[index].held.take_if(is_free) else { return };
        let (kind, id) =
            (self.gateway.operations[index].status.kind(), task.vm().expect("it is no clone"));
        self.check_call(kind, id);
        let task = self.start_task(task);
        note!(self, "gateway: {kind:?} {} is task-{task}", self.vcenter[id].name);
        let operation = &mut self.gateway.operations[index];
        (operation.task, operation.status.task_reference) = (Some(task), format!("task-{task}"));
    }

    fn request_clone(
        &mut self,
        request: &CloneVirtualMachineRequest,
    ) -> Result<wire::Operation, Problem> {
        Locators::new(&self.gateway.inventory, "datacenter", "").folder("folder", "")?;
        let instance = request.instance_uuid.parse().expect("a clone has an instance UUID");
        let vm = Vm {
            name: request.display_name.clone(),
            site: self.site_of(&request.display_name),
            instance,
            mark: mark::encode(instance, &request.owner),
            labels: request.labels.clone(),
            bios: self.random.uuid(),
            holds_bootstrap_data: request.extra_config.contains_key(USER_DATA),
            ..Vm::default()
        };
        if self.name_holder(&vm).is_some_and(|holder| holder.instance != instance) {
            self.journal.count("name in use");
            return refuse(ErrorReason::NameInUse);
        }
        let plan = ClonePlan {
            template: object(TEMPLATE),
            folder: object(FOLDER),
            datastore: object("datastore-1"),
            ..ClonePlan::default()
        };
        if request.validate_only {
            return Ok(wire::Operation { clone_plan: Some(plan), ..Default::default() });
        }
        self.check_pause(vm.site, false, "a clone");
        let earlier = self.latest_operation(Uuids { bios: None, instance: Some(instance) });
        if let Some(earlier) = earlier.filter(|operation| operation.is_active()) {
            return Ok(earlier.status.clone());
        }
        let lease = lease_time(request.queue_lease);
        let expires = self.now() + lease;
        self.events.after(lease, SimEvent::LeaseEnds);
        let admitted = self.admit(Kind::Clone, &request.request_id, vm, |operation| {
            (operation.lease, operation.expires) = (lease, expires);
            operation.status.clone_plan = Some(plan);
            operation.status.set_state(State::Queued);
        });
        self.advance_operations();
        Ok(admitted)
    }

    /// vCenter refuses a name that a VM in the folder has, even one that we may not see.
    fn name_holder(&self, wanted: &Vm) -> Option<&Vm> {
        let held =
            self.vcenter.vms.iter().filter(|vm| vm.is_listed() || self.vcenter.refuses_reads(vm));
        let mut all = held.chain(self.vcenter.clones_under_way().map(|(_, vm)| vm));
        all.find(|vm| vm.name == wanted.name)
    }

    fn admit(
        &mut self,
        kind: Kind,
        request_id: &str,
        subject: Vm,
        prepare: impl FnOnce(&mut Operation),
    ) -> wire::Operation {
        let identity =
            VmIdentity { instance_uuid: subject.instance.to_string(), ..Default::default() };
        let status = wire::Operation {
            name: request_id.into(),
            request_id: request_id.into(),
            kind: kind.into(),
            state: State::Running.into(),
            vm: Some(identity),
            ..Default::default()
        };
        let subject = Box::new(subject);
        let mut operation = Operation {
            status,
            task: None,
            held: None,
            subject,
            outcome: None,
            lease: 0,
            expires: 0,
        };
        prepare(&mut operation);
        let status = operation.status.clone();
        self.gateway.operations.push(operation);
        self.announce(Event::Operation(status.clone()));
        status
    }

    fn touch_operation(&mut self, name: &str, cancel: bool) -> Result<wire::Operation, Problem> {
        let now = self.now();
        let Some(operation) = self.gateway.operations.iter_mut().find(|op| op.status.name == name)
        else {
            return refuse(ErrorReason::OperationNotFound);
        };
        let status = operation.status.clone();
        if operation.is_waiting() {
            let what = if operation.is_queued() { "clone" } else { "teardown" };
            let lease = if cancel { 0 } else { operation.lease };
            operation.expires = now + lease;
            self.journal.count(&format!("{what} {}", if cancel { "cancelled" } else { "renewed" }));
            self.events.after(lease, SimEvent::LeaseEnds);
            self.advance_operations();
        }
        Ok(status)
    }

    pub(super) fn task_ended(&mut self, task: u64, outcome: Result<(), Problem>) {
        for operation in self.gateway.operations.iter_mut().filter(|op| op.task == Some(task)) {
            operation.outcome = Some(outcome.clone());
        }
        self.advance_operations();
    }

    /// Ends the operations that are over, and then starts the clones that have room.
    pub fn advance_operations(&mut self) {
        let now = self.now();
        self.gateway.operations.retain(|op| op.is_active() || now < op.expires);
        for operation in &mut self.gateway.operations {
            if operation.is_waiting() && operation.expires <= now {
                (operation.held, operation.outcome) = (None, Some(refuse(ErrorReason::Cancelled)));
            }
        }
        if !self.gateway.current {
            return;
        }
        for index in 0..self.gateway.operations.len() {
            self.send_held(index);
            self.conclude(index);
        }
        for index in 0..self.gateway.operations.len() {
            let operations = &self.gateway.operations;
            let running = operations.iter().filter(|op| op.is_cloning() && !op.is_queued());
            if operations[index].is_queued() && running.count() < self.gateway.clone_limit {
                self.send_clone(index);
                self.conclude(index);
            }
        }
    }

    fn send_clone(&mut self, index: usize) {
        let vm = self.gateway.operations[index].subject.clone();
        let twin = self.vcenter.clones_under_way().find(|(_, twin)| twin.instance == vm.instance);
        let (task, outcome) = match (twin.map(|(task, _)| task), self.name_holder(&vm)) {
            (Some(task), _) => (Some(task), None),
            _ if self.vcenter.folder_hidden => (None, Some(refuse(ErrorReason::PermissionDenied))),
            (_, Some(made)) if made.instance == vm.instance && made.is_listed() => {
                (None, Some(Ok(())))
            }
            (_, Some(_)) => (None, Some(refuse(ErrorReason::NameInUse))),
            (None, None) => (Some(self.start_clone(vm)), None),
        };
        let operation = &mut self.gateway.operations[index];
        (operation.task, operation.outcome) = (task, outcome);
        operation.status.set_state(State::Running);
        let status = operation.status.clone();
        note!(
            self,
            "gateway: Clone {} is task {task:?}",
            self.gateway.operations[index].subject.name
        );
        self.announce(Event::Operation(status));
    }

    /// Only the gateway that starts a clone knows which VM its task is making.
    fn start_clone(&mut self, vm: Box<Vm>) -> u64 {
        let target = CloneTarget {
            instance_uuid: vm.instance,
            folder: FOLDER.into(),
            name: vm.name.clone(),
        };
        let task = self.start_task(Task::Clone(vm));
        let (id, now) = (format!("task-{task}"), instant(self.now()));
        self.gateway.inventory.expect_task(&id, TaskKind::Clone, TEMPLATE, Some(target), now);
        task
    }

    fn conclude(&mut self, index: usize) {
        let now = self.now();
        let operation = &mut self.gateway.operations[index];
        if let Some(outcome) = operation.outcome.take() {
            let state = if outcome.is_ok() { State::Succeeded } else { State::Failed };
            operation.status.set_state(state);
            (operation.status.problem, operation.expires) = (outcome.err(), now + KEPT_FOR);
            let status = operation.status.clone();
            self.announce(Event::Operation(status));
        }
    }
}
