//! Gathers what a decision about a VM rests on.

use std::sync::Arc;

use jiff::Timestamp;
use mooring_api::{
    status::reason::Reason,
    stored::{
        annotations,
        keeper::{self, Home},
        policy::Policy,
        vm_record::{self, Stage, VmRecord},
    },
    v1beta2::{VSphereCluster, VSphereVM},
};
use mooring_proto::v1::{
    self, ClonePlan, DiagnoseVirtualMachineResponse, ErrorReason, Problem, operation::Kind,
    virtual_machine::PowerState,
};
use uuid::Uuid;

use super::{
    State, guest, lookup, spec::bootstrap::Bootstrap, state::History, steady_guest::SteadyGuest,
};
use crate::{
    rules::{
        absence::{Answer, Finding},
        addresses::Claims,
        brake::Tallies,
        cluster_modules,
        guest_network::{self, Offline},
        other_vcenters,
        permit::{Lineage, holder_of},
        vcenter_access,
    },
    runtime::{
        context::Context,
        world::{Access, ApiError, Session, World},
    },
    state::{Family, Heartbeat, Key, Zone},
};

#[derive(Debug, Clone)]
pub struct Observation {
    pub vm: Arc<VSphereVM>,
    /// Or why it cannot be read.
    pub record: Result<VmRecord, String>,
    pub family: Family,
    /// The installation and namespace that it is in.
    pub home: Home,
    /// Another VSphereVM that has the VM that was found.
    pub holder: Option<Arc<VSphereVM>>,
    /// Set once the object and all that is above it have been read uncached in this reconcile, or
    /// that has failed.
    pub lineage: Option<Result<Lineage, String>>,
    pub policy: Policy,
    pub claims: Claims,
    /// The zone whose VM group it joins, if any, or what is missing of it.
    pub zone: Option<Result<Zone, String>>,
    /// The id of the cluster module that it belongs in.
    pub module: Option<String>,
    /// Whether this is a stand-in whose Machine has objects of its own again.
    pub superseded: bool,
    /// Whether this is a stand-in that this process made, for a Machine whose owners were whole.
    pub made_here: bool,
    /// Unset while the gateway has no usable connection to its vCenter.
    pub session: Option<Session>,
    /// Whether that connection is made with the identity of a zone.
    pub zone_identity: bool,
    /// Unknown if there is no session. No lookup is made before the first clone attempt.
    pub finding: Finding,
    pub history: History,
    pub heartbeat: Heartbeat,
    /// Whether only its Node's Lease shows that the guest still has its addresses.
    pub rests_on_lease: bool,
    /// Repair's evidence that this machine, on a dead host, may go.
    pub write_off: Option<String>,
    /// Why a missing VM must not be reported as lost, if a brake holds.
    pub brake: Option<String>,
    /// The other VMs that have lost their addresses on this one's networks.
    pub offline_neighbours: usize,
    /// For the request id of whatever change is decided on.
    pub request_id: Uuid,
    pub preparation: Option<Result<Preparation, Obstacle>>,
    /// Read again, for the part of it that is to stay on a running VM.
    pub bootstrap: Option<Result<Bootstrap, String>>,
    pub diagnosis: Option<Result<DiagnoseVirtualMachineResponse, Problem>>,
    /// vCenter's about the VM. There are none if they could not be read.
    pub events: Option<Vec<v1::Event>>,
}

/// All that a clone needs, checked just before it is sent.
#[derive(Debug, Clone)]
pub struct Preparation {
    pub plan: ClonePlan,
    pub bootstrap: Bootstrap,
}

#[derive(Debug, Clone)]
pub struct Obstacle {
    pub why: String,
    /// Unset if an event will tell when it may have gone.
    pub retry_at: Option<Timestamp>,
    pub is_throttled: bool,
    pub reason: Reason,
}

