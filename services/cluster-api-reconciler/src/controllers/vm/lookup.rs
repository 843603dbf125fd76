//! Asks the gateway for a VSphereVM's virtual machine.

use kube::ResourceExt;
use mooring_api::{
    external::capi,
    stored::{
        annotations,
        vm_record::{self, Stage, VmRecord},
    },
    v1beta2::VSphereVM,
};
use mooring_proto::v1::{
    ErrorReason, LookupVirtualMachineRequest, Problem, VirtualMachine, VmIdentity,
};
use uuid::Uuid;

use crate::{
    rules::{
        absence::{Answer, Finding, identity},
        adoption::{Adopter, Tie},
        permit::holder_of,
    },
    runtime::{
        context::Context,
        world::{Session, World},
    },
    state::Family,
};

pub async fn find(
    context: &Context<impl World>,
    vm: &VSphereVM,
    record: &VmRecord,
    family: &Family,
    session: &Session,
    clone_task: Option<&str>,
) -> Finding {
    if record
        .vcenter
        .as_ref()
        .is_some_and(|recorded| !recorded.eq_ignore_ascii_case(&session.vcenter))
    {
        return find_after_migration(context, likely_name(vm, family), record, session).await;
    }
    let mut request = request(vm, likely_name(vm, family), record, session);
    if !request.pending_clone_template.is_empty() {
        let in_status = vm.status.as_ref().and_then(|status| status.task_ref.as_deref());
        let task = clone_task.or(record.clone_task.as_deref()).or(in_status);
        request.pending_clone_task = task.unwrap_or_default().to_owned();
    }
    match record.instance_uuid {
        Some(_) => Finding::look_up(context, request).await,
        None => find_unrecorded(context, vm, family, request).await,
    }
}

/// What the VM is probably called. A stand-in's own name is no VM's, but a Node is named after its VM.
fn likely_name(vm: &VSphereVM, family: &Family) -> String {
    if !annotations::has(vm, annotations::STAND_IN) {
        return vm.name_any();
    }
    let node = family.machine.as_ref().and_then(|machine| machine.status.node_ref.as_ref());
    node.and_then(|node| node.name.split('.').next()).unwrap_or_default().to_owned()
}

fn request(
    vm: &VSphereVM,
    display_name: String,
    record: &VmRecord,
    session: &Session,
) -> LookupVirtualMachineRequest {
    let spec = &vm.spec.vm;
    let template = record.template.as_ref().map(|id| format!("VirtualMachine:{id}"));
    let folder = record.folder.as_ref().map(|id| format!("Folder:{id}"));
    LookupVirtualMachineRequest {
        parent: session.connection.clone(),
        identity: Some(VmIdentity {
            vcenter_instance_uuid: session.vcenter.clone(),
            ..identity(record)
        }),
        datacenter: spec.datacenter.clone().filter(|_| folder.is_none()).unwrap_or_default(),
        folder: folder.or_else(|| spec.folder.clone()).unwrap_or_default(),
        pending_clone_template: if may_be_cloning(vm, record) {
            template.unwrap_or_else(|| spec.template.clone())
        } else {
            String::new()
        },
        last_host_reference: record.host.clone().unwrap_or_default(),
        pending_clone_task: String::new(),
        display_name,
    }
}

/// With no record, a `biosUUID` may be stale, and so cannot show a deletion that the clone ended.
fn may_be_cloning(vm: &VSphereVM, record: &VmRecord) -> bool {
    let was_ready = vm.status.as_ref().is_some_and(|status| status.ready == Some(true));
    record.stage == Stage::Attempted
        || record.instance_uuid.is_none() && capi::is_deleting(vm) && !was_ready
}

