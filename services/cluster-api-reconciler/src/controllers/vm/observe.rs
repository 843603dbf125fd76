//! Gathers what a decision about a VM rests on.

use std::{sync::Arc, time::Duration};

use jiff::Timestamp;
use kube::ResourceExt;
use mooring_api::{
    stored::{
        annotations,
        policy::Policy,
        vm_record::{self, Stage, VmRecord},
    },
    v1beta2::{VSphereCluster, VSphereVM},
};
use mooring_proto::v1::{
    ClonePlan, CloneVirtualMachineRequest, DiagnoseVirtualMachineResponse, ErrorReason, Problem,
    operation::Kind,
};
use uuid::Uuid;

use super::{
    Need, State, guest, lookup,
    spec::{bootstrap::Bootstrap, validation},
    state::History,
};
use crate::{
    rules::{
        absence::{Answer, Finding},
        addresses::Claims,
        brake::Brake,
        cluster_modules, vcenter_access,
    },
    runtime::{
        context::Context,
        world::{Access, ApiError, Session, VmChange, World},
    },
    state::{Cached, Family, Heartbeat, Key, Zone},
};

/// Secrets are not watched, so one that is missing or wrong is read again.
const BOOTSTRAP_RETRY: Duration = Duration::from_secs(10);
const PLANNING_RETRY: Duration = Duration::from_secs(30);

#[derive(Debug, Clone)]
pub struct Observation {
    pub vm: Arc<VSphereVM>,
    /// Or why it cannot be read.
    pub record: Result<VmRecord, String>,
    pub family: Family,
    /// Whether the object and its family were read uncached in this reconcile.
    pub confirmed: bool,
    pub policy: Policy,
    pub claims: Claims,
    /// The zone that its Machine names, if that names one, or what is missing of it.
    pub zone: Option<Result<Zone, String>>,
    /// The id of the cluster module that it belongs in.
    pub module: Option<String>,
    /// Whether this is a stand-in whose Machine has objects of its own again.
    pub superseded: bool,
    /// Whether this is a stand-in that this process made, and so not a restored copy of one.
    pub made_here: bool,
    /// Unset while the gateway has no usable connection to its vCenter.
    pub session: Option<Session>,
    /// Unknown if there is no session. No lookup is made before the first clone attempt.
    pub finding: Finding,
    pub history: History,
    pub heartbeat: Heartbeat,
    /// Why a missing VM must not be reported as lost, if a brake holds.
    pub brake: Option<String>,
    /// The other VMs that have lost their addresses on this one's networks.
    pub offline_neighbours: usize,
    /// For the request id of whatever change is decided on.
    pub request_id: Uuid,
    pub preparation: Option<Result<Preparation, Obstacle>>,
    pub diagnosis: Option<Result<DiagnoseVirtualMachineResponse, Problem>>,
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
}

