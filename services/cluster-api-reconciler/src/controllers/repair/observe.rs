//! Builds the [`View`]. A healthy cluster's comes from the caches alone.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
    time::Duration,
};

use jiff::Timestamp;
use mooring_api::{
    external::capi::{self, Cluster, Machine},
    status::reason::Reason,
    stored::{
        annotations,
        ledger::Ledger,
        policy::{OnDrift, Policy},
        vm_record::VmRecord,
    },
    v1beta2::VSphereCluster,
};
use mooring_proto::v1::{DiagnoseVirtualMachineRequest, DiagnoseVirtualMachineResponse, HostTie};

use super::{
    State,
    orphan_lookups::{OrphanLookup, orphan_nodes},
};
use crate::{
    rules::{
        absence,
        brake::{Brake, Tallies},
        other_vcenters,
        permit::{has_drifted, network_trouble},
        quorum, spread, vcenter_access,
        view::{Member, OtherVCenter, View},
    },
    runtime::{
        context::Context,
        world::{Access, ApiError, World},
    },
    state::{Controller, IndexKey, Key, Reachability, hosts},
};

const HOST_TIES_AGE: Duration = Duration::from_secs(60);

/// What one cluster's reconciles remember.
#[derive(Debug, Default)]
pub struct ClusterState {
    /// By the Node's uid.
    pub(super) orphan_nodes: BTreeMap<String, OrphanLookup>,
    /// By Machine, for those whose host is entering maintenance: when they were read, and what they are.
    host_ties: BTreeMap<String, (Timestamp, Vec<HostTie>)>,
    /// The warnings of the last reconcile, which are not sent again.
    pub(super) warned: BTreeSet<String>,
}

pub async fn observe(
    context: &Context<impl World>,
    state: &State,
    cluster: Arc<Cluster>,
    vsphere_cluster: Arc<VSphereCluster>,
) -> Result<View, ApiError> {
    let key = Key::of(&*cluster);
    let machines = context.objects.machines.find(&IndexKey::Cluster(key.clone()));
    let mut view = View {
        policy: Policy::of(&vsphere_cluster),
        ledger: Ledger::of(&vsphere_cluster),
        health_checks: context.objects.health_checks.find(&IndexKey::Cluster(key.clone())),
        workload: context.world.workload(&key),
        cluster,
        vsphere_cluster,
        ..View::default()
    };
    // Someone else's VSphereCluster cannot hold our ledger, and without that there are no brakes.
    if annotations::has(&*view.vsphere_cluster, capi::MANAGED_BY) {
        view.policy = Policy::default();
    }
    for machine in machines.iter().filter(|machine| machine.vsphere_machine_name().is_some()) {
        view.members.push(member(context, machine.clone()).await?);
    }

    // A VM that one vCenter misses may be in another, so all must answer.
    let sessions: Option<Vec<_>> =
        vcenter_access::sessions(context, &view.vsphere_cluster).into_iter().collect();
    view.orphan_nodes = orphan_nodes(context, state, &view, &machines, sessions.as_deref()).await;
    if let Reachability::Unreachable(_) = view.reachability() {
        for member in &mut view.members {
            member.cpu_percent = cpu_if_silent(context, &view.vsphere_cluster, member).await;
        }
    }

    read_host_ties(context, state, &mut view).await;
    count_failures(context, &mut view);
    let is_in_trouble = |member: &Member| {
        member.ghost
            || member.vm_state.is_gone()
            || member.remediation.is_some()
            || !member.host_ties.is_empty()
    };
    if view.members.iter().any(|member| {
        member.is_control_plane()
            && (!member.is_deleting() && is_in_trouble(member)
                || member.vm_state.stranding().is_some())
    }) || spread::crowded_host(&view, false).is_some()
    {
        view.external_etcd = quorum::has_external_etcd(context, &view.cluster).await?;
    }
    Ok(view)
}

fn count_failures(context: &Context<impl World>, view: &mut View) {
    let (mut losses, mut remediations) = (Tallies::default(), Tallies::default());
    let needs_brake = |member: &Member| {
        member.ghost
            || member.vm_state.is_suspicious()
            || member.vm_state.stranding().is_some()
            || !member.host_ties.is_empty()
            || has_drifted(member)
    };
    if view.members.iter().any(needs_brake)
        || view.orphan_nodes.iter().any(|orphan| orphan.suspicious)
    {
        losses = Tallies::on_losses(context, &view.vsphere_cluster);
    }
    if view.members.iter().any(|member| member.remediation.is_some()) {
        remediations = Tallies::on_remediations(context, &view.vsphere_cluster);
    }
    (view.loss_brake, view.remediation_brake) = (losses.brake(None), remediations.brake(None));
    let may_replace = view.policy.drift == OnDrift::Replace && view.members.iter().any(has_drifted);
    let drift = if may_replace {
        Tallies::on_drift(context, &view.vsphere_cluster)
    } else {
        Tallies::default()
    };
    let own_hosts = hosts(view.members.iter().map(|member| &member.vm_state));
    for member in &mut view.members {
        if let Some(stranding) = member.vm_state.stranding() {
            member.host_brake =
                Brake::on_hosts(&own_hosts, &context.vm_states.hosts_of(&stranding.host.vcenter));
        }
        let id = member.vm.as_ref().and_then(|vm| other_vcenters::id_of(&view.vsphere_cluster, vm));
        member.drift_brake = drift.brake(id);
        member.other_vcenter = id.map(|id| OtherVCenter {
            id,
            loss_brake: losses.brake(Some(id)),
            remediation_brake: remediations.brake(Some(id)),
        });
    }
}

