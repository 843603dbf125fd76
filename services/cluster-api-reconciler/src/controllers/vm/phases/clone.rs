//! Decides on the clone of a VM that has never been seen.

use std::iter;

use kube::ResourceExt;
use mooring_api::{
    external::capi,
    status::{reason::Reason, wait::Wait},
    stored::{
        keeper::{Keeper, Stance},
        vm_record::{self, Stage, VmRecord},
    },
    v1beta2::CloneMode,
};
use mooring_proto::v1::{
    ClonePlan, CloneVirtualMachineRequest, InventoryObject, NicSpec, Operation, Placement, Problem,
    clone_virtual_machine_request::Mode, operation::State,
};

use crate::{
    controllers::vm::{
        Action, Need,
        observe::Preparation,
        situation::Situation,
        spec::{bootstrap::Bootstrap, hardware, validation},
        state::ChangeKind,
        step::{Progress, Step},
    },
    rules::{
        absence::Verdict,
        clone_spec::{cpus, memory_mib},
        vcenter_access,
    },
    runtime::world::{Event, Harmless},
};

pub fn clone(situation: &Situation) -> Step {
    let Situation { seen, vm, record, .. } = situation;
    let template = &vm.spec.vm.template;
    let cloning = Progress::Waiting(
        Reason::WaitingForClone,
        Wait::on(format!("vCenter is cloning {template}"))
            .then("The VM is configured and powered on"),
    );
    if let Some(operation) = seen.finding.active_operation() {
        return follow(situation, operation, cloning);
    }
    if let Some(obstacle) = obstacle(situation).or_else(|| unsettled_attempt(situation)) {
        return obstacle;
    }
    if let Some(delay) = situation.delay(ChangeKind::Clone, &cloning) {
        return delay;
    }
    let Preparation { plan, bootstrap } = match &seen.preparation {
        None => {
            return Step::doing(Action::Observe(Need::Preparation(Box::new(request(situation)))));
        }
        Some(Err(obstacle)) if obstacle.is_throttled => {
            return Step::throttled(&obstacle.why).until(obstacle.retry_at);
        }
        Some(Err(obstacle)) => {
            return Step::lacking(obstacle.reason, &obstacle.why).until(obstacle.retry_at);
        }
        Some(Ok(preparation)) => preparation,
    };
    // vCenter refuses a second VM of this name in the same folder. In another, only the wait protects us.
    let moved = record.folder.is_some() && record.folder != reference(&plan.folder);
    if moved && let Verdict::Suspect { .. } = situation.verdict {
        return Step::showing(cloning);
    }

    let mut request = request(situation);
    request.extra_config.extend(bootstrap.extra_config());
    let save = situation.saved(&attempted(situation, plan, bootstrap));
    let first = record.stage == Stage::NotAttempted;
    Step { progress: cloning, ..Step::doing(Action::SaveAndClone(save, Box::new(request))) }
        .telling(warnings(situation, plan).into_iter().filter(|_| first))
}

fn warnings(situation: &Situation, plan: &ClonePlan) -> Vec<Event> {
    let vm = situation.vm;
    let mut events: Vec<_> =
        plan.warnings.iter().map(|text| Event::new(vm, Reason::FieldHasNoEffect, text)).collect();
    events.extend(unused_thumbprint(situation));
    let unit = hardware::mistaken_unit(&vm.spec.vm);
    events.extend(unit.map(|note| Event::new(vm, Reason::FieldLooksWrong, note)));

    events
}

