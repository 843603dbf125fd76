//! `VirtualMachineService`.

use std::time::{Duration, Instant};

use futures::stream::BoxStream;
use mooring_proto::{
    OwnDisks,
    v1::{
        CaptureScreenRequest, CaptureScreenResponse,
        power_off_virtual_machine_request::Mode as PowerOffMode,
        reset_virtual_machine_request::Mode as ResetMode, virtual_machine::PowerState,
        virtual_machine_service_server::VirtualMachineService, *,
    },
};
use tonic::{Request, Response, Status};

use super::{
    Api, Reply,
    call::Call,
    diagnose::{add_usage, capture_screen, diagnose},
    watch::VmWatcher,
};
use crate::{
    access::Audited,
    connection::InUse,
    identity::Identity,
    inventory::{Inventory, Vm},
    labels,
    library::Source,
    locator::Locators,
    lookup::{Question, inaccessible, look_up},
    operation::{self, CloneRequest, Destroy, Force, Reconfigure, VmChange},
    problem::invalid,
    request::{PageRequest, check_length, check_text, optional_duration},
};

const DEFAULT_GUEST_TIMEOUT: Duration = Duration::from_secs(300);

impl Api {
    /// `change` is what the rest of the request asks for, or why that is not usable.
    async fn change(
        &self,
        call: Call<'_>,
        [parent, request_id]: [&str; 2],
        identity: Option<&VmIdentity>,
        lease: Option<prost_types::Duration>,
        change: Result<VmChange, Problem>,
    ) -> Reply<Operation> {
        let mut audit = call.audit(parent, identity);
        let start = async {
            let (change, identity) = (change?, Identity::parse(identity)?);
            let connection = call.connection(parent)?;
            let request =
                operation::Request::new(&call.caller, connection, request_id, &mut audit)?;
            let request = request.leased_for(optional_duration("lease", lease)?);
            self.operations.change_vm(request, identity, change).await
        };
        Ok(Response::new(start.await.audit_refusal(&audit)?))
    }
}

fn render(connection: &InUse, inventory: &Inventory, vm: &Vm) -> VirtualMachine {
    VirtualMachine { name: connection.vm_name(&vm.id), ..inventory.render(vm) }
}

fn is_listed(request: &ListVirtualMachinesRequest, inventory: &Inventory, vm: &Vm) -> bool {
    let is_on_host =
        |id: &str| id == request.host || inventory.name_of(id).eq_ignore_ascii_case(&request.host);
    let has_labels = || {
        let own = labels::decode(&vm.labels);
        request.labels.iter().all(|(key, value)| own.get(key) == Some(value))
    };
    (!request.marked_only || vm.mark.is_some())
        && [PowerState::Unspecified, vm.power].contains(&request.power_state())
        && (request.host.is_empty() || vm.host.as_deref().is_some_and(is_on_host))
        && (request.labels.is_empty() || has_labels())
}

fn mode_required() -> Problem {
    invalid("mode", "choose hard, soft, or soft then hard")
}

fn power_on(request: &PowerOnVirtualMachineRequest) -> Result<VmChange, Problem> {
    let prerequisites = request.prerequisites.clone().unwrap_or_default();
    check_length("prerequisites.pci_devices", &prerequisites.pci_devices)?;
    check_length("prerequisites.tag_ids", &prerequisites.tag_ids)?;
    prerequisites.check()?;
    Ok(VmChange::PowerOn(prerequisites))
}

fn power_off(request: &PowerOffVirtualMachineRequest) -> Result<VmChange, Problem> {
    let force = match request.mode() {
        PowerOffMode::Unspecified => return Err(mode_required()),
        PowerOffMode::Hard => Force::Hard,
        PowerOffMode::Soft => Force::Soft,
        PowerOffMode::SoftThenHard => Force::SoftThenHard,
    };
    let guest_timeout = optional_duration("guest_timeout", request.guest_timeout)?;
    Ok(VmChange::PowerOff { force, guest_timeout: guest_timeout.unwrap_or(DEFAULT_GUEST_TIMEOUT) })
}

