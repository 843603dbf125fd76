//! Observes what is too costly for every reconcile, once `decide` asks for it.

use std::time::Duration;

use mooring_api::{external::capi, status::reason::Reason, v1beta2::VSphereVM};
use mooring_proto::v1::{
    ClonePlan, CloneVirtualMachineRequest, ErrorReason, GetVirtualMachineRequest,
    virtual_machine::PowerState,
};

use super::{
    Need, State,
    observe::{Observation, Obstacle, Preparation},
    spec::{bootstrap::Bootstrap, validation},
};
use crate::{
    rules::permit::Lineage,
    runtime::{
        context::Context,
        world::{ApiError, Harmless, World},
    },
    state::{IndexKey, Key},
};

/// Secrets are not watched, so one that is missing or wrong is read again.
const BOOTSTRAP_RETRY: Duration = Duration::from_secs(10);

const PLANNING_RETRY: Duration = Duration::from_secs(30);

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
            let guest = observation.history.guest.as_mut();
            let diagnosis = match guest.as_ref().and_then(|guest| guest.diagnosis.clone()) {
                Some(known) => *known,
                None => context.world.diagnose(request).await,
            };
            guest.into_iter().for_each(|guest| guest.diagnosis = Some(diagnosis.clone().into()));
            observation.diagnosis = Some(diagnosis);
        }
        Need::Events(request) => {
            observation.events =
                Some(context.world.diagnose(request).await.unwrap_or_default().events)
        }
        Need::Bootstrap => {
            observation.bootstrap = Some(read_bootstrap(context, &observation.vm).await?);
        }
    }
    Ok(())
}

async fn confirm(context: &Context<impl World>, seen: &mut Observation) -> Result<(), ApiError> {
    let lineage = match Lineage::read(context, &seen.vm, &seen.family).await {
        Ok(lineage) => lineage,
        // A deletion says why it waits. Anything else is simply tried again.
        Err(ApiError::Failed(why)) if capi::is_deleting(&*seen.vm) => {
            seen.lineage = Some(Err(why));
            return Ok(());
        }
        Err(error) => return Err(error),
    };
    // A refusal is for good, so it must not rest on a holder that has gone.
    if let Some(holder) = &seen.holder {
        let fresh = context.read::<VSphereVM>(&Key::of(&**holder)).await?;
        fresh
            .filter(|fresh| fresh.metadata.annotations == holder.metadata.annotations)
            .ok_or(ApiError::Stale)?;
    }
    seen.family = lineage.family.clone();
    seen.lineage = Some(Ok(lineage));
    Ok(())
}

async fn prepare(
    context: &Context<impl World>,
    state: &State,
    vm: &VSphereVM,
    request: CloneVirtualMachineRequest,
) -> Result<Result<Preparation, Obstacle>, ApiError> {
    let obstacle = |why, retry_at| {
        Ok(Err(Obstacle { why, retry_at, is_throttled: false, reason: Reason::NotProvisioned }))
    };
    let no_room = |why, at| {
        Ok(Err(Obstacle {
            why,
            retry_at: Some(at),
            is_throttled: false,
            reason: Reason::DatastoreFull,
        }))
    };
    let (vcenter, connection) = (request.vcenter_instance_uuid.clone(), request.parent.clone());
    let check = CloneVirtualMachineRequest { validate_only: true, ..request };
    let plan = match context.world.request(Harmless::Clone(Box::new(check))).await {
        Ok(operation) => operation.clone_plan.unwrap_or_default(),
        Err(problem) if let Some(delay) = problem.retry_after() => {
            let retry_at = Some(context.now() + delay);
            return Ok(Err(Obstacle {
                why: problem.message,
                retry_at,
                is_throttled: true,
                reason: Reason::WaitingForVCenter,
            }));
        }
        Err(problem) if problem.reason() == ErrorReason::DatastoreFull => {
            return no_room(problem.message, context.now() + PLANNING_RETRY);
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
    if !plan.import_pending
        && let Some(why) = unfit_source(context, &connection, &plan).await
    {
        return obstacle(format!("spec.template: {why}"), Some(context.now() + PLANNING_RETRY));
    }
    let datastore = plan.datastore.as_ref().map_or("", |datastore| &datastore.reference);
    if let Err((problem, at)) = state.full_datastores.take_turn(&vcenter, datastore, context.now())
    {
        return no_room(problem.message, at);
    }
    match read_bootstrap(context, vm).await? {
        Ok(bootstrap) => Ok(Ok(Preparation { plan, bootstrap })),
        Err(why) => obstacle(why, Some(context.now() + BOOTSTRAP_RETRY)),
    }
}

async fn read_bootstrap(
    context: &Context<impl World>,
    vm: &VSphereVM,
) -> Result<Result<Bootstrap, String>, ApiError> {
    let name = vm.spec.bootstrap_ref.as_ref().map_or("", |secret| &secret.name);
    let secret = context.world.read(&Key::beside(vm, name)).await?;
    Ok(Bootstrap::from_secret(secret.as_ref())
        .map_err(|why| format!("The bootstrap Secret {name} {why}")))
}

/// A machine's disk holds its cluster's keys, so only a template, or a VM that is kept as one, is cloned.
async fn unfit_source(
    context: &Context<impl World>,
    connection: &str,
    plan: &ClonePlan,
) -> Option<String> {
    let reference = plan.template.as_ref().map_or("", |template| &template.reference);
    let name = format!("{connection}/virtualMachines/{reference}");
    let source = match context.world.get(GetVirtualMachineRequest { name }).await {
        Ok(source) => source,
        Err(problem) => return Some(format!("it cannot be read: {problem}")),
    };
    let mut uuids =
        [&source.instance_uuid, &source.bios_uuid].into_iter().filter_map(|uuid| uuid.parse().ok());
    let has_object = uuids.any(|uuid| context.objects.vms.first(&IndexKey::Uuid(uuid)).is_some());
    let has_booted = !source.metadata_sha256.is_empty()
        && (source.power_state() != PowerState::Off || source.mark.is_some());
    (!source.template && (has_object || has_booted)).then(|| {
        format!(
            "{} is a machine and not a template, and a clone would have its keys. Name a template",
            source.display_name
        )
    })
}
