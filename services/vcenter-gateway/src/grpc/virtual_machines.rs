//! `VirtualMachineService`.

use std::time::{Duration, Instant};

use futures::stream::BoxStream;
use mooring_proto::v1::{
    power_off_virtual_machine_request::Mode as PowerOffMode,
    reset_virtual_machine_request::Mode as ResetMode,
    virtual_machine_service_server::VirtualMachineService, *,
};
use tonic::{Request, Response, Status};

use super::{Api, Reply, diagnose::diagnose, watch::Watcher};
use crate::{
    connection::InUse,
    identity::{Identity, optional_id},
    inventory::{Inventory, Vm},
    locator::Locators,
    lookup::{Question, UnresolvedClone, inaccessible, look_up},
    operation::{self, Change, CloneRequest, Destroy, Force, Reconfigure},
    problem::invalid,
    request::{Page, optional_duration},
};

const DEFAULT_GUEST_TIMEOUT: Duration = Duration::from_secs(300);

impl Api {
    pub(super) fn connection(&self, parent: &str) -> Result<InUse, Problem> {
        Ok(self.connections.get("parent", parent)?.acquire())
    }

    async fn change(
        &self,
        parent: &str,
        request_id: &str,
        identity: Option<&VmIdentity>,
        change: Change,
    ) -> Reply<Operation> {
        let identity = Identity::parse(identity)?;
        let request =
            operation::Request::new(&self.connections.get("parent", parent)?, request_id)?;
        Ok(Response::new(self.operations.change_vm(request, identity, change).await?))
    }
}

fn render(connection: &InUse, inventory: &Inventory, vm: &Vm) -> VirtualMachine {
    VirtualMachine { name: connection.vm_name(&vm.id), ..inventory.render(vm) }
}

fn mode_required() -> Status {
    invalid("mode", "choose hard, soft, or soft then hard").into()
}

#[tonic::async_trait]
impl VirtualMachineService for Api {
    type WatchVirtualMachinesStream =
        BoxStream<'static, Result<WatchVirtualMachinesResponse, Status>>;

    async fn lookup_virtual_machine(
        &self,
        request: Request<LookupVirtualMachineRequest>,
    ) -> Reply<LookupVirtualMachineResponse> {
        let request = request.into_inner();
        let question = Question {
            identity: Identity::parse(request.identity.as_ref())?,
            datacenter: request.datacenter,
            folder: request.folder,
            last_host: optional_id(
                "last_host_reference",
                "HostSystem",
                &request.last_host_reference,
            )?,
            unresolved_clone: Some(request.pending_clone_template)
                .filter(|template| !template.is_empty())
                .map(|template| UnresolvedClone { template, known_since: Instant::now() }),
        };
        let connection = self.connection(&request.parent)?;
        Ok(Response::new(look_up(&connection, &self.operations, question).await))
    }

    async fn get_virtual_machine(
        &self,
        request: Request<GetVirtualMachineRequest>,
    ) -> Reply<VirtualMachine> {
        let name = &request.get_ref().name;
        let (parent, reference) = name.split_once("/virtualMachines/").ok_or_else(|| {
            invalid(
                "name",
                format!("{name:?} is not of the form connections/ID/virtualMachines/REFERENCE"),
            )
        })?;
        let connection = self.connections.get("name", parent)?.acquire();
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
        let request = request.get_ref();
        if request.template.is_empty() {
            return Err(invalid("template", "is required").into());
        }
        let connection = self.connection(&request.parent)?;
        let found = connection.with_inventory(None, |inventory, _| {
            let locators = Locators::new(inventory, "datacenter", &request.datacenter);
            let template = locators.vm("template", &request.template)?;
            inaccessible(template).map_or_else(|| Ok(render(&connection, inventory, template)), Err)
        });
        Ok(Response::new(found.await?))
    }

    async fn list_virtual_machines(
        &self,
        request: Request<ListVirtualMachinesRequest>,
    ) -> Reply<ListVirtualMachinesResponse> {
        let request = request.get_ref();
        let page = Page::parse(request.page_size, &request.page_token)?;
        let connection = self.connection(&request.parent)?;
        let listed = connection.with_inventory(None, |inventory, _| {
            let rest = inventory
                .vms_after(page.after)
                .filter(|vm| !request.marked_only || vm.mark.is_some());
            let (vms, next_page_token) = page.fill(rest, |vm| &vm.id);
            let virtual_machines =
                vms.iter().map(|vm| render(&connection, inventory, vm)).collect();
            Ok(ListVirtualMachinesResponse { virtual_machines, next_page_token })
        });
        Ok(Response::new(listed.await?))
    }

