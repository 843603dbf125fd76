//! `PlacementService` and `ClusterModuleService`.

use mooring_proto::v1::{
    cluster_module_service_server::ClusterModuleService,
    placement_service_server::PlacementService, *,
};
use tonic::{Request, Response};

use super::{Api, Reply};
use crate::{
    connection::InUse,
    identity::Identity,
    operation::{find_present, refuse_if_protected},
    placement::{self, Modules},
};

impl Api {
    /// The VM that is to join something, and its vCenter.
    async fn joiner(
        &self,
        connection: &InUse,
        identity: Option<&VmIdentity>,
    ) -> Result<(VirtualMachine, String), Problem> {
        let identity = Identity::parse(identity)?;
        let (vm, vcenter) = find_present(connection, &self.operations, identity).await?;
        refuse_if_protected(&vm.display_name, vm.template, &vm.managed_by)?;
        Ok((vm, vcenter))
    }
}

#[tonic::async_trait]
impl PlacementService for Api {
    async fn check_placement(
        &self,
        request: Request<CheckPlacementRequest>,
    ) -> Reply<CheckPlacementResponse> {
        let request = request.get_ref();
        let connection = self.connection(&request.parent)?;
        Ok(Response::new(placement::check(&connection, request).await?))
    }

    async fn add_vm_group_member(
        &self,
        request: Request<AddVmGroupMemberRequest>,
    ) -> Reply<AddVmGroupMemberResponse> {
        let request = request.get_ref();
        let connection = self.connection(&request.parent)?;
        let (vm, vcenter) = self.joiner(&connection, request.identity.as_ref()).await?;
        let added = self.groups.add(&connection, &vcenter, &vm, &request.vm_group).await?;
        Ok(Response::new(AddVmGroupMemberResponse { added }))
    }
}

#[tonic::async_trait]
impl ClusterModuleService for Api {
    async fn create_cluster_module(
        &self,
        request: Request<CreateClusterModuleRequest>,
    ) -> Reply<ClusterModule> {
        let request = request.get_ref();
        let connection = self.connection(&request.parent)?;
        Ok(Response::new(self.modules.create(&connection, request).await?))
    }

    async fn list_cluster_modules(
        &self,
        request: Request<ListClusterModulesRequest>,
    ) -> Reply<ListClusterModulesResponse> {
        let connection = self.connection(&request.get_ref().parent)?;
        let cluster_modules = Modules::list(&connection).await?;
        Ok(Response::new(ListClusterModulesResponse { cluster_modules }))
    }

    async fn delete_cluster_module(
        &self,
        request: Request<DeleteClusterModuleRequest>,
    ) -> Reply<DeleteClusterModuleResponse> {
        let request = request.get_ref();
        let connection = self.connection(&request.parent)?;
        Modules::delete(&connection, request.module_id.trim()).await?;
        Ok(Response::new(DeleteClusterModuleResponse {}))
    }

    async fn add_cluster_module_member(
        &self,
        request: Request<AddClusterModuleMemberRequest>,
    ) -> Reply<AddClusterModuleMemberResponse> {
        let request = request.get_ref();
        let connection = self.connection(&request.parent)?;
        let (vm, _) = self.joiner(&connection, request.identity.as_ref()).await?;
        let added = Modules::add(&connection, request.module_id.trim(), &vm).await?;
        Ok(Response::new(AddClusterModuleMemberResponse { added }))
    }
}
