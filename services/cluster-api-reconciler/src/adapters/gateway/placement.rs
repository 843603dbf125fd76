//! The gateway's calls for zones, VM groups and cluster modules.

use mooring_proto::v1::{
    CheckPlacementRequest, CheckPlacementResponse, ClusterModule, CreateClusterModuleRequest,
    ListClusterModuleMembersRequest, Problem,
    cluster_module_service_client::ClusterModuleServiceClient,
    placement_service_client::PlacementServiceClient,
};

use super::connections::Transport;
use crate::{
    adapters::Live,
    runtime::world::{Enrolment, Placements},
};

impl Live {
    fn placements(&self) -> PlacementServiceClient<Transport> {
        PlacementServiceClient::new(self.vcenters.transport.clone())
    }

    pub(in crate::adapters) fn modules(&self) -> ClusterModuleServiceClient<Transport> {
        ClusterModuleServiceClient::new(self.vcenters.transport.clone())
    }
}

impl Placements for Live {
    async fn check_placement(
        &self,
        request: CheckPlacementRequest,
    ) -> Result<CheckPlacementResponse, Problem> {
        Ok(self.placements().check_placement(request).await?.into_inner())
    }

    async fn enrol(&self, enrolment: Enrolment) -> Result<(), Problem> {
        Ok(match enrolment {
            Enrolment::Group(request) => {
                self.placements().add_vm_group_member(request).await.map(drop)
            }
            Enrolment::Module(request) => {
                self.modules().add_cluster_module_member(request).await.map(drop)
            }
        }?)
    }

    async fn create_module(
        &self,
        request: CreateClusterModuleRequest,
    ) -> Result<ClusterModule, Problem> {
        Ok(self.modules().create_cluster_module(request).await?.into_inner())
    }

    async fn module_members(
        &self,
        request: ListClusterModuleMembersRequest,
    ) -> Result<Vec<String>, Problem> {
        Ok(self.modules().list_cluster_module_members(request).await?.into_inner().references)
    }
}