/// The cluster was pointed at another vCenter on purpose. A VM that is there has
/// moved, but one that is not may still be in the old one.
async fn find_after_migration(
    context: &Context<impl World>,
    display_name: String,
    record: &VmRecord,
    session: &Session,
) -> Finding {
    let identity = VmIdentity {
        reference: String::new(),
        vcenter_instance_uuid: session.vcenter.clone(),
        ..identity(record)
    };
    let parent = session.connection.clone();
    let request = LookupVirtualMachineRequest {
        parent,
        identity: Some(identity),
        display_name,
        ..Default::default()
    };
    let mut finding = Finding::look_up(context, request).await;
    if matches!(finding.answer, Answer::Destroyed(_) | Answer::Missing(_)) {
        let old = record.vcenter.as_deref().unwrap_or_default();
        let message =
            format!("it was last seen in vCenter {old}, and is not in {}", session.vcenter);
        finding.answer = Answer::Unknown(Problem::new(ErrorReason::VmNotFound, message));
        finding.missing_since = None;
    }
    finding
}

/// Finds the VM of an object that Mooring has not recorded yet. Its `biosUUID` is a
/// claim to check, and its uid is the instance UUID only if CAPV cloned it and it has not moved.
async fn find_unrecorded(
    context: &Context<impl World>,
    vm: &VSphereVM,
    family: &Family,
    request: LookupVirtualMachineRequest,
) -> Finding {
    let hint = vm_record::reference_in_status(vm);
    let by = |bios_uuid: Option<Uuid>, instance_uuid: Option<Uuid>| {
        let text = |uuid: Option<Uuid>| uuid.map(|uuid| uuid.to_string()).unwrap_or_default();
        let identity = VmIdentity {
            bios_uuid: text(bios_uuid),
            instance_uuid: text(instance_uuid),
            reference: hint.unwrap_or_default().to_owned(),
            ..request.identity.clone().unwrap_or_default()
        };
        let request = LookupVirtualMachineRequest { identity: Some(identity), ..request.clone() };
        Finding::look_up(context, request)
    };
    let (bios_uuid, uid) = (vm_record::bios_uuid(vm), vm_record::instance_uuid(vm));
    if bios_uuid.is_none() {
        return by(None, uid).await;
    }

    let mut by_bios = by(bios_uuid, None).await;
    let candidates = match &by_bios.answer {
        Answer::Present(found, _) if found.instance_uuid.parse().ok() == uid => return by_bios,
        Answer::Present(found, _) => vec![(**found).clone()],
        Answer::Ambiguous(candidates) => candidates.clone(),
        Answer::Destroyed(_) | Answer::Missing(_) => vec![],
        Answer::Unknown(_) | Answer::NotLookedUp => return by_bios,
    };
    let by_uid = by(None, uid).await;
    if !matches!(by_uid.answer, Answer::Missing(_)) {
        return by_uid;
    }
    if candidates.is_empty() {
        return by_bios;
    }

    let holder = |candidate: &VirtualMachine| holder_of(&context.objects, vm, candidate);
    let unclaimed = || candidates.iter().filter(|candidate| holder(candidate).is_none());
    // A holder in another namespace is this object's original, and the refusal says so.
    let is_a_neighbours = |candidate: &VirtualMachine| {
        holder(candidate).is_some_and(|it| it.metadata.namespace == vm.metadata.namespace)
    };
    let adopter = Adopter {
        vm,
        vsphere_machine: family.vsphere_machine.as_deref(),
        machine: family.machine.as_deref(),
        owner_name: &context.settings.owner_name,
    };
    if let Some(original) =
        adopter.own_vm(candidates.iter().filter(|candidate| !is_a_neighbours(candidate)))
    {
        return by(bios_uuid, original.instance_uuid.parse().ok()).await;
    }
    // The BIOS UUID is some other VM's. That must not block a deletion, nor get a machine replaced.
    if capi::is_deleting(vm) && unclaimed().all(|candidate| adopter.tie(candidate) == Tie::None) {
        return by_uid;
    }
    by_bios.answer = Answer::Ambiguous(candidates);
    by_bios
}
