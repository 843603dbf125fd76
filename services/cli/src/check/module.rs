//! A scratch VM's cluster module, which tries the Automation API.

use anyhow::{Context, Result};
use mooring_proto::v1::*;

use super::assumptions::{Assumption, Shown};
use crate::{
    gateway::{Gateway, answer},
    vm::Target,
};

pub struct Module {
    id: String,
    has_member: bool,
}

impl Module {
    pub async fn join(
        gateway: &Gateway,
        target: &Target,
        clone: &CloneVirtualMachineRequest,
        shown: &mut Shown,
    ) -> Option<Self> {
        let ((parent, identity), placement) =
            (target.address(), clone.placement.clone().unwrap_or_default());
        let request = CreateClusterModuleRequest {
            parent: parent.clone(),
            datacenter: placement.datacenter,
            resource_pool: placement.resource_pool,
            ..Default::default()
        };
        let created = answer(gateway.modules().create_cluster_module(request).await);
        let id = created.as_ref().ok().map(|module| module.module_id.clone());
        shown.note_attempt(Assumption::AutomationApi, created.map(|_| true));
        let request = AddClusterModuleMemberRequest { parent, identity, module_id: id.clone()? };
        Some(Self {
            id: id?,
            has_member: gateway.modules().add_cluster_module_member(request).await.is_ok(),
        })
    }

    pub async fn remove(
        self,
        gateway: &Gateway,
        is_vm_destroyed: bool,
        shown: &mut Shown,
    ) -> Result<()> {
        let (parent, module_id) = (gateway.parent.clone(), self.id.clone());
        if self.has_member && is_vm_destroyed {
            let request = ListClusterModuleMembersRequest {
                parent: parent.clone(),
                module_id: module_id.clone(),
            };
            let members = answer(gateway.modules().list_cluster_module_members(request).await);
            shown.note_attempt(
                Assumption::LeavesModule,
                members.map(|members| members.references.is_empty()),
            );
        }
        let deleted = answer(
            gateway
                .modules()
                .delete_cluster_module(DeleteClusterModuleRequest { parent, module_id })
                .await,
        );
        deleted.map(drop).with_context(|| format!("the empty cluster module {} is left", self.id))
    }
}
