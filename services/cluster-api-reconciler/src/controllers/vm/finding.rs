//! Asks the gateway for a VSphereVM's virtual machine.

use mooring_api::{
    annotations, capi,
    v1beta2::VSphereVM,
    vm_record::{self, Stage, VmRecord},
};
use mooring_proto::v1::{
    AddressConflict, Destroyed, ErrorReason, LookupVirtualMachineRequest, Missing, Operation,
    Present, Problem, VirtualMachine, VmIdentity, absent::Evidence,
    lookup_virtual_machine_response as wire, operation::State,
};
use mooring_syntax::bios_uuid;
use uuid::Uuid;

use crate::{
    context::Context,
    state::{Family, Key, Term},
    world::{Session, World},
};

#[derive(Debug, Clone, PartialEq)]
pub enum Answer {
    Present(Box<VirtualMachine>, Vec<AddressConflict>),
    Destroyed(Destroyed),
    Missing(Missing),
    Unknown(Problem),
    Ambiguous(Vec<VirtualMachine>),
}

#[derive(Debug, Clone, PartialEq)]
pub struct Finding {
    pub answer: Answer,
    pub operation: Option<Operation>,
    pub inventory_epoch: String,
}

impl Finding {
    pub fn unknown(cause: Problem) -> Self {
        Self { answer: Answer::Unknown(cause), operation: None, inventory_epoch: String::new() }
    }

    /// Any failure, and any answer that this release does not know, is unknown.
    pub async fn look_up(world: &impl World, request: LookupVirtualMachineRequest) -> Self {
        let response = match world.lookup(request).await {
            Ok(response) => response,
            Err(problem) => return Self::unknown(problem),
        };
        let answer = match response.answer {
            Some(wire::Answer::Present(Present { vm, conflicts })) => {
                vm.map(|vm| Answer::Present(Box::new(vm), conflicts))
            }
            Some(wire::Answer::Absent(absent)) => absent.evidence.map(|evidence| match evidence {
                Evidence::Destroyed(destroyed) => Answer::Destroyed(destroyed),
                Evidence::Missing(missing) => Answer::Missing(missing),
            }),
            Some(wire::Answer::Unknown(unknown)) => unknown.cause.map(Answer::Unknown),
            Some(wire::Answer::Ambiguous(ambiguous)) => {
                Some(Answer::Ambiguous(ambiguous.candidates))
            }
            None => None,
        };
        let unreadable =
            || Problem::new(ErrorReason::Unspecified, "the gateway's answer was not understood");
        Self {
            answer: answer.unwrap_or_else(|| Answer::Unknown(unreadable())),
            operation: response.latest_operation,
            inventory_epoch: response.inventory_epoch,
        }
    }

    /// Whether the lookup itself failed. One call can, on a connection that stays up and says nothing.
    pub fn is_worth_repeating(&self) -> bool {
        use ErrorReason::*;
        matches!(&self.answer, Answer::Unknown(cause) if matches!(
            cause.reason(),
            Unspecified | GatewayUnavailable | ConnectionNotFound | VcenterUnreachable | VcenterFault
                | InventoryNotCurrent | PermissionDenied | FolderUnreadable | LimitExceeded
                | AccessDenied
        ))
    }

    pub fn active_operation(&self) -> Option<&Operation> {
        self.operation.as_ref().filter(|op| matches!(op.state(), State::Queued | State::Running))
    }

    pub fn failed_operation(&self) -> Option<&Operation> {
        self.operation.as_ref().filter(|op| op.state() == State::Failed)
    }
}

/// How a change names the VM that a record describes.
pub fn identity(record: &VmRecord) -> VmIdentity {
    VmIdentity {
        bios_uuid: record.bios_uuid.clone().unwrap_or_default(),
        instance_uuid: record.instance_uuid.map(|uuid| uuid.to_string()).unwrap_or_default(),
        reference: record.reference.clone().unwrap_or_default(),
        vcenter_instance_uuid: record.vcenter.clone().unwrap_or_default(),
    }
}