    async fn watch_virtual_machines(
        &self,
        request: Request<WatchVirtualMachinesRequest>,
    ) -> Reply<Self::WatchVirtualMachinesStream> {
        let request = request.get_ref();
        let watcher =
            Watcher::new(self.connection(&request.parent)?, request, self.shutdown.clone());
        Ok(Response::new(watcher.into_stream()))
    }

    async fn diagnose_virtual_machine(
        &self,
        request: Request<DiagnoseVirtualMachineRequest>,
    ) -> Reply<DiagnoseVirtualMachineResponse> {
        let request = request.get_ref();
        let identity = Identity::parse(request.identity.as_ref())?;
        let connection = self.connection(&request.parent)?;
        Ok(Response::new(diagnose(&connection, &self.operations, identity).await?))
    }

    async fn clone_virtual_machine(
        &self,
        request: Request<CloneVirtualMachineRequest>,
    ) -> Reply<Operation> {
        let request = request.into_inner();
        let (parent, request_id) = (request.parent.clone(), request.request_id.clone());
        let clone = CloneRequest::parse(request)?;
        let request =
            operation::Request::new(&self.connections.get("parent", &parent)?, &request_id)?;
        Ok(Response::new(self.operations.clone_vm(request, clone).await?))
    }

    async fn reconfigure_virtual_machine(
        &self,
        request: Request<ReconfigureVirtualMachineRequest>,
    ) -> Reply<Operation> {
        let request = request.get_ref();
        let change = Change::Reconfigure(Reconfigure::parse(request)?);
        self.change(&request.parent, &request.request_id, request.identity.as_ref(), change).await
    }

    async fn power_on_virtual_machine(
        &self,
        request: Request<PowerOnVirtualMachineRequest>,
    ) -> Reply<Operation> {
        let request = request.get_ref();
        let prerequisites = request.prerequisites.clone().unwrap_or_default();
        prerequisites.check()?;
        let change = Change::PowerOn(prerequisites);
        self.change(&request.parent, &request.request_id, request.identity.as_ref(), change).await
    }

    async fn power_off_virtual_machine(
        &self,
        request: Request<PowerOffVirtualMachineRequest>,
    ) -> Reply<Operation> {
        let request = request.get_ref();
        let force = match request.mode() {
            PowerOffMode::Unspecified => return Err(mode_required()),
            PowerOffMode::Hard => Force::Hard,
            PowerOffMode::Soft => Force::Soft,
            PowerOffMode::SoftThenHard => Force::SoftThenHard,
        };
        let guest_timeout = optional_duration("guest_timeout", request.guest_timeout)?;
        let change = Change::PowerOff {
            force,
            guest_timeout: guest_timeout.unwrap_or(DEFAULT_GUEST_TIMEOUT),
        };
        self.change(&request.parent, &request.request_id, request.identity.as_ref(), change).await
    }

    async fn reset_virtual_machine(
        &self,
        request: Request<ResetVirtualMachineRequest>,
    ) -> Reply<Operation> {
        let request = request.get_ref();
        let change = Change::Reset(match request.mode() {
            ResetMode::Unspecified => return Err(mode_required()),
            ResetMode::Hard => Force::Hard,
            ResetMode::Soft => Force::Soft,
            ResetMode::SoftThenHard => Force::SoftThenHard,
        });
        self.change(&request.parent, &request.request_id, request.identity.as_ref(), change).await
    }

    async fn destroy_virtual_machine(
        &self,
        request: Request<DestroyVirtualMachineRequest>,
    ) -> Reply<Operation> {
        let request = request.get_ref();
        let own_disk_keys = request.own_disk_keys.clone();
        let change =
            Change::Destroy(Destroy { force_power_off: request.force_power_off, own_disk_keys });
        self.change(&request.parent, &request.request_id, request.identity.as_ref(), change).await
    }
}