fn follow(situation: &Situation, operation: &Operation, cloning: Progress) -> Step {
    if operation.state() != State::Queued {
        return Step::showing(cloning);
    }
    if is_unwanted(situation) {
        return situation.hold_back().map(Step::doing).unwrap_or_default();
    }
    let wait = if operation.clone_plan.as_ref().is_some_and(|plan| plan.import_pending) {
        Wait::on(format!(
            "vCenter is importing {}, which is done once for each version",
            situation.vm.spec.vm.template
        ))
        .then("The clone starts when the import ends")
    } else {
        Wait::on("The clone is queued behind the gateway's limit on clones")
            .then("It starts when earlier ones end")
    };
    Step {
        action: Some(Action::Request(Harmless::RenewClone(operation.name.clone()))),
        ..Step::waiting(Reason::WaitingForClone, wait)
            .until(Some(situation.now + situation.settings.clone_queue_lease() / 3))
    }
}

/// Whether the machine is on its way out, so that nothing more should be made or started.
pub fn is_unwanted(situation: &Situation) -> bool {
    let family = &situation.seen.family;
    family.machine.as_deref().is_none_or(capi::is_deleting)
        || family.vsphere_machine.as_deref().is_none_or(capi::is_deleting)
}

pub fn waiting_for_owner() -> Step {
    let what =
        "Its Machine or VSphereMachine is missing or being deleted, so the VM is not started";
    Step::waiting(Reason::WaitingForOwner, Wait::on(what).then("It is deleted with its owner"))
}

pub fn waiting_for_vcenter(cause: &Problem) -> Step {
    let wait = vcenter_access::wait_for(format!("vCenter is not available: {cause}"), cause);
    Step::waiting(
        Reason::WaitingForVCenter,
        wait.then("Provisioning goes on when vCenter is available"),
    )
}

fn obstacle(situation: &Situation) -> Option<Step> {
    let spec = &situation.vm.spec;
    if is_unwanted(situation) {
        Some(waiting_for_owner())
    } else if let Some(mistake) = validation::mistake(&spec.vm) {
        Some(Step::failed(Reason::NotProvisioned, Wait::on(mistake)))
    } else if let Some(index) = validation::device_without_address(&spec.vm.network) {
        let what = format!(
            "spec.network.devices[{index}] of the VSphereMachine needs dhcp4, dhcp6, ipAddrs, addressesFromPools or skipIPAllocation"
        );
        Some(Step::waiting(Reason::WaitingForStaticIPAllocation, Wait::on(what)))
    } else if spec.bootstrap_ref.is_none() {
        Some(Step::waiting(
            Reason::WaitingForBootstrapData,
            Wait::on("spec.bootstrapRef is not set"),
        ))
    } else {
        None
    }
}

/// The wait that comes first if vCenter cannot be asked, or an earlier attempt may yet bear fruit.
fn unsettled_attempt(situation: &Situation) -> Option<Step> {
    let Situation { seen, verdict, .. } = situation;

    let refused = seen.history.attempt.as_ref().is_some_and(|attempt| attempt.refusal.is_some());
    let failed = seen.finding.failed_operation().is_some();
    match verdict {
        Verdict::VCenterUnavailable(cause) => Some(waiting_for_vcenter(cause)),
        Verdict::NotLookedUp | Verdict::Gone(_) | Verdict::Present(..) => None,
        Verdict::Suspect { until: Some(_), .. } if failed || refused => None,
        Verdict::Suspect { until: Some(_), .. }
        | Verdict::Unknown { reason: Reason::WaitingForClone, .. } => {
            let wait = Wait::on("The outcome of an earlier clone attempt is not known")
                .then("It is repeated if no VM appears");
            Some(Step::waiting(Reason::WaitingForClone, wait))
        }
        Verdict::Suspect { why, .. } | Verdict::Unknown { why, .. } => {
            Some(Step::failed(Reason::NotProvisioned, Wait::on(why)))
        }
    }
}

