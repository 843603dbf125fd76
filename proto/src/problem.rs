//! Carries a [`Problem`] in a gRPC status, and reads it back.

use std::{collections::HashMap, error::Error, fmt, time::Duration};

use mooring_syntax::text::clipped;
use tonic::{Code, Status};
use tonic_types::{ErrorDetails, StatusExt};

use crate::v1::{ErrorReason, Problem};

/// The `domain` of every `ErrorInfo` that the gateway sends.
pub const ERROR_DOMAIN: &str = "vcenter-gateway";

const REASON_PREFIX: &str = "ERROR_REASON_";
const RETRY_AFTER: &str = "retry_after_ms";
/// A status travels in headers, of which many clients take only 8 KiB.
const MAX_MESSAGE_BYTES: usize = 1400;
const MAX_VALUE_BYTES: usize = 300;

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
            PermissionDenied | AccessDenied => Code::PermissionDenied,
            NameInUse => Code::AlreadyExists,
            DatastoreFull | InsufficientResources | LimitExceeded => Code::ResourceExhausted,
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
            | NotEncrypted
            | FolderUnreadable
            | UnidentifiableVm
            | GuestUnavailable
            | DiskDetachFailed
            | PlacementMismatch
            | NotInComputeCluster
            | LibraryItemUnusable
            | NotImported
            | QuestionPending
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

    #[must_use]
    pub fn with_retry_after(self, delay: Duration) -> Self {
        self.with(RETRY_AFTER, delay.as_millis().to_string())
    }

    /// With a message and values of a bounded length.
    #[must_use]
    pub fn clipped(self) -> Self {
        let values =
            self.metadata.into_iter().map(|(key, value)| (key, clipped(&value, MAX_VALUE_BYTES)));
        Self {
            message: clipped(&self.message, MAX_MESSAGE_BYTES),
            metadata: values.collect(),
            ..self
        }
    }

    /// How long the gateway asks the caller to wait before it tries again.
    pub fn retry_after(&self) -> Option<Duration> {
        self.metadata.get(RETRY_AFTER)?.parse().ok().map(Duration::from_millis)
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
        let (reason, retry_after) = (problem.reason(), problem.retry_after());
        let Problem { message, metadata, .. } = problem.clipped();
        let metadata: HashMap<_, _> = metadata.into_iter().collect();
        let mut details = ErrorDetails::with_error_info(reason.wire_name(), ERROR_DOMAIN, metadata);
        if retry_after.is_some() {
            details.set_retry_info(retry_after);
        }
        Status::with_error_details(reason.code(), message, details)
    }
}

impl From<Status> for Problem {
    /// A status without the gateway's `ErrorInfo` never came from its handlers,
    /// so it reads as the gateway being unavailable.
    fn from(status: Status) -> Self {
        let Some(info) = status.get_details_error_info().filter(|i| i.domain == ERROR_DOMAIN)
        else {
            // That is how a message past the size limit is refused, before any handler.
            if status.code() == Code::OutOfRange {
                return Self::new(ErrorReason::InvalidArgument, status.message());
            }
            let causes = std::iter::successors(status.source(), |&cause| cause.source());
            let cause = causes.last().map_or(status.message().to_owned(), ToString::to_string);
            let message = format!("the gateway did not answer: {cause}");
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
    fn a_status_fits_in_headers_however_long_the_value() {
        let value = "仮".repeat(100_000);
        let problem = Problem::new(ErrorReason::InvalidArgument, format!("name: {value} is long"));
        let response = Status::from(problem.with("value", value)).into_http::<()>();
        assert!(response.headers().values().map(|value| value.len()).sum::<usize>() < 7500);
        let message = Status::from_header_map(response.headers()).unwrap().message().to_owned();
        assert!(message.starts_with("name: ") && message.ends_with(" is long"));
    }

    #[test]
    fn a_bare_not_found_says_nothing_about_a_vm() {
        let problem = Problem::from(Status::not_found("no route"));
        assert_eq!(problem.reason(), ErrorReason::GatewayUnavailable);
    }
}
