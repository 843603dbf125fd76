//! **Now**: the evidence was read past the caches, a moment ago.

use std::{collections::BTreeSet, sync::Arc, time::Duration};

use jiff::Timestamp;
use kube::ResourceExt;
use mooring_api::{
    external::capi::{self, Cluster, Machine, MachineHealthCheck},
    v1beta2::{VSphereCluster, VSphereVM},
};

use super::{Chain, Owners, Standing, Title, holder_of};
use crate::{
    rules::{
        absence::{self, Answer, Finding},
        vcenter_access,
        view::{Member, View},
    },
    runtime::{
        context::Context,
        world::{Access, ApiError, World},
    },
    state::Key,
};
use mooring_api::stored::vm_record::VmRecord;
use mooring_proto::v1::LookupVirtualMachineRequest;

/// How long an uncached read is good for. The gateway drops a request that is not renewed on a
/// fresh one in that time, so a pause or an abandonment needs no answer from it to be in force.
pub const LEASE: Duration = Duration::from_secs(20);

/// When an uncached read began. Only such a read makes one.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Now(pub(super) Timestamp);

impl Now {
    pub(super) fn expires(self) -> Timestamp {
        self.0 + LEASE
    }

    /// What is left of the lease, for a request that is sent now.
    pub(super) fn lease(self, now: Timestamp) -> Option<prost_types::Duration> {
        let left = Duration::try_from(self.expires().duration_since(now)).unwrap_or_default();
        // A request with a lease of zero would be refused, though its permit has expired anyway.
        left.max(Duration::from_secs(1)).try_into().ok()
    }

    #[cfg(test)]
    pub fn assumed(time: Timestamp) -> Self {
        Self(time)
    }
}

impl View {
    /// Reads the cluster and the named Machines past the caches, with all that their permits rest
    /// on. It fails as stale if the caches were wrong about what exists, or about the ledger.
    pub async fn confirm(
        &mut self,
        context: &Context<impl World>,
        names: &BTreeSet<String>,
    ) -> Result<(), ApiError> {
        let now = Now(context.now());
        let (cluster, own) = futures::try_join!(
            context.read_if_named::<Cluster>(Some(Key::of(&*self.cluster))),
            context.read_if_named::<VSphereCluster>(Some(Key::of(&*self.vsphere_cluster))),
        )?;
        let (cluster, own) = cluster.zip(own).ok_or(ApiError::Stale)?;
        if capi::is_paused(&*own, Some(&cluster))
            || capi::is_moving(&*cluster)
            || own.annotations() != self.vsphere_cluster.annotations()
        {
            return Err(ApiError::Stale);
        }
        (self.cluster, self.confirmed) = (cluster, Some(now));

        let mut checks = vec![];
        for check in self.health_checks.iter().filter(|_| !names.is_empty()) {
            checks.extend(context.read::<MachineHealthCheck>(&Key::of(&**check)).await?);
        }
        if !names.is_empty() {
            self.health_checks = checks;
        }

        let is_named = |member: &Member| names.contains(&member.name());
        let needs_quorum =
            self.members.iter().any(|member| is_named(member) && member.is_control_plane());
        for member in &mut self.members {
            if is_named(member) || needs_quorum && member.is_control_plane() {
                member.read_again(context).await?;
            }
            if is_named(member) {
                member.ours = member.title(context, &self.vsphere_cluster).await;
                member.has_whole_chain = member.ghost
                    && Owners::of(context, &member.machine, Some(&self.cluster)).await?.chain
                        == Chain::Whole;
                member.confirmed = Some(now);
            }
        }
        Ok(())
    }
}

impl Member {
    pub(super) async fn read_again(
        &mut self,
        context: &Context<impl World>,
    ) -> Result<(), ApiError> {
        let key = Key::of(&*self.machine);
        let own = self.machine.vsphere_machine_name().map(|name| Key::beside(&*self.machine, name));
        let (machine, vsphere_machine, vm, remediation) = futures::try_join!(
            context.read::<Machine>(&key),
            context.read_if_named(own),
            context.read_if_named::<VSphereVM>(self.vm.as_deref().map(Key::of)),
            context.read(&key),
        )?;
        let uid = |vm: &Option<Arc<VSphereVM>>| vm.as_ref().and_then(|vm| vm.uid());
        self.machine = machine
            .filter(|it| it.uid() == self.machine.uid() && uid(&vm) == uid(&self.vm))
            .ok_or(ApiError::Stale)?;
        self.ghost &= vsphere_machine.is_none();
        (self.vsphere_machine, self.vm, self.remediation) = (vsphere_machine, vm, remediation);
        Ok(())
    }

    /// Looks its VM up again, since another installation may have taken it meanwhile.
    async fn title(
        &self,
        context: &Context<impl World>,
        cluster: &VSphereCluster,
    ) -> Option<super::Settled> {
        let vm = self.vm.as_deref().filter(|_| self.vm_state.guest().is_some())?;
        let Access::Ready(session) = vcenter_access::access_to(context, cluster, vm) else {
            return None;
        };
        let mut record = VmRecord::of(vm).ok()?;
        let request = LookupVirtualMachineRequest {
            parent: session.connection.clone(),
            identity: Some(absence::identity(&record)),
            ..Default::default()
        };
        let Answer::Present(found, _) = Finding::look_up(context, request).await.answer else {
            return None;
        };
        let holder = holder_of(&context.objects, vm, &found);
        let title = Title {
            vm,
            machine: Some(&self.machine),
            found: &found,
            session: &session,
            home: &context.objects.home_of(vm)?,
            holder: holder.as_deref(),
        };
        match title.weigh(&mut record, &context.settings, context.now()) {
            Standing::Settled(ours) => Some(ours),
            _ => None,
        }
    }
}