pub async fn observe(
    context: &Context<impl World>,
    state: &State,
    vm: Arc<VSphereVM>,
) -> Result<Observation, ApiError> {
    let key = Key::of(&*vm);
    let unseen = || {
        ApiError::Failed(format!("the namespace {} has not been seen", keeper::SYSTEM_NAMESPACE))
    };
    let home = context.objects.home_of(&*vm).ok_or_else(unseen)?;
    let remembered =
        state.vms.lock().get(&key).filter(|history| history.uid == vm.metadata.uid).cloned();
    let mut history = remembered.map_or_else(|| History::new(&vm, context.now()), |known| *known);
    let family = context.objects.family_of(&vm);
    let record = VmRecord::of(&vm).map_err(|error| error.to_string());
    let session = session(context, &vm, family.vsphere_cluster.as_deref());
    let mut finding = match (&session, &record) {
        (Ok(session), Ok(record)) if record.stage > Stage::NotAttempted => {
            lookup::find(context, &vm, record, &family, session, history.clone_task.as_deref())
                .await
        }
        (Ok(_), _) => Finding::not_looked_up(),
        (Err(problem), _) => {
            // With no connection, the VM's return would go unnoticed.
            let uuids = [vm_record::bios_uuid(&vm), vm_record::instance_uuid(&vm)];
            uuids.into_iter().flatten().for_each(|uuid| context.absences.forget(uuid));
            Finding::unknown(problem.clone())
        }
    };
    let session = session.ok();
    let is_provisioned = record.as_ref().is_ok_and(|record| record.stage == Stage::Provisioned);
    let read_heartbeat = || {
        let workload = Key::cluster_of(&*vm).and_then(|cluster| context.world.workload(&cluster));
        Heartbeat::of(workload.as_deref(), vm_record::bios_uuid(&vm))
    };
    let mut rests_on_lease = false;
    match &mut finding.answer {
        Answer::Present(found, conflicts)
            if is_provisioned && found.power_state() == PowerState::On =>
        {
            let guest = history.guest.get_or_insert_with(|| SteadyGuest::new(found, conflicts));
            guest.steady(found, conflicts, context.now());
            let is_unlisted = guest_network::offline(found) == Some(Offline::NoAddress);
            guest.unlisted_since =
                is_unlisted.then(|| guest.unlisted_since.unwrap_or(context.now()));
            if let (Ok(record), Some(since)) = (&record, guest.unlisted_since) {
                rests_on_lease =
                    guest::keep_unlisted_addresses(found, &vm, record, read_heartbeat(), since);
            }
        }
        _ => history.guest = None,
    }
    if history.note(&finding, context.now())
        && let Some(session) = &session
        && let Some(clone) = finding.operation.as_ref().filter(|op| op.kind() == Kind::Clone)
        && let Some(datastore) = clone.clone_plan.as_ref().and_then(|plan| plan.datastore.as_ref())
    {
        let full = &state.full_datastores;
        full.note(&session.vcenter, &datastore.reference, clone.problem.as_ref(), context.now());
    }

    let policy = family.vsphere_cluster.as_deref().map(Policy::of).unwrap_or_default();
    let (mut heartbeat, mut brake, mut offline_neighbours) = (Heartbeat::NoNode, None, 0);
    let mut holder = None;
    if matches!(finding.answer, Answer::Missing(_))
        || record.as_ref().is_ok_and(|record| record.seen_alive)
    {
        heartbeat = read_heartbeat();
    }
    match &finding.answer {
        Answer::Missing(_) => {
            let vsphere_cluster = family.vsphere_cluster.as_deref();
            brake = vsphere_cluster.and_then(|own| {
                Tallies::on_losses(context, own)
                    .brake(other_vcenters::id_of(own, &vm))
                    .holds(&context.settings)
            });
        }
        Answer::Present(found, _) if let Some(session) = &session => {
            let offline =
                context.vm_states.offline_on(&guest::networks_if_offline(found, &session.vcenter));
            holder = holder_of(&context.objects, &vm, found);
            offline_neighbours = offline.iter().filter(|&other| *other != key).count();
        }
        _ => {}
    }
    let own_vm = family.machine.as_ref().and_then(|machine| context.objects.vm_for(machine));
    let superseded = annotations::has(&*vm, annotations::STAND_IN)
        && (family.vsphere_machine.is_some() || own_vm.is_some_and(|own| Key::of(&*own) != key));
    // The modules are those of the cluster's own vCenter.
    let at_home = family
        .vsphere_cluster
        .as_ref()
        .filter(|own| !other_vcenters::is_elsewhere(&context.objects, own, &vm));
    let placed = at_home.zip(family.machine.as_ref());
    Ok(Observation {
        write_off: context
            .write_offs
            .evidence(vm.metadata.uid.as_deref().unwrap_or_default(), context.now()),
        claims: Claims::of(&context.objects, &key, Some(&vm)),
        zone: context.objects.group_zone_of(&family),
        zone_identity: family
            .vsphere_cluster
            .as_ref()
            .is_some_and(|own| other_vcenters::has_zone_identity(&context.objects, own, &vm)),
        module: placed.and_then(|(own, machine)| {
            cluster_modules::module_for(&context.settings, own, machine)
        }),
        vm,
        record,
        family,
        home,
        holder,
        lineage: None,
        policy,
        superseded,
        made_here: context.stand_ins.contains(&key),
        session,
        finding,
        history,
        heartbeat,
        rests_on_lease,
        brake,
        offline_neighbours,
        request_id: context.world.new_uuid(),
        preparation: None,
        bootstrap: None,
        diagnosis: None,
        events: None,
    })
}

fn session(
    context: &Context<impl World>,
    vm: &VSphereVM,
    vsphere_cluster: Option<&VSphereCluster>,
) -> Result<Session, Problem> {
    let Some(vsphere_cluster) = vsphere_cluster else {
        let message = "its VSphereCluster, which names the credentials, does not exist";
        return Err(Problem::new(ErrorReason::ConnectionNotFound, message));
    };
    match vcenter_access::access_to(context, vsphere_cluster, vm) {
        Access::Ready(session) => Ok(session),
        Access::Failing(problem) => Err(problem),
        Access::Pending => {
            Err(Problem::new(ErrorReason::InventoryNotCurrent, "the connection is being made"))
        }
    }
}