fn attempted(situation: &Situation, plan: &ClonePlan, bootstrap: &Bootstrap) -> VmRecord {
    VmRecord {
        stage: Stage::Attempted,
        instance_uuid: vm_record::instance_uuid(situation.vm),
        vcenter: Some(situation.session().vcenter.clone()),
        folder: reference(&plan.folder),
        // An import has no reference yet. Its name resolves to no VM, so every clone is waited for.
        template: plan
            .template
            .clone()
            .map(|it| if plan.import_pending { it.name } else { it.reference }),
        policy_to_set: plan.storage_policy_deferred
            || plan.import_pending && situation.vm.spec.vm.storage_policy_name.is_some(),
        snapshot: Some(plan.snapshot_reference.clone()).filter(|id| !id.is_empty()),
        to_wipe: bootstrap.disposable_key().map(str::to_owned),
        to_trim: bootstrap.disposable_key().is_none(),
        seen_by: situation.vm.uid(),
        claimed_by: None,
        ..situation.record.clone()
    }
}

fn reference(object: &Option<InventoryObject>) -> Option<String> {
    object.as_ref().map(|object| object.reference.clone())
}

fn unused_thumbprint(situation: &Situation) -> Option<Event> {
    let own = situation.vm.spec.vm.thumbprint.as_ref()?;
    let clusters = situation.seen.family.vsphere_cluster.as_ref()?.spec.thumbprint.as_ref()?;
    let note = "spec.thumbprint differs from the VSphereCluster's, which is the one that is used";
    (own != clusters).then(|| Event::new(situation.vm, Reason::FieldHasNoEffect, note))
}

/// The request, but for the bootstrap data.
fn request(situation: &Situation) -> CloneVirtualMachineRequest {
    let Situation { seen, vm, settings, .. } = situation;
    let spec = &vm.spec.vm;
    let text = |field: &Option<String>| field.clone().unwrap_or_default();
    let resized = spec.disk_gib.is_some() || !spec.additional_disks_gib.is_empty();
    let sizes =
        iter::once(spec.disk_gib.unwrap_or(0)).chain(spec.additional_disks_gib.iter().copied());
    let nics = spec.network.devices.iter();
    let mode = match spec.clone_mode {
        Some(CloneMode::FullClone) => Mode::Full,
        Some(CloneMode::LinkedClone) => Mode::Linked,
        None => Mode::Unspecified,
    };
    // A mistake in them has been an obstacle by now.
    let [cpu_allocation, memory_allocation] = hardware::allocations(spec).unwrap_or_default();
    CloneVirtualMachineRequest {
        parent: situation.session().connection.clone(),
        request_id: seen.request_id.to_string(),
        validate_only: false,
        first_attempt: situation.record.stage == Stage::NotAttempted,
        vcenter_instance_uuid: situation.session().vcenter.clone(),
        instance_uuid: vm_record::instance_uuid(vm)
            .map(|uuid| uuid.to_string())
            .unwrap_or_default(),
        display_name: vm.name_any(),
        owner: settings.owner_name.clone(),
        template: spec.template.clone(),
        placement: Some(Placement {
            datacenter: text(&spec.datacenter),
            folder: text(&spec.folder),
            resource_pool: text(&spec.resource_pool),
            datastore: text(&spec.datastore),
        }),
        mode: mode.into(),
        snapshot: text(&spec.snapshot),
        cpus: cpus(spec),
        cores_per_socket: spec.num_cores_per_socket,
        memory_mib: memory_mib(spec),
        disk_sizes_gib: sizes.filter(|_| resized).collect(),
        nics: nics
            .map(|nic| NicSpec {
                network: nic.network_name.clone(),
                mac_address: text(&nic.mac_addr),
            })
            .collect(),
        extra_config: spec.custom_vmx_keys.clone(),
        queue_lease: settings.clone_queue_lease().try_into().ok(),
        data_disks: hardware::data_disks(spec),
        cpu_allocation,
        memory_allocation,
        nested_virtualization: spec.nested_hv,
        storage_policy: hardware::trimmed(&spec.storage_policy_name),
        encryption: Some(hardware::encryption(spec)),
        labels: Keeper { by: seen.home.signs(situation.now), stance: Stance::Keeps }
            .labels(vm, Default::default()),
    }
}