pub async fn observe(
    context: &Context<impl World>,
    state: &State,
    vm: Arc<VSphereVM>,
) -> Observation {
    let key = Key::of(&*vm);
    let family = context.objects.family_of(&vm);
    let record = VmRecord::of(&vm).map_err(|error| error.to_string());
    let session = session(context, &vm, family.vsphere_cluster.as_deref());
    let finding = match (&session, &record) {
        (Ok(session), Ok(record)) if record.stage > Stage::NotAttempted => {
            lookup::find(context, &vm, record, &family, session).await
        }
        (Ok(_), _) => Finding::not_looked_up(),
        (Err(problem), _) => Finding::unknown(problem.clone()),
    };
    let session = session.ok();

    let remembered =
        state.vms.lock().get(&key).filter(|history| history.uid == vm.metadata.uid).cloned();
    let mut history = remembered.unwrap_or_else(|| History { uid: vm.uid(), ..History::default() });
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
    match &finding.answer {
        Answer::Missing(_) => {
            let workload =
                Key::cluster_of(&*vm).and_then(|cluster| context.world.workload(&cluster));
            heartbeat = Heartbeat::of(workload.as_deref(), vm_record::bios_uuid(&vm));
            let vsphere_cluster = family.vsphere_cluster.as_deref();
            brake =
                vsphere_cluster.and_then(|c| Brake::on_losses(context, c).holds(&context.settings));
        }
        Answer::Present(found, _) if let Some(session) = &session => {
            let offline =
                context.vm_states.offline_on(&guest::networks_if_offline(found, &session.vcenter));
            offline_neighbours = offline.iter().filter(|&other| *other != key).count();
        }
        _ => {}
    }
    let own_vm = family.machine.as_ref().and_then(|machine| context.objects.vm_for(machine));
    let superseded = annotations::has(&*vm, annotations::STAND_IN)
        && (family.vsphere_machine.is_some() || own_vm.is_some_and(|own| Key::of(&*own) != key));
    let placed = family.vsphere_cluster.as_ref().zip(family.machine.as_ref());
    Observation {
        claims: Claims::of(&context.objects, &key, Some(&vm)),
        zone: family.machine.as_ref().and_then(|machine| context.objects.zone_of(machine)),
        module: placed.and_then(|(own, machine)| {
            cluster_modules::module_for(&context.settings, own, machine)
        }),
        vm,
        record,
        family,
        confirmed: false,
        policy,
        superseded,
        made_here: context.stand_ins.contains(&key),
        session,
        finding,
        history,
        heartbeat,
        brake,
        offline_neighbours,
        request_id: context.world.new_uuid(),
        preparation: None,
        diagnosis: None,
    }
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

/// Adds something to the observation that is too costly to gather on every reconcile.
pub async fn meet(
    context: &Context<impl World>,
    state: &State,
    need: Need,
    observation: &mut Observation,
) -> Result<(), ApiError> {
    match need {
        Need::Confirmation => confirm(context, observation).await?,
        Need::Preparation(request) => {
            observation.preparation =
                Some(prepare(context, state, &observation.vm, *request).await?);
        }
        Need::Diagnosis(request) => {
            observation.diagnosis = Some(context.world.diagnose(request).await);
        }
    }
    Ok(())
}

/// Reads the family again, past the caches, by the names that the object gives.
async fn confirm(
    context: &Context<impl World>,
    observation: &mut Observation,
) -> Result<(), ApiError> {
    async fn read<K: Cached>(
        context: &Context<impl World>,
        key: Option<Key>,
    ) -> Result<Option<Arc<K>>, ApiError> {
        match key {
            Some(key) => context.read(&key).await,
            None => Ok(None),
        }
    }
    let (vm, family) = (&*observation.vm, &observation.family);
    let beside = |name: &str| Key::beside(vm, name);
    let machine =
        (family.machine.as_deref().map(Key::of))
            .or(annotations::get(vm, annotations::MACHINE).map(beside));
    let vsphere_machine = (family.vsphere_machine.as_deref().map(Key::of))
        .or(mooring_api::external::capi::owner(vm, "VSphereMachine")
            .map(|owner| beside(&owner.name)));
    let (fresh, cluster, machine, vsphere_machine) = futures::try_join!(
        read::<VSphereVM>(context, Some(Key::of(vm))),
        read(context, Key::cluster_of(vm)),
        read(context, machine),
        read(context, vsphere_machine),
    )?;
    if fresh.is_none_or(|fresh| fresh.resource_version() != vm.resource_version()) {
        return Err(ApiError::Stale);
    }
    observation.family = Family {
        vsphere_machine,
        machine,
        cluster,
        vsphere_cluster: family.vsphere_cluster.clone(),
    };
    observation.confirmed = true;
    Ok(())
}

async fn prepare(
    context: &Context<impl World>,
    state: &State,
    vm: &VSphereVM,
    request: CloneVirtualMachineRequest,
) -> Result<Result<Preparation, Obstacle>, ApiError> {
    let obstacle = |why, retry_at| Ok(Err(Obstacle { why, retry_at, is_throttled: false }));
    let vcenter = request.vcenter_instance_uuid.clone();
    let check = CloneVirtualMachineRequest { validate_only: true, ..request };
    let plan = match context.world.change(VmChange::Clone(Box::new(check))).await {
        Ok(operation) => operation.clone_plan.unwrap_or_default(),
        Err(problem) if let Some(delay) = problem.retry_after() => {
            let retry_at = Some(context.now() + delay);
            return Ok(Err(Obstacle { why: problem.message, retry_at, is_throttled: true }));
        }
        Err(problem) => {
            let is_locator = matches!(
                problem.reason(),
                ErrorReason::LocatorNotFound | ErrorReason::LocatorAmbiguous
            );
            return obstacle(
                validation::in_spec_terms(&problem),
                (!is_locator).then(|| context.now() + PLANNING_RETRY),
            );
        }
    };
    let datastore = plan.datastore.as_ref().map_or("", |datastore| &datastore.reference);
    if let Err((problem, at)) = state.full_datastores.take_turn(&vcenter, datastore, context.now())
    {
        return obstacle(problem.message, Some(at));
    }
    let name = vm.spec.bootstrap_ref.as_ref().map_or("", |secret| &secret.name);
    let secret = context.world.read(&Key::beside(vm, name)).await?;
    match Bootstrap::from_secret(secret.as_ref()) {
        Ok(bootstrap) => Ok(Ok(Preparation { plan, bootstrap })),
        Err(why) => obstacle(
            format!("The bootstrap Secret {name} {why}"),
            Some(context.now() + BOOTSTRAP_RETRY),
        ),
    }
}