async fn member(context: &Context<impl World>, machine: Arc<Machine>) -> Result<Member, ApiError> {
    let objects = &context.objects;
    let vm = objects.vm_for(&machine);
    let bios_uuid = objects.bios_uuid_of(&machine);
    let mut vsphere_machine = objects.vsphere_machine_of(&machine);
    let is_spent = vm.is_none()
        && bios_uuid.is_none_or(|uuid| {
            context.has_let_go(
                uuid,
                objects
                    .vsphere_cluster_of(&Key::beside(&*machine, &machine.spec.cluster_name))
                    .as_deref(),
            )
        });
    let mut ordinary_end = is_spent && capi::is_deleting(&*machine);
    if is_spent && !ordinary_end && vsphere_machine.is_none() {
        // A cache that lags would have stand-ins made, and collected, for a Machine that has gone.
        ordinary_end = context.read::<Machine>(&Key::of(&*machine)).await?.is_none();
    }
    if vsphere_machine.is_none() && !ordinary_end {
        let name = machine.vsphere_machine_name().unwrap_or_default();
        vsphere_machine = context.read(&Key::beside(&*machine, name)).await?;
    }
    Ok(Member {
        ghost: vsphere_machine.is_none() && !ordinary_end,
        vm_state: vm.as_ref().map(|vm| context.vm_states.get(&Key::of(&**vm))).unwrap_or_default(),
        remediation: objects.remediations.get(&Key::of(&*machine)),
        zone_server: machine
            .spec
            .failure_domain
            .as_ref()
            .and_then(|name| objects.zones.get(&Key::global(name))?.spec.server.clone()),
        machine,
        vsphere_machine,
        vm,
        bios_uuid,
        ..Member::default()
    })
}

async fn cpu_if_silent(
    context: &Context<impl World>,
    vsphere_cluster: &VSphereCluster,
    member: &Member,
) -> Option<i32> {
    network_trouble(member).filter(|trouble| trouble.has_reason(Reason::ToolsSilent))?;
    diagnose(context, vsphere_cluster, member, false).await?.cpu_percent
}

/// A person may mend a tie, as by turning DRS on, and nothing would tell. So each is read again in a while.
async fn read_host_ties(context: &Context<impl World>, state: &State, view: &mut View) {
    let (key, now) = (Key::of(&*view.cluster), context.now());
    let mut before =
        std::mem::take(&mut state.clusters.lock().entry(key.clone()).or_default().host_ties);
    let mut known = BTreeMap::new();
    let is_leaving = |member: &&mut Member| {
        member.is_running()
            && member.vm_state.guest().is_some_and(|guest| guest.host_is_entering_maintenance)
    };
    for member in view.members.iter_mut().filter(is_leaving) {
        let (at, ties) =
            match before.remove(&member.name()).filter(|(at, _)| now < *at + HOST_TIES_AGE) {
                Some(fresh) => fresh,
                None => (
                    now,
                    diagnose(context, &view.vsphere_cluster, member, true)
                        .await
                        .map_or(vec![], |found| found.host_ties().collect()),
                ),
            };
        context.world.enqueue(Controller::Repair, key.clone(), at + HOST_TIES_AGE);
        member.host_ties.clone_from(&ties);
        known.insert(member.name(), (at, ties));
    }
    state.clusters.lock().entry(key).or_default().host_ties = known;
}

async fn diagnose(
    context: &Context<impl World>,
    vsphere_cluster: &VSphereCluster,
    member: &Member,
    with_host_ties: bool,
) -> Option<DiagnoseVirtualMachineResponse> {
    let own = member.vm.as_ref()?;
    let Access::Ready(session) = vcenter_access::access_to(context, vsphere_cluster, own) else {
        return None;
    };
    let identity = Some(absence::identity(&VmRecord::of(own).ok()?));
    let request = DiagnoseVirtualMachineRequest {
        parent: session.connection,
        identity,
        with_host_ties,
        ..Default::default()
    };
    context.world.diagnose(request).await.ok()
}