fn reset(request: &ResetVirtualMachineRequest) -> Result<VmChange, Problem> {
    Ok(VmChange::Reset(match request.mode() {
        ResetMode::Unspecified => return Err(mode_required()),
        ResetMode::Hard => Force::Hard,
        ResetMode::Soft => Force::Soft,
        ResetMode::SoftThenHard => Force::SoftThenHard,
    }))
}

fn destroy(request: &DestroyVirtualMachineRequest) -> Result<VmChange, Problem> {
    check_length("own_disk_keys", &request.own_disk_keys)?;
    check_length("own_disk_uuids", &Vec::from_iter(request.own_disk_uuids.keys()))?;
    request.own_disk_uuids.values().try_for_each(|uuid| check_text("own_disk_uuids", uuid))?;
    let own_disks =
        OwnDisks { keys: request.own_disk_keys.clone(), uuids: request.own_disk_uuids.clone() };
    Ok(VmChange::Destroy(Destroy { force_power_off: request.force_power_off, own_disks }))
}

#[tonic::async_trait]
impl VirtualMachineService for Api {
    type WatchVirtualMachinesStream =
        BoxStream<'static, Result<WatchVirtualMachinesResponse, Status>>;

    async fn lookup_virtual_machine(
        &self,
        request: Request<LookupVirtualMachineRequest>,
    ) -> Reply<LookupVirtualMachineResponse> {
        let (call, request) = self.open(request)?;
        let question = Question::parse(&request, Instant::now())?;
        let connection = call.connection(&request.parent)?;
        Ok(Response::new(look_up(&connection, &*self.operations, question).await))
    }

    async fn get_virtual_machine(
        &self,
        request: Request<GetVirtualMachineRequest>,
    ) -> Reply<VirtualMachine> {
        let (call, GetVirtualMachineRequest { name }) = self.open(request)?;
        let (parent, reference) = name.split_once("/virtualMachines/").ok_or_else(|| {
            invalid(
                "name",
                format!("{name:?} is not of the form connections/ID/virtualMachines/REFERENCE"),
            )
        })?;
        let connection = call.connection_in("name", parent)?;
        let found = connection.with_inventory(None, |inventory, _| {
            let vm = inventory.vm(reference).map(|vm| render(&connection, inventory, vm));
            vm.ok_or_else(|| {
                Problem::new(ErrorReason::VmNotFound, format!("the inventory has no {reference:?}"))
            })
        });
        Ok(Response::new(found.await?))
    }

    async fn resolve_template(
        &self,
        request: Request<ResolveTemplateRequest>,
    ) -> Reply<VirtualMachine> {
        let (call, request) = self.open(request)?;
        if request.template.is_empty() {
            return Err(invalid("template", "is required").into());
        }
        let connection = call.connection(&request.parent)?;
        let locator =
            match self.operations.libraries.source(&connection, &request.template, None).await? {
                Source::Vm(locator) => locator,
                Source::Unimported(item) => return Err(item.not_imported().into()),
            };
        let found = connection.with_inventory(None, |inventory, _| {
            let locators = Locators::new(inventory, "datacenter", &request.datacenter);
            let template = locators.vm("template", &locator)?;
            inaccessible(template).map_or_else(|| Ok(render(&connection, inventory, template)), Err)
        });
        Ok(Response::new(found.await?))
    }

    async fn list_virtual_machines(
        &self,
        request: Request<ListVirtualMachinesRequest>,
    ) -> Reply<ListVirtualMachinesResponse> {
        let (call, request) = self.open(request)?;
        let page = PageRequest::parse(request.page_size, &request.page_token)?;
        let connection = call.connection(&request.parent)?;
        let listed = connection.with_inventory(None, |inventory, live| {
            let rest =
                inventory.vms_after(page.after).filter(|vm| is_listed(&request, inventory, vm));
            Ok((
                page.fill(rest.map(|vm| render(&connection, inventory, vm)), |vm| &vm.reference),
                live.clone(),
            ))
        });
        let ((mut virtual_machines, next_page_token), live) = listed.await?;
        if request.with_usage {
            add_usage(&live, &mut virtual_machines)
                .await
                .map_err(|error| connection.problem(&error))?;
        }
        call.page(ListVirtualMachinesResponse { virtual_machines, next_page_token })
    }