pub async fn find(
    context: &Context<impl World>,
    vm: &VSphereVM,
    record: &VmRecord,
    family: &Family,
    session: &Session,
) -> Finding {
    if record
        .vcenter
        .as_ref()
        .is_some_and(|recorded| !recorded.eq_ignore_ascii_case(&session.vcenter))
    {
        return find_after_migration(&context.world, record, session).await;
    }
    let request = request(vm, record, session);
    match record.instance_uuid {
        Some(_) => Finding::look_up(&context.world, request).await,
        None => find_unrecorded(context, vm, family, request).await,
    }
}

fn request(vm: &VSphereVM, record: &VmRecord, session: &Session) -> LookupVirtualMachineRequest {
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
        pending_clone_template: match may_be_cloning(vm, record) {
            true => template.unwrap_or_else(|| spec.template.clone()),
            false => String::new(),
        },
        last_host_reference: record.host.clone().unwrap_or_default(),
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
async fn find_after_migration(world: &impl World, record: &VmRecord, session: &Session) -> Finding {
    let identity = VmIdentity {
        reference: String::new(),
        vcenter_instance_uuid: session.vcenter.clone(),
        ..identity(record)
    };
    let parent = session.connection.clone();
    let request =
        LookupVirtualMachineRequest { parent, identity: Some(identity), ..Default::default() };
    let mut finding = Finding::look_up(world, request).await;
    if matches!(finding.answer, Answer::Destroyed(_) | Answer::Missing(_)) {
        let old = record.vcenter.as_deref().unwrap_or_default();
        let message =
            format!("it was last seen in vCenter {old}, and is not in {}", session.vcenter);
        finding.answer = Answer::Unknown(Problem::new(ErrorReason::VmNotFound, message));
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
        Finding::look_up(&context.world, request)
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
        Answer::Unknown(_) => return by_bios,
    };
    let by_uid = by(None, uid).await;
    if !matches!(by_uid.answer, Answer::Missing(_)) {
        return by_uid;
    }
    if candidates.is_empty() {
        return by_bios;
    }

    let is_claimed = |candidate: &VirtualMachine| {
        let others =
            candidate.instance_uuid.parse().map(|uuid| context.objects.vms.find(&Term::Uuid(uuid)));
        others.unwrap_or_default().iter().any(|other| {
            Key::of(&**other) != Key::of(vm) && !annotations::has(&**other, annotations::STAND_IN)
        })
    };
    let unclaimed: Vec<_> = candidates.iter().filter(|candidate| !is_claimed(candidate)).collect();
    let tie = |candidate: &VirtualMachine| tie(candidate, vm, family, &context.settings.owner_name);
    let originals: Vec<_> =
        unclaimed.iter().filter(|c| tie(c) == Tie::Firm && !c.is_copy()).collect();
    if let [original] = originals[..] {
        return by(bios_uuid, original.instance_uuid.parse().ok()).await;
    }
    // The BIOS UUID is some other VM's. That must not block a deletion, nor get a machine replaced.
    if capi::is_deleting(vm) && unclaimed.iter().all(|candidate| tie(candidate) == Tie::None) {
        return by_uid;
    }
    by_bios.answer = Answer::Ambiguous(candidates);
    by_bios
}

/// What ties a VM that has the spec's BIOS UUID to the object.
#[derive(PartialEq)]
enum Tie {
    None,
    /// Only the provider id, which the spec may have been copied from and a replica shares.
    Weak,
    /// Its name too, or our mark and the provider id.
    Firm,
}

fn tie(candidate: &VirtualMachine, vm: &VSphereVM, family: &Family, owner_name: &str) -> Tie {
    let machine = family.machine.as_deref();
    let published = [
        family.vsphere_machine.as_ref().and_then(|own| own.bios_uuid()),
        machine.and_then(|machine| machine.bios_uuid()),
    ];
    let is_published = candidate
        .bios_uuid
        .parse()
        .is_ok_and(|own| published.into_iter().flatten().any(|uuid| bios_uuid::same(uuid, own)));
    let is_marked = candidate.mark.as_ref().is_some_and(|mark| mark.owner == owner_name);
    match (vm_record::goes_by(&candidate.display_name, vm, machine), is_published) {
        (true, _) => Tie::Firm,
        (false, true) if is_marked => Tie::Firm,
        (false, true) => Tie::Weak,
        (false, false) => Tie::None,
    }
}
