//! `PlacementService` and `ClusterModuleService`.

use mooring_proto::v1::{
    cluster_module_service_server::ClusterModuleService,
    placement_service_server::PlacementService, *,
};
use tonic::{Request, Response};

use super::{Api, Reply, call::Call};
use crate::{
    access::{Audit, Audited},
    connection::InUse,
    identity::Identity,
    operation::{check_changeable, find_present},
    placement::{self, Modules},
};

impl Api {
    /// The VM that is to join something, its connection and its vCenter.
    async fn joiner(
        &self,
        call: &Call<'_>,
        parent: &str,
        identity: Option<&VmIdentity>,
        audit: &mut Audit,
    ) -> Result<(VirtualMachine, InUse, String), Problem> {
        let connection = call.connection(parent)?;
        audit.connection.clone_from(&connection.name);
        let identity = Identity::parse(identity)?;
        let (vm, vcenter) = find_present(&connection, &self.operations, identity).await?;
        check_changeable(&call.caller, &vm, audit)?;
        Ok((vm, connection, vcenter))
    }
}

#[tonic::async_trait]
impl PlacementService for Api {
    async fn check_placement(
        &self,
        request: Request<CheckPlacementRequest>,
    ) -> Reply<CheckPlacementResponse> {
        let (call, request) = self.open(request)?;
        let connection = call.connection(&request.parent)?;
        Ok(Response::new(placement::check(&connection, &request).await?))
    }

    async fn check_privileges(
        &self,
        request: Request<CheckPrivilegesRequest>,
    ) -> Reply<CheckPrivilegesResponse> {
        let (call, request) = self.open(request)?;
        let connection = call.connection(&request.parent)?;
        Ok(Response::new(
            placement::check_privileges(&connection, &self.operations.libraries, &request).await?,
        ))
    }

    async fn add_vm_group_member(
        &self,
        request: Request<AddVmGroupMemberRequest>,
    ) -> Reply<AddVmGroupMemberResponse> {
        let (call, request) = self.open(request)?;
        let (parent, identity) = (&request.parent, request.identity.as_ref());
        let mut audit = Audit { object: request.vm_group.clone(), ..call.audit(parent, identity) };
        let add = async {
            let (vm, connection, vcenter) =
                self.joiner(&call, parent, identity, &mut audit).await?;
            self.groups.add(&connection, &vcenter, &vm, &request.vm_group).await
        };
        Ok(Response::new(AddVmGroupMemberResponse { added: add.await.audit(&audit)? }))
    }
}

#[tonic::async_trait]
impl ClusterModuleService for Api {
    async fn create_cluster_module(
        &self,
        request: Request<CreateClusterModuleRequest>,
    ) -> Reply<ClusterModule> {
        let (call, request) = self.open(request)?;
        let mut audit = call.audit(&request.parent, None);
        let create = async {
            call.caller.require_any_vm("make a cluster module")?;
            let module = self.modules.create(&*call.connection(&request.parent)?, &request).await?;
            audit.object.clone_from(&module.module_id);
            Ok(module)
        };
        Ok(Response::new(create.await.audit(&audit)?))
    }

    async fn list_cluster_modules(
        &self,
        request: Request<ListClusterModulesRequest>,
    ) -> Reply<ListClusterModulesResponse> {
        let (call, request) = self.open(request)?;
        let cluster_modules = Modules::list(&*call.connection(&request.parent)?).await?;
        Ok(Response::new(ListClusterModulesResponse { cluster_modules }))
    }

    async fn list_cluster_module_members(
        &self,
        request: Request<ListClusterModuleMembersRequest>,
    ) -> Reply<ListClusterModuleMembersResponse> {
        let (call, request) = self.open(request)?;
        let references =
            Modules::members(&*call.connection(&request.parent)?, request.module_id.trim()).await?;
        Ok(Response::new(ListClusterModuleMembersResponse { references }))
    }

    async fn delete_cluster_module(
        &self,
        request: Request<DeleteClusterModuleRequest>,
    ) -> Reply<DeleteClusterModuleResponse> {
        let (call, request) = self.open(request)?;
        let audit =
            Audit { object: request.module_id.clone(), ..call.audit(&request.parent, None) };
        let delete = async {
            call.caller.require_any_vm("delete a cluster module")?;
            Modules::delete(&*call.connection(&request.parent)?, request.module_id.trim()).await
        };
        delete.await.audit(&audit)?;
        Ok(Response::new(DeleteClusterModuleResponse {}))
    }

    async fn add_cluster_module_member(
        &self,
        request: Request<AddClusterModuleMemberRequest>,
    ) -> Reply<AddClusterModuleMemberResponse> {
        let (call, request) = self.open(request)?;
        let (parent, identity) = (&request.parent, request.identity.as_ref());
        let mut audit = Audit { object: request.module_id.clone(), ..call.audit(parent, identity) };
        let add = async {
            let (vm, connection, _) = self.joiner(&call, parent, identity, &mut audit).await?;
            Modules::add(&connection, request.module_id.trim(), &vm).await
        };
        Ok(Response::new(AddClusterModuleMemberResponse { added: add.await.audit(&audit)? }))
    }
}