    async fn watch_virtual_machines(
        &self,
        request: Request<WatchVirtualMachinesRequest>,
    ) -> Reply<Self::WatchVirtualMachinesStream> {
        let (call, request) = self.open(request)?;
        let watcher = VmWatcher::new(
            call.connection_to_watch(&request.parent)?,
            &request,
            self.shutdown.clone(),
        );
        Ok(Response::new(watcher.into_stream()))
    }

    async fn diagnose_virtual_machine(
        &self,
        request: Request<DiagnoseVirtualMachineRequest>,
    ) -> Reply<DiagnoseVirtualMachineResponse> {
        let (call, request) = self.open(request)?;
        let identity = Identity::parse(request.identity.as_ref())?;
        let connection = call.connection(&request.parent)?;
        Ok(Response::new(diagnose(&connection, &self.operations, identity, &request).await?))
    }

    async fn capture_screen(
        &self,
        request: Request<CaptureScreenRequest>,
    ) -> Reply<CaptureScreenResponse> {
        let (call, request) = self.open(request)?;
        let identity = Identity::parse(request.identity.as_ref())?;
        let connection = call.connection(&request.parent)?;
        let png = capture_screen(&connection, &self.operations, &call.caller, identity).await?;
        call.page(CaptureScreenResponse { png })
    }

    async fn clone_virtual_machine(
        &self,
        request: Request<CloneVirtualMachineRequest>,
    ) -> Reply<Operation> {
        let (call, request) = self.open(request)?;
        let (parent, request_id) = (request.parent.clone(), request.request_id.clone());
        let mut audit = call.audit(&parent, None);
        audit.vm_name.clone_from(&request.display_name);
        audit.vm.instance_uuid.clone_from(&request.instance_uuid);
        let is_change = !request.validate_only;
        let start = async {
            let clone = CloneRequest::parse(request)?;
            let connection = call.connection(&parent)?;
            let request =
                operation::Request::new(&call.caller, connection, &request_id, &mut audit)?;
            self.operations.clone_vm(request, clone).await
        };
        let started = start.await;
        Ok(Response::new(if is_change { started.audit_refusal(&audit)? } else { started? }))
    }

    async fn reconfigure_virtual_machine(
        &self,
        request: Request<ReconfigureVirtualMachineRequest>,
    ) -> Reply<Operation> {
        let (call, request) = self.open(request)?;
        let change = Reconfigure::parse(&request).map(VmChange::Reconfigure);
        self.change(
            call,
            [&request.parent, &request.request_id],
            request.identity.as_ref(),
            request.lease,
            change,
        )
        .await
    }

    async fn power_on_virtual_machine(
        &self,
        request: Request<PowerOnVirtualMachineRequest>,
    ) -> Reply<Operation> {
        let (call, request) = self.open(request)?;
        let change = power_on(&request);
        self.change(
            call,
            [&request.parent, &request.request_id],
            request.identity.as_ref(),
            request.lease,
            change,
        )
        .await
    }

    async fn power_off_virtual_machine(
        &self,
        request: Request<PowerOffVirtualMachineRequest>,
    ) -> Reply<Operation> {
        let (call, request) = self.open(request)?;
        let change = power_off(&request);
        self.change(
            call,
            [&request.parent, &request.request_id],
            request.identity.as_ref(),
            request.lease,
            change,
        )
        .await
    }

    async fn reset_virtual_machine(
        &self,
        request: Request<ResetVirtualMachineRequest>,
    ) -> Reply<Operation> {
        let (call, request) = self.open(request)?;
        let change = reset(&request);
        self.change(
            call,
            [&request.parent, &request.request_id],
            request.identity.as_ref(),
            request.lease,
            change,
        )
        .await
    }

    async fn destroy_virtual_machine(
        &self,
        request: Request<DestroyVirtualMachineRequest>,
    ) -> Reply<Operation> {
        let (call, request) = self.open(request)?;
        let change = destroy(&request);
        self.change(
            call,
            [&request.parent, &request.request_id],
            request.identity.as_ref(),
            request.lease,
            change,
        )
        .await
    }
}
