//! Carries a [`Problem`] in a gRPC status, and reads it back.

use std::{collections::HashMap, error::Error, fmt};

use tonic::{Code, Status};
use tonic_types::{ErrorDetails, StatusExt};

use crate::v1::{ErrorReason, Problem};

/// The `domain` of every `ErrorInfo` that the gateway sends.
pub const ERROR_DOMAIN: &str = "vcenter-gateway";

const REASON_PREFIX: &str = "ERROR_REASON_";

impl ErrorReason {
    /// The name used in `ErrorInfo`, such as `LOGIN_FAILED`.
    pub fn wire_name(self) -> &'static str {
        self.as_str_name().trim_start_matches(REASON_PREFIX)
    }

    /// The status code of a call that fails for this reason.
    pub fn code(self) -> Code {
        use ErrorReason::*;
        match self {
            Unspecified | VcenterFault | OutcomeUnknown => Code::Unknown,
            InvalidArgument => Code::InvalidArgument,
            ConnectionNotFound | OperationNotFound | VmNotFound | ModuleNotFound => Code::NotFound,
            GatewayUnavailable | VcenterUnreachable | InventoryNotCurrent => Code::Unavailable,
            PermissionDenied => Code::PermissionDenied,
            NameInUse => Code::AlreadyExists,
            DatastoreFull => Code::ResourceExhausted,
            ClonePending | OperationInProgress => Code::Aborted,
            GuestShutdownTimeout => Code::DeadlineExceeded,
            Cancelled => Code::Cancelled,
            CertificateUntrusted
            | LoginFailed
            | VcenterMismatch
            | VcenterUnsupported
            | LocatorNotFound
            | LocatorAmbiguous
            | TemplateMismatch
            | VmAmbiguous
            | VmInaccessible
            | VmProtected
            | VmPoweredOn
            | FolderUnreadable
            | UnidentifiableVm
            | GuestUnavailable
            | DiskDetachFailed
            | PlacementMismatch
            | NotInComputeCluster
            | StoragePolicyNotFound => Code::FailedPrecondition,
        }
    }
}

impl Problem {
    pub fn new(reason: ErrorReason, message: impl Into<String>) -> Self {
        Self { reason: reason.into(), message: message.into(), metadata: Default::default() }
    }

    /// Adds one entry of metadata.
    #[must_use]
    pub fn with(mut self, key: &str, value: impl Into<String>) -> Self {
        self.metadata.insert(key.to_owned(), value.into());
        self
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl Error for Problem {}

impl From<Problem> for Status {
    fn from(problem: Problem) -> Self {
        let reason = problem.reason();
        let metadata: HashMap<_, _> = problem.metadata.into_iter().collect();
        let details = ErrorDetails::with_error_info(reason.wire_name(), ERROR_DOMAIN, metadata);
        Status::with_error_details(reason.code(), problem.message, details)
    }
}

impl From<Status> for Problem {
    /// A status without the gateway's `ErrorInfo` never came from its handlers,
    /// so it reads as the gateway being unavailable.
    fn from(status: Status) -> Self {
        let Some(info) = status.get_details_error_info().filter(|i| i.domain == ERROR_DOMAIN)
        else {
            let message = format!("the gateway did not answer: {}", status.message());
            return Self::new(ErrorReason::GatewayUnavailable, message);
        };
        let reason = ErrorReason::from_str_name(&format!("{REASON_PREFIX}{}", info.reason));
        Self {
            reason: reason.unwrap_or_default().into(),
            message: status.message().to_owned(),
            metadata: info.metadata.into_iter().collect(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_reason_survives_a_status() {
        for reason in (0..256).filter_map(|number| ErrorReason::try_from(number).ok()) {
            let problem = Problem::new(reason, "größer <&>").with("field", "template");
            assert_eq!(Problem::from(Status::from(problem.clone())), problem);
        }
    }

    #[test]
    fn a_bare_not_found_says_nothing_about_a_vm() {
        let problem = Problem::from(Status::not_found("no route"));
        assert_eq!(problem.reason(), ErrorReason::GatewayUnavailable);
    }
}
