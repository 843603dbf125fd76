//! The gateway's answer to a lookup.

use jiff::Timestamp;
use mooring_api::stored::vm_record::VmRecord;
use mooring_proto::v1::{
    Absent, AddressConflict, Destroyed, ErrorReason, LookupVirtualMachineRequest, Missing,
    Operation, Present, Problem, Unknown, VirtualMachine, VmIdentity, absent::Evidence,
    host_status::Connection, lookup_virtual_machine_response as wire, operation::State,
    virtual_machine::ConnectionState,
};

use crate::runtime::{
    context::Context,
    world::{Session, World},
};

#[derive(Debug, Clone, PartialEq)]
pub enum Answer {
    Present(Box<VirtualMachine>, Vec<AddressConflict>),
    Destroyed(Destroyed),
    Missing(Missing),
    Unknown(Problem),
    Ambiguous(Vec<VirtualMachine>),
    /// No clone has been sent, so the gateway was not asked.
    NotLookedUp,
}

/// An answer that this release does not know is unknown.
impl From<Option<wire::Answer>> for Answer {
    fn from(answer: Option<wire::Answer>) -> Self {
        match answer {
            Some(wire::Answer::Present(Present { vm: Some(vm), conflicts })) => {
                Self::Present(Box::new(vm), conflicts)
            }
            Some(wire::Answer::Absent(Absent { evidence: Some(evidence) })) => match evidence {
                Evidence::Destroyed(destroyed) => Self::Destroyed(destroyed),
                Evidence::Missing(missing) => Self::Missing(missing),
            },
            Some(wire::Answer::Unknown(Unknown { cause: Some(cause), .. })) => Self::Unknown(cause),
            Some(wire::Answer::Ambiguous(ambiguous)) => Self::Ambiguous(ambiguous.candidates),
            _ => Self::Unknown(Problem::new(
                ErrorReason::Unspecified,
                "the gateway's answer was not understood",
            )),
        }
    }
}

#[derive(Debug, Clone, PartialEq)]
pub struct Finding {
    pub answer: Answer,
    pub operation: Option<Operation>,
    /// What vCenter last knew of the VM, if it cannot reach its host.
    pub stranded: Option<Box<VirtualMachine>>,
    /// Since when every lookup, on one unbroken inventory, has found the VM missing.
    pub missing_since: Option<Timestamp>,
    /// Whether the gateway answered, and so `operation` is its latest.
    pub is_answered: bool,
}

impl Finding {
    pub fn unknown(cause: Problem) -> Self {
        Self { answer: Answer::Unknown(cause), ..Self::not_looked_up() }
    }

    pub fn not_looked_up() -> Self {
        Self {
            answer: Answer::NotLookedUp,
            operation: None,
            stranded: None,
            missing_since: None,
            is_answered: false,
        }
    }

    /// Any failure is unknown.
    pub async fn look_up(
        context: &Context<impl World>,
        request: LookupVirtualMachineRequest,
    ) -> Self {
        let named = request.identity.iter().flat_map(|it| [&it.instance_uuid, &it.bios_uuid]);
        let uuid = named.filter_map(|uuid| uuid.parse().ok()).next().unwrap_or_default();
        let (mut finding, epoch) = match context.world.lookup(request).await {
            Ok(response) => {
                let stranded = stranded(response.answer.as_ref()).cloned().map(Box::new);
                let (answer, operation) = (response.answer.into(), response.latest_operation);
                (
                    Self { answer, operation, stranded, missing_since: None, is_answered: true },
                    response.inventory_epoch,
                )
            }
            Err(problem) => (Self::unknown(problem), String::new()),
        };
        match finding.answer {
            Answer::Missing(_) => {
                finding.missing_since = Some(context.absences.missed(uuid, &epoch, context.now()))
            }
            _ => context.absences.forget(uuid),
        }
        finding
    }

    /// For a VM that may be in any of these vCenters. It is absent only if it is so in all.
    pub async fn look_up_in_all(
        context: &Context<impl World>,
        sessions: &[Session],
        identity: &VmIdentity,
        name: &str,
    ) -> Self {
        let mut absences = vec![];
        for session in sessions {
            let request = LookupVirtualMachineRequest {
                parent: session.connection.clone(),
                identity: Some(VmIdentity {
                    vcenter_instance_uuid: session.vcenter.clone(),
                    ..identity.clone()
                }),
                display_name: name.to_owned(),
                ..Default::default()
            };
            let finding = Self::look_up(context, request).await;
            let (is_doubted, is_destroyed) = match &finding.answer {
                Answer::Missing(missing) => (!missing.doubts.is_empty(), false),
                Answer::Destroyed(_) => (false, true),
                _ => return finding,
            };
            absences.push(((is_doubted, is_destroyed, finding.missing_since), finding));
        }
        absences
            .into_iter()
            .max_by_key(|(weight, _)| *weight)
            .map_or_else(Self::not_looked_up, |(_, finding)| finding)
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

/// The VM, if the answer is unknown just because vCenter cannot reach its host.
pub fn stranded(answer: Option<&wire::Answer>) -> Option<&VirtualMachine> {
    let Some(wire::Answer::Unknown(Unknown { cause: Some(cause), last_known: Some(vm) })) = answer
    else {
        return None;
    };
    let is_away = matches!(
        vm.host_status.as_ref()?.connection(),
        Connection::NotResponding | Connection::Disconnected
    );
    (cause.reason() == ErrorReason::VmInaccessible
        && vm.connection_state() == ConnectionState::Disconnected
        && is_away)
        .then_some(vm)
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
